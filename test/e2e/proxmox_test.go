package e2e

import (
	"strings"
	"testing"

	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/sim/pvesim"
	"github.com/headroom-oracle/headroom/test/harness"
)

// threeNodes each hold two workers, and a holds two control planes beside them. Only c has a GPU.
func threeNodes(t *testing.T) *harness.Site {
	cluster := pvesim.Config{Mappings: []pvesim.Mapping{{Name: "gpu", Devices: map[string][]string{"c": {"0000:01:00.0"}}}}}
	for _, name := range []string{"a", "b", "c"} {
		cluster.Nodes = append(cluster.Nodes, pvesim.Node{Name: name, Memory: 26 * pvesim.GiB, SystemUse: 2 * pvesim.GiB})
	}
	site := harness.StartProxmoxSite(t, cluster)
	site.AddProxmoxClass("gpu", 4, 8, "pci_devices: [{mapping: gpu}]")
	return site
}

// workersByNode counts the VMs that are no control plane.
func workersByNode(site *harness.Site) map[string]int {
	counts := map[string]int{}
	for _, vm := range site.Proxmox.Cluster.Guests() {
		if strings.Contains(vm.Name, "-") && !strings.Contains(vm.Name, "control-planes") {
			counts[vm.Node]++
		}
	}
	return counts
}

func requireSoundProxmox(t *testing.T, site *harness.Site) {
	t.Helper()
	require.Empty(t, site.Proxmox.Cluster.Overbooked())
	require.Empty(t, site.Proxmox.Cluster.Refusals())
	require.Empty(t, site.Proxmox.Provider.Failures())
}

func TestProxmoxGetsABurstSpreadAndTwoAutoscalersRaceForTheRest(t *testing.T) {
	withEachAutoscaler(t, func(t *testing.T, start autoscaler) {
		site := threeNodes(t)
		batch, dev := site.StartKube("batch"), site.StartKube("dev")
		site.AwaitFits("worker", 6)
		start(t, batch, startAdapter(t, site, "batch", workers, adapterOptions{}))
		batch.Run(wholes("burst", 3))
		batch.AwaitRunning("burst", 3)
		assert.Equal(t, map[string]int{"a": 1, "b": 1, "c": 1}, workersByNode(site))
		assert.NotContains(t, harness.Get(t, site.RESTURL+"/v1/capacity")+harness.Get(t, site.RESTURL+"/v1/machines"), "-pin-")

		release := site.LeaveRoomFor("worker", 0)
		startKarpenter(t, site, dev, "dev", justWorkers)
		batch.Run(wholes("job", 3))
		dev.Run(wholes("job", 3))
		release()
		harness.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, 3, len(batch.Pods(c, "job"))+len(dev.Pods(c, "job"))) })
		assert.Equal(t, map[string]int{"a": 2, "b": 2, "c": 2}, workersByNode(site))
		assert.Zero(t, site.Fits(t, "worker"))
		requireSoundProxmox(t, site)

		batch.Run(wholes("burst", 0))
		batch.Run(wholes("job", 0))
		dev.Run(wholes("job", 0))
		harness.Eventually(t, func(c *assert.CollectT) {
			assert.Empty(c, site.Ours(c, omni.MachineClassType), "the pinned copies are swept up")
		})
		site.AwaitFits("worker", 6)
	})
}

func TestProxmoxGivesKarpenterShapesAndItsOneGPUOnce(t *testing.T) {
	t.Parallel()
	site := threeNodes(t)
	site.AddCluster("batch")
	dev := site.StartKube("dev")
	a := startAdapter(t, site, "batch", "{name: gpu, class: gpu, max: 3}", adapterOptions{})
	a.awaitMax("gpu", 1)
	startKarpenter(t, site, dev, "dev", "sized: [{base: worker}], classes: [{name: gpu, resources: {nvidia.com/gpu: 1}}]")
	const stay = `karpenter.sh/do-not-disrupt: "true"`

	dev.Run(harness.Workload{Name: "train", Replicas: 2, GPUs: 1, Annotations: stay})
	dev.AwaitRunning("train", 1)
	a.awaitMax("gpu", 0)
	require.Error(t, a.grow("gpu", 1))
	assert.Equal(t, map[string]int{"c": 1}, workersByNode(site))
	assert.Contains(t, harness.Get(t, site.RESTURL+"/metrics"), `headroom_node_devices{device="gpu",host="pve",line="taken",node="c"`)

	dev.Run(harness.Workload{Name: "database", Replicas: 1, CPU: "2", Memory: "17Gi", Annotations: stay})
	node := dev.AwaitRunning("database", 1)[0]
	assert.Equal(t, "worker-3c-19g", node.Labels[typeLabel])
	assert.EqualValues(t, 3, node.Status.Capacity.Cpu().Value(), "the VM is what its type says")
	assert.Equal(t, map[string]int{"b": 1, "c": 1}, workersByNode(site), "only b has that much in one piece")
	assert.Len(t, dev.Pods(t, "train"), 1)
	requireSoundProxmox(t, site)
}

func TestProxmoxIsGivenRoomBackOnTheNodeThatIsShort(t *testing.T) {
	t.Parallel()
	site := threeNodes(t)
	dev := site.StartKube("dev")
	site.ConfigureHost("memory: {patience: 2s}", "clusters: {dev: {reclaim: all}}")
	startKarpenter(t, site, dev, "dev", justWorkers)
	dev.Run(wholes("web", 6))
	dev.AwaitRunning("web", 6)

	_, err := site.Proxmox.Cluster.CreateGuest(pvesim.Guest{Name: "desktop", Node: "b", Memory: 10 * pvesim.GiB, Cores: 2, Running: true})
	require.NoError(t, err)
	harness.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, map[string]int{"a": 2, "b": 1, "c": 2}, workersByNode(site)) })
	assert.Contains(t, dev.Events(t, "HeadroomHandover"), "node b of host pve")
	assert.Len(t, site.LostSets(), 1)
	requireSoundProxmox(t, site)
}
