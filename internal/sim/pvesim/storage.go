package pvesim

import (
	"cmp"
	"slices"
	"strings"
)

const lvmExtent = 4 * MiB

func newStorage(spec Storage) *Storage {
	spec.Type = cmp.Or(spec.Type, LVMThin)
	spec.Size = cmp.Or(spec.Size, TiB)
	spec.Shared = spec.Shared || spec.Type == NFS || spec.Type == RBD
	if spec.Content == nil {
		spec.Content = []string{"images", "rootdir"}
	}
	if spec.Type == ZFS {
		spec.Pool = cmp.Or(spec.Pool, spec.Name)
	}
	return &spec
}

func (c *Cluster) storage(name string) *Storage {
	for _, s := range c.storages {
		if s.Name == name {
			return s
		}
	}
	return nil
}

func (s *Storage) allows(node string) bool {
	return len(s.Nodes) == 0 || slices.Contains(s.Nodes, node)
}

func (s *Storage) enabledOn(node string) bool { return !s.Disabled && s.allows(node) }

func (s *Storage) activeOn(node string) bool {
	return s.enabledOn(node) && !slices.Contains(s.InactiveOn, node)
}

func (s *Storage) checkActive(node string) *Error {
	switch {
	case s.Disabled:
		return taskFailure("storage '%s' is disabled", s.Name)
	case !s.allows(node):
		return taskFailure("storage '%s' is not available on node '%s'", s.Name, node)
	case !s.activeOn(node):
		return taskFailure("storage '%s' is not online", s.Name)
	default:
		return nil
	}
}

func (s *Storage) zpool() string {
	name, _, _ := strings.Cut(s.Pool, "/")
	return name
}

// owner is the storage that describes the disks under s: the first in its zpool, or else s itself.
func (c *Cluster) owner(s *Storage) *Storage {
	for _, other := range c.storages {
		if s.Pool != "" && other.zpool() == s.zpool() {
			return other
		}
	}
	return s
}

// place is a storage as one node has it. A shared storage is one place, without a node.
type place struct{ storage, node string }

func (s *Storage) placeOn(node string) place {
	if s.Shared {
		return place{storage: s.Name}
	}
	return place{s.Name, node}
}

// load is what disks take now, and what they take once they are full.
type load struct{ now, full int64 }

func (c *Cluster) loadOf(g *guest, disk Disk) load {
	s := c.storage(disk.Storage)
	full, thick := disk.Size, false
	switch {
	case s.Type == LVM, s.Type == LVMThin:
		full, thick = roundUp(disk.Size, lvmExtent), s.Type == LVM
	case s.Type == ZFS && !g.Container:
		// A container gets a dataset with a quota, which reserves nothing.
		full, thick = zvolFootprint(disk.Size, s.BlockSize, c.owner(s).Vdevs), !s.Sparse
	}
	if thick {
		return load{now: full, full: full}
	}
	return load{now: min(disk.Written, full), full: full}
}

type loads map[place]load

func (l loads) add(at place, more load) { l[at] = load{l[at].now + more.now, l[at].full + more.full} }

func (c *Cluster) loads() loads {
	all := loads{}
	for image, size := range c.isos {
		all.add(image.place, load{now: size, full: size})
	}
	for _, g := range c.guests {
		for _, disk := range g.Disks {
			all.add(c.storage(disk.Storage).placeOn(g.Node), c.loadOf(g, disk))
		}
	}
	return all
}

// backing gives the size of the disks under a storage, and the load of all storages that lie on them.
func (c *Cluster) backing(s *Storage, node string, all loads) (size int64, sum load) {
	owner := c.owner(s)
	for _, other := range c.storages {
		if c.owner(other) == owner {
			own := all[other.placeOn(node)]
			sum.now += other.Used + own.now
			sum.full += other.Used + own.full
		}
	}
	if owner.Shared {
		return owner.Size, sum
	}
	return cmp.Or(owner.SizeOn[node], owner.Size), sum
}

// StorageStatus is a storage as one node reports it. The figures are 0 unless it is active.
type StorageStatus struct {
	Name               string
	Type               StorageType
	Content            []string
	Shared             bool
	Enabled, Active    bool
	Total, Used, Avail int64
}

func (c *Cluster) storageStatus(s *Storage, node string, all loads) StorageStatus {
	status := StorageStatus{
		Name: s.Name, Type: s.Type, Content: slices.Clone(s.Content), Shared: s.Shared,
		Enabled: s.enabledOn(node), Active: s.activeOn(node),
	}
	if status.Active {
		size, sum := c.backing(s, node, all)
		status.Used = min(size, s.Used+all[s.placeOn(node)].now)
		status.Avail = max(0, size-sum.now)
		status.Total = status.Used + status.Avail
	}
	return status
}

func (c *Cluster) storagesOn(node string) []StorageStatus {
	all := c.loads()
	var list []StorageStatus
	for _, s := range c.storages {
		list = append(list, c.storageStatus(s, node, all))
	}
	return shuffled(list)
}

// StoragesOn lists every storage as a node sees it, usable or not, in an order that changes with each call.
func (c *Cluster) StoragesOn(node string) (list []StorageStatus) {
	c.locked(func() { list = c.storagesOn(node) })
	return list
}

// checkRoom refuses disks that a node cannot make. An empty thin disk is never too large.
func (c *Cluster) checkRoom(g *guest, disks []Disk, node string) *Error {
	var all loads
	for _, disk := range disks {
		s := c.storage(disk.Storage)
		if err := s.checkActive(node); err != nil {
			return err
		}
		need := c.loadOf(g, disk)
		if need.now == 0 {
			continue
		}
		if all == nil {
			all = c.loads()
		}
		free := c.storageStatus(s, node, all).Avail
		switch {
		case need.now <= free:
			all.add(s.placeOn(node), need)
		case s.Type == ZFS:
			return taskFailure("zfs error: cannot create '%s/vm-%d-disk-0': out of space", s.Pool, g.ID)
		default:
			return taskFailure("not enough free space (%d < %d)", free, need.now)
		}
	}
	return nil
}

func roundUp(n, unit int64) int64 { return divideUp(n, unit) * unit }

func divideUp(n, by int64) int64 { return (n + by - 1) / by }
