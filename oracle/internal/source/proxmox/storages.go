package proxmox

import (
	"cmp"
	"context"
	"slices"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/platform/zfs"
)

// storageRow is a storage as one node has it. A node also lists those that it cannot use, and the provider may choose them.
type storageRow struct {
	Storage, Type, Content  string
	Enabled, Active, Shared number
	Used, Avail             number
}

func (s *session) readStorages(ctx context.Context) error {
	configs, err := get[[]storageConfig](ctx, s.client, "/storage")
	if err != nil {
		return err
	}
	s.storages = make(map[string]storageConfig, len(configs))
	for _, config := range configs {
		s.storages[config.Storage] = config
	}
	return s.askEachNode(ctx, func(ctx context.Context, n *node) error {
		rows, err := get[[]storageRow](ctx, s.client, n.path("/storage"))
		if err != nil {
			return err
		}
		slices.SortFunc(rows, func(a, b storageRow) int { return cmp.Compare(a.Storage, b.Storage) })
		n.storages = rows
		for _, config := range s.activeOn(n) {
			if config.Type == zfsPool {
				s.readLayout(ctx, n, zfs.PoolOf(string(config.Pool)))
			}
		}
		return nil
	})
}

func (s *session) activeOn(n *node) (configs []storageConfig) {
	for _, row := range n.storages {
		if row.Active == 1 {
			configs = append(configs, s.storages[row.Storage])
		}
	}
	return configs
}

// storageTally works out the storages of a view.
type storageTally struct {
	*session
	entries []*storageEntry
	// byPlace finds where a guest's disk lies. The node is empty for a shared storage.
	byPlace map[storagePlace]*storageEntry
}

type storagePlace struct{ storage, node string }

type storageEntry struct {
	model.Storage
	config         storageConfig
	holdsOnlyDisks bool
	// isFresh says that the figures are of this read.
	isFresh bool
	// full is what its disks take once they are full. thick is the part of that which was taken as they were made.
	full, thick model.Bytes
}

func (s *session) tallyStorages() []*storageEntry {
	t := storageTally{session: s, byPlace: map[storagePlace]*storageEntry{}}
	for _, n := range s.nodesByName() {
		active := s.activeOn(n)
		for _, row := range n.storages {
			t.add(n, row, active)
		}
	}
	for _, g := range s.guests {
		if g.config != nil {
			t.chargeDisks(g)
		}
	}
	for _, e := range t.entries {
		e.Growth = e.growth()
	}
	return t.entries
}

func (t *storageTally) add(n *node, row storageRow, active []storageConfig) {
	config := t.storages[row.Storage]
	e := &storageEntry{config: config, holdsOnlyDisks: config.holdsOnlyDisks(active), isFresh: n.silence == "", Storage: model.Storage{
		Name: row.Storage, Type: row.Type, Nodes: []string{n.Node},
		Used: row.Used.bytes(), Available: row.Avail.bytes(), BlockSize: config.blockSize(),
	}}
	if config.Type == zfsPool {
		e.Vdevs = n.zpools[zfs.PoolOf(string(config.Pool))].vdevs
	}
	e.Problem = e.problem(row)
	place := storagePlace{row.Storage, n.Node}
	// A node that cannot reach a shared storage gets an entry of its own, with the problem.
	if row.Active == 1 {
		e.Shared, e.Backing = row.Shared == 1, config.backing(active)
	}
	if e.Shared {
		place.node = ""
	} else if e.Backing != "" {
		e.Backing += " on " + n.Node
	}
	if first := t.byPlace[place]; first != nil {
		first.join(e)
		return
	}
	t.byPlace[place] = e
	t.entries = append(t.entries, e)
}

func (e *storageEntry) problem(row storageRow) string {
	switch {
	case e.config.Storage == "":
		return "is being added or removed"
	case e.config.Disable == 1:
		return "is disabled"
	case row.Enabled == 0:
		return "is meant for other nodes"
	case !listHas(row.Content, "images"):
		return "cannot hold the disks of VMs"
	case row.Active == 0:
		return "is not active"
	case e.config.Type == zfsPool && len(e.Vdevs) == 0:
		return "is on a ZFS pool whose layout cannot be read"
	default:
		return ""
	}
}

// join adds another node's sight of a shared storage. Of the fresh figures, those with the least room win.
func (e *storageEntry) join(other *storageEntry) {
	e.Nodes = append(e.Nodes, other.Nodes...)
	if other.isFresh && (!e.isFresh || other.Available < e.Available) {
		e.Used, e.Available, e.isFresh = other.Used, other.Available, true
	}
}

func (t *storageTally) chargeDisks(g *guest) {
	for _, disk := range g.config.disks {
		e := cmp.Or(t.byPlace[storagePlace{disk.Pool, ""}], t.byPlace[storagePlace{disk.Pool, g.place.Node}])
		if e == nil {
			continue
		}
		full, isThick := e.config.whenFull(g.place.Type, disk.Size, e.Vdevs)
		e.full = model.Sum(e.full, full)
		if isThick {
			e.thick = model.Sum(e.thick, full)
		}
	}
}

// growth is what the disks may still take. Proxmox tells an auditor only what a whole storage uses, and not what one disk has written.
func (e *storageEntry) growth() model.Bytes {
	if e.Used+e.Available == 0 {
		return 0
	}
	taken := e.Used
	if !e.holdsOnlyDisks {
		taken = min(e.Used, e.thick)
	}
	return max(0, e.full-taken)
}

// unexplained is the least that other things than guests' disks use, on a storage where that is mistaken for what thin disks have written.
func (e *storageEntry) unexplained() model.Bytes {
	if makesThinDisks := e.config.Type != lvm && (!e.config.isZFS() || e.config.Sparse == 1); !e.holdsOnlyDisks || !makesThinDisks {
		return 0
	}
	return max(0, e.Used-e.full)
}
