package fleet

import "time"

// timers measure how long conditions have held, over rounds of looking.
//
// Only time in which a condition could be seen counts. A condition that a round does not
// mention is over. One that a round cannot judge is paused: it neither grows nor starts again.
type timers struct {
	// before is what the last round left, and now what this round has mentioned.
	before, now map[string]time.Duration
	// began is when this round began, or zero after a gap. step is the time since the round before.
	began time.Time
	step  time.Duration
}

// startRound begins a round of looking.
func (t *timers) startRound(now time.Time) {
	t.step = 0
	if !t.began.IsZero() {
		t.step = now.Sub(t.began)
	}
	t.began = now
	t.before, t.now = t.now, map[string]time.Duration{}
}

// skipRound pauses every condition until the next round.
func (t *timers) skipRound() { t.began = time.Time{} }

// held notes that a condition holds, and returns for how long it has.
func (t *timers) held(condition string) time.Duration {
	var total time.Duration
	if earlier, known := t.before[condition]; known {
		total = earlier + t.step
	}
	t.now[condition] = total
	return total
}

// pause notes that this round cannot tell whether a condition holds.
func (t *timers) pause(condition string) {
	if earlier, known := t.before[condition]; known {
		t.now[condition] = earlier
	}
}

// restart makes a condition start again when it is next seen.
func (t *timers) restart(condition string) { delete(t.now, condition) }

// lasted notes that a condition holds, and says whether it has for d. It then starts again,
// so that an action which fails is retried after the same wait.
func (t *timers) lasted(condition string, d time.Duration) bool {
	if t.held(condition) < d {
		return false
	}
	t.restart(condition)
	return true
}

// isNew notes that a condition holds, and says whether it has only just begun to.
func (t *timers) isNew(condition string) bool {
	_, known := t.before[condition]
	t.held(condition)
	return !known
}
