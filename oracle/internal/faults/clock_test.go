package faults

import (
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/assert"
)

// withMonotonic has a monotonic reading, which the times of the fake clock lack.
var withMonotonic = time.Now()

// reading is what time.Now returns at a time of the wall clock, on a machine that has been suspended for so long.
// Linux stops the monotonic clock during a suspend, and package time offers no way to make such a value.
func reading(wall time.Time, suspended time.Duration) time.Time {
	type layout struct {
		_         uint64
		monotonic time.Duration
		_         *time.Location
	}
	t := withMonotonic.Add(wall.Sub(withMonotonic))
	(*layout)(unsafe.Pointer(&t)).monotonic -= suspended
	return t
}

func TestASuspendStopsOnlyTheMonotonicClock(t *testing.T) {
	before, after := reading(midnight, 0), reading(midnight.Add(9*time.Hour), 8*time.Hour)
	assert.Equal(t, time.Hour, after.Sub(before))
	assert.Equal(t, 9*time.Hour, after.Round(0).Sub(before.Round(0)))
}
