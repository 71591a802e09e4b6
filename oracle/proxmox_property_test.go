package oracle

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/headroom-oracle/headroom/internal/seeded"
	"github.com/headroom-oracle/headroom/internal/sim/pvesim"
	"github.com/headroom-oracle/headroom/internal/sim/pvesim/provider"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// The oracle is given no slack, so that the judge notices the least mistake.
const (
	proxmoxSystem = 4 * pvesim.GiB
	proxmoxFloor  = 3 * pvesim.GiB
	proxmoxPolicy = "memory: {systemReserve: 4Gi, arcFloor: 3Gi, vmOverhead: 0}, cpu: {ratio: 100}, disk: {keepFree: 0%}"
)

// proxmoxCase is a cluster with its classes. A plain one has nothing for which the oracle must be cautious.
type proxmoxCase struct {
	pvesim.Config
	isPlain   bool
	hugePages int64
	classes   map[string]proxmoxClass
}

type proxmoxClass struct{ node, data string }

func (c proxmoxClass) on(node string) string { return fmt.Sprintf("{node: %q, %s}", node, c.data) }

func drawProxmoxCase(t *rapid.T) proxmoxCase {
	c := proxmoxCase{isPlain: rapid.Bool().Draw(t, "plain"), classes: map[string]proxmoxClass{}}
	if oneIn(t, "huge pages", 3) {
		c.hugePages = between(t, "set aside", 4, 12) * pvesim.GiB
	}
	c.drawNodes(t)
	c.drawStorages(t)
	c.drawGuests(t)
	for _, name := range []string{"a", "b", "c"} {
		c.classes[name] = c.drawClass(t)
	}
	return c
}

func (c *proxmoxCase) drawNodes(t *rapid.T) {
	c.Lag, c.Mappings = pvesim.NoLag, []pvesim.Mapping{{Name: "gpu", Devices: map[string][]string{}}}
	for i := range between(t, "nodes", 1, 4) {
		node := pvesim.Node{
			Name: fmt.Sprint("pve", i), Memory: between(t, "RAM", 32<<10, 160<<10) * pvesim.MiB, CPUs: int(between(t, "cores", 4, 32)),
			SystemUse: proxmoxSystem, HugePages2M: int(c.hugePages / (2 * pvesim.MiB)), Fragmented: c.hugePages > 0,
		}
		if !c.isPlain {
			node.ARC, node.ARCMin = 2*proxmoxFloor, proxmoxFloor
		}
		if i == 2 {
			node.State = rapid.SampledFrom([]pvesim.NodeState{pvesim.Online, pvesim.Maintenance, pvesim.Offline}).Draw(t, "state")
		}
		c.Nodes = append(c.Nodes, node)
		c.Mappings[0].Devices[node.Name] = []string{"0000:01:00", "0000:02:00"}[:between(t, "GPUs", 0, 2)]
	}
}

func (c *proxmoxCase) drawStorages(t *rapid.T) {
	c.Storages = []pvesim.Storage{{Name: "thin"}, {Name: "thick", Type: pvesim.LVM, Used: 7 * pvesim.GiB}, {Name: "ceph", Type: pvesim.RBD}}
	if !c.isPlain {
		vdev := rapid.SampledFrom([]pvesim.Vdev{{Kind: "mirror", Disks: 2}, {Kind: "raidz1", Disks: 4}, {Kind: "raidz2", Disks: 7}}).Draw(t, "vdev")
		c.Storages = append(c.Storages,
			pvesim.Storage{Name: "zvols", Type: pvesim.ZFS, Pool: "tank/zvols", Vdevs: []pvesim.Vdev{vdev}, BlockSize: 8 * pvesim.KiB, Used: 9 * pvesim.GiB},
			pvesim.Storage{Name: "sparse", Type: pvesim.ZFS, Pool: "tank/sparse", Sparse: true},
			pvesim.Storage{Name: "nfs", Type: pvesim.NFS, Used: 50 * pvesim.GiB, InactiveOn: []string{"pve1"}},
		)
	}
	for i := range c.Storages {
		c.Storages[i].Size = between(t, "size", 400, 2000) * pvesim.GiB
	}
	c.Storages = append(c.Storages, pvesim.Storage{Name: "local", Type: pvesim.Dir, Content: []string{"iso"}})
}

func (c *proxmoxCase) drawStorage(t *rapid.T) string {
	return rapid.SampledFrom(c.Storages[:len(c.Storages)-1]).Draw(t, "storage").Name
}

func (c *proxmoxCase) drawGuests(t *rapid.T) {
	for _, node := range c.Nodes {
		// The disks of a node that has never answered cannot be known.
		if node.State == pvesim.Offline {
			continue
		}
		for i := range between(t, "guests", 0, 3) {
			size := between(t, "disk", 1, 30) * pvesim.GiB
			guest := pvesim.Guest{
				Node: node.Name, Container: i == 1, Running: rapid.Bool().Draw(t, "running"), OnBoot: rapid.Bool().Draw(t, "onboot"),
				Memory: between(t, "memory", 1, 4) * pvesim.GiB, Balloon: pvesim.GiB,
				Disks: []pvesim.Disk{{Storage: c.drawStorage(t), Size: size, Written: size / between(t, "emptiness", 1, 9)}},
			}
			if i == 0 && len(c.Mappings[0].Devices[node.Name]) > 0 {
				guest.Devices = rapid.SampledFrom([][]pvesim.Device{nil, {{Mapping: "gpu"}}, {{Host: "01:00.0"}}}).Draw(t, "device")
			}
			c.Guests = append(c.Guests, guest)
		}
	}
}

func (c *proxmoxCase) drawClass(t *rapid.T) (class proxmoxClass) {
	disk := func() string {
		selector := fmt.Sprintf("name == '%s'", c.drawStorage(t))
		if !c.isPlain && oneIn(t, "either storage", 3) {
			selector += fmt.Sprintf(" || name == '%s'", c.drawStorage(t))
		}
		return fmt.Sprintf("disk_size: %d, storage_selector: %q", between(t, "disk", 10, 300), selector)
	}
	class.data = fmt.Sprintf("cores: %d, sockets: 1, memory: %d, %s", between(t, "cores", 1, 8), 2*between(t, "memory", 2<<10, 12<<10), disk())
	if oneIn(t, "extra disk", 3) {
		class.data += ", additional_disks: [{" + disk() + "}]"
	}
	if oneIn(t, "GPU", 4) {
		class.data += ", pci_devices: [{mapping: gpu}]"
	}
	if oneIn(t, "in huge pages", 4) {
		class.data += ", hugepages: 2MB, numa: true"
	}
	if oneIn(t, "pinned", 4) {
		class.node = rapid.SampledFrom(c.Nodes).Draw(t, "node").Name
	}
	return class
}

func (c proxmoxCase) watch(t *rapid.T, cluster *pvesim.Cluster) *Server {
	classes := map[string]string{}
	for name, class := range c.classes {
		classes[name] = class.on(class.node)
	}
	host := fmt.Sprintf("proxmox: {url: %q, tokenFile: token, caFile: ca.pem, hugePages: %dGi}, %s", cluster.URL(), c.hugePages/pvesim.GiB, proxmoxPolicy)
	return watchHost(t, "proxmox", host, classes, map[string]string{"token": cluster.Token(), "ca.pem": string(cluster.CAPEM())})
}

// requireFull tries one more machine of each class on each node that the class may use.
func (c proxmoxCase) requireFull(t *rapid.T, cluster *pvesim.Cluster) {
	for name, class := range c.classes {
		for _, node := range c.Nodes {
			if node.State != pvesim.Online || class.node != "" && class.node != node.Name {
				continue
			}
			vm, err := provider.Build(cluster, "one-more", class.on(node.Name))
			require.True(t, err != nil || len(cluster.OverbookedWithOnBoot()) > 0, "one more of class %s fits on %s", name, node.Name)
			if vm.ID != 0 {
				require.NoError(t, cluster.StopGuest(vm.ID))
				require.NoError(t, cluster.DeleteGuest(vm.ID))
			}
		}
	}
}

// The simulated cluster and provider share no arithmetic with the ledger or the source, so they are the judge.
func TestWhatIsGrantedOnProxmoxCanBeBuilt(t *testing.T) {
	t.Parallel()
	built, limits := 0, map[model.Limit]int{}
	seeded.Check(t, func(t *rapid.T) {
		c := drawProxmoxCase(t)
		cluster, err := pvesim.Start(c.Config)
		require.NoError(t, err)
		t.Cleanup(cluster.Close)
		require.Empty(t, cluster.OverbookedWithOnBoot(), "the case itself is sound")
		server := c.watch(t, cluster)

		var granted []string
		take := func(name string, count int) {
			if count == 0 {
				return
			}
			class, grant := c.classes[name], server.reserve(t, model.Request{Class: name, Count: count})
			for i := range count {
				node := class.node
				if grant.MustPin {
					node = grant.Nodes[i]
				}
				require.False(t, slices.ContainsFunc(c.Nodes, func(n pvesim.Node) bool { return n.Name == node && n.State != pvesim.Online }))
				granted = append(granted, class.on(node))
			}
		}
		names := slices.Sorted(maps.Keys(c.classes))
		for _, name := range names {
			take(name, min(server.fit(t, name).Fits, int(between(t, "some", 0, 3))))
		}
		for _, name := range names {
			take(name, server.fit(t, name).Fits)
			full := server.fit(t, name)
			require.Zero(t, full.Fits, "all that fitted was taken")
			limits[full.LimitedBy]++
		}

		for i, data := range rapid.Permutation(granted).Draw(t, "order") {
			_, err := provider.Build(cluster, fmt.Sprint("request-", i), data)
			require.NoError(t, err, data)
			built++
		}
		require.Empty(t, cluster.Refusals())
		require.Empty(t, cluster.OverbookedWithOnBoot())
		if c.isPlain {
			c.requireFull(t, cluster)
		}
	})
	t.Logf("built %d VMs; limited by %v", built, limits)
	require.Greater(t, built, 100)
	for _, limit := range []model.Limit{model.LimitMemory, model.LimitDisk, model.LimitDevice} {
		require.NotZero(t, limits[limit], "no case was limited by %s", limit)
	}
}
