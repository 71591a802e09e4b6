package vsphere

import (
	"slices"
	"strings"
	"time"

	"github.com/vmware/govmomi/vim25/types"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

type datastore struct {
	kind string
	// volume is the same for one that several datacenters mount, each as a datastore of its own.
	volume string
	// problem is as in a model.Storage.
	problem string
	// hosts are those that can write to it, or all that mount it if it has a problem.
	hosts    []ref
	isShared bool

	capacity, free, uncommitted model.Bytes
	// measured is when vCenter last took these figures, and zero if it does not say.
	measured time.Time
}

func readDatastore(v *values) datastore {
	summary := get[types.DatastoreSummary](v, "summary")
	mounts := get[types.ArrayOfDatastoreHostMount](v, "host").DatastoreHostMount
	d := datastore{kind: summary.Type, volume: summary.Url, isShared: len(mounts) > 1, measured: v.time("info.timestamp")}
	switch {
	case !summary.Accessible:
		d.problem = "is inaccessible"
	case summary.MaintenanceMode != "" && summary.MaintenanceMode != string(types.DatastoreSummaryMaintenanceModeStateNormal):
		d.problem = "is in maintenance mode"
	}
	if summary.Accessible {
		d.capacity = model.Bytes(max(summary.Capacity, 0))
		d.free = min(model.Bytes(max(summary.FreeSpace, 0)), d.capacity)
		d.uncommitted = model.Bytes(max(summary.Uncommitted, 0))
	}
	for _, mount := range mounts {
		info := mount.MountInfo
		canWrite := isTrueOrUnset(info.Mounted) && isTrueOrUnset(info.Accessible) && info.AccessMode != string(types.HostMountModeReadOnly)
		if canWrite || d.problem != "" {
			d.hosts = append(d.hosts, mount.Key)
		}
	}
	return d
}

func (d datastore) isVSAN() bool { return strings.EqualFold(d.kind, "vsan") }

// storageNames names a datastore by its path if another datacenter has one of the same name.
func (all *inventory) storageNames() map[ref]string {
	count := map[string]int{}
	for id := range all.datastores {
		count[all.name(id)]++
	}
	names := make(map[ref]string, len(all.datastores))
	for id := range all.datastores {
		if names[id] = all.name(id); count[names[id]] > 1 {
			names[id] = all.fullPath(id)
		}
	}
	return names
}

func (all *inventory) storages(nodeNames, storageNames map[ref]string, vsanCopies int64) (storages []model.Storage) {
	aliases, claims := all.datastoreNames(), all.claims()
	onVolume := map[string][]int{}
	for _, id := range inOrder(all, all.datastores) {
		d := all.datastores[id]
		storage := model.Storage{
			Name: storageNames[id], Type: d.kind, Shared: d.isShared, Problem: d.problem, Used: d.capacity - d.free, Available: d.free,
			Aliases: slices.DeleteFunc(aliases[id], func(alias string) bool { return alias == storageNames[id] }),
		}
		if d.isVSAN() {
			storage.Copies = vsanCopies
		}
		storage.Growth = d.growth(claims[id], max(storage.Copies, 1))
		for _, mounter := range d.hosts {
			if node, isListed := nodeNames[mounter]; isListed {
				storage.Nodes = append(storage.Nodes, node)
			}
		}
		slices.Sort(storage.Nodes)
		if d.volume != "" && d.capacity > 0 {
			onVolume[d.volume] = append(onVolume[d.volume], len(storages))
		}
		storages = append(storages, storage)
	}
	for _, twins := range onVolume {
		if len(twins) > 1 {
			join(storages, twins)
		}
	}
	return storages
}

// join makes the storages at some indexes draw on one space. Each of them knows only the VMs of its own datacenter.
func join(storages []model.Storage, twins []int) {
	whole := storages[twins[0]]
	for _, i := range twins[1:] {
		whole.Used, whole.Available = max(whole.Used, storages[i].Used), min(whole.Available, storages[i].Available)
		whole.Growth += storages[i].Growth
	}
	for _, i := range twins {
		twin := &storages[i]
		twin.Backing, twin.Shared = whole.Name, true
		twin.Used, twin.Available, twin.Growth = whole.Used, whole.Available, whole.Growth
	}
}
