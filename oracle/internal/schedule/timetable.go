// Package schedule says which terms are in force at a time. All its times are calendar times.
package schedule

import (
	"maps"
	"slices"
	"sort"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// Timetable lays out every shift and claim over a span of about two weeks, so that a question does not walk the policy.
// It answers for times outside its span too, only more slowly. It never changes once it is made.
type Timetable struct {
	cfg         *model.Config
	claims      []model.Claim
	from, until time.Time
	// usual has each cluster's terms outside its shifts.
	usual map[string]*model.Terms
	// shifts has the times at which each cluster is on a shift, and floors those at which each host is.
	shifts map[string]windows[model.Terms]
	floors map[string]windows[model.Portion]
	// changes are the instants at which any shift or claim starts or ends, in order.
	changes []time.Time
}

// New lays out the weeks before and after a time.
func New(cfg *model.Config, claims []model.Claim, now time.Time) *Timetable {
	from, until := spanAround(cfg.Lead, now)
	// The extra day lets the timetable serve for a day.
	return layOut(cfg, claims, from, until.Add(Day))
}

// spanAround is what the questions about the week ahead look at.
func spanAround(lead time.Duration, now time.Time) (from, until time.Time) {
	return now.Add(-Week), now.Add(Week + Day + lead)
}

func layOut(cfg *model.Config, claims []model.Claim, from, until time.Time) *Timetable {
	t := &Timetable{
		cfg: cfg, claims: claims, from: from, until: until,
		usual: map[string]*model.Terms{}, shifts: map[string]windows[model.Terms]{}, floors: map[string]windows[model.Portion]{},
	}
	zone, noted := cfg.Timezone.Get(), changes{}
	for name, cluster := range cfg.Clusters {
		var on windows[model.Terms]
		for _, shift := range cluster.Shifts {
			on = append(on, windowsOf(shift.Window, shift.Over(cluster.Terms), zone, from, until)...)
		}
		t.usual[name], t.shifts[name] = &cluster.Terms, inOrder(on, noted)
	}
	for _, host := range cfg.Hosts {
		var on windows[model.Portion]
		for _, shift := range host.FloorShifts {
			on = append(on, windowsOf(shift.Window, shift.ARCFloor, zone, from, until)...)
		}
		t.floors[host.Name] = inOrder(on, noted)
	}
	for _, claim := range claims {
		noted.add(cfg.Calendar.Time(claim.From), cfg.Calendar.Time(claim.Until))
	}
	t.changes = slices.SortedFunc(maps.Values(noted), time.Time.Compare)
	return t
}

func (t *Timetable) spans(from, until time.Time) bool {
	return !from.Before(t.from) && !until.After(t.until)
}

func (t *Timetable) spanning(from, until time.Time) *Timetable {
	if t.spans(from, until) {
		return t
	}
	return layOut(t.cfg, t.claims, from, until)
}

// Around returns a timetable that is quick for the week after now. That is t itself, about all day.
func (t *Timetable) Around(now time.Time) *Timetable {
	if t.spans(spanAround(t.cfg.Lead, now)) {
		return t
	}
	return New(t.cfg, t.claims, now)
}

// Terms are every cluster's and host's terms from one instant on, until the next change.
type Terms struct {
	// From is that instant.
	From      time.Time
	timetable *Timetable
}

// Of returns one cluster's terms without its claims. The caller must not change them.
// A cluster that the policy does not name has empty ones. One shift gives the same pointer every time that it is on.
func (t Terms) Of(cluster string) *model.Terms {
	if terms := t.timetable.shifts[cluster].at(t.From); terms != nil {
		return terms
	}
	if usual := t.timetable.usual[cluster]; usual != nil {
		return usual
	}
	return &model.Terms{}
}

// FloorOf returns a host's ARC floor.
func (t Terms) FloorOf(host *model.HostConfig) model.Portion {
	if raised := t.timetable.floors[host.Name].at(t.From); raised != nil {
		return host.ARCFloor.AtLeast(*raised)
	}
	return host.ARCFloor
}

// Claims lists those that have started and not ended.
func (t Terms) Claims() (inForce []model.Claim) {
	calendar := t.timetable.cfg.Calendar
	for _, claim := range t.timetable.claims {
		if !t.From.Before(calendar.Time(claim.From)) && t.From.Before(calendar.Time(claim.Until)) {
			inForce = append(inForce, claim)
		}
	}
	return inForce
}

// At returns the terms in force at an instant.
func (t *Timetable) At(at time.Time) Terms { return Terms{at, t.spanning(at, at)} }

// Changes returns the terms at each start or end of a shift or claim that is after one instant and not after another.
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
	lead := t.cfg.Lead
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
