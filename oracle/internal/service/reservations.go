package service

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/access"
	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// Limits on the length of a list of reservations.
const (
	DefaultListLimit = 1000
	MaxListLimit     = model.MaxLive
)

// Filter selects reservations. Zero fields select all.
type Filter struct {
	State   model.State
	Cluster string
	Limit   int
}

// Reservation returns a reservation that is live or ended within Retention.
func (s *Service) Reservation(ctx context.Context, id string) (model.Reservation, error) {
	r, found, err := s.lookup(ctx, id)
	if err == nil && !found {
		err = model.Refuse(model.CodeNotFound, "there is no reservation %.80q, and ended ones are kept for a day: list them to find its ID", id)
	}
	return r, err
}

func (s *Service) lookup(ctx context.Context, id string) (r model.Reservation, found bool, err error) {
	var inMemory bool
	s.update(func(time.Time) {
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
		return r, false, model.RefuseForStore(err)
	}
	return r, found, nil
}

// Reservations lists the held ones and then the ended ones, each newest first.
func (s *Service) Reservations(ctx context.Context, filter Filter) ([]model.Reservation, error) {
	states := []model.State{"", model.StateHeld, model.StateFulfilled, model.StateReleased, model.StateExpired}
	if !slices.Contains(states, filter.State) {
		return nil, model.Refuse(model.CodeInvalid, "state %.40q is unknown: use held, fulfilled, released or expired", filter.State)
	}
	if filter.Limit < 0 || filter.Limit > MaxListLimit {
		return nil, model.Refuse(model.CodeInvalid, "limit is %d: give 1 to %d", filter.Limit, MaxListLimit)
	}
	limit := cmp.Or(filter.Limit, DefaultListLimit)

	known := s.knownInMemory()
	if filter.State != model.StateHeld {
		ended, err := s.opts.Store.Ended(ctx, filter.State, filter.Cluster, limit)
		if err != nil {
			return nil, model.RefuseForStore(err)
		}
		for _, r := range ended {
			if _, newer := known[r.ID]; !newer {
				known[r.ID] = &r
			}
		}
	}
	var list []model.Reservation
	for _, r := range known {
		if r != nil && cmp.Or(filter.State, r.State) == r.State && cmp.Or(filter.Cluster, r.Cluster) == r.Cluster {
			list = append(list, *r)
		}
	}
	slices.SortFunc(list, heldThenNewest)
	return list[:min(limit, len(list))], nil
}

// knownInMemory maps IDs to values that are newer than the store's, and to nil for grants that nobody may see yet.
func (s *Service) knownInMemory() map[string]*model.Reservation {
	var (
		state  *ledger.State
		known  map[string]*model.Reservation
		untold map[string]bool
	)
	s.update(func(time.Time) {
		state, known, untold = s.ledger.State, s.journal.allPending(), maps.Clone(s.journal.untold)
	})
	for _, r := range state.Reservations() {
		known[r.ID] = &r
	}
	for id := range untold {
		known[id] = nil
	}
	return known
}

func heldThenNewest(a, b model.Reservation) int {
	if aHeld := a.State == model.StateHeld; aHeld != (b.State == model.StateHeld) {
		if aHeld {
			return -1
		}
		return 1
	}
	return cmp.Or(b.EndedAt.Compare(a.EndedAt), b.CreatedAt.Compare(a.CreatedAt), cmp.Compare(b.ID, a.ID))
}

// Release ends a held reservation. One that has ended is returned as it is.
func (s *Service) Release(ctx context.Context, caller access.Caller, id string) (model.Reservation, error) {
	return s.change(ctx, caller, id, func(r model.Reservation, now time.Time) (model.Reservation, error) {
		if r.State != model.StateHeld {
			return r, nil
		}
		return s.ledger.Release(r, now), nil
	})
}

// Renew makes a live hold last for ttl from now; 0 is the default.
func (s *Service) Renew(ctx context.Context, caller access.Caller, id string, ttl time.Duration) (model.Reservation, error) {
	return s.change(ctx, caller, id, func(r model.Reservation, now time.Time) (model.Reservation, error) {
		renewed, err := s.ledger.Renew(r, ttl, now)
		if err == nil {
			s.journal.noteRenewal(id, r.ExpiresAt)
		}
		return renewed, err
	})
}

// change applies edit to the newest value of a reservation, and stores the result.
func (s *Service) change(ctx context.Context, caller access.Caller, id string,
	edit func(model.Reservation, time.Time) (model.Reservation, error),
) (model.Reservation, error) {
	for {
		r, err := s.Reservation(ctx, id)
		if err == nil {
			err = mayChange(caller, r.Cluster)
		}
		if err != nil {
			return model.Reservation{}, err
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
			if unstored || err == nil && before.State == model.StateHeld {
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
			return model.Reservation{}, err
		}
		return r, nil
	}
}

// Remaining is how long r is still held.
func (s *Service) Remaining(r model.Reservation) time.Duration {
	if r.State != model.StateHeld {
		return 0
	}
	return max(r.ExpiresAt.Sub(s.opts.Now()), 0)
}
