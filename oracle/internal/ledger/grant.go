package ledger

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// Quote returns the reservation, without an ID, that Reserve would make now.
// The request must be normalized. The error is a *Refusal.
func (l *Ledger) Quote(request Request, now time.Time) (Reservation, error) {
	if request.Kind == KindMachines && !l.cfg.Omni {
		return Reservation{}, Refuse(CodeInvalid, "a %q reservation ends when Omni shows its sets, and this oracle "+
			"does not watch Omni: configure omni, or use kind %q", KindMachines, KindHold)
	}
	fit, err := l.Class(request.Class, request.Cluster, now)
	if err != nil {
		return Reservation{}, err
	}
	if err := l.checkNames(request.Names); err != nil {
		return Reservation{}, err
	}
	if request.outlastsFits() {
		fit = l.fitThroughout(fit, request.Cluster, now, now.Add(request.TTL))
	}
	if fit.Fits < request.MinCount {
		return Reservation{}, shortOf(request.MinCount, fit)
	}
	if len(l.reservations) >= MaxLive {
		return Reservation{}, Refuse(CodeTooMany, "%d reservations are live, which is the limit: release some", MaxLive)
	}
	r := Reservation{
		Kind: request.Kind, State: StateHeld, Class: request.Class, Cluster: request.Cluster,
		Host: fit.Host, Shape: fit.Shape, Count: min(request.Count, fit.Fits), Note: request.Note,
		CreatedAt: now, ExpiresAt: now.Add(request.TTL),
	}
	if r.Kind == KindMachines {
		r.Names = slices.Clone(request.Names[:r.Count])
		r.Unseen = r.Names
	}
	return r, nil
}

func shortOf(wanted int, fit Fit) *Refusal {
	refusal := Refuse(CodeNoRoom, "class %s has room for %d and the request needs %d: %s", fit.Class, fit.Fits, wanted, fit.Reason)
	if fit.LimitedBy == LimitStale {
		refusal = Refuse(CodeStale, "nothing is granted on a stale view, so try again later: %s", fit.Reason)
	}
	refusal.Fit = &fit
	return refusal
}

// checkNames refuses a name that is in use, since one set would then end two
// reservations, or end this one before its machine is charged.
func (l *Ledger) checkNames(names []string) error {
	for _, name := range names {
		if id, ok := l.reservedBy[name]; ok {
			return Refuse(CodeConflict, "set %s is named by reservation %s: give each machine a new name", name, id).About(id)
		}
		if l.omni.shows(name) {
			return Refuse(CodeConflict, "set %s exists in Omni already: give each machine a new name", name)
		}
	}
	return nil
}

// Reserve grants what Quote offers, under the given ID.
func (l *Ledger) Reserve(id string, origin Origin, request Request, now time.Time) (Reservation, error) {
	r, err := l.Quote(request, now)
	if err != nil {
		return Reservation{}, err
	}
	r.ID, r.Origin = id, origin
	l.record(r)
	return r, nil
}

// Withdraw forgets a grant that could not be stored, and so was never told.
func (l *Ledger) Withdraw(id string) { l.record(Reservation{ID: id}) }

// UndoRenewal gives a hold its earlier end back, after a renewal that could not be stored.
// It reports false if the hold has ended since.
func (l *Ledger) UndoRenewal(id string, end time.Time) (Reservation, bool) {
	r, held := l.reservations[id]
	if held {
		r.ExpiresAt = end
		l.record(r)
	}
	return r, held
}

// Reservation returns a reservation that is still charged.
func (l *Ledger) Reservation(id string) (Reservation, bool) {
	r, ok := l.reservations[id]
	return r, ok
}

// Reservations returns those that are still charged, in no order.
func (l *Ledger) Reservations() []Reservation { return slices.Collect(maps.Values(l.reservations)) }

// Release ends the held reservation r.
func (l *Ledger) Release(r Reservation, now time.Time) Reservation {
	r = l.end(r, StateReleased, now)
	l.record(r)
	return r
}

// Renew makes the hold r last for ttl from now; 0 is the default. The error is
// a *Refusal, and the hold then stays as it was.
func (l *Ledger) Renew(r Reservation, ttl time.Duration, now time.Time) (Reservation, error) {
	if ttl == 0 {
		ttl = DefaultTTL
	}
	if err := checkTTL(ttl); err != nil {
		return Reservation{}, err
	}
	switch {
	case r.State == StateReleased || r.State == StateExpired:
		return Reservation{}, r.Gone()
	case r.Kind != KindHold:
		return Reservation{}, Refuse(CodeConflict, "reservation %s is for named machines, and only a hold can be renewed: "+
			"reserve again under new names", r.ID).About(r.ID)
	}
	if err := l.checkRenewal(r, ttl, now); err != nil {
		return Reservation{}, err
	}
	r.ExpiresAt = now.Add(ttl)
	l.record(r)
	return r, nil
}

// Gone is the refusal of a reservation that was released or has expired.
func (r Reservation) Gone() *Refusal {
	return Refuse(CodeGone, "reservation %s is %s: make a new one, with a new idempotency key", r.ID, r.State).About(r.ID)
}

// Due says whether Expire has work.
func (l *Ledger) Due(now time.Time) bool {
	somethingEnds := !l.nextExpiry.IsZero() && !now.Before(l.nextExpiry)
	termsChange := !l.cached.holdsAt(l.cfg.Calendar.Time(now))
	return somethingEnds || termsChange || l.jump(now) >= leastJump
}

// Expire moves on to the terms in force, and returns the reservations whose time is up, ended.
func (l *Ledger) Expire(now time.Time) []Reservation {
	l.catchUp(now)
	l.started, l.cached = cmp.Or(l.started, now), l.horizon(now)
	if l.nextExpiry.IsZero() || now.Before(l.nextExpiry) {
		return nil
	}
	var expired []Reservation
	l.nextExpiry = time.Time{}
	for _, r := range l.reservations {
		switch {
		case r.State != StateHeld:
			if !l.cfg.Omni {
				expired = append(expired, l.end(r, r.State, r.EndedAt))
			}
		case now.Before(r.ExpiresAt):
			l.nextExpiry = earliest(l.nextExpiry, r.ExpiresAt)
		default:
			expired = append(expired, l.end(r, StateExpired, r.ExpiresAt))
		}
	}
	l.record(expired...)
	return expired
}

func (l *Ledger) end(r Reservation, state State, at time.Time) Reservation {
	// Omni has been taken out of the configuration: no bootstrap will free these.
	if !l.cfg.Omni {
		r.Unseen = nil
	}
	return r.ended(state, at)
}
