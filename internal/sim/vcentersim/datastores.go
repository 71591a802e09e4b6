package vcentersim

import (
	"slices"

	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
)

type datastore struct {
	Datastore
	object *mo.Datastore
}

func (v *VCenter) addDatastore(config Datastore) {
	d := &datastore{Datastore: config, object: &mo.Datastore{}}
	folder := v.host(d.Hosts[0]).cluster.datacenter.datastoreFolder
	id := v.register(d.object, "Datastore", "datastore-", d.Name, folder.Self, &folder.ChildEntity)
	d.object.Summary = types.DatastoreSummary{
		Datastore: &id, Name: d.Name, Url: "ds:///vmfs/volumes/" + id.Value + "/", Capacity: d.Size, Accessible: true, Type: "VMFS", MaintenanceMode: "normal",
	}
	if d.VSAN {
		d.object.Summary.Type = "vsan"
	}
	for _, name := range d.Hosts {
		d.object.Host = append(d.object.Host, types.DatastoreHostMount{
			Key: v.host(name).object.Self, MountInfo: types.HostMountInfo{AccessMode: "readWrite", Mounted: new(true), Accessible: new(true)},
		})
	}
	v.datastores = append(v.datastores, d)
}

func (d *datastore) isMountedOn(h *host) bool { return slices.Contains(d.Hosts, h.Name) }

// stored is what some bytes take on the datastore.
func (d *datastore) stored(bytes int64) int64 {
	if d.VSAN {
		return 2 * bytes
	}
	return bytes
}

// use returns what is written on a datastore, and what its VMs may still write.
func (v *VCenter) use(d *datastore) (committed, uncommitted int64) {
	committed = d.Files
	for _, m := range v.vms {
		if m.datastore == d {
			usage := m.usage()
			committed += usage.Committed
			uncommitted += usage.Uncommitted
		}
	}
	return committed, uncommitted
}

// MeasureDatastores brings their figures up to date, which vCenter does only now and then.
func (v *VCenter) MeasureDatastores() {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, d := range v.datastores {
		committed, uncommitted := v.use(d)
		d.object.Summary.FreeSpace, d.object.Summary.Uncommitted = d.Size-committed, uncommitted
		d.object.Info = &types.VmfsDatastoreInfo{DatastoreInfo: types.DatastoreInfo{Name: d.Name, FreeSpace: d.Size - committed, Timestamp: v.now()}}
	}
}
