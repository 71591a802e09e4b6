package provider

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/sim/pvesim"
)

const (
	sizes = "cores: 2\nsockets: 1\nmemory: 8192\ndisk_size: 20\n"
	small = sizes + "storage_selector: name == 'thin'\n"
)

// newCluster has 20, 60 and 24 GiB free on a, b and c, which run two, no and two VMs.
func newCluster(t *testing.T) *pvesim.Cluster {
	t.Helper()
	cluster, err := pvesim.New(pvesim.Config{
		Lag: pvesim.NoLag,
		Nodes: []pvesim.Node{
			{Name: "a", SystemUse: 44 * pvesim.GiB}, {Name: "b", SystemUse: 4 * pvesim.GiB}, {Name: "c", SystemUse: 40 * pvesim.GiB},
			{Name: "0-dead", State: pvesim.Offline},
		},
		Storages: []pvesim.Storage{
			{Name: "local", Type: pvesim.Dir, Content: []string{"iso"}},
			{Name: "thin"}, {Name: "thin2"}, {Name: "thick", Type: pvesim.LVM, Size: 10 * pvesim.GiB},
		},
		Mappings: []pvesim.Mapping{{Name: "gpu", Devices: map[string][]string{"a": {"0000:01:00"}}}},
		Guests:   []pvesim.Guest{{Node: "a"}, {Node: "a"}, {Node: "c"}, {Node: "c"}},
	})
	require.NoError(t, err)
	return cluster
}

func TestOnlyMachinesOfOneSetKnowOfEachOther(t *testing.T) {
	cluster := newCluster(t)
	place := func(strategy string, sets ...string) (nodes string) {
		var others []unbuilt
		for _, set := range sets {
			node, err := pickNode(cluster, data{Strategy: strategy, MemoryMiB: 10240}, set, others)
			require.NoError(t, err)
			others = append(others, unbuilt{set: set, node: node, memory: 10 * pvesim.GiB})
			nodes += node
		}
		return nodes
	}
	for strategy, want := range map[string][2]string{
		"spread":      {"bcabca", "bbbbbb"},
		"fewer-vms":   {"bbbcab", "bbbbbb"},
		"round-robin": {"abcabc", "aaaaaa"},
		"binpack":     {"aaccbb", "aaaaaa"},
	} {
		require.Equal(t, want[0], place(strategy, "s", "s", "s", "s", "s", "s"), strategy)
		require.Equal(t, want[1], place(strategy, "1", "2", "3", "4", "5", "6"), strategy)
	}
}

func TestBuildNeverChecksRAM(t *testing.T) {
	cluster := newCluster(t)
	for range 3 {
		vm, err := Build(cluster, "worker", small+"node: a\nbios: ovmf\nadditional_disks: [{disk_size: 7, storage_selector: name == 'thin2'}]")
		require.NoError(t, err)
		require.True(t, vm.Running && vm.OnBoot)
		require.Equal(t, []pvesim.Disk{
			{Key: "scsi0", Storage: "thin", Size: 20 * pvesim.GiB},
			{Key: "scsi1", Storage: "thin2", Size: 7 * pvesim.GiB},
			{Key: "efidisk0", Storage: "thin", Size: 528 * pvesim.KiB},
		}, vm.Disks)
	}
	require.Equal(t, []string{"node a: memory: 69632 MiB are promised of 65536"}, cluster.Overbooked())
}

func TestAnyMatchingStorageMayGetTheDisk(t *testing.T) {
	cluster, got := newCluster(t), map[string]bool{}
	for range 40 {
		vm, err := Build(cluster, "worker", sizes+"storage_selector: storageType == 'lvmthin' && availableSpace > 0u")
		require.NoError(t, err)
		got[vm.Disks[0].Storage] = true
	}
	require.Equal(t, map[string]bool{"thin": true, "thin2": true}, got)
}

func TestClassesThatDoNotBuild(t *testing.T) {
	for want, providerData := range map[string]string{
		"sockets: value must have a minimum value of 1": "{cores: 2, memory: 2048, disk_size: 5, storage_selector: name == 'thin'}",
		"Syntax error":                 sizes,
		"no matches":                   sizes + "storage_selector: name == 'none'",
		"does not support vm images":   sizes + "storage_selector: name == 'local'",
		"not enough free space":        sizes + "storage_selector: name == 'thick'",
		"is not online":                small + "node: 0-dead",
		"not found in cluster":         small + "node: z",
		"numa needs to be enabled":     small + "hugepages: 1GB",
		"PCI device mapping not found": small + "pci_devices: [{mapping: gpu}]",
		"q35 machine model":            small + "node: a\npci_devices: [{mapping: gpu, pcie: true}]",
	} {
		_, err := Build(newCluster(t), "worker", providerData)
		require.ErrorContains(t, err, want)
	}
}
