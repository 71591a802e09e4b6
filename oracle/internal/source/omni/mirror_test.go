package omni

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/cosi-project/runtime/pkg/safe"
	"github.com/siderolabs/omni/client/api/omni/specs"
	"github.com/siderolabs/omni/client/pkg/omni/resources/infra"
	omnires "github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
	"github.com/headroom-oracle/headroom/oracle/internal/hypervisors"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/source/classes"
)

func TestASetIsFollowedToItsRequests(t *testing.T) {
	r := newRig(t, time.Hour, omnisim.Reader)
	r.source.providers.offlineAfter = 0
	r.run()
	r.addClass("small")
	require.NoError(t, r.sim.SetProviderConnected("truenas", true))
	require.NoError(t, r.sim.AddCluster("batch"))
	require.NoError(t, r.sim.AddSet(omnisim.Set{Cluster: "batch", Class: "small", Count: 2}))
	view := r.await(func(v model.OmniView) bool {
		return len(v.Requests) == 2 && len(v.RequestSets) == 1 && len(v.Sets) == 1 && len(v.Classes) == 1 && v.Providers["truenas"]
	})
	shape := model.Shape{CPUs: 2, Memory: 8 * model.GiB, Disks: []model.Disk{{Size: 40 * model.GiB}}}
	set, requestSet, request := view.Sets[0], view.RequestSets[0], view.Requests[0]
	assert.Equal(t, model.Class{Name: "small", ProviderID: "truenas", Shape: shape}, view.Classes[0])
	assert.Equal(t, model.Set{ID: "batch-workers", Cluster: "batch", Class: "small", Count: 2, Created: set.Created}, set)
	assert.Equal(t, model.RequestSet{ID: "batch-workers", ProviderID: "truenas", Count: 2, Shape: shape, Created: requestSet.Created}, requestSet)
	assert.Equal(t, model.MachineRequest{ID: request.ID, Set: "batch-workers", ProviderID: "truenas", Shape: shape, Created: request.Created}, request)
	assert.WithinDuration(t, time.Now(), request.Created, time.Hour)

	status := infra.NewMachineRequestStatus(request.ID)
	status.TypedSpec().Value = &specs.MachineRequestStatusSpec{Id: "ABC-1", Stage: specs.MachineRequestStatusSpec_FAILED, Error: "out of memory"}
	require.NoError(t, r.sim.State().Create(t.Context(), status))
	require.NoError(t, r.sim.AddClass(omnisim.Class{Name: "small", Provider: "truenas", ProviderData: "memory: 8Gi"}))
	require.NoError(t, r.sim.SetProviderConnected("truenas", false))
	later := r.await(func(v model.OmniView) bool {
		return v.Requests[0].Failed && v.Classes[0].Problem != "" && !v.Providers["truenas"]
	})
	assert.Equal(t, []string{"abc-1", "out of memory"}, []string{later.Requests[0].UUID, later.Requests[0].Error})
	assert.Equal(t, shape, later.Requests[0].Shape, "a request keeps its own size when its class changes")
	assert.False(t, view.Requests[0].Failed, "a published view is never changed")

	require.NoError(t, r.sim.State().AddFinalizer(t.Context(), infra.NewMachineRequest(request.ID).Metadata(), "provider"))
	require.NoError(t, r.sim.RemoveSet("batch-workers"))
	r.await(func(v model.OmniView) bool {
		return len(v.Requests) == 1 && v.Requests[0].TearingDown && v.Sets[0].TearingDown && v.RequestSets[0].TearingDown
	})
}

func TestReadyMadeMachines(t *testing.T) {
	r := newRig(t, time.Hour, omnisim.Reader)
	require.NoError(t, r.sim.AddClass(omnisim.Class{Name: "gpu", MatchLabels: []string{"gpu"}}))
	require.NoError(t, r.sim.AddClass(omnisim.Class{Name: "lab", MatchLabels: []string{"site = lab"}}))
	r.sim.AddMachine(omnisim.Machine{UUID: "a", TalosVersion: "1.12.4", Labels: map[string]string{"gpu": "", "site": "lab"}, Hardware: omnisim.Hardware{CPUs: 8, MemoryMiB: 16384, DiskGiB: 100}})
	r.sim.AddMachine(omnisim.Machine{UUID: "b", Labels: map[string]string{"site": "home"}})
	r.run()
	view := r.await(func(v model.OmniView) bool { return len(v.ReadyMade) > 0 && v.ReadyMade[0].Available })
	assert.Equal(t, []model.ReadyMadeMachine{{
		ID: "a", Classes: []string{"gpu", "lab"}, Available: true, Talos: model.TalosVersion{Major: 1, Minor: 12},
		Shape: model.Shape{CPUs: 8, Memory: 16 * model.GiB, Disks: []model.Disk{{Size: 100 * model.GiB}}},
	}}, view.ReadyMade)

	require.NoError(t, r.sim.AddClusterOn("old", "1.11.6"))
	require.NoError(t, r.sim.AddSet(omnisim.Set{Cluster: "old", Class: "gpu", Count: 1}))
	view = r.await(func(v model.OmniView) bool { return len(v.Sets) == 1 && len(v.Clusters) == 1 })
	assert.Equal(t, model.TalosVersion{Major: 1, Minor: 11}, view.Clusters["old"])

	require.NoError(t, r.sim.AddCluster("ml"))
	require.NoError(t, r.sim.AddSet(omnisim.Set{Cluster: "ml", Class: "gpu", Count: 1, ControlPlane: true}))
	view = r.await(func(v model.OmniView) bool { return len(v.Sets) == 2 && v.Sets[0].Nodes == 1 })
	assert.Zero(t, view.Sets[1].Nodes, "Omni downgrades no machine")
	assert.True(t, view.Sets[0].ControlPlane)
	assert.False(t, view.ReadyMade[0].Available)
}

func TestMachineChurnPublishesNothing(t *testing.T) {
	r := newRig(t, time.Hour, omnisim.Reader)
	r.run()
	r.awaitBootstrapAfter(time.Time{})
	for i := range 20 {
		require.NoError(t, safe.StateModify(t.Context(), r.sim.State(), omnires.NewMachineStatus("m"), func(m *omnires.MachineStatus) error {
			m.Metadata().Labels().Set("n", fmt.Sprint(i))
			return nil
		}))
	}
	assert.Never(t, func() bool { return len(r.published()) > 1 }, moment, tick)
}

func TestAvailabilityNeedsAllOfOmnisConditions(t *testing.T) {
	class := classes.Platforms{}.FromSpec("any", &specs.MachineClassSpec{MatchLabels: []string{"!none"}})
	available := func(setOfNode map[string]string, labels ...string) bool {
		status := omnires.NewMachineStatus("m")
		for _, key := range labels {
			status.Metadata().Labels().Set(key, "v1.13.0")
		}
		return readyMade([]machine{toMachine(status)}, []classes.Class{class}, setOfNode)[0].Available
	}
	ready := []string{omnires.MachineStatusLabelAvailable, omnires.MachineStatusLabelReadyToUse, omnires.MachineStatusLabelReportingEvents, omnires.MachineStatusLabelTalosVersion}
	assert.True(t, available(nil, ready...))
	assert.False(t, available(map[string]string{"m": "set"}, ready...), "the status lags behind the node")
	assert.False(t, available(nil, append(slices.Clone(ready), labelEvicted)...))
	for i := range ready {
		assert.False(t, available(nil, slices.Delete(slices.Clone(ready), i, i+1)...))
	}
}

func TestTheOldAllocationFieldWins(t *testing.T) {
	set := omnires.NewMachineSet("s")
	assert.Empty(t, toSet(set).Class)
	set.TypedSpec().Value.MachineAllocation = &specs.MachineSetSpec_MachineAllocation{Name: "new", AllocationType: specs.MachineSetSpec_MachineAllocation_Unlimited}
	assert.True(t, toSet(set).Unlimited)
	set.TypedSpec().Value.MachineClass = &specs.MachineSetSpec_MachineAllocation{Name: "old", MachineCount: math.MaxUint32} //nolint:staticcheck // Omni still honours it.
	assert.Equal(t, model.Set{ID: "s", Class: "old", Count: math.MaxInt32, Created: set.Metadata().Created()}, toSet(set))
}

var onTrueNAS = classes.Platforms{Default: hypervisors.Platform("truenas")}

func TestAnUnreadableRequestSaysWhy(t *testing.T) {
	res := infra.NewMachineRequest("r")
	res.TypedSpec().Value.ProviderData = "memory: lots"
	request := toRequest(onTrueNAS, res)
	assert.Zero(t, request.Shape)
	assert.Contains(t, request.Error, "cannot be read")
}

func TestInstallDisk(t *testing.T) {
	usb, small, large := &blockDevice{Size: 6e9, Transport: "usb"}, &blockDevice{Size: 20e9}, &blockDevice{Size: 90e9}
	unfit := []*blockDevice{{Size: 5e9}, {Size: 6e9, Type: "CD"}, {Size: 6e9, Readonly: true}, {Size: 6e9, BusPath: "/virtual"}}
	system := &blockDevice{Size: 99e9, SystemDisk: true}
	assert.Nil(t, installDisk(unfit))
	assert.Same(t, usb, installDisk(append(unfit, usb)))
	assert.Same(t, small, installDisk([]*blockDevice{usb, large, small, usb}))
	assert.Same(t, system, installDisk([]*blockDevice{small, system}))
}
