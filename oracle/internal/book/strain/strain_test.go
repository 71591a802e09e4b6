package strain_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/headroom-oracle/headroom/internal/seeded"
	"github.com/headroom-oracle/headroom/oracle/internal/book/strain"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

var start = time.Date(2027, time.February, 1, 0, 0, 0, 0, time.UTC)

func TestLastingIsTheLeastOfThePatience(outer *testing.T) {
	seeded.Check(outer, func(t *rapid.T) {
		var gauge strain.Gauge
		patience := rapid.IntRange(0, 20).Draw(t, "patience in seconds")
		amounts := rapid.SliceOfN(rapid.Int64Range(1, 9), 1, 60).Draw(t, "one reading a second")
		for second, amount := range amounts {
			reading := strain.Reading{At: start.Add(time.Duration(second) * time.Second), Foreign: model.Bytes(amount)}
			gauge = gauge.Observe(reading, time.Duration(patience)*time.Second, time.Minute)
			var want int64
			if second >= patience {
				want = slices.Min(amounts[second-patience : second+1])
			}
			require.EqualValues(t, want, gauge.Lasting().Total, "after %d seconds", second)
		}
	})
}

func TestUseThatRisesForLongIsNeverOverstated(t *testing.T) {
	const patience = 1000
	var gauge strain.Gauge
	for second := range 5 * patience {
		reading := strain.Reading{At: start.Add(time.Duration(second) * time.Second), Foreign: model.Bytes(second + 1)}
		gauge = gauge.Observe(reading, patience*time.Second, time.Minute)
		exact := model.Bytes(max(0, second+1-patience))
		require.LessOrEqual(t, gauge.Lasting().Total, exact)
		require.GreaterOrEqual(t, gauge.Lasting().Total, exact-patience/50)
	}
}

// A sample can show a VM's memory as free before a read shows that the VM has gone.
func TestALeavingVMHidesNoUseOfTheSystem(t *testing.T) {
	var gauge strain.Gauge
	observe := func(after time.Duration, reading strain.Reading) model.Bytes {
		reading.At = start.Add(after)
		gauge = gauge.Observe(reading, 0, time.Hour)
		return gauge.Lasting().Foreign
	}
	assert.EqualValues(t, 30, observe(0, strain.Reading{Ordered: 24, Measured: 30}))
	assert.EqualValues(t, 30, observe(time.Second, strain.Reading{Ordered: 24, Leaving: 12, Measured: 18}))
	assert.EqualValues(t, 30, observe(30*time.Second, strain.Reading{Ordered: 12, Measured: 18}))
	assert.EqualValues(t, 17, observe(40*time.Second, strain.Reading{Ordered: 12, Measured: 5}), "a larger fall is the system's own")
	assert.EqualValues(t, 5, observe(2*time.Minute, strain.Reading{Ordered: 12, Measured: 5}))
}

func TestAFallAfterAVMHasGoneIsTheSystemsOwn(t *testing.T) {
	var gauge strain.Gauge
	for second, reading := range []strain.Reading{
		{Ordered: 24, Leaving: 12, Measured: 30},
		{Ordered: 12, Measured: 30},
		{Ordered: 12, Measured: 20},
	} {
		reading.At = start.Add(time.Duration(second) * time.Second)
		reading.Sampled = reading.At
		gauge = gauge.Observe(reading, 0, time.Hour)
	}
	assert.EqualValues(t, 20, gauge.Lasting().Foreign)
}
