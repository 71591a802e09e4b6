package vsphere

import (
	"slices"
	"strings"
)

// The provider finds each object with govmomi's finder, which takes any of these:
//
//   - a name, if no other such object in the datacenter has it
//   - a path from the top of the inventory, such as /lab/host/main/Resources
//   - a path from the datacenter's folder for that kind, such as main/Resources or ./main
//   - for an object right in that folder, the end of its path, such as vm/talos
//   - an ID, such as resgroup-8 or ResourcePool:resgroup-8
//
// Paths are listed in the one spelling to which providerdata.VSphere reduces them.

// mostDepth ends a walk through parents that form a ring.
const mostDepth = 64

// pathFrom returns the names below top down to the object, or nil if top is not above it.
func (all *inventory) pathFrom(top, id ref) []string {
	var names []string
	for id != top {
		step, isListed := all.entities[id]
		if !isListed || len(names) == mostDepth {
			return nil
		}
		names, id = append(names, step.name), step.parent
	}
	slices.Reverse(names)
	return names
}

func (all *inventory) fullPath(id ref) string {
	return "/" + strings.Join(all.pathFrom(all.root, id), "/")
}

// datacenterOf returns the zero ref for an object that is in none.
func (all *inventory) datacenterOf(id ref) ref {
	for range mostDepth {
		if id.Type == "Datacenter" {
			return id
		}
		id = all.entities[id].parent
	}
	return ref{}
}

// paths returns the path from the top, and that from a folder.
func (all *inventory) paths(folder, id ref) []string {
	switch names := all.pathFrom(folder, id); len(names) {
	case 0:
		return nil
	case 1:
		return []string{all.fullPath(id), "./" + names[0]}
	default:
		return []string{all.fullPath(id), strings.Join(names, "/")}
	}
}

// pathEnds returns each end of the path from the top that is still a path.
func (all *inventory) pathEnds(id ref) (ends []string) {
	for names := all.pathFrom(all.root, id); len(names) > 1; names = names[1:] {
		ends = append(ends, strings.Join(names, "/"))
	}
	return ends
}

// spellings lists the names of each of the objects, which are all of one kind. folder says where the search for one begins.
func spellings[T any](all *inventory, objects map[ref]T, folder func(id ref) ref) map[ref][]string {
	type search struct {
		folder ref
		name   string
	}
	found := map[search]int{}
	for id := range objects {
		found[search{folder(id), all.name(id)}]++
	}
	names := make(map[ref][]string, len(objects))
	for id := range objects {
		if found[search{folder(id), all.name(id)}] == 1 {
			names[id] = []string{all.name(id)}
		}
		names[id] = slices.Concat(names[id], all.paths(folder(id), id), []string{id.Value, id.String()})
		if all.entities[id].parent == folder(id) {
			names[id] = append(names[id], all.pathEnds(id)...)
		}
	}
	return names
}

func (all *inventory) foldersAround(id ref) datacenter { return all.datacenters[all.datacenterOf(id)] }

func (all *inventory) datastoreNames() map[ref][]string {
	return spellings(all, all.datastores, func(id ref) ref { return all.foldersAround(id).datastoreFolder })
}

func (all *inventory) vmNames() map[ref][]string {
	return spellings(all, all.vms, func(id ref) ref { return all.foldersAround(id).vmFolder })
}

func (all *inventory) datacenterNames() map[ref][]string {
	names := spellings(all, all.datacenters, func(ref) ref { return all.root })
	if len(names) == 1 {
		for id := range names {
			names[id] = append(names[id], "*")
		}
	}
	return names
}

// anyRootPool is the one wildcard in common use. It finds the pool of a datacenter's only cluster.
const anyRootPool = "*/Resources"

// poolNames lists, for each cluster, the names of all its resource pools.
func (all *inventory) poolNames() map[ref][]string {
	hostFolder := func(id ref) ref { return all.foldersAround(id).hostFolder }
	names := map[ref][]string{}
	for id, spelled := range spellings(all, all.pools, hostFolder) {
		owner := all.pools[id].cluster
		names[owner] = append(names[owner], spelled...)
	}
	atTop := map[ref][]ref{}
	for id := range all.clusters {
		// A path that ends at a cluster stands for its root pool. The cluster's bare name does not.
		folder := hostFolder(id)
		names[id] = append(names[id], all.paths(folder, id)...)
		if all.entities[id].parent == folder {
			atTop[folder] = append(atTop[folder], id)
		}
	}
	for _, clusters := range atTop {
		if len(clusters) == 1 {
			names[clusters[0]] = append(names[clusters[0]], anyRootPool)
		}
	}
	return names
}

// groups lists, for each cluster, every datacenter and resource_pool that leads to it, joined as in providerdata.VSphere.
func (all *inventory) groups() map[ref][]string {
	datacenters := all.datacenterNames()
	groups := map[ref][]string{}
	for id, pools := range all.poolNames() {
		for _, datacenter := range datacenters[all.datacenterOf(id)] {
			for _, pool := range pools {
				groups[id] = append(groups[id], datacenter+"/"+pool)
			}
		}
		slices.Sort(groups[id])
	}
	return groups
}
