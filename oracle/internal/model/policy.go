package model

import (
	"maps"
	"slices"
	"time"
)

// Policy says how clusters take turns.
type Policy struct {
	Timezone Zone
	// Lead is how long before a shift the room for it is made.
	Lead     time.Duration
	Clusters map[string]ClusterPolicy
	// OtherClusters is for each cluster that is not listed. Only its Reclaim may be set.
	OtherClusters ClusterPolicy
	// Freezes are those of the file.
	Freezes  []Freeze
	Calendar Calendar
}

// Of returns any cluster's policy.
func (p *Policy) Of(cluster string) ClusterPolicy {
	if listed, isListed := p.Clusters[cluster]; isListed {
		return listed
	}
	return p.OtherClusters
}

// Clock writes a calendar time as the operator writes shifts, such as "Mon 22:00 CET".
func (p Policy) Clock(at time.Time) string { return at.In(p.Timezone.Get()).Format("Mon 15:04 MST") }

// ClockOf is Clock for a real instant, such as the end of a hold.
func (p Policy) ClockOf(instant time.Time) string { return p.Clock(p.Calendar.Time(instant)) }

// ClusterPolicy is one cluster's terms, and the shifts that override them.
type ClusterPolicy struct {
	Reclaim Reclaim
	// Priority lets its waiting pods take what clusters of a lower one have borrowed.
	Priority int
	// Lend lets others borrow the part of its guarantee that it does not need.
	Lend bool
	Terms
	Shifts []Shift
}

// ClassNames lists, in order, the classes that the cluster's terms name at any time.
func (c ClusterPolicy) ClassNames() []string {
	named := map[string]int{}
	note := func(terms Terms) {
		maps.Copy(named, terms.Guarantee)
		maps.Copy(named, terms.Limit)
		maps.Copy(named, terms.Warm)
	}
	note(c.Terms)
	for _, shift := range c.Shifts {
		note(shift.Terms)
	}
	return slices.Sorted(maps.Keys(named))
}

// Terms are written as counts of machines by class. In a Shift, a nil field keeps the cluster's.
type Terms struct {
	// Guarantee is room that no other cluster can take.
	Guarantee map[string]int
	// Limit is the most room that the cluster may use, on the hosts that it names.
	Limit map[string]int
	// Warm are machines to keep, whether pods need them or not.
	Warm map[string]int
}

// Over returns base with the fields that t sets replaced.
func (t Terms) Over(base Terms) Terms {
	or := func(override, base map[string]int) map[string]int {
		if override != nil {
			return override
		}
		return base
	}
	return Terms{or(t.Guarantee, base.Guarantee), or(t.Limit, base.Limit), or(t.Warm, base.Warm)}
}

// Shift gives a cluster other terms for a weekly window.
type Shift struct {
	Window
	Terms
}

// Window is a weekly span of wall-clock time.
type Window struct {
	// Days are those on which it starts, by time.Weekday.
	Days [7]bool
	// From and To count from midnight. A To that is not after From lies in the next day.
	From, To time.Duration
}

// Zone is a time zone that is written by its name. The zero Zone is UTC.
type Zone struct{ *time.Location }

// MarshalText implements encoding.TextMarshaler.
func (z Zone) MarshalText() ([]byte, error) { return []byte(z.Get().String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (z *Zone) UnmarshalText(name []byte) (err error) {
	z.Location, err = time.LoadLocation(string(name))
	return err
}

// Get returns the zone's location, which is never nil.
func (z Zone) Get() *time.Location {
	if z.Location == nil {
		return time.UTC
	}
	return z.Location
}

// Calendar is the clock by which shifts run. The zero Calendar is real time;
// another shows Shows at the instant At, and runs at Speed.
type Calendar struct {
	At, Shows time.Time
	Speed     float64
}

// Time converts an instant to the calendar's. It goes by the wall clock, so that a stored time and a fresh one agree.
func (c Calendar) Time(now time.Time) time.Time {
	if c.At.IsZero() {
		return now.Round(0)
	}
	return c.Shows.Add(time.Duration(float64(now.Round(0).Sub(c.At)) * c.Speed))
}

// Until is how much real time is left before the calendar shows a time. It is 0 for one that has passed.
func (c Calendar) Until(at, now time.Time) time.Duration {
	left := max(0, at.Sub(c.Time(now)))
	if c.At.IsZero() || c.Speed <= 0 {
		return left
	}
	return time.Duration(float64(left) / c.Speed)
}
