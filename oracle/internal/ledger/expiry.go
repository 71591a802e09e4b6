package ledger

import (
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// Due says that time alone has outdated the state, and that Expire must run before the next question.
func (s *State) Due(now time.Time) bool {
	termsChange := !s.horizon.IsCurrent(s.cfg.Calendar.Time(now))
	return s.reservations.someEndBy(now) || s.demands.someLapseBy(now) || termsChange || s.clock.jump(now) >= leastJump
}

func (r *reservations) someEndBy(now time.Time) bool {
	return !r.nextExpiry.IsZero() && !now.Before(r.nextExpiry)
}

// Expire moves on to the terms in force, drops the demand that has lapsed, and returns the reservations whose time is up, ended.
func (l *Ledger) Expire(now time.Time) (expired []model.Reservation) {
	s := l.next()
	if jump := s.clock.tick(now); jump >= leastJump {
		s.followWallClock(jump, now)
	}
	if someLapsed := s.demands.lapse(now); someLapsed || !s.horizon.IsCurrent(s.cfg.Calendar.Time(now)) {
		s.moveHorizon(now)
	}
	if !s.reservations.someEndBy(now) {
		return nil
	}
	s.reservations.nextExpiry = time.Time{}
	for r := range s.reservations.byID.Values() {
		switch {
		case r.State != model.StateHeld:
			if !s.cfg.Omni {
				expired = append(expired, s.ended(*r, r.State, r.EndedAt))
			}
		case now.Before(r.ExpiresAt):
			s.reservations.nextExpiry = earliest(s.reservations.nextExpiry, r.ExpiresAt)
		default:
			expired = append(expired, s.ended(*r, model.StateExpired, r.ExpiresAt))
		}
	}
	s.record(expired...)
	return expired
}

// followWallClock accounts for time that the monotonic clock has missed.
func (s *State) followWallClock(jump time.Duration, now time.Time) {
	var held []model.Reservation
	for _, r := range s.Reservations() {
		if r.State == model.StateHeld {
			// This is the same time on the wall, which is what the holder was told.
			byTheWall := now.Add(r.ExpiresAt.Round(0).Sub(now.Round(0)))
			r.ExpiresAt = earliest(r.ExpiresAt, byTheWall)
			held = append(held, r)
		}
	}
	s.record(held...)
	s.demands.age(jump)
	// Omni may answer a probe before the old watches have delivered what they missed.
	if jump > s.cfg.MaxAge && s.omni.trustedFrom.Before(now) {
		s.omni.trustedFrom = now
		s.omni.awaited = "the oracle was suspended or its clock was set forward, so it reads Omni again"
	}
}
