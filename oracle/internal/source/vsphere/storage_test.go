package vsphere

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/headroom-oracle/headroom/internal/sim/vcentersim"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

func roomOn(storage model.Storage) model.Bytes { return storage.Available - storage.Growth }

func TestVMThatIsNewerThanTheFiguresIsCounted(t *testing.T) {
	const class = "{datacenter: lab, resource_pool: Resources, datastore: san, template: talos, cpu: 2, memory: 4096, disk_size: 40}"
	const want = (757 - 40 - 5 - 4) * model.GiB
	vCenter := start(t, lab())
	require.NoError(t, vCenter.Clone("worker", class))
	assert.Equal(t, want, roomOn(read(t, vCenter).Storages[0]), "cloned")
	require.NoError(t, vCenter.PowerOn("worker"))
	assert.Equal(t, want, roomOn(read(t, vCenter).Storages[0]), "started")
	vCenter.MeasureDatastores()
	assert.Equal(t, want, roomOn(read(t, vCenter).Storages[0]), "measured, and so not charged twice")
}

func TestThinDisksCountThoughUncommittedLags(t *testing.T) {
	vCenter := start(t, lab())
	vcentersim.Edit(vCenter, "san", func(d *mo.Datastore) { d.Summary.Uncommitted = 0 })
	assert.Equal(t, 90*model.GiB, read(t, vCenter).Storages[0].Growth)
}

func TestDatastoresThatTakeNoDisk(t *testing.T) {
	vCenter := start(t, lab())
	vcentersim.Edit(vCenter, "san", func(d *mo.Datastore) {
		d.Host[0].MountInfo.AccessMode, d.Host[1].MountInfo.Accessible = "readOnly", new(false)
	})
	assert.Equal(t, []string{"esx-c"}, read(t, vCenter).Storages[0].Nodes)

	vcentersim.Edit(vCenter, "san", func(d *mo.Datastore) { d.Summary.MaintenanceMode = "enteringMaintenance" })
	assert.Equal(t, "is in maintenance mode", read(t, vCenter).Storages[0].Problem)

	vcentersim.Edit(vCenter, "san", func(d *mo.Datastore) { d.Summary.Accessible = false })
	storage := read(t, vCenter).Storages[0]
	assert.Equal(t, "is inaccessible", storage.Problem)
	assert.Zero(t, storage.Available)
}

func TestVSANStoresCopies(t *testing.T) {
	config := lab()
	config.Datastores[0].VSAN = true
	vCenter := start(t, config)
	view := read(t, vCenter)
	assert.EqualValues(t, 2, view.Storages[0].Copies)
	assert.Equal(t, 180*model.GiB, view.Storages[0].Growth)
	require.Len(t, view.Warnings, 1)
	assert.Contains(t, view.Warnings[0], "set vsanCopies")

	told := connect(t, vCenter, rightLogin).(*session)
	told.vsanCopies = 3
	view, err := told.Read(t.Context())
	require.NoError(t, err)
	assert.EqualValues(t, 3, view.Storages[0].Copies)
	assert.Empty(t, view.Warnings)
}

// twoSites has a datastore san and a template talos in each of two datacenters.
func twoSites() vcentersim.Config {
	config := lab()
	config.Clusters = append(config.Clusters, vcentersim.Cluster{Datacenter: "edge", Name: "main", Hosts: []vcentersim.Host{{Name: "esx-d", Memory: 32 * gib, Threads: 8}}})
	config.Datastores = append(config.Datastores, vcentersim.Datastore{Name: "san", Hosts: []string{"esx-d"}, Size: 500 * gib})
	config.VMs = append(config.VMs, vcentersim.VM{Name: "talos", Host: "esx-d", Datastore: "san", Disks: []vcentersim.Disk{{Size: 30 * gib, Thin: true}}, IsTemplate: true})
	return config
}

func TestOneNameInTwoDatacenters(t *testing.T) {
	view := read(t, start(t, twoSites()))
	assert.Equal(t, []string{"/lab/datastore/san", "/edge/datastore/san"}, each(view.Storages, func(s model.Storage) string { return s.Name }))
	assert.Contains(t, view.Storages[1].Aliases, "san")
	assert.Empty(t, view.Storages[1].Backing)
	assert.Equal(t, "/lab/datastore/san", view.VMs[0].Disks[0].Pool)

	for name, want := range map[string][]model.Bytes{
		"talos": {30 * model.GiB, 5 * model.GiB}, "/lab/vm/talos": {10 * model.GiB, 5 * model.GiB}, "/edge/vm/talos": {30 * model.GiB},
	} {
		i := slices.IndexFunc(view.Templates, func(template model.Template) bool { return slices.Contains(template.Names, name) })
		assert.Equal(t, want, view.Templates[i].Disks, name)
	}
}

func TestOneVolumeInTwoDatacenters(t *testing.T) {
	config := twoSites()
	config.Datastores[1].Name, config.VMs[2].Datastore = "san-edge", "san-edge"
	vCenter := start(t, config)
	for _, name := range []string{"san", "san-edge"} {
		vcentersim.Edit(vCenter, name, func(d *mo.Datastore) { d.Summary.Url = "ds:///vmfs/volumes/one/" })
	}
	storages := read(t, vCenter).Storages
	assert.Equal(t, []string{"san", "san"}, each(storages, func(s model.Storage) string { return s.Backing }))
	assert.Equal(t, []model.Bytes{(497 - 90 - 27) * model.GiB, (497 - 90 - 27) * model.GiB}, each(storages, roomOn))
}

func TestMappedLUNTakesNoRoom(t *testing.T) {
	vCenter := start(t, lab())
	vcentersim.Edit(vCenter, "db", func(m *mo.VirtualMachine) {
		backing := &types.VirtualDiskRawDiskMappingVer1BackingInfo{}
		backing.Datastore = &m.Datastore[0]
		m.Config.Hardware.Device = append(m.Config.Hardware.Device, &types.VirtualDisk{VirtualDevice: types.VirtualDevice{Backing: backing}, CapacityInBytes: 5000 * gib})
	})
	view := read(t, vCenter)
	assert.Equal(t, 90*model.GiB, view.Storages[0].Growth)
	assert.Len(t, view.VMs[0].Disks, 2)
}
