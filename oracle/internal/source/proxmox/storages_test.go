package proxmox

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/sim/pvesim"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

func TestWhatADiskMayStillTake(t *testing.T) {
	// A zvol of 40 GiB has 2,564 indirect blocks, and 7 more, of 256 KiB each.
	const zvol = 40*model.GiB + 2571*256*model.KiB
	for name, c := range map[string]struct {
		storage     pvesim.Storage
		isContainer bool
		want        model.Bytes
	}{
		"thick LVM":                {storage: pvesim.Storage{Type: pvesim.LVM}},
		"thin LVM":                 {storage: pvesim.Storage{Type: pvesim.LVMThin}, want: 30 * model.GiB},
		"Ceph":                     {storage: pvesim.Storage{Type: pvesim.RBD}, want: 30 * model.GiB},
		"thick ZFS":                {storage: pvesim.Storage{Type: pvesim.ZFS, Used: 99 * gib}},
		"sparse ZFS":               {storage: pvesim.Storage{Type: pvesim.ZFS, Pool: "rpool/data", Sparse: true}, want: zvol - 10*model.GiB},
		"a container on thick ZFS": {storage: pvesim.Storage{Type: pvesim.ZFS, Pool: "rpool/data"}, isContainer: true, want: 30 * model.GiB},
		"a pool's root with films": {storage: pvesim.Storage{Type: pvesim.ZFS, Sparse: true, Used: 99 * gib}, want: zvol},
		"NFS with backups":         {storage: pvesim.Storage{Type: pvesim.NFS, Used: 99 * gib}, want: 40 * model.GiB},
	} {
		c.storage.Name = "disks"
		disk := pvesim.Disk{Storage: "disks", Size: 40 * gib, Written: 10 * gib}
		view := newSite(t, pvesim.Config{
			Storages: []pvesim.Storage{c.storage},
			Guests:   []pvesim.Guest{{Node: "b", Container: c.isContainer, Disks: []pvesim.Disk{disk}}},
		}).read()
		storage := storageOn(t, view, "disks", "b")
		assert.Equal(t, c.want, storage.Growth, name)
		assert.Equal(t, model.TiB, storage.Used+storage.Available, name)
		assert.Empty(t, storage.Problem, name)
		assert.Empty(t, view.Warnings, name)
		assert.Equal(t, storage.Shared, len(view.Storages) == 1, name)
	}
}

func TestThinStorageThatHoldsOtherThingsIsNamed(t *testing.T) {
	view := newSite(t, pvesim.Config{Storages: []pvesim.Storage{{Name: "thin", Used: 9 * gib}}}).read()
	require.Contains(t, view.Warnings[0], "(thin) hold more than their guests' disks")
}

func TestStoragesThatCannotTakeADiskAreListedWithTheReason(t *testing.T) {
	s := newSite(t, pvesim.Config{Storages: []pvesim.Storage{
		{Name: "isos", Type: pvesim.Dir, Content: []string{"iso"}},
		{Name: "off", Disabled: true},
		{Name: "only-a", Nodes: []string{"a"}},
		{Name: "nfs", Type: pvesim.NFS, InactiveOn: []string{"b"}},
		{Name: "tank", Type: pvesim.ZFS},
	}})
	s.SetFault("/nodes/b/disks/zfs/tank", pvesim.Fault{Body: `{"data":{}}`})
	view := s.read()
	for name, want := range map[string]string{
		"isos": "cannot hold the disks of VMs", "off": "is disabled", "only-a": "is meant for other nodes",
		"nfs": "is not active", "tank": "is on a ZFS pool whose layout cannot be read",
	} {
		require.Equal(t, want, storageOn(t, view, name, "b").Problem)
	}
	require.Equal(t, model.Storage{Name: "nfs", Type: "nfs", Nodes: []string{"a", "c"}, Shared: true, Available: model.TiB}, storageOn(t, view, "nfs", "a"))
}

func TestDatasetsOfOnePoolShareItsRoomAndLayout(t *testing.T) {
	vdevs := []pvesim.Vdev{{Kind: "raidz2", Disks: 6}, {Kind: "mirror", Disks: 2}, {Kind: "raidz1", Disks: 3, Class: "special"}}
	view := newSite(t, pvesim.Config{Storages: []pvesim.Storage{
		{Name: "vms", Type: pvesim.ZFS, Pool: "tank/vms", Vdevs: vdevs, BlockSize: 64 * pvesim.KiB},
		{Name: "k8s", Type: pvesim.ZFS, Pool: "tank/k8s"},
		{Name: "fast", Type: pvesim.ZFS},
	}}).read()
	vms, k8s := storageOn(t, view, "vms", "a"), storageOn(t, view, "k8s", "a")
	require.Equal(t, []model.Vdev{{Parity: 2, Width: 6}, {Width: 1}}, k8s.Vdevs)
	require.Equal(t, []model.Bytes{64 * model.KiB, 16 * model.KiB}, []model.Bytes{vms.BlockSize, k8s.BlockSize})
	require.Equal(t, vms.Backing, k8s.Backing)
	require.NotEqual(t, vms.Backing, storageOn(t, view, "fast", "a").Backing)
	require.NotEqual(t, vms.Backing, storageOn(t, view, "vms", "b").Backing)
}

func TestADirectoryOnZFSHasThePoolsBacking(t *testing.T) {
	pools := []storageConfig{{Type: zfsPool, Pool: "rpool/data"}, {Type: zfsPool, Pool: "tank"}}
	for path, want := range map[text]string{"/var/lib/vz": "zfs rpool", "/tank/files": "zfs tank", "/tanker": ""} {
		require.Equal(t, want, storageConfig{Type: directory, Path: path}.backing(pools))
	}
}

func TestADRAIDGoesByItsGroups(t *testing.T) {
	require.Equal(t, model.Vdev{DRAID: true, Parity: 2, Width: 6}, vdevRow{Name: "draid2:4d:11c:1s-0"}.vdev())
}

func TestSizesAsProxmoxWritesThem(t *testing.T) {
	for written, want := range map[string]model.Bytes{"32G": 32 * model.GiB, "4.5T": 4608 * model.GiB, "16k": 16384, "528K": 540672, "123": 123, "0T": 0} {
		size, err := parseSize(written)
		require.NoError(t, err)
		require.Equal(t, want, size)
	}
	for _, written := range []string{"", "G", "-1G", "NaN", "1e30", "1GG"} {
		_, err := parseSize(written)
		require.Error(t, err, written)
	}
}
