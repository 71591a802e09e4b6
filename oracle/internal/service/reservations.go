package service

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/access"
	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
)

// Limits on the length of a list of reservations.
const (
	DefaultListLimit = 1000
	MaxListLimit     = ledger.MaxLive
)

// Filter selects reservations. Zero fields select all.
type Filter struct {
	State   ledger.State
	Cluster string
	Limit   int
}

// Reservation returns a reservation that is live or ended within Retention.
func (s *Service) Reservation(ctx context.Context, id string) (ledger.Reservation, error) {
	r, found, err := s.lookup(ctx, id)
	if err == nil && !found {
		err = ledger.Refuse(ledger.CodeNotFound, "there is no reservation %.80q, and ended ones are kept for a day: list them to find its ID", id)
	}
	return r, err
}

func (s *Service) lookup(ctx context.Context, id string) (r ledger.Reservation, found bool, err error) {
	var inMemory bool
	s.read(func(time.Time) {
		if r, found = s.ledger.Reservation(id); found {
			inMemory = true
		} else if pending, ok := s.journal.pending(id); ok {
			inMemory = true
			if found = pending != nil; found {
				r = *pending
			}
		}
		found = found && !s.journal.untold[id]
	})
	if inMemory {
		return r, found, nil
	}
	// Only the store has it, so it has ended and cannot change any more.
	if r, found, err = s.opts.Store.Get(ctx, id); err != nil {
		return r, false, storeRefusal(err)
	}
	return r, found, nil
}

// Reservations lists the held ones and then the ended ones, each newest first.
func (s *Service) Reservations(ctx context.Context, filter Filter) ([]ledger.Reservation, error) {
	states := []ledger.State{"", ledger.StateHeld, ledger.StateFulfilled, ledger.StateReleased, ledger.StateExpired}
	if !slices.Contains(states, filter.State) {
		return nil, ledger.Refuse(ledger.CodeInvalid, "state %.40q is unknown: use held, fulfilled, released or expired", filter.State)
	}
	if filter.Limit < 0 || filter.Limit > MaxListLimit {
		return nil, ledger.Refuse(ledger.CodeInvalid, "limit is %d: give 1 to %d", filter.Limit, MaxListLimit)
	}
	limit := cmp.Or(filter.Limit, DefaultListLimit)

	var known map[string]*ledger.Reservation
	s.read(func(time.Time) {
		known = s.journal.allPending()
		for _, r := range s.ledger.Reservations() {
			known[r.ID] = &r
		}
		for id := range s.journal.untold {
			known[id] = nil
		}
	})
	if filter.State != ledger.StateHeld {
		ended, err := s.opts.Store.Ended(ctx, filter.State, filter.Cluster, limit)
		if err != nil {
			return nil, storeRefusal(err)
		}
		for _, r := range ended {
			if _, newer := known[r.ID]; !newer {
				known[r.ID] = &r
			}
		}
	}
	var list []ledger.Reservation
	for _, r := range known {
		if r != nil && cmp.Or(filter.State, r.State) == r.State && cmp.Or(filter.Cluster, r.Cluster) == r.Cluster {
			list = append(list, *r)
		}
	}
	slices.SortFunc(list, heldThenNewest)
	return list[:min(limit, len(list))], nil
}

func heldThenNewest(a, b ledger.Reservation) int {
	if aHeld := a.State == ledger.StateHeld; aHeld != (b.State == ledger.StateHeld) {
		if aHeld {
			return -1
		}
		return 1
	}
	return cmp.Or(b.EndedAt.Compare(a.EndedAt), b.CreatedAt.Compare(a.CreatedAt), cmp.Compare(b.ID, a.ID))
}

// Release ends a held reservation. One that has ended is returned as it is.
func (s *Service) Release(ctx context.Context, caller access.Caller, id string) (ledger.Reservation, error) {
	return s.change(ctx, caller, id, func(r ledger.Reservation, now time.Time) (ledger.Reservation, error) {
		if r.State != ledger.StateHeld {
			return r, nil
		}
		return s.ledger.Release(r, now), nil
	})
}

// Renew makes a live hold last for ttl from now; 0 is the default.
func (s *Service) Renew(ctx context.Context, caller access.Caller, id string, ttl time.Duration) (ledger.Reservation, error) {
	return s.change(ctx, caller, id, func(r ledger.Reservation, now time.Time) (ledger.Reservation, error) {
		renewed, err := s.ledger.Renew(r, ttl, now)
		if err == nil {
			s.journal.noteRenewal(id, r.ExpiresAt)
		}
		return renewed, err
	})
}

// change applies edit to the newest value of a reservation, and stores the result.
func (s *Service) change(ctx context.Context, caller access.Caller, id string,
	edit func(ledger.Reservation, time.Time) (ledger.Reservation, error),
) (ledger.Reservation, error) {
	for {
		r, err := s.Reservation(ctx, id)
		if err == nil {
			err = mayChange(caller, r.Cluster)
		}
		if err != nil {
			return ledger.Reservation{}, err
		}
		var (
			stored    *commit
			overtaken bool
		)
		s.update(func(now time.Time) {
			if newest, charged := s.ledger.Reservation(id); charged {
				r = newest
			} else if overtaken = r.Charged() > 0; overtaken {
				return
			}
			_, unstored := s.journal.pending(id)
			before := r
			if r, err = edit(r, now); err != nil {
				r = before
			}
			// Even a refusal tells the state, so it waits for that to be stored.
			if unstored || err == nil && before.State == ledger.StateHeld {
				stored = s.journal.put(r)
				s.announce()
			}
		})
		if overtaken {
			// It ended between the lookup and the lock, which happens only once.
			continue
		}
		if stored != nil {
			err = cmp.Or(stored.wait(), err)
		}
		if err != nil {
			return ledger.Reservation{}, err
		}
		return r, nil
	}
}

// Remaining is how long r is still held.
func (s *Service) Remaining(r ledger.Reservation) time.Duration {
	if r.State != ledger.StateHeld {
		return 0
	}
	return max(r.ExpiresAt.Sub(s.opts.Now()), 0)
}
