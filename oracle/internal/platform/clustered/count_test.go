package clustered_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/snapshot"
)

func TestWholeMachinesAreCountedNodeByNode(t *testing.T) {
	s := newSite(t, 30, 30, 40)
	requireFits(t, s, "m16", 4, model.LimitMemory, "each VM needs 16 GiB, and free are 40 GiB of memory on node c, 30 GiB of memory on node a")

	s.startByHand("a", 60)
	requireFits(t, s, "m16", 3, model.LimitMemory, "")
	assert.Equal(t, []string{"memory on node a is overcommitted by 30 GiB: stop, shrink or migrate a VM"}, s.Capacity("", s.now).Hosts[0].Warnings)

	s.view.Storages[2].Available = 5 * gib
	s.view.Storages[1].Available = 500 * gib
	requireFits(t, s.read(), "m16", 1, model.LimitNodes, "a VM needs everything on one node")

	s.addClass("on-c", 8, "node: c")
	s.addClass("on-x", 8, "node: x")
	s.addClass("wide", 8, "cores: 65")
	requireFits(t, s.read(), "on-c", 0, model.LimitDisk, "5 GiB of storage local on node c")
	requireFits(t, s, "on-x", 0, model.LimitClass, `pinned to node "x", which the host does not have: name one of a, b, c`)
	requireFits(t, s, "wide", 0, model.LimitCPU, "has only 64 logical cores")
	assert.True(t, s.fit("wide", "").TooLarge)
}

func TestStorageIsChosenAsTheSelectorWould(t *testing.T) {
	s := newSite(t, 400, 400)
	both := []string{"a", "b"}
	s.view.Storages = append(s.view.Storages,
		model.Storage{Name: "ceph", Type: "rbd", Nodes: both, Shared: true, Available: 100 * gib, Growth: 25 * gib},
		model.Storage{Name: "isos", Type: "nfs", Nodes: both, Shared: true, Available: 9000 * gib, Problem: "holds no disks"},
		model.Storage{Name: "fast", Type: "zfspool", Nodes: both[:1], Backing: "tank", Available: 100 * gib, BlockSize: 16 * model.KiB},
		model.Storage{Name: "slow", Type: "zfspool", Nodes: both[:1], Backing: "tank", Available: 100 * gib, BlockSize: 16 * model.KiB},
	)
	for name, selector := range map[string]string{
		"ceph": `storageType == "rbd"`, "either": `name in ["ceph", "local"]`, "largest": "availableSpace > 2000000000000u",
		"fast": `name == "fast"`, "slow": `name == "slow"`, "none": `name == "nvme"`, "broken": "name = 1", "empty": "",
	} {
		s.addClass(name, 4, "storage_selector: '"+selector+"'")
	}
	requireFits(t, s.read(), "ceph", 7, model.LimitDisk, "75 GiB of storage ceph")
	requireFits(t, s, "either", 7, model.LimitDisk, "ceph")
	requireFits(t, s, "largest", 0, model.LimitDisk, "a disk may go to storage isos, which holds no disks")
	requireFits(t, s, "none", 0, model.LimitDisk, "matches no storage: choose among local, ceph, isos")
	requireFits(t, s, "broken", 0, model.LimitClass, "cannot be used")
	requireFits(t, s, "empty", 0, model.LimitClass, "a disk has no storage_selector")

	requireFits(t, s, "fast", 9, model.LimitDisk, "each VM needs 10.2 GiB")
	s.hold("slow", "", 4)
	requireFits(t, s, "fast", 5, model.LimitDisk, "")
}

func TestAGrantSpreadsABurstAndHoldsItsNodesUntilTheVMsAreSeen(t *testing.T) {
	s := newSite(t, 64, 32, 32)
	r, err := s.reserve(model.Request{Class: "m16", Cluster: "dev", Names: []string{"w1", "w2", "w3", "w4"}})
	require.NoError(t, err)
	assert.Equal(t, []string{"a", "b", "c", "a"}, r.Nodes)
	assert.True(t, r.MustPin)
	requireFits(t, s, "m32", 1, model.LimitMemory, "")

	// Omni shows the set before the pinned class that it names.
	s.omni.Sets = append(s.omni.Sets, model.Set{ID: "w2", Cluster: "dev", Class: "m16-pin-00000000", Count: 1})
	requireFits(t, s.read(), "m16", 4, model.LimitMemory, "")

	s.omni.Sets = append(s.omni.Sets, model.Set{ID: "w3", Cluster: "dev", Class: "m16", Count: 1})
	requireFits(t, s.read(), "m16", 2, model.LimitMemory, "0 B of memory on node b")
	s.build("w3-request", "m16", "dev", "c")
	s.remove("w3")
	requireFits(t, s.read(), "m16", 4, model.LimitMemory, "")
}

func TestAWriterThatCannotPinGetsWhatTheFullestNodeHolds(t *testing.T) {
	s := newSite(t, 64, 32, 64)
	r, err := s.reserve(model.Request{Class: "m16", Cluster: "dev", Names: []string{"w1", "w2", "w3"}, MinCount: 1, CannotPin: true})
	require.NoError(t, err)
	assert.Equal(t, 2, r.Count)
	assert.Empty(t, r.Nodes)
	requireFits(t, s, "m16", 4, model.LimitMemory, "")
}

func TestAWriterThatCannotPinGetsNoDeviceThatSomeNodeLacks(t *testing.T) {
	s := newSite(t, 32, 32)
	s.view.Nodes[0].Devices = map[string]int{"gpu": 1}
	s.addClass("gpu", 8, "pci_devices: [{mapping: gpu}]")
	_, err := s.read().reserve(model.Request{Class: "gpu", Cluster: "dev", Names: []string{"dev-1"}, CannotPin: true})
	assert.ErrorContains(t, err, "the provider may choose node b")
}

func TestAHypervisorThatCannotBeToldTheNode(t *testing.T) {
	s := newSite(t, 64, 32, 64)
	s.view.Pins = false
	requireFits(t, s.read(), "m16", 2, model.LimitMemory, "any node may get each VM, so the fullest counts")
	assert.False(t, s.fit("m16", "").IsEstimate)

	for i := range s.view.Nodes {
		s.view.Nodes[i].Balanced = true
	}
	requireFits(t, s.read(), "m16", 10, model.LimitMemory, "")
	assert.True(t, s.fit("m16", "").IsEstimate)
	assert.Empty(t, s.hold("m16", "", 4).Nodes)
	s.omni.Sets = append(s.omni.Sets, model.Set{ID: "workers", Cluster: "dev", Class: "m16", Count: 5})
	requireFits(t, s.read(), "m16", 1, model.LimitMemory, "")
}

func TestADeviceIsGrantedOnce(t *testing.T) {
	s := newSite(t, 64, 64)
	s.view.Nodes[1].Devices = map[string]int{"gpu": 2}
	s.addClass("gpu", 8, "pci_devices: [{mapping: gpu}]")
	s.addClass("tpu", 8, "pci_devices: [{mapping: tpu}]")
	s.view.VMs = []model.VM{{Name: "games", Node: "b", State: model.VMStopped, Autostart: true, Memory: gib, Devices: []string{"gpu"}}}
	requireFits(t, s.read(), "gpu", 1, model.LimitDevice, "1 of device gpu on node b")
	requireFits(t, s, "tpu", 0, model.LimitDevice, `has the device "tpu"`)
	assert.Equal(t, "b", s.grow("gpu", "dev"))
	requireFits(t, s, "gpu", 0, model.LimitDevice, "")
}

func TestHugePagesThatAreSetAsideServeOnlyTheirOwnVMs(t *testing.T) {
	s := newSite(t, 64)
	s.addClass("huge", 8, "hugepages: 1GB\nnuma: true")
	s.addClass("odd", 8, "hugepages: 1GB\nnuma: true\nmemory: 8200")
	s.addClass("flat", 8, "hugepages: 2MB")
	requireFits(t, s.read(), "huge", 8, model.LimitMemory, "")
	assert.True(t, s.fit("huge", "").IsEstimate)
	requireFits(t, s, "flat", 0, model.LimitClass, "set numa to true")
	requireFits(t, s, "odd", 0, model.LimitClass, "a multiple of 1024")

	s.view.Nodes[0].HugePages = 16 * gib
	requireFits(t, s.read(), "huge", 2, model.LimitMemory, "16 GiB of huge pages on node a")
	assert.False(t, s.fit("huge", "").IsEstimate)
	s.hold("huge", "", 2)
	requireFits(t, s, "m8", 6, model.LimitMemory, "")
}

func TestNodesThatAreOutAndRoomForOneThatFails(t *testing.T) {
	s := newSite(t, 64, 32, 32)
	s.addClass("on-b", 8, "node: b")
	s.cfg.Hosts[0].SpareNodes = 1
	requireFits(t, s.read(), "m16", 4, model.LimitMemory, "spareNodes keeps 64 GiB more for the failure of a node")

	s.view.Nodes[1].Problem = "is in maintenance"
	requireFits(t, s.read(), "m16", 6, model.LimitMemory, "node b is in maintenance")
	requireFits(t, s, "on-b", 0, model.LimitNodes, "b is in maintenance")
	assert.NotContains(t, s.hold("m16", "", 6).Nodes, "b")
	memory := s.Capacity("", s.now).Hosts[0].Memory
	assert.Equal(t, []model.Bytes{128 * gib, 32 * gib, 96 * gib, 0}, []model.Bytes{memory.Total, memory.SetAside, memory.Held, memory.Free})
}

func TestEachNodeKeepsItsOwnFloorAndMeasuresItsOwnSystem(t *testing.T) {
	s := newSite(t, 100, 400, 100)
	s.cfg.Hosts[0].ARCFloor = model.Portion{Percent: 10, PercentCap: 16 * gib}
	s.view.Nodes[2].WithoutZFS, s.view.Nodes[2].Live = true, model.LiveMemory{Available: 70 * gib}
	s.read().read()
	var free []model.Bytes
	for _, node := range s.Capacity("", s.now).Hosts[0].Nodes {
		free = append(free, (node.Memory.Free+model.MiB)/gib)
	}
	assert.Equal(t, []model.Bytes{90, 384, 70}, free)
}

func TestATemplatesDisksAndTheSwapFileAreCounted(t *testing.T) {
	s := newSite(t, 640)
	s.view.SwapsToDisk, s.view.Templates = true, []model.Template{{Names: []string{"talos"}, Disks: []model.Bytes{30 * gib, 54 * gib}}}
	shape := model.Shape{CPUs: 1, Memory: 16 * gib, Disks: []model.Disk{{Pool: "local", Size: 20 * gib}}, Siting: model.Siting{Template: "talos"}}
	fit, err := s.read().FitShape("", shape, "", s.now)
	require.NoError(t, err)
	assert.Equal(t, 1000/(30+54+16), fit.Fits)
}

func TestEachOfTwoVMsWithARequestsNameIsCharged(t *testing.T) {
	s := newSite(t, 32, 32)
	s.run("m16", "dev", "a")
	twin := s.view.VMs[0]
	twin.Node = "b"
	s.view.VMs = append(s.view.VMs, twin)
	requireFits(t, s.read(), "m16", 2, model.LimitMemory, "")

	s.view.VMs, s.omni.Requests[0].UUID = nil, "built"
	requireFits(t, s.after(time.Hour), "m16", 3, model.LimitMemory, "")
	assert.Contains(t, s.Capacity("", s.now).Hosts[0].Warnings[0], "Omni has machines whose VMs the host does not show")
}

func TestASnapshotWithoutNamesGivesTheSameCounts(t *testing.T) {
	s := newSite(t, 64, 32, 32)
	s.view.Nodes[1].Devices = map[string]int{"gpu": 2}
	s.view.Nodes[2].Live = model.LiveMemory{ARC: gib, Available: 20 * gib}
	s.addClass("gpu", 8, "pci_devices: [{mapping: gpu}]\nstorage_selector: storageType == 'lvmthin'")
	s.read().read().run("m16", "dev", "a", "b")
	s.hold("gpu", "dev", 1)
	s.hold("m8", "", 3)

	text, err := json.Marshal(snapshot.Of(s.Snapshot(s.now)))
	require.NoError(t, err)
	file, err := snapshot.Decode(text)
	require.NoError(t, err)
	rename := file.Anonymize()
	text, err = json.Marshal(file)
	require.NoError(t, err)
	assert.NotContains(t, string(text), "lvmthin")
	restored := ledger.Restore(file.Snapshot(), platforms)
	for _, class := range []string{"m4", "m8", "m16", "gpu"} {
		fit, err := restored.FitClass(rename(class), "", s.now)
		require.NoError(t, err)
		assert.Equal(t, s.fit(class, "").FitsBy, fit.FitsBy, class)
	}
}
