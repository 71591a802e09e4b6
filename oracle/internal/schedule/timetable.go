// Package schedule says which terms are in force at a time. All its times are calendar times.
package schedule

import (
	"maps"
	"slices"
	"sort"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// Timetable lays out every shift over a span of about two weeks, so that a question does not walk the policy.
// It answers for times outside its span too, only more slowly. It never changes once it is made.
type Timetable struct {
	policy      model.Policy
	from, until time.Time
	// usual has each cluster's terms outside its shifts.
	usual map[string]*model.Terms
	// windows has the times at which each cluster is on a shift, in order.
	windows map[string][]window
	// changes are the instants at which any shift starts or ends, in order.
	changes []time.Time
}

// New lays out the weeks before and after a time.
func New(policy model.Policy, now time.Time) *Timetable {
	from, until := spanAround(policy, now)
	// The extra day lets the timetable serve for a day.
	return layOut(policy, from, until.Add(Day))
}

// spanAround is what the questions about the week ahead look at.
func spanAround(policy model.Policy, now time.Time) (from, until time.Time) {
	return now.Add(-Week), now.Add(Week + Day + policy.Lead)
}

func layOut(policy model.Policy, from, until time.Time) *Timetable {
	t := &Timetable{policy: policy, from: from, until: until, usual: map[string]*model.Terms{}, windows: map[string][]window{}}
	changes := map[int64]time.Time{}
	for name, cluster := range policy.Clusters {
		var windows []window
		for _, shift := range cluster.Shifts {
			windows = append(windows, windowsOf(shift, shift.Over(cluster.Terms), policy.Timezone.Get(), from, until)...)
		}
		for _, w := range windows {
			changes[w.start.UnixNano()], changes[w.end.UnixNano()] = w.start, w.end
		}
		// A shift within the hour that daylight saving skips is never on.
		windows = slices.DeleteFunc(windows, func(w window) bool { return !w.start.Before(w.end) })
		slices.SortFunc(windows, func(a, b window) int { return a.start.Compare(b.start) })
		t.usual[name], t.windows[name] = &cluster.Terms, windows
	}
	t.changes = slices.SortedFunc(maps.Values(changes), time.Time.Compare)
	return t
}

func (t *Timetable) spans(from, until time.Time) bool {
	return !from.Before(t.from) && !until.After(t.until)
}

func (t *Timetable) spanning(from, until time.Time) *Timetable {
	if t.spans(from, until) {
		return t
	}
	return layOut(t.policy, from, until)
}

// Around returns a timetable that is quick for the week after now. That is t itself, about all day.
func (t *Timetable) Around(now time.Time) *Timetable {
	if t.spans(spanAround(t.policy, now)) {
		return t
	}
	return New(t.policy, now)
}

// Terms are every cluster's terms from one instant on, until the next change.
type Terms struct {
	// From is that instant.
	From      time.Time
	timetable *Timetable
}

// Of returns one cluster's terms, which the caller must not change. A cluster that the policy does not name has empty ones.
// One shift gives the same pointer every time that it is on.
func (t Terms) Of(cluster string) *model.Terms {
	windows := t.timetable.windows[cluster]
	next := sort.Search(len(windows), func(i int) bool { return windows[i].start.After(t.From) })
	if next > 0 && t.From.Before(windows[next-1].end) {
		return windows[next-1].terms
	}
	if usual := t.timetable.usual[cluster]; usual != nil {
		return usual
	}
	return &model.Terms{}
}

// At returns the terms in force at an instant.
func (t *Timetable) At(at time.Time) Terms { return Terms{at, t.spanning(at, at)} }

// Changes returns the terms at each start or end of a shift that is after one instant and not after another.
func (t *Timetable) Changes(after, until time.Time) []Terms {
	t = t.spanning(after, until)
	var changes []Terms
	for _, at := range t.changes[t.firstChangeAfter(after):] {
		if at.After(until) {
			break
		}
		changes = append(changes, Terms{at, t})
	}
	return changes
}

func (t *Timetable) firstChangeAfter(at time.Time) int {
	return sort.Search(len(t.changes), func(i int) bool { return t.changes[i].After(at) })
}

// Horizon is what counts and debts look at: the terms in force, and each change within the lead time.
type Horizon struct {
	// Terms starts with those in force, dated by when they came into force.
	Terms []Terms
	// The horizon is the same at every time from from, and until just before until.
	from, until time.Time
}

// IsCurrent says that the horizon at this time is still h.
func (h Horizon) IsCurrent(at time.Time) bool { return !at.Before(h.from) && at.Before(h.until) }

// Horizon returns the horizon as it is at a time.
func (t *Timetable) Horizon(at time.Time) Horizon {
	lead := t.policy.Lead
	t = t.spanning(at.Add(-Week), at.Add(Day+lead))

	inForce := Terms{at, t}
	if last := t.firstChangeAfter(at) - 1; last >= 0 && t.changes[last].After(at.Add(-Week)) {
		inForce.From = t.changes[last]
	}
	upcoming := t.Changes(at, at.Add(lead))
	h := Horizon{Terms: append([]Terms{inForce}, upcoming...), from: at, until: at.Add(Day)}

	// The horizon moves on when a change comes into force, or when one comes within the lead time.
	if len(upcoming) > 0 && upcoming[0].From.Before(h.until) {
		h.until = upcoming[0].From
	}
	if next := t.firstChangeAfter(at.Add(lead)); next < len(t.changes) && t.changes[next].Add(-lead).Before(h.until) {
		h.until = t.changes[next].Add(-lead)
	}
	return h
}
