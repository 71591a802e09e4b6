package ledger

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// mostNamedZvols is how many volumes one message names.
const mostNamedZvols = 3

// growingZvol is a zvol that may still take more than ZFS has set aside for it.
type growingZvol struct {
	name   string
	growth Bytes
}

// growthBook lists a host's growing zvols, those that may grow most first.
type growthBook struct {
	charged []growingZvol
	// uncharged are the thin volumes that are left to keepFree, such as iSCSI extents and backups.
	uncharged []growingZvol
}

// chargeGrowth charges zvols what they may still grow, if they belong to a machine or the host charges them all.
func (h *host) chargeGrowth() {
	var book growthBook
	ofMachines := h.machineZvols()
	for _, zvol := range h.view.Zvols {
		growing := growingZvol{zvol.Name, h.storage.growthOf(zvol)}
		isThin := zvol.Reserved < zvol.Size
		switch {
		case growing.growth == 0:
		case h.cfg.ChargeAllThin || ofMachines.has(zvol):
			book.charged = append(book.charged, growing)
			h.base.addGrowth(h.storage, growing)
		case isThin:
			book.uncharged = append(book.uncharged, growing)
		}
	}
	mostGrowthFirst := func(a, b growingZvol) int {
		return cmp.Or(cmp.Compare(b.growth, a.growth), cmp.Compare(a.name, b.name))
	}
	slices.SortFunc(book.charged, mostGrowthFirst)
	slices.SortFunc(book.uncharged, mostGrowthFirst)
	h.storage.growth = book
}

// machineZvols are the zvols that a VM has, running or not, or that Omni ordered.
type machineZvols struct {
	// attached has whole names, and ordered only their last elements.
	attached, ordered map[string]bool
}

func (m machineZvols) has(zvol Zvol) bool {
	return m.attached[zvol.Name] || IsProviderZvol(zvol.Name) && m.ordered[path.Base(zvol.Name)]
}

func (h *host) machineZvols() machineZvols {
	m := machineZvols{attached: map[string]bool{}, ordered: map[string]bool{}}
	for _, vm := range h.view.VMs {
		for _, name := range vm.Zvols {
			m.attached[name] = true
		}
	}
	note := func(o order) {
		for n := range o.Shape.Disks {
			m.ordered[zvolName(o.Request, n)] = true
		}
	}
	for _, o := range h.orders {
		note(o)
	}
	for _, g := range h.ghosts {
		note(g.order)
	}
	return m
}

// growthOf is what a zvol may still take beyond what ZFS has set aside for it.
func (s storage) growthOf(zvol Zvol) Bytes {
	pool, _, _ := strings.Cut(zvol.Name, "/")
	full := s.pools[pool].reservation(zvol.Size, zvol.BlockSize)
	return max(0, full-sum(max(zvol.Reserved, zvol.Written)))
}

// explainGrowth names the volumes for whose growth space is kept in a dataset.
func (h *host) explainGrowth(dataset string, total Bytes) string {
	advice := "free some space, or remove a volume that is not needed"
	if h.cfg.ChargeAllThin {
		advice = "free some space, or set disk.thin to vms to charge only the disks of VMs"
	}
	zvols := zvolsBelow(dataset, h.storage.growth.charged)
	return fmt.Sprintf("another %s is kept for the growth of %s: %s", total, nameZvols(zvols), advice)
}

// thinWarnings names the thin volumes that could fill a pool. Those that are not charged
// are named once the pool's free space and keepFree together no longer cover them.
func (h *host) thinWarnings() []string {
	var warnings []string
	for _, pool := range slices.Sorted(maps.Keys(h.storage.pools)) {
		if h.poolProblem(h.storage.pools[pool]) != "" {
			continue
		}
		load := h.total.datasets[pool]
		root := h.storage.datasets[pool]
		unpromised := load.outOf(sum(root.Available)).Free

		shortfall := h.keepFree(root) - unpromised
		if growthAloneMakesItShort := shortfall > 0 && shortfall <= load.growth; growthAloneMakesItShort {
			warnings = append(warnings, fmt.Sprintf("pool %s is short only because %s is kept for the growth of %s",
				pool, load.growth, nameZvols(zvolsBelow(pool, h.storage.growth.charged))))
		}

		uncharged := zvolsBelow(pool, h.storage.growth.uncharged)
		var growth Bytes
		for _, zvol := range uncharged {
			growth = sum(growth, zvol.growth)
		}
		if left := max(unpromised, 0); growth > left {
			warnings = append(warnings, fmt.Sprintf("pool %s has %s left, and thin volumes that are not charged may grow by %s, namely %s: "+
				"watch the pool, raise disk.keepFree, or set disk.thin to all", pool, left, growth, nameZvols(uncharged)))
		}
	}
	return warnings
}

func zvolsBelow(dataset string, zvols []growingZvol) []growingZvol {
	var below []growingZvol
	prefix := dataset + "/"
	for _, zvol := range zvols {
		if strings.HasPrefix(zvol.name, prefix) {
			below = append(below, zvol)
		}
	}
	return below
}

// nameZvols lists the first few, each with its growth.
func nameZvols(zvols []growingZvol) string {
	named := zvols[:min(len(zvols), mostNamedZvols)]
	names := make([]string, len(named))
	for i, zvol := range named {
		names[i] = fmt.Sprintf("%s (%s)", zvol.name, zvol.growth)
	}
	text := strings.Join(names, ", ")
	if rest := len(zvols) - len(named); rest > 0 {
		text += fmt.Sprintf(" and %d more", rest)
	}
	return text
}
