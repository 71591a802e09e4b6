package sim_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/cosi-project/runtime/pkg/safe"
	"github.com/cosi-project/runtime/pkg/state"
	"github.com/siderolabs/omni/client/api/omni/specs"
	"github.com/siderolabs/omni/client/pkg/omni/resources/infra"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"github.com/siderolabs/omni/client/pkg/omni/resources/siderolink"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/headroom-oracle/headroom/internal/sim"
	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
	"github.com/headroom-oracle/headroom/internal/sim/providersim"
)

const (
	patience = time.Minute
	tick     = 5 * time.Millisecond
	// glance is how long a test watches for something that must not happen.
	glance  = 200 * time.Millisecond
	workers = "prod-workers"
)

func bounded(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

// start returns a world with the cluster prod and, for each host, a class named after it.
func start(t *testing.T, config sim.Config) *sim.World {
	t.Helper()
	world, err := sim.Start(bounded(t), config)
	require.NoError(t, err)
	t.Cleanup(world.Close)
	require.NoError(t, world.Omni.AddCluster("prod"))
	for _, host := range world.Hosts {
		hardware := omnisim.Hardware{CPUs: 3, MemoryMiB: 2048, DiskGiB: 30}
		require.NoError(t, world.Omni.AddClass(omnisim.Class{Name: host.Name, Provider: host.ProviderID, Hardware: hardware}))
	}
	return world
}

func await(t *testing.T, world *sim.World, set string, count int) []omnisim.Node {
	t.Helper()
	nodes, err := world.Omni.AwaitNodes(bounded(t), set, count)
	require.NoError(t, err)
	return nodes
}

func addWorkers(t *testing.T, world *sim.World, count int) {
	t.Helper()
	require.NoError(t, world.Omni.AddSet(omnisim.Set{Cluster: "prod", Class: "nas", Count: count}))
}

func gone(world *sim.World, r resource.Resource) func() bool {
	return func() bool {
		_, err := world.Omni.State().Get(context.Background(), r.Metadata())
		return state.IsNotFoundError(err)
	}
}

func TestASetOfOneComesAndGoesInOmnisOrder(t *testing.T) {
	world := start(t, sim.Config{})
	host, store := world.Hosts[0], world.Omni.State()
	require.NoError(t, world.Omni.AddPatch(omnisim.Patch{ID: "400-a", Cluster: "prod", Set: workers, Data: "machine: {}"}))
	extensions := omni.NewExtensionsConfiguration("a")
	extensions.Metadata().Labels().Set(omni.LabelMachineSet, workers)
	require.NoError(t, store.Create(t.Context(), extensions))
	addWorkers(t, world, 1)
	node := await(t, world, workers, 1)[0]
	assert.Equal(t, omnisim.Hardware{CPUs: 3, MemoryMiB: 2048, DiskGiB: 30}, node.Hardware)
	require.Len(t, host.NAS.VMs(), 1)
	assert.Equal(t, host.NAS.VMs()[0].UUID, node.UUID)
	status, err := safe.StateGetByID[*omni.ClusterMachineStatus](t.Context(), store, node.UUID)
	require.NoError(t, err)
	assert.Equal(t, node.Request, status.TypedSpec().Value.ProvisionStatus.RequestId)

	resume := host.Provider.Pause(providersim.StepDeleteVM)
	require.NoError(t, world.Omni.RemoveSet(workers))
	require.Eventually(t, func() bool { return len(host.Provider.Paused(providersim.StepDeleteVM)) == 1 }, patience, tick)
	for _, r := range []resource.Resource{
		omni.NewConfigPatch("400-a"), extensions, omni.NewClusterMachine(node.UUID), omni.NewClusterMachineIdentity(node.UUID),
		infra.NewMachineRequestStatus(node.Request), siderolink.NewLink(node.UUID, nil), omni.NewMachineStatus(node.UUID),
	} {
		assert.Eventually(t, gone(world, r), patience, tick, r.Metadata().Type())
	}
	afterVM := []resource.Resource{infra.NewMachineRequest(node.Request), omni.NewMachineRequestSet(workers), omni.NewMachineSet(workers)}
	for _, r := range afterVM {
		assert.Never(t, gone(world, r), glance, tick, r.Metadata().Type())
	}

	resume()
	require.Eventually(t, gone(world, omni.NewMachineSet(workers)), patience, tick)
	for _, r := range append(afterVM, omni.NewMachineSetStatus(workers), omni.NewClusterMachineRequestStatus(node.Request)) {
		assert.True(t, gone(world, r)(), r.Metadata().Type())
	}
	assert.Empty(t, host.NAS.VMs())
	assert.Equal(t, []omnisim.Loss{
		{Fate: omnisim.Wiped, UUID: node.UUID, Set: workers, Request: node.Request},
		{Fate: omnisim.Deleted, UUID: node.UUID, Set: workers, Request: node.Request},
	}, world.Omni.Losses())
}

func TestADisconnectedMachineBlocksRemovalUntilItsLinkGoes(t *testing.T) {
	world := start(t, sim.Config{})
	addWorkers(t, world, 1)
	node := await(t, world, workers, 1)[0]
	require.NoError(t, world.Omni.Disconnect(node.UUID))
	require.NoError(t, world.Omni.RemoveSet(workers))
	assert.Never(t, gone(world, omni.NewClusterMachine(node.UUID)), glance, tick)
	assert.Len(t, world.Hosts[0].NAS.VMs(), 1)

	_, err := world.Omni.State().Teardown(t.Context(), siderolink.NewLink(node.UUID, nil).Metadata())
	require.NoError(t, err)
	require.Eventually(t, gone(world, omni.NewMachineSet(workers)), patience, tick)
	assert.Empty(t, world.Hosts[0].NAS.VMs())
	assert.Equal(t, []omnisim.Loss{{Fate: omnisim.Deleted, UUID: node.UUID, Set: workers, Request: node.Request}}, world.Omni.Losses())
}

func TestRemovingARequestOrALinkBuildsAReplacement(t *testing.T) {
	for name, target := range map[string]func(omnisim.Node) resource.Resource{
		"request": func(n omnisim.Node) resource.Resource { return infra.NewMachineRequest(n.Request) },
		"link":    func(n omnisim.Node) resource.Resource { return siderolink.NewLink(n.UUID, nil) },
	} {
		t.Run(name, func(t *testing.T) {
			world := start(t, sim.Config{})
			addWorkers(t, world, 1)
			old := await(t, world, workers, 1)[0]
			_, err := world.Omni.State().Teardown(t.Context(), target(old).Metadata())
			require.NoError(t, err)
			require.Eventually(t, gone(world, infra.NewMachineRequest(old.Request)), patience, tick)
			assert.NotEqual(t, old.UUID, await(t, world, workers, 1)[0].UUID)
			assert.Len(t, world.Hosts[0].NAS.VMs(), 1)
		})
	}
}

func TestShrinkingASharedSetDeletesItsOldestMachine(t *testing.T) {
	// Omni deletes a second machine too if its size loop overtakes the labels of the first. This is its calm case.
	world := start(t, sim.Config{Omni: omnisim.Config{Delays: omnisim.Delays{SizeLoop: 300 * time.Millisecond}}})
	addWorkers(t, world, 1)
	oldest := await(t, world, workers, 1)[0]
	require.NoError(t, world.Omni.ScaleSet(workers, 3))
	await(t, world, workers, 3)
	require.NoError(t, world.Omni.ScaleSet(workers, 2))
	require.Eventually(t, gone(world, infra.NewMachineRequest(oldest.Request)), patience, tick)
	assert.Len(t, world.Hosts[0].NAS.VMs(), 2)
	for _, loss := range world.Omni.Losses() {
		assert.Equal(t, oldest.UUID, loss.UUID)
	}
}

func TestAFailedRequestIsReportedAndRetried(t *testing.T) {
	world := start(t, sim.Config{Hosts: []sim.HostConfig{{Provider: providersim.Config{RetryInterval: 50 * time.Millisecond}}}})
	heal := world.Hosts[0].Provider.Fail(providersim.StepStartVM, nil, errors.New("out of memory"))
	addWorkers(t, world, 1)
	var failed *omni.ClusterMachineRequestStatus
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		statuses, err := safe.StateListAll[*omni.ClusterMachineRequestStatus](t.Context(), world.Omni.State())
		require.NoError(c, err)
		require.Equal(c, 1, statuses.Len())
		failed = statuses.Get(0)
		assert.Equal(c, specs.ClusterMachineRequestStatusSpec_FAILED, failed.TypedSpec().Value.Stage)
	}, patience, tick)
	assert.Contains(t, failed.TypedSpec().Value.Error, "out of memory")
	assert.Equal(t, workers, failed.Metadata().Labels().Raw()[omni.LabelMachineSet])
	heal()
	assert.Equal(t, failed.Metadata().ID(), await(t, world, workers, 1)[0].Request)
}

func TestEachLoopCanBePausedAlone(t *testing.T) {
	world := start(t, sim.Config{Omni: omnisim.Config{Delays: omnisim.Delays{SizeLoop: time.Hour}}})
	nas, requestSetMissing := world.Hosts[0].NAS, gone(world, omni.NewMachineRequestSet(workers))
	addWorkers(t, world, 1)
	assert.Never(t, func() bool { return !requestSetMissing() }, glance, tick)

	world.Omni.SetDelays(omnisim.Delays{RequestLoop: time.Hour})
	require.Eventually(t, func() bool { return !requestSetMissing() }, patience, tick)
	assert.Never(t, func() bool { return len(nas.VMs()) > 0 }, glance, tick)

	world.Omni.SetDelays(omnisim.Delays{NodeLoop: time.Hour})
	require.Eventually(t, func() bool { return len(nas.VMs()) == 1 }, patience, tick)
	assert.Never(t, func() bool { return len(world.Omni.Nodes()) > 0 }, glance, tick)

	world.Omni.SetDelays(omnisim.Delays{Boot: 10 * time.Millisecond, Join: 10 * time.Millisecond})
	await(t, world, workers, 1)
}

func TestEachHostBuildsItsOwnClassesAndAppearsInTheOracleConfig(t *testing.T) {
	world := start(t, sim.Config{Hosts: []sim.HostConfig{{}, {}}})
	require.NoError(t, world.Omni.AddSet(omnisim.Set{Cluster: "prod", Class: "nas2", Count: 2}))
	await(t, world, workers, 2)
	assert.Empty(t, world.Hosts[0].NAS.VMs())
	assert.Len(t, world.Hosts[1].NAS.VMs(), 2)

	dir := t.TempDir()
	read := func(name string) []byte {
		content, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		return content
	}
	path, err := world.WriteOracleConfig(dir, sim.OracleConfig{HostExtra: "cpu:\n  ratio: 2", Extra: "timezone: UTC"})
	require.NoError(t, err)
	var file struct {
		Timezone string
		Omni     map[string]string
		Hosts    []struct {
			TrueNAS map[string]string
			CPU     struct{ Ratio int }
		}
	}
	require.NoError(t, yaml.Unmarshal(read(filepath.Base(path)), &file))
	assert.Equal(t, "UTC", file.Timezone)
	assert.Equal(t, world.Omni.Key(omnisim.Reader), string(read(file.Omni["serviceAccountKeyFile"])))
	require.Len(t, file.Hosts, 2)
	for i, host := range file.Hosts {
		nas := world.Hosts[i].NAS
		assert.Equal(t, 2, host.CPU.Ratio)
		assert.Equal(t, nas.URL(), host.TrueNAS["url"])
		assert.Equal(t, nas.APIKey(), string(read(host.TrueNAS["apiKeyFile"])))
		assert.Equal(t, nas.CAPEM(), read(host.TrueNAS["caFile"]))
	}
}

func TestHostsNeedTheirOwnNames(t *testing.T) {
	_, err := sim.Start(bounded(t), sim.Config{Hosts: []sim.HostConfig{{}, {Name: "nas"}}})
	assert.ErrorContains(t, err, "give each host its own")
}
