package oraclefeed

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/headroom-oracle/headroom/api/headroomv1"
)

func TestFreedRoomHelpsOnlyAMachineThatCouldBeMade(t *testing.T) {
	for limit, want := range map[string]bool{"memory": true, "share": true, "stale": true, "class": false, "provider": false, "frozen": false} {
		assert.Equal(t, want, roomOf(&headroomv1.Fit{Host: "nas", LimitedBy: limit}).LacksOnlyRoom(), limit)
	}
	assert.True(t, roomOf(&headroomv1.Fit{ReadyMade: true, LimitedBy: "machines"}).LacksOnlyRoom())
	assert.False(t, roomOf(&headroomv1.Fit{Host: "nas", LimitedBy: "memory", TooLarge: true}).LacksOnlyRoom())
	assert.False(t, roomOf(nil).LacksOnlyRoom(), "the oracle would refuse a class that it does not know")
}
