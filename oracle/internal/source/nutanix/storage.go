package nutanix

import (
	"cmp"
	"slices"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// load is what the disks of one container have, counting one copy.
type load struct{ size, written model.Bytes }

func (l load) unwritten() model.Bytes { return l.size - l.written }

// storages describes the containers, which all draw on the cluster's one pool.
// The pool's figures are physical, so a disk takes its size once for each copy.
func (c *cluster) storages(names names, written map[string]model.Bytes) (storages []model.Storage) {
	used, _ := c.stats.Used.latest()
	free, _ := c.stats.Free.latest()
	loads := c.loads(written)
	// The growth of a container that is not listed has no storage of its own to be charged on.
	var listedGrowth model.Bytes
	for id, disks := range loads {
		growth := disks.unwritten().Times(c.copiesIn(id))
		if slices.ContainsFunc(c.containers, func(container containerRow) bool { return container.id() == id }) {
			listedGrowth = model.Sum(listedGrowth, growth)
		} else {
			free = max(free-growth, 0)
		}
	}
	for _, container := range c.containers {
		own := loads[container.id()]
		storage := model.Storage{
			Name: names.storages[container.id()], Aliases: []string{container.Name, container.id()}, Type: "container",
			Shared: true, Backing: c.ID, Problem: c.storageProblem(container), Copies: container.Copies,
			Used: used, Available: max(free-c.reservedForOthers(container, loads), 0), Growth: own.unwritten().Times(container.Copies),
		}
		// The growth of the whole pool is charged on each container, and must leave a capped one what is under its cap.
		capped := model.Sum(listedGrowth, (container.Limit - own.size).Times(container.Copies))
		if container.Limit > 0 && capped < storage.Available {
			storage.Used, storage.Available = own.written.Times(container.Copies), capped
		}
		for _, host := range c.computeHosts() {
			storage.Nodes = append(storage.Nodes, names.nodes[host.ID])
		}
		slices.Sort(storage.Nodes)
		storages = append(storages, storage)
	}
	return storages
}

func (c *cluster) storageProblem(container containerRow) string {
	_, knowsUsed := c.stats.Used.latest()
	_, knowsFree := c.stats.Free.latest()
	switch {
	case !c.isReachable():
		return "is in a cluster that Prism Central cannot reach"
	case !knowsUsed || !knowsFree:
		return "has no recent statistics in Prism Central, or the oracle's clock is wrong"
	case container.IsLeaving:
		return "is being removed"
	case container.OnlyHost != "":
		return "lies on a single node, whose free space is not read"
	}
	return ""
}

// loads adds up the VMs' disks, by the ID of their container.
// Only a VM's sum of written bytes is known. It is put on the disks with the fewest copies first, which leaves the most growth.
func (c *cluster) loads(written map[string]model.Bytes) map[string]load {
	loads := map[string]load{}
	for _, vm := range c.vms {
		disks, rest := vm.ownDisks(), written[vm.ID]
		slices.SortStableFunc(disks, func(a, b diskRow) int {
			return cmp.Compare(c.copiesIn(a.Backing.Container.ID), c.copiesIn(b.Backing.Container.ID))
		})
		for _, disk := range disks {
			id, part := disk.Backing.Container.ID, min(rest, disk.Backing.Size)
			loads[id] = load{size: model.Sum(loads[id].size, disk.Backing.Size), written: model.Sum(loads[id].written, part)}
			rest -= part
		}
	}
	return loads
}

// reservedForOthers is what an admin has set aside for the other containers, beyond the disks that they have.
func (c *cluster) reservedForOthers(own containerRow, loads map[string]load) (reserved model.Bytes) {
	for _, other := range c.containers {
		if size := loads[other.id()].size; other.id() != own.id() && other.Reserved > size {
			reserved = model.Sum(reserved, (other.Reserved - size).Times(other.Copies))
		}
	}
	return reserved
}

// copiesIn takes a container that the login is not shown to have the most copies that Nutanix keeps.
func (c *cluster) copiesIn(containerID string) int64 {
	const most = 3
	for _, container := range c.containers {
		if container.id() == containerID {
			return container.Copies
		}
	}
	return most
}
