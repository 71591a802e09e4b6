package ledger

import (
	"iter"
	"slices"
	"time"
)

const (
	day  = 24 * time.Hour
	week = 7 * day
)

func (s Shift) length() time.Duration {
	if s.To > s.From {
		return s.To - s.From
	}
	return s.To + day - s.From
}

// Overlaps compares by the wall clock.
func (s Shift) Overlaps(other Shift) bool {
	for i, starts := range s.Days {
		for j, otherStarts := range other.Days {
			gap := (time.Duration(j-i)*day + other.From - s.From + 2*week) % week
			if starts && otherStarts && (gap < s.length() || week-gap < other.length()) {
				return true
			}
		}
	}
	return false
}

// windows yields the start and end of each time that the shift is on, around the span given.
func (s Shift) windows(zone *time.Location, from, to time.Time) iter.Seq2[time.Time, time.Time] {
	return func(yield func(start, end time.Time) bool) {
		for date := from.UTC().Truncate(day).Add(-3 * day); date.Before(to.Add(day)); date = date.Add(day) {
			start := date.Add(s.From)
			if s.Days[date.Weekday()] && !yield(onTheWall(start, zone), onTheWall(start.Add(s.length()), zone)) {
				return
			}
		}
	}
}

// onTheWall returns the first instant at which clocks in zone show what wall shows in UTC, or later.
// So a time that daylight saving skips is the instant after it, and one that it repeats is the first.
func onTheWall(wall time.Time, zone *time.Location) time.Time {
	for probe := wall.Add(-day).In(zone); ; {
		_, offset := probe.Zone()
		start, end := probe.ZoneBounds()
		instant := wall.Add(-time.Duration(offset) * time.Second)
		if end.IsZero() || instant.Before(end) || !end.After(probe) {
			if instant.Before(start) {
				return start.UTC()
			}
			return instant
		}
		probe = end
	}
}

func (c ClusterPolicy) termsAt(zone Zone, at time.Time) Terms {
	for _, shift := range c.Shifts {
		for start, end := range shift.windows(zone.location(), at, at) {
			if !at.Before(start) && at.Before(end) {
				return shift.Over(c.Terms)
			}
		}
	}
	return c.Terms
}

// changes lists the instants in (from, to] at which any shift starts or ends, in order.
func (p Policy) changes(from, to time.Time) []time.Time {
	var all []time.Time
	for _, cluster := range p.Clusters {
		for _, shift := range cluster.Shifts {
			for start, end := range shift.windows(p.Timezone.location(), from, to) {
				all = append(all, start, end)
			}
		}
	}
	all = slices.DeleteFunc(all, func(t time.Time) bool { return !t.After(from) || t.After(to) })
	slices.SortFunc(all, time.Time.Compare)
	return slices.CompactFunc(all, time.Time.Equal)
}
