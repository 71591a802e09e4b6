package provider

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
	"github.com/headroom-oracle/headroom/internal/sim/providersim"
)

func TestEachMachineIsShownInItsState(t *testing.T) {
	t.Parallel()
	f := start(t, smallGroup("workers", 0, 10), smallGroup("others", 0, 10))
	running, _ := f.addNode("workers")
	leaving, node := f.addNode("workers")
	f.Omni.SetDelays(omnisim.Delays{Reset: time.Hour, Join: time.Hour})
	require.NoError(t, f.delete("workers", node))
	starting := f.addMachine("workers")
	assert.Equal(t, map[string]string{idOf(running): "RUNNING", idOf(leaving): "DELETING", idOf(starting): "CREATING"}, f.states("workers"))
	assert.EqualValues(t, 2, f.sizes("workers").target, "a machine that is leaving does not count")

	f.Provider.Fail(providersim.StepUploadISO, nil, errors.New("the bridge is down"))
	failed := f.addMachine("others")
	f.Await(func(c *assert.CollectT) {
		assert.Regexp(c, `^CREATING ProvisioningFailed \(class 1\): .*the bridge is down`, f.states("others")[idOf(failed)])
	})
	assert.Len(t, f.states("others"), 1)
}

// The autoscaler deletes an instance that has an error.
func TestOnlyAMachineThatNeverJoinedHasAnError(t *testing.T) {
	assert.Equal(t, "NeverJoined", statusOf(fleet.Machine{Overdue: true}).GetError().GetCode())
	assert.Nil(t, statusOf(fleet.Machine{Joined: true, Overdue: true, Failure: "an old failure"}).GetError())
	assert.Nil(t, statusOf(fleet.Machine{Removing: true, Failure: "an old failure"}).GetError())
}

func TestTheMaxIsWhatFitsAndNothingShrinksWhileOmniIsAway(t *testing.T) {
	t.Parallel()
	f := start(t, smallGroup("workers", 1, 5))
	f.addNode("workers")
	f.addNode("workers")
	assert.Equal(t, sizes{min: 1, target: 2, max: 5}, f.sizes("workers"))
	f.SetFits("small", 1, "memory is short")
	assert.Equal(t, sizes{min: 1, target: 2, max: 3}, f.sizes("workers"))
	f.LoseOmni()
	assert.Equal(t, sizes{min: 2, target: 2, max: 2}, f.sizes("workers"))
}
