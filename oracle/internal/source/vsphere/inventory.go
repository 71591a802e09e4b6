package vsphere

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/vmware/govmomi/vim25/types"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// inventory is what one read has found.
type inventory struct {
	root ref
	// entities has every object but the root. Folders are only there.
	entities    map[ref]entity
	datacenters map[ref]datacenter
	clusters    map[ref]cluster
	pools       map[ref]pool
	hosts       map[ref]host
	datastores  map[ref]datastore
	vms         map[ref]vm
}

// entity is an object's place in the inventory's tree.
type entity struct {
	name   string
	parent ref
}

// datacenter has the folders from which the provider searches.
type datacenter struct{ hostFolder, vmFolder, datastoreFolder ref }

type pool struct {
	// cluster owns the pool.
	cluster ref
	// memoryLimit is 0 where there is none.
	memoryLimit model.Bytes
}

func newInventory(root ref) *inventory {
	return &inventory{
		root: root, entities: map[ref]entity{}, datacenters: map[ref]datacenter{}, clusters: map[ref]cluster{},
		pools: map[ref]pool{}, hosts: map[ref]host{}, datastores: map[ref]datastore{}, vms: map[ref]vm{},
	}
}

// add keeps only what is needed of a page, so that a large inventory is never in memory as vCenter sends it.
func (all *inventory) add(page []types.ObjectContent) error {
	for _, object := range page {
		v := valuesOf(object)
		all.addObject(object.Obj, v)
		if v.odd != "" {
			return fmt.Errorf("vCenter gave %s of %s in an unknown form: report this, with vCenter's version", v.odd, all.describe(object.Obj))
		}
		for _, missing := range object.MissingSet {
			// A VM whose files cannot be measured is charged its disks in full.
			if _, isBroken := missing.Fault.Fault.(*types.SystemError); isBroken && missing.Path == "storage.perDatastoreUsage" {
				continue
			}
			return faultError{fault: missing.Fault.Fault, text: fmt.Sprintf("%s of %s cannot be read", missing.Path, all.describe(object.Obj))}
		}
	}
	return nil
}

func (all *inventory) addObject(id ref, v *values) {
	// A vApp and its VMs have a place among the VM folders, which is where the provider looks for them.
	parent := cmp.Or(get[ref](v, "parentFolder"), get[ref](v, "parent"), get[ref](v, "parentVApp"))
	all.entities[id] = entity{name: get[string](v, "name"), parent: parent}
	switch id.Type {
	case "Datacenter":
		all.datacenters[id] = datacenter{get[ref](v, "hostFolder"), get[ref](v, "vmFolder"), get[ref](v, "datastoreFolder")}
	case "ComputeResource", "ClusterComputeResource":
		all.clusters[id] = readCluster(v)
	case "ResourcePool":
		all.pools[id] = pool{cluster: get[ref](v, "owner"), memoryLimit: model.MiB.Times(max(get[int64](v, "config.memoryAllocation.limit"), 0))}
	case "HostSystem":
		all.hosts[id] = readHost(v)
	case "Datastore":
		all.datastores[id] = readDatastore(v)
	case "VirtualMachine":
		all.vms[id] = readVM(v)
	}
}

func (all *inventory) name(id ref) string { return all.entities[id].name }

// describe is for messages.
func (all *inventory) describe(id ref) string {
	if id == all.root {
		return "the top of the inventory"
	}
	return fmt.Sprintf("%.40s %.80q", id.Type, cmp.Or(all.name(id), id.Value))
}

// inOrder sorts by name, so that two reads of one inventory give the same view.
func inOrder[T any](all *inventory, objects map[ref]T) []ref {
	return slices.SortedFunc(maps.Keys(objects), func(a, b ref) int {
		return cmp.Or(cmp.Compare(all.name(a), all.name(b)), cmp.Compare(a.Value, b.Value))
	})
}
