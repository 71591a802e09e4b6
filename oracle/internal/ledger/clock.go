package ledger

import "time"

// A time.Time carries two clocks, and compares by the monotonic one. That clock stands still while the
// machine is suspended. The wall clock runs on, but it can also be set. The ledger cannot tell a suspend
// from a clock that was set forward, so it takes both to mean that the time has passed.

// leastJump is the least gain of the wall clock that is acted on.
const leastJump = time.Second

// clock notices jumps of the wall clock.
type clock struct {
	// steadySince is the first tick, or the first since the last jump. lastTick is zero before the first.
	steadySince, lastTick time.Time
}

// jump is how much the wall clock has gained on the monotonic one since the last tick.
func (c clock) jump(now time.Time) time.Duration {
	if c.lastTick.IsZero() {
		return 0
	}
	return elapsed(c.lastTick, now) - now.Sub(c.lastTick)
}

// tick notes the time, and returns the jump since the tick before.
func (c *clock) tick(now time.Time) time.Duration {
	jump := c.jump(now)
	if c.lastTick.IsZero() || jump >= leastJump {
		c.steadySince = now
	}
	c.lastTick = now
	return jump
}

// elapsed is the time from then to now, by the clock that shows more of it.
func elapsed(then, now time.Time) time.Duration {
	return max(now.Sub(then), now.Round(0).Sub(then.Round(0)))
}

// earliest returns the earlier time. Zero stands for "never".
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}
