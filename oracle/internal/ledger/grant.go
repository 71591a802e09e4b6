package ledger

import (
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// Quote returns the reservation, without an ID, that Reserve would make now.
// The request must be normalized. The error is a *model.Refusal.
func (s *State) Quote(request model.Request, now time.Time) (model.Reservation, error) {
	fit, err := s.admit(request, now)
	if err != nil {
		return model.Reservation{}, err
	}
	r := model.Reservation{
		Kind: request.Kind, State: model.StateHeld, Class: request.Class, Cluster: request.Cluster,
		Host: fit.Host, Shape: fit.Shape, Count: min(request.Count, fit.Fits), Note: request.Note,
		CreatedAt: now, ExpiresAt: now.Add(request.TTL),
	}
	if r.Kind == model.KindMachines {
		r.Names = slices.Clone(request.Names[:r.Count])
		r.Unseen = r.Names
	}
	if n, isOnHost := s.OnHost(fit.Host); isOnHost && n.Book.Grid() != nil && !request.CannotPin {
		r.Nodes, r.MustPin = n.Book.Place(r.Shape, r.Count, r.Cluster, n.talliesBesideKept(r, now))
	}
	return r, nil
}

// admit returns what fits for a request, or why the request is refused.
func (s *State) admit(request model.Request, now time.Time) (model.Fit, error) {
	if request.Kind == model.KindMachines && !s.cfg.Omni {
		return model.Fit{}, model.Refuse(model.CodeInvalid, "a %q reservation ends when Omni shows its sets, and this oracle "+
			"does not watch Omni: configure omni, or use kind %q", model.KindMachines, model.KindHold)
	}
	fit, err := s.FitClass(request.Class, request.Cluster, now)
	if err != nil {
		return fit, err
	}
	if s.storeFailure != nil {
		refusal := model.RefuseForStore(s.storeFailure)
		refusal.Fit = &fit
		return fit, refusal
	}
	if err := s.checkNames(request.Names); err != nil {
		return fit, err
	}
	if request.CannotPin {
		fit = s.fitUnpinned(fit, request.Cluster, now)
	}
	if fit = s.fitForWholeTTL(fit, request, now); fit.Fits < request.MinCount {
		return fit, refuseForRoom(request.MinCount, fit)
	}
	if s.reservations.byID.Len() >= model.MaxLive {
		return fit, model.Refuse(model.CodeTooMany, "%d reservations are live, which is the limit: release some", model.MaxLive)
	}
	return fit, nil
}

func refuseForRoom(wanted int, fit model.Fit) *model.Refusal {
	refusal := model.Refuse(model.CodeNoRoom, "class %s has room for %d and the request needs %d: %s", fit.Class, fit.Fits, wanted, fit.Reason)
	if fit.LimitedBy == model.LimitStale {
		refusal = model.Refuse(model.CodeStale, "nothing is granted on a stale view, so try again later: %s", fit.Reason)
	}
	refusal.Fit = &fit
	return refusal
}

// checkNames refuses a name that is in use, since one set would then end two
// reservations, or end this one before its machine is charged.
func (s *State) checkNames(names []string) error {
	for _, name := range names {
		if id, isReserved := s.reservations.bySet.Get(name); isReserved {
			return model.Refuse(model.CodeConflict, "set %s is named by reservation %s: give each machine a new name", name, id).About(id)
		}
		if s.omni.shows(name) {
			return model.Refuse(model.CodeConflict, "set %s exists in Omni already: give each machine a new name", name)
		}
	}
	return nil
}

// Reserve grants what Quote offers, under the given ID.
func (l *Ledger) Reserve(id string, origin model.Origin, request model.Request, now time.Time) (model.Reservation, error) {
	r, err := l.Quote(request, now)
	if err != nil {
		return model.Reservation{}, err
	}
	r.ID, r.Origin = id, origin
	l.next().record(r)
	return r, nil
}

// Withdraw forgets a grant that could not be stored, and so was never told.
func (l *Ledger) Withdraw(id string) { l.next().record(model.Reservation{ID: id}) }

// Release ends the held reservation r.
func (l *Ledger) Release(r model.Reservation, now time.Time) model.Reservation {
	r = l.ended(r, model.StateReleased, now)
	l.next().record(r)
	return r
}

func (s *State) ended(r model.Reservation, state model.State, at time.Time) model.Reservation {
	// If Omni has been taken out of the configuration, no bootstrap will ever free the names.
	if !s.cfg.Omni {
		r.Unseen = nil
	}
	r.State, r.EndedAt = state, at
	return r
}
