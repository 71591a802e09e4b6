package rounds

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestTimersCountOnlyWhatCouldBeSeen(t *testing.T) {
	var clock Timers
	now := time.Unix(1, 0)
	round := func(after time.Duration) *Timers {
		now = now.Add(after)
		clock.Start(now)
		return &clock
	}
	assert.True(t, round(0).IsNew("a"))
	assert.Equal(t, 40*time.Second, round(40*time.Second).Held("a"))

	clock.Skip()
	assert.Equal(t, 40*time.Second, round(time.Hour).Held("a"), "a gap neither counts nor resets")
	round(time.Hour).Pause("a")
	assert.False(t, round(10*time.Second).Lasted("a", time.Minute))
	assert.True(t, round(10*time.Second).Lasted("a", time.Minute))
	assert.Zero(t, round(time.Second).Held("a"), "it starts again once it has lasted")

	round(time.Second).Pause("b")
	assert.True(t, round(time.Second).IsNew("a"), "a round that did not see it ended it")
	assert.True(t, clock.IsNew("b"), "a pause starts nothing")
}
