package pvesim

import (
	"maps"
	"path"
	"slices"
	"time"
)

// AnyPath stands, in SetFault and Calls, for every path.
const AnyPath = "*"

// Fault spoils the calls of a path. Its parts apply in the order of the fields.
type Fault struct {
	Hang   bool          // no reply until the fault is cleared or replaced
	Delay  time.Duration // before the cluster's state is read
	Before func()        // runs just before the state is read; may change the cluster
	After  func()        // runs just after, so what it changes is missing from the reply

	Drop bool   // closes the connection without a reply
	Err  *Error // replaces the reply, and its message is only in the status line
	Body string // replaces the whole body under status 200, and need not be JSON

	Times int // calls to spoil; 0 for all
}

type activeFault struct {
	Fault
	spoiled int
	cleared chan struct{}
}

type traffic struct {
	faults     map[string]*activeFault
	calls      map[string]int
	open, peak int
}

// SetFault spoils the calls of a path from now on. Paths come without /api2/json and without a query,
// and a * stands for one segment, as in "/nodes/*/qemu". The exact path wins, and then the longest pattern.
func (c *Cluster) SetFault(pattern string, fault Fault) {
	c.locked(func() {
		if old := c.traffic.faults[pattern]; old != nil {
			close(old.cleared)
		}
		c.traffic.faults[pattern] = &activeFault{Fault: fault, cleared: make(chan struct{})}
	})
}

// ClearFaults undoes every SetFault, and lets hanging calls go on.
func (c *Cluster) ClearFaults() {
	c.locked(func() {
		for _, fault := range c.traffic.faults {
			close(fault.cleared)
		}
		clear(c.traffic.faults)
	})
}

// Calls counts the calls so far whose path matches a pattern as in SetFault.
func (c *Cluster) Calls(pattern string) (count int) {
	c.locked(func() {
		for called, times := range c.traffic.calls {
			if matches(pattern, called) {
				count += times
			}
		}
	})
	return count
}

// PeakCalls is the most calls that were ever open at once. A real node has three workers.
func (c *Cluster) PeakCalls() (peak int) {
	c.locked(func() { peak = c.traffic.peak })
	return peak
}

func matches(pattern, called string) bool {
	ok, _ := path.Match(pattern, called)
	return ok || pattern == AnyPath
}

// begin counts a call, and uses up one turn of the fault that applies to it, if any does.
func (t *traffic) begin(called string) (Fault, <-chan struct{}) {
	t.calls[called]++
	t.open++
	t.peak = max(t.peak, t.open)

	patterns := slices.Sorted(maps.Keys(t.faults))
	slices.SortStableFunc(patterns, func(a, b string) int { return len(b) - len(a) })
	for _, pattern := range append([]string{called}, patterns...) {
		if f := t.faults[pattern]; f != nil && matches(pattern, called) && (f.Times == 0 || f.spoiled < f.Times) {
			f.spoiled++
			return f.Fault, f.cleared
		}
	}
	return Fault{}, nil
}
