// Package rounds serves loops that look at the world once a round. It times what they see, and keeps their logs short.
package rounds

import "time"

// Timers measure how long conditions have held. The zero value is ready for Start.
//
// Only time in which a condition could be seen counts. A condition that a round does not
// mention is over. One that a round cannot judge is paused: it neither grows nor starts again.
type Timers struct {
	// before is what the last round left, and now what this round has mentioned.
	before, now map[string]time.Duration
	// began is when this round began, or zero after a gap.
	began time.Time
	// step is the time since the round before.
	step time.Duration
}

// Start begins a round.
func (t *Timers) Start(now time.Time) {
	t.step = 0
	if !t.began.IsZero() {
		t.step = now.Sub(t.began)
	}
	t.began = now
	t.before, t.now = t.now, map[string]time.Duration{}
}

// Skip takes the place of a round in which nothing can be seen. It pauses every condition.
func (t *Timers) Skip() { t.began = time.Time{} }

// Held notes that a condition holds, and returns for how long it has.
func (t *Timers) Held(condition string) time.Duration {
	var total time.Duration
	if earlier, known := t.before[condition]; known {
		total = earlier + t.step
	}
	t.now[condition] = total
	return total
}

// Pause notes that this round cannot tell whether a condition holds.
func (t *Timers) Pause(condition string) {
	if earlier, known := t.before[condition]; known {
		t.now[condition] = earlier
	}
}

// Restart makes a condition start again when it is next seen.
func (t *Timers) Restart(condition string) { delete(t.now, condition) }

// Lasted notes that a condition holds, and says whether it has for d. It then starts again,
// so that an action which fails is retried after the same wait.
func (t *Timers) Lasted(condition string, d time.Duration) bool {
	if t.Held(condition) < d {
		return false
	}
	t.Restart(condition)
	return true
}

// IsNew notes that a condition holds, and says whether it has only just begun to.
func (t *Timers) IsNew(condition string) bool {
	_, known := t.before[condition]
	t.Held(condition)
	return !known
}
