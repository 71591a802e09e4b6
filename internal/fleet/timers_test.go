package fleet

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestTimersCountOnlyWhatCouldBeSeen(t *testing.T) {
	var clock timers
	now := time.Unix(1, 0)
	round := func(after time.Duration) *timers {
		now = now.Add(after)
		clock.startRound(now)
		return &clock
	}
	assert.True(t, round(0).isNew("a"))
	assert.Equal(t, 40*time.Second, round(40*time.Second).held("a"))

	clock.skipRound()
	assert.Equal(t, 40*time.Second, round(time.Hour).held("a"), "a gap neither counts nor resets")
	round(time.Hour).pause("a")
	assert.False(t, round(10*time.Second).lasted("a", time.Minute))
	assert.True(t, round(10*time.Second).lasted("a", time.Minute))
	assert.Zero(t, round(time.Second).held("a"), "it starts again once it has lasted")

	round(time.Second).pause("b")
	assert.True(t, round(time.Second).isNew("a"), "a round that did not see it ended it")
	assert.True(t, clock.isNew("b"), "a pause starts nothing")
}
