package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// Renew makes the hold r last for ttl from now; 0 is the default.
// The error is a *model.Refusal, and the hold then stays as it was.
func (l *Ledger) Renew(r model.Reservation, ttl time.Duration, now time.Time) (model.Reservation, error) {
	ttl = cmp.Or(ttl, model.DefaultTTL)
	if err := l.checkRenewal(r, ttl, now); err != nil {
		return model.Reservation{}, err
	}
	r.ExpiresAt = now.Add(ttl)
	l.next().record(r)
	return r, nil
}

// UndoRenewal gives a hold its earlier end back, after a renewal that could not be stored.
// It reports false if the hold has ended since.
func (l *Ledger) UndoRenewal(id string, end time.Time) (model.Reservation, bool) {
	r, isHeld := l.Reservation(id)
	if isHeld {
		r.ExpiresAt = end
		l.next().record(r)
	}
	return r, isHeld
}

// checkRenewal never refuses time that the hold has been granted already.
func (s *State) checkRenewal(r model.Reservation, ttl time.Duration, now time.Time) error {
	if s.storeFailure != nil {
		return model.RefuseForStore(s.storeFailure)
	}
	if err := model.CheckTTL(ttl); err != nil {
		return err
	}
	if r.State == model.StateReleased || r.State == model.StateExpired {
		return r.Gone()
	}
	if r.Kind != model.KindHold {
		return model.Refuse(model.CodeConflict, "reservation %s is for named machines, and only a hold can be renewed: "+
			"reserve again under new names", r.ID).About(r.ID)
	}
	if asksForMoreTime := now.Add(ttl).After(r.ExpiresAt); !asksForMoreTime {
		return nil
	}
	refusal, isRefused := errors.AsType[*model.Refusal](s.judgeAsNewHold(r, ttl, now))
	if !isRefused {
		return nil
	}
	// "Not found" would be taken to be about the reservation, and not its class.
	if refusal.Code == model.CodeNotFound {
		refusal.Code = model.CodeConflict
	}
	refusal.Message = fmt.Sprintf("hold %s is not renewed, and still ends at %s: %s", r.ID, s.cfg.ClockOf(r.ExpiresAt), refusal.Message)
	return refusal.About(r.ID)
}

// judgeAsNewHold asks for the hold again, in a state in which its own room is free.
func (s *State) judgeAsNewHold(r model.Reservation, ttl time.Duration, now time.Time) error {
	without := &Ledger{State: s}
	without.Withdraw(r.ID)
	request := model.Request{Kind: model.KindHold, Class: r.Class, Cluster: r.Cluster, Count: r.Count, MinCount: r.Count, TTL: ttl}
	if _, err := without.admit(request, now); err != nil {
		return err
	}
	// The class may have shrunk or moved since, and the hold still charges what it was granted.
	for _, p := range s.catalog.placeReservation(&r) {
		if err := without.checkRoomForHold(request, p.host, p.shape, r.Count, now); err != nil {
			return err
		}
	}
	return s.judgeOnItsNodes(r, request, now)
}

// checkRoomForHold refuses unless count machines of a shape fit on a host for as long as the request asks.
func (s *State) checkRoomForHold(request model.Request, host string, shape model.Shape, count int, now time.Time) error {
	fit := s.fitOnHost(model.Fit{Class: request.Class}, host, shape, request.Cluster, now)
	if fit = s.fitForWholeTTL(fit, request, now); fit.Fits < count {
		return refuseForRoom(count, fit)
	}
	return nil
}
