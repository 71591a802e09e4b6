package schedule

import (
	"slices"
	"sort"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// Day and Week are as long as on the wall clock, in a week with no change of the clocks.
const (
	Day  = 24 * time.Hour
	Week = 7 * Day
)

func length(shift model.Window) time.Duration {
	if shift.To > shift.From {
		return shift.To - shift.From
	}
	return shift.To + Day - shift.From
}

// Overlap says whether two shifts are ever on at the same time, by the wall clock.
func Overlap(a, b model.Window) bool {
	for dayOfA, aStarts := range a.Days {
		for dayOfB, bStarts := range b.Days {
			untilB := (time.Duration(dayOfB-dayOfA)*Day + b.From - a.From + 2*Week) % Week
			bStartsInA := untilB < length(a)
			aStartsInB := Week-untilB < length(b)
			if aStarts && bStarts && (bStartsInA || aStartsInB) {
				return true
			}
		}
	}
	return false
}

// window is one time that something holds: from start, and until just before end.
type window[T any] struct {
	start, end time.Time
	value      *T
}

// windows are in order, and do not overlap.
type windows[T any] []window[T]

// at returns what holds at an instant, or nil.
func (w windows[T]) at(instant time.Time) *T {
	next := sort.Search(len(w), func(i int) bool { return w[i].start.After(instant) })
	if next > 0 && instant.Before(w[next-1].end) {
		return w[next-1].value
	}
	return nil
}

// windowsOf lists the times that a shift is on, from a little before from until a little after until.
func windowsOf[T any](shift model.Window, value T, zone *time.Location, from, until time.Time) (on windows[T]) {
	// A shift lasts up to a day, and the zone's date can be a day from UTC's.
	first := from.UTC().Truncate(Day).Add(-3 * Day)
	for date := first; date.Before(until.Add(Day)); date = date.Add(Day) {
		if shift.Days[date.Weekday()] {
			start := date.Add(shift.From)
			on = append(on, window[T]{onTheWall(start, zone), onTheWall(start.Add(length(shift)), zone), &value})
		}
	}
	return on
}

// changes collects instants, each once.
type changes map[int64]time.Time

func (c changes) add(start, end time.Time) { c[start.UnixNano()], c[end.UnixNano()] = start, end }

// inOrder sorts one owner's windows, and notes their starts and ends.
func inOrder[T any](on windows[T], noted changes) windows[T] {
	for _, w := range on {
		noted.add(w.start, w.end)
	}
	// A shift within the hour that daylight saving skips is never on.
	on = slices.DeleteFunc(on, func(w window[T]) bool { return !w.start.Before(w.end) })
	slices.SortFunc(on, func(a, b window[T]) int { return a.start.Compare(b.start) })
	return on
}

// onTheWall returns the first instant at which clocks in zone show what wall shows in UTC, or later.
// So a time that daylight saving skips is the instant after it, and one that it repeats is the first.
func onTheWall(wall time.Time, zone *time.Location) time.Time {
	for probe := wall.Add(-Day).In(zone); ; {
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
