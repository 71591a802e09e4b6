package pvesim

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
)

func build(t *testing.T, cfg Config) *Cluster {
	t.Helper()
	cluster, err := New(cfg)
	require.NoError(t, err)
	return cluster
}

func create(c *Cluster, g Guest) error {
	_, err := c.CreateGuest(g)
	return err
}

func withDisk(storage string, size int64) Guest {
	return Guest{Disks: []Disk{{Storage: storage, Size: size}}}
}

func statusOf(c *Cluster, node, storage string) (found StorageStatus) {
	for _, s := range c.StoragesOn(node) {
		if s.Name == storage {
			found = s
		}
	}
	return found
}

func TestOnlyTheJudgeMindsMemory(t *testing.T) {
	s := serve(t, lab())
	available := func() int64 { return int64(s.object("/nodes/a/status")["memory"].(object)["available"].(float64)) }
	id, err := s.CreateGuest(Guest{Running: true, OnBoot: true, Memory: 62 * GiB, Balloon: GiB, Touched: GiB})
	require.NoError(t, err)
	require.Equal(t, 57*GiB, available())
	require.Empty(t, s.Overbooked())

	require.NoError(t, s.Touch(id, 60*GiB))
	require.Zero(t, available())
	require.InDelta(t, 2*GiB, s.list("/nodes/a/rrddata?timeframe=hour")[58]["arcsize"], 1, "the ARC gives way")

	require.NoError(t, create(s.Cluster, Guest{Running: true, Container: true}))
	require.Equal(t, []string{"node a: memory: 66048 MiB are promised of 65536"}, s.Overbooked())
	require.NoError(t, s.StopGuest(id))
	require.Empty(t, s.Overbooked())
	require.Len(t, s.OverbookedWithOnBoot(), 1)
	require.Empty(t, s.Refusals())
}

func TestOnlyThickStorageRefuses(t *testing.T) {
	c := build(t, lab())
	require.NoError(t, create(c, withDisk("thick", 100*GiB)))
	require.ErrorContains(t, create(c, withDisk("thick", MiB)), "not enough free space")
	require.ErrorContains(t, create(c, withDisk("tank", 99*GiB)), "out of space")
	require.Len(t, c.Refusals(), 2)
	require.Empty(t, c.Overbooked())

	require.NoError(t, create(c, withDisk("thin", 101*GiB)))
	for _, node := range []string{"a", "b"} {
		require.NoError(t, create(c, Guest{Node: node, Disks: []Disk{{Storage: "ceph", Size: 60 * GiB, Unused: true}}}))
	}
	require.Equal(t, 100*GiB, statusOf(c, "a", "thin").Avail)
	require.Equal(t, []string{
		"storage thin on a: 103424 MiB are promised of 102400",
		"storage ceph on all nodes: 122880 MiB are promised of 102400",
	}, c.Overbooked())
}

func TestZvolsTakeMoreThanTheirSize(t *testing.T) {
	for _, test := range []struct {
		vdev      Vdev
		blockSize int64
		wantGiB   float64
	}{
		{Vdev{Kind: "mirror", Disks: 2}, 0, 32.5},
		{Vdev{Kind: "mirror", Disks: 2}, 8 * KiB, 33.0},
		{Vdev{Kind: "raidz1", Disks: 4}, 16 * KiB, 35.4},
		{Vdev{Kind: "raidz2", Disks: 6}, 8 * KiB, 65.0},
	} {
		c := build(t, Config{
			Storages: []Storage{{Name: "tank", Type: ZFS, BlockSize: test.blockSize, Vdevs: []Vdev{test.vdev}}},
			Guests:   []Guest{withDisk("tank", 32*GiB)},
		})
		require.InDelta(t, test.wantGiB, float64(statusOf(c, "pve1", "tank").Used)/float64(GiB), 0.05, "%+v", test)
	}
}

func TestStoragesInOneZpoolShareItsSpace(t *testing.T) {
	c := build(t, Config{Storages: []Storage{
		{Name: "one", Type: ZFS, Pool: "rpool/one", Size: 100 * GiB, Used: 30 * GiB},
		{Name: "two", Type: ZFS, Pool: "rpool/two", Sparse: true},
	}})
	require.Equal(t, 70*GiB, statusOf(c, "pve1", "two").Total)
	require.NoError(t, create(c, withDisk("two", 70*GiB)))
	require.Len(t, c.Overbooked(), 1)
}

func TestDevices(t *testing.T) {
	cfg := lab()
	cfg.Mappings = append(cfg.Mappings, Mapping{Name: "vgpu", Devices: map[string][]string{"a": {"0000:02:00.0"}}, MDevs: map[string]int{"half": 2}})
	c := build(t, cfg)
	with := func(d Device) Guest { return Guest{Running: true, OnBoot: true, Devices: []Device{d}} }

	holder, err := c.CreateGuest(with(Device{Host: "01:00.1"}))
	require.NoError(t, err)
	waiter, err := c.CreateGuest(with(Device{Mapping: "gpu"}))
	require.ErrorContains(t, err, "already in use")
	require.Empty(t, c.Overbooked())
	require.Len(t, c.OverbookedWithOnBoot(), 1)
	require.ErrorContains(t, c.MigrateGuest(holder, "b"), "local devices")
	require.ErrorContains(t, c.DeleteGuest(holder), "is running")
	require.NoError(t, c.StopGuest(holder))
	require.NoError(t, c.StartGuest(waiter))

	half := with(Device{Mapping: "vgpu", MDev: "half"})
	require.NoError(t, create(c, half))
	require.NoError(t, create(c, half))
	require.ErrorContains(t, create(c, half), "mediated device")

	cfg.Guests = []Guest{half, half, half}
	require.Len(t, build(t, cfg).Overbooked(), 1)
}

func TestHugePages(t *testing.T) {
	c := build(t, Config{Lag: NoLag, Nodes: []Node{{Name: "a", HugePages1G: 16, Fragmented: true}}})
	require.Equal(t, 16*GiB, c.NodeStatuses()[0].MemoryUsed, "pages count as used while nobody has them")
	huge := Guest{Running: true, NUMA: true, HugePages: "1024", Memory: 16 * GiB}
	require.NoError(t, create(c, huge))
	require.NoError(t, create(c, Guest{Running: true, Memory: 48 * GiB}))
	require.ErrorContains(t, create(c, huge), "hugepage allocation failed")
	require.Empty(t, c.Overbooked())

	require.NoError(t, c.UpdateNode("a", func(n *Node) { n.Fragmented = false }))
	require.NoError(t, create(c, huge))
	require.Len(t, c.Overbooked(), 1)
}

func TestAFailedTaskStillGivesStatus200(t *testing.T) {
	s := serve(t, lab())
	const vm = `{"vmid": 102, "name": "new", "cores": 17, "sockets": 1, "memory": 2048, "scsi0": "thin:8,ssd=1"}`
	status, _, err := s.send(http.MethodPost, "/nodes/a/qemu", vm)
	require.NoError(t, err)
	require.Contains(t, status, "403")

	s.token = s.AdminToken()
	outcome := func(method, path, body string) any {
		return s.object("/nodes/a/tasks/" + call[string](s, method, path, body) + "/status")["exitstatus"]
	}
	require.Equal(t, "102", call[string](s, http.MethodGet, "/cluster/nextid", ""))
	require.Equal(t, "OK", outcome(http.MethodPost, "/nodes/a/qemu", vm))
	require.Equal(t, "MAX 16 vcpus allowed per VM on this node", outcome(http.MethodPost, "/nodes/a/qemu/102/status/start", ""))
	require.Len(t, s.list("/nodes/a/storage/thin/content"), 1)
	require.Equal(t, "OK", outcome(http.MethodDelete, "/nodes/a/qemu/102", ""))

	s.token = s.Token()
	require.Empty(t, s.list("/nodes/b/storage/thin/content"), "an auditor sees no disks")
}
