package ledger

import (
	"fmt"
	"maps"
	"slices"
)

// diskDemand is what one VM asks of one filesystem's available space.
type diskDemand struct {
	dataset Dataset
	each    Bytes
	slack   Bytes
	// limits says that the filesystem has a limit of its own to check.
	limits bool
}

// diskBound checks the pool's root, every quota above each disk, and the
// nearest parent that exists.
func (h *host) diskBound(t tally, shape Shape) bound {
	if problem := h.disksProblem(shape.Disks); problem != "" {
		return none("%s", problem)
	}
	var demands []diskDemand
	for _, disk := range shape.Disks {
		reserved, slack := h.storage.cost(disk)
		nearest := true
		for dataset := range h.storage.ancestors(disk.parent()) {
			i := slices.IndexFunc(demands, func(d diskDemand) bool { return d.dataset.Name == dataset.Name })
			if i < 0 {
				i, demands = len(demands), append(demands, diskDemand{dataset: dataset})
			}
			d := &demands[i]
			d.each, d.slack = sum(d.each, reserved), max(d.slack, slack)
			d.limits = d.limits || nearest || dataset.HasQuota || dataset.Name == disk.Pool
			nearest = false
		}
	}
	tightest := unbounded()
	// Roots come last, and are the better reason where a child only mirrors them.
	for _, demand := range slices.Backward(demands) {
		if demand.limits {
			tightest = least(tightest, h.datasetBound(t, demand))
		}
	}
	return tightest
}

func (h *host) datasetBound(t tally, d diskDemand) bound {
	load := t.datasets[d.dataset.Name]
	free := load.outOf(sum(d.dataset.Available)).Free
	kept, why := max(load.slack, d.slack), "TrueNAS's 80% rule"
	if _, isRoot := h.storage.pools[d.dataset.Name]; isRoot && h.keepFree(d.dataset) > kept {
		kept, why = h.keepFree(d.dataset), "keepFree"
	}
	fits := howMany(free-kept, d.each)
	return bound{fits, func() string {
		reason := fmt.Sprintf("%s has %s free, of which %s stays for %s, and each VM reserves %s",
			d.dataset.Name, max(free, 0), kept, why, d.each)
		if growthCostsAMachine := howMany(free+load.growth-kept, d.each) > fits; growthCostsAMachine {
			reason += "; " + h.explainGrowth(d.dataset.Name, load.growth)
		}
		return reason
	}}
}

func (h *host) keepFree(root Dataset) Bytes {
	return h.cfg.KeepFree.Of(sum(root.Used, root.Available))
}

func (h *host) poolProblem(pool Pool) string {
	root, ok := h.storage.datasets[pool.Name]
	switch {
	case pool.Problem != "":
		return pool.Problem
	case !ok:
		return "TrueNAS does not list its root dataset"
	default:
		return root.Problem
	}
}

func (h *host) poolBudgets(t tally) []PoolBudget {
	budgets := make([]PoolBudget, 0, len(h.storage.pools))
	for _, name := range slices.Sorted(maps.Keys(h.storage.pools)) {
		root := h.storage.datasets[name]
		b := PoolBudget{
			Pool: name, Total: sum(root.Used, root.Available), Used: sum(root.Used),
			KeepFree: h.keepFree(root), Problem: h.poolProblem(h.storage.pools[name]),
		}
		b.Lines = t.datasets[name].outOf(b.Total - b.Used - b.KeepFree)
		budgets = append(budgets, b)
	}
	return budgets
}
