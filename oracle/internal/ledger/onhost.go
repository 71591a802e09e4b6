package ledger

import (
	"iter"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/book"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/schedule"
	"github.com/headroom-oracle/headroom/oracle/internal/share"
)

// OnHost is one host of a state, under the clusters' terms. Counts, debts, explanations and forecasts all start from it.
type OnHost struct {
	Book *book.Book

	state *State
	host  host
}

// OnHost finds a host by its name.
func (s *State) OnHost(name string) (OnHost, bool) {
	h, exists := s.hosts.Get(name)
	return s.on(h), exists
}

// Hosts yields them in the order of their names.
func (s *State) Hosts() iter.Seq[OnHost] {
	return func(yield func(OnHost) bool) {
		for h := range s.hosts.Values() {
			if !yield(s.on(*h)) {
				return
			}
		}
	}
}

func (s *State) on(h host) OnHost { return OnHost{Book: h.book, state: s, host: h} }

// Host is the host's name.
func (n OnHost) Host() string { return n.host.name }

// Timetable says which terms are in force at any calendar time.
func (s *State) Timetable() *schedule.Timetable { return s.timetable }

// Horizon implements Commons.
func (n OnHost) Horizon(now time.Time) []share.Moment {
	at := n.state.cfg.Calendar.Time(now)
	if n.state.horizon.IsCurrent(at) {
		return n.host.horizon
	}
	return n.Terms().HorizonAt(at)
}

// Terms implements Commons.
func (n OnHost) Terms() *Terms { return n.state.termsOn(n.Book) }

// SizeOf implements Commons.
func (n OnHost) SizeOf(fit model.Fit) model.Room { return n.Book.SizeOf(fit.Shape) }

func (n OnHost) freshness(now time.Time) model.Freshness { return n.state.freshness(n.host, now) }

// TallyAt is the sum of the charges at a moment: without the holds that will have ended, and under its ARC floor.
func (n OnHost) TallyAt(moment share.Moment) book.Tally {
	hasEnded := func(end time.Time) bool { return !n.state.cfg.Calendar.Time(end).After(moment.From) }
	next := n.state.reservations.nextExpiry
	if mayHaveEnded := len(n.state.claims) > 0 || (!next.IsZero() && hasEnded(next)); mayHaveEnded {
		return n.Book.TallyAfter(hasEnded).WithFloorRaisedBy(moment.Rise())
	}
	return n.Book.Tally().WithFloorRaisedBy(moment.Rise())
}

// Occupancy implements Commons.
func (n OnHost) Occupancy() share.Occupancy {
	tally := n.Book.Tally()
	occupancy := share.Occupancy{Use: tally.Use(), Free: tally.FreeOnNodes()}
	sizeOf := n.Book.Sizer()
	for charge := range n.Book.Charges() {
		occupant := share.Occupant{Machine: &charge.Machine, Running: charge.IsRunning()}
		if n.Book.IsStranded(charge) {
			occupant.Machine = new(charge.Machine)
			occupant.Removable, occupant.Stranded = false, true
		}
		if !charge.Ends.IsZero() {
			occupant.Ends = n.state.cfg.Calendar.Time(charge.Ends)
			occupancy.FirstEnd = earliest(occupancy.FirstEnd, occupant.Ends)
		}
		for range min(charge.Count, model.MaxCount) {
			occupant.Size = sizeOf(charge)
			occupancy.Occupants = append(occupancy.Occupants, new(occupant))
		}
	}
	slices.SortFunc(occupancy.Occupants, share.NewestFirst)
	return occupancy.Without((*share.Occupant).IsLeaving)
}
