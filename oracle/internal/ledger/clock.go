package ledger

import "time"

// A time.Time carries two clocks, and compares by the monotonic one. That clock stands still while the
// machine is suspended. The wall clock runs on, but it can also be set. The ledger cannot tell a suspend
// from a clock that was set forward, so it takes both to mean that the time has passed.

// leastJump is the least gain of the wall clock that is acted on.
const leastJump = time.Second

// elapsed is the time from then to now, by the clock that shows more of it.
func elapsed(then, now time.Time) time.Duration {
	return max(now.Sub(then), now.Round(0).Sub(then.Round(0)))
}

// jump is how much the wall clock has gained on the monotonic one since the last Expire.
func (l *Ledger) jump(now time.Time) time.Duration {
	if l.ticked.IsZero() {
		return 0
	}
	return elapsed(l.ticked, now) - now.Sub(l.ticked)
}

// catchUp accounts for time that the monotonic clock has missed.
func (l *Ledger) catchUp(now time.Time) {
	jump := l.jump(now)
	l.ticked = now
	if jump < leastJump {
		return
	}
	// If the clock was only set, no time has passed for the writers. So their wait starts again.
	l.started = now
	for id, r := range l.reservations {
		if r.State == StateHeld {
			// This is the same time on the wall, which is what the holder was told.
			byTheWall := now.Add(r.ExpiresAt.Round(0).Sub(now.Round(0)))
			r.ExpiresAt = earliest(r.ExpiresAt, byTheWall)
			l.reservations[id] = r
			l.nextExpiry = earliest(l.nextExpiry, r.ExpiresAt)
		}
	}
	// Omni may answer a probe before the old watches have delivered what they missed.
	if jump > l.cfg.MaxAge && l.omni.trustedFrom.Before(now) {
		l.omni.trustedFrom = now
		l.omni.awaited = "the oracle was suspended or its clock was set forward, so it reads Omni again"
	}
}
