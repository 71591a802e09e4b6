package truenas

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/platform"
)

// mostNamedZvols is how many volumes one message names.
const mostNamedZvols = 3

// growingZvol is a zvol that may still take more than ZFS has set aside for it.
type growingZvol struct {
	name   string
	growth model.Bytes
}

// thinZvols lists a host's growing zvols, those that may grow most first.
type thinZvols struct {
	charged []growingZvol
	// uncharged are left to keepFree, such as iSCSI extents and backups.
	uncharged []growingZvol
}

// findThinZvols charges a zvol its growth if it belongs to a machine, or if the host charges them all.
func (n *node) findThinZvols(orders []platform.Order) (thin thinZvols) {
	attached, ordered := map[string]bool{}, map[string]bool{}
	for _, vm := range n.view.VMs {
		for _, name := range vm.Zvols {
			attached[name] = true
		}
	}
	for _, order := range orders {
		for i := range order.Shape.Disks {
			ordered[zvolName(order.Request, i)] = true
		}
	}
	for _, zvol := range n.view.Zvols {
		growing := growingZvol{zvol.Name, n.storage.GrowthOf(zvol)}
		if growing.growth == 0 {
			continue
		}
		isOrdered := IsProviderZvol(zvol.Name) && ordered[path.Base(zvol.Name)]
		if n.cfg.ChargeAllThin || attached[zvol.Name] || isOrdered {
			thin.charged = append(thin.charged, growing)
		} else if isSparse := zvol.Reserved < zvol.Size; isSparse {
			thin.uncharged = append(thin.uncharged, growing)
		}
	}
	mostGrowthFirst := func(a, b growingZvol) int {
		return cmp.Or(cmp.Compare(b.growth, a.growth), cmp.Compare(a.name, b.name))
	}
	slices.SortFunc(thin.charged, mostGrowthFirst)
	slices.SortFunc(thin.uncharged, mostGrowthFirst)
	return thin
}

// growth adds up the charged zvols below each filesystem.
func (n *node) growth() map[string]platform.Growth {
	amounts := map[string]model.Bytes{}
	for _, zvol := range n.thin.charged {
		for dataset := range n.storage.Ancestors(zvol.name) {
			amounts[dataset.Name] = model.Sum(amounts[dataset.Name], zvol.growth)
		}
	}
	advice := "free some space, or remove a volume that is not needed"
	if n.cfg.ChargeAllThin {
		advice = "free some space, or set disk.thin to vms to charge only the disks of VMs"
	}
	growth := make(map[string]platform.Growth, len(amounts))
	for dataset, amount := range amounts {
		growth[dataset] = platform.Growth{Amount: amount, Explain: func() string {
			return fmt.Sprintf("another %s is kept for the growth of %s: %s", amount, nameZvols(zvolsBelow(dataset, n.thin.charged)), advice)
		}}
	}
	return growth
}

// thinWarnings names the thin volumes that could fill a pool. Those that are not charged
// are named once the pool's free space and keepFree together no longer cover them.
func (n *node) thinWarnings(pool model.PoolBudget) (warnings []string) {
	if pool.Problem != "" {
		return nil
	}
	shortfall, chargedGrowth := -pool.Free, pool.VMs
	if growthAloneMakesItShort := shortfall > 0 && shortfall <= chargedGrowth; growthAloneMakesItShort {
		warnings = append(warnings, fmt.Sprintf("pool %s is short only because %s is kept for the growth of %s",
			pool.Pool, chargedGrowth, nameZvols(zvolsBelow(pool.Pool, n.thin.charged))))
	}

	uncharged := zvolsBelow(pool.Pool, n.thin.uncharged)
	var unchargedGrowth model.Bytes
	for _, zvol := range uncharged {
		unchargedGrowth = model.Sum(unchargedGrowth, zvol.growth)
	}
	if left := max(pool.Free+pool.KeepFree, 0); unchargedGrowth > left {
		warnings = append(warnings, fmt.Sprintf("pool %s has %s left, and thin volumes that are not charged may grow by %s, namely %s: "+
			"watch the pool, raise disk.keepFree, or set disk.thin to all", pool.Pool, left, unchargedGrowth, nameZvols(uncharged)))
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
