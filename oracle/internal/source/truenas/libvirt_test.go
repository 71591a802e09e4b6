package truenas

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/sim/nassim"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

func idleHost(release nassim.Release) nassim.Config {
	return nassim.Config{Release: release, VMs: []nassim.VM{{Name: "a", Memory: 24 * nassim.GiB}, {Name: "b", Memory: 24 * nassim.GiB}}}
}

func statesOf(view model.HostView) (states []model.VMState) {
	for _, vm := range view.VMs {
		states = append(states, vm.State)
	}
	return states
}

var (
	bothStopped = []model.VMState{model.VMStopped, model.VMStopped}
	bothUnknown = []model.VMState{model.VMUnknown, model.VMUnknown}
)

func TestVMsThatNeverStartedAreStopped(t *testing.T) {
	eachRelease(t, func(t *testing.T, release nassim.Release) {
		nas, cfg := startNAS(t, idleHost(release))
		o := observe(t, cfg)
		assert.Equal(t, bothStopped, statesOf(o.first()))
		assert.Empty(t, o.first().Warnings)

		probes := nas.Calls("vm.get_memory_usage")
		assert.Equal(t, bothStopped, statesOf(o.fresh()))
		assert.Equal(t, probes, nas.Calls("vm.get_memory_usage"), "each probe leaves a trace in the host's log")
	})
}

func TestAVMThatStartedBeforeLibvirtWentAwayIsNotStopped(t *testing.T) {
	nas, cfg := startNAS(t, idleHost(nassim.Release26))
	o := observe(t, cfg)
	require.Equal(t, bothStopped, statesOf(o.first()))

	// No read ever shows the VM running.
	nas.SetFault("vm.query", nassim.Fault{Times: 1, Before: func() { nas.SetLibvirtDown(true) }})
	require.NoError(t, nas.StartVM("a"))
	view := o.fresh()
	assert.Equal(t, bothUnknown, statesOf(view))
	require.Len(t, view.Warnings, 1)
	assert.Contains(t, view.Warnings[0], "check libvirtd")
}

func TestLibvirtComingBackDuringAReadFreesNoRunningVM(t *testing.T) {
	host := idleHost(nassim.Release26)
	host.VMs[1].State = nassim.Running
	nas, cfg := startNAS(t, host)
	nas.SetLibvirtDown(true)
	nas.SetFault("vm.query", nassim.Fault{Times: 1, After: func() { nas.SetLibvirtDown(false) }})
	assert.Equal(t, []model.VMState{model.VMStopped, model.VMUnknown}, statesOf(observe(t, cfg).first()))
}

func TestAProbeThatFailsInAnUnknownWayProvesNothing(t *testing.T) {
	nas, cfg := startNAS(t, idleHost(nassim.Release26))
	nas.SetFault("vm.get_memory_usage", nassim.Fault{Err: &nassim.Error{Errno: nassim.EFAULT, Reason: "boom"}})
	assert.Equal(t, bothUnknown, statesOf(observe(t, cfg).first()))
}
