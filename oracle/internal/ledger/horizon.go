package ledger

import (
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/book"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// moveHorizon puts the terms of now in force, and measures every host's quotas.
// It runs after any change to the classes, the terms, the claims or the demand.
func (s *State) moveHorizon(now time.Time) {
	at := s.cfg.Calendar.Time(now)
	before := s.horizon
	s.timetable = s.timetable.Around(at)
	s.horizon = s.timetable.Horizon(at)
	inForce := s.horizon.Terms[0]
	for _, name := range s.hostNames() {
		s.changeHost(name, func(h *host) {
			h.book = s.chargeClaims(underFloor(h.book, inForce.FloorOf(s.catalog.hosts[name])))
			h.horizon = s.termsOn(h.book).measureAll(s.horizon)
		})
	}
	// A change that time has brought dates from its own instant. One that a new file or claim brings dates from now.
	changedAt := at
	if len(before.Terms) > 0 && !before.IsCurrent(at) && inForce.From.After(before.Terms[0].From) {
		changedAt = inForce.From
	}
	s.noteOverLimit(changedAt, now)
}

func underFloor(b *book.Book, floor model.Portion) *book.Book {
	cfg := b.Config()
	if cfg.ARCFloor == floor {
		return b
	}
	cfg.ARCFloor = floor
	return b.WithConfig(cfg)
}
