package book

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/headroom-oracle/headroom/oracle/internal/grid"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// freeCells is what the charges leave in each column, before any room is kept. It is negative where a node is overcommitted.
func (t Tally) freeCells() grid.Cells {
	free := t.nodes.freeOf(t.book.capacity)
	t.book.grid.AddRoom(free, t.refund)
	return free
}

// grantableCells leaves out the memory that the system may be using.
func (t Tally) grantableCells() grid.Cells {
	free := t.freeCells()
	free.SubtractAll(t.book.inDoubt)
	return free
}

// FreeOnNodes is Free, together with what each node and storage has.
func (t Tally) FreeOnNodes() model.Room {
	if t.book.grid == nil {
		return t.Free()
	}
	return slices.Concat(t.Free(), t.book.grid.RoomOfCells(t.freeCells()))
}

// freeInAll adds up what the usable nodes have free. An overcommitted node takes nothing from the others.
func (t Tally) freeInAll() model.Room {
	g, cells := t.book.grid, t.freeCells().Minus(t.kept.All)
	free := model.MemoryRoom(t.memoryInAll(cells))
	for _, node := range g.Nodes {
		if node.Problem != "" {
			continue
		}
		free.Add(model.Room{{Resource: model.ResourceCPU, Amount: model.Sum(cells[node.CPUColumn])}})
		for device, column := range node.DeviceColumns {
			free.Add(model.Room{{Resource: model.ResourceDevice(device), Amount: model.Sum(cells[column])}})
		}
	}
	var disk int64
	for _, storage := range g.Storages {
		if storage.Problem == "" {
			disk = model.Sum(disk, cells[storage.Column])
		}
	}
	return append(free, model.Part{Resource: model.ResourcePool(""), Amount: disk})
}

// memoryInAll is negative if less is free than must stay so.
func (t Tally) memoryInAll(cells grid.Cells) (memory model.Bytes) {
	for _, node := range t.book.grid.Nodes {
		if node.Problem == "" {
			memory = model.Sum(memory, memoryIn(cells, node))
		}
	}
	return memory - model.Sum(t.book.spare, t.keptLoose.Memory())
}

// KeepingOnNodes keeps whole machines on nodes. Memory and devices that make no whole machine, or one that no node could hold, are kept of the sum.
// Only the workers of a cluster that has borrowed can make way for a machine.
func (t Tally) KeepingOnNodes(kept iter.Seq2[model.Room, []model.Batch], hasBorrowed func(cluster string) bool) Tally {
	g := t.book.grid
	fixed := g.NewCells()
	var wishes []grid.Wish
	for room, batches := range kept {
		whole, left := g.Wishes(0, room, batches)
		wishes = append(wishes, whole...)
		if isOnNode := slices.ContainsFunc(left, func(part model.Part) bool { return part.Node != "" }); isOnNode {
			g.AddRoom(fixed, left)
		} else {
			t.keptLoose = t.keptLoose.Plus(left)
		}
	}
	var hopeless model.Room
	t.kept, hopeless = g.Keep(t.grantableCells(), fixed, wishes, func() grid.Cells { return t.yieldingCells(hasBorrowed) })
	t.keptLoose = t.keptLoose.Plus(hopeless)
	return t
}

// yieldingCells is all that is charged but may come free: the borrowers' workers, machines that are leaving or have no VM yet, and holds.
func (t Tally) yieldingCells(hasBorrowed func(cluster string) bool) grid.Cells {
	cells := slices.Clone(t.nodes.held)
	cells.AddAll(t.nodes.pending)
	cells.AddAll(t.nodes.floated)
	cells.AddAll(t.book.inDoubt)
	cells.AddAll(t.book.leaving)
	for cluster, workers := range t.book.workers {
		if hasBorrowed(cluster) {
			cells.AddAll(workers)
		}
	}
	return cells
}

// Unpinned returns the tally for a writer that leaves the node to the provider.
func (t Tally) Unpinned() Tally {
	t.isUnpinned = true
	return t
}

// Census is nil unless the host is counted node by node. The caller must not change it.
func (t Tally) Census() model.Census { return t.nodes.census }

// limitsOnNodes counts whole machines, by each resource alone and by all together.
func (t Tally) limitsOnNodes(need *grid.Need) []model.Limited {
	if len(need.Spots) == 0 {
		return []model.Limited{{Limit: need.Limit, Bound: model.NoneFit("%s", need.Obstacle)}}
	}
	limits := []model.Limit{model.LimitMemory, model.LimitCPU}
	if len(need.Shape.Disks) > 0 {
		limits = append(limits, model.LimitDisk)
	}
	if len(need.Shape.Devices) > 0 {
		limits = append(limits, model.LimitDevice)
	}
	free := t.grantableCells()
	whole := t.kept.Count(free, need)
	free.SubtractAll(t.kept.All)
	limited := make([]model.Limited, 0, len(limits)+1)
	for _, limit := range limits {
		bound := model.Bound{Fits: max(whole, grid.CountBy(limit, free, need)), Reason: func() string { return t.describe(free, need, limit) }}
		switch limit {
		case model.LimitMemory:
			bound = model.Tightest(bound, t.spareBound(free, need.Shape))
		case model.LimitDevice:
			bound = model.Tightest(bound, t.looseDevicesBound(need.Shape))
		}
		limited = append(limited, model.Limited{Limit: limit, Bound: bound})
	}
	together := model.Bound{Fits: whole, Reason: func() string { return t.describeTogether(free, need) }}
	return append(limited, model.Limited{Limit: model.LimitNodes, Bound: together})
}

func (t Tally) spareBound(free grid.Cells, shape model.Shape) model.Bound {
	if t.book.spare == 0 && t.keptLoose.Memory() == 0 {
		return model.Unbounded()
	}
	left, each := t.memoryInAll(free), model.Sum(shape.Memory, t.book.cfg.VMOverhead)
	return model.Bound{Fits: model.HowMany(left, each), Reason: func() string {
		reason := fmt.Sprintf("%s is free on all nodes together and each VM needs %s", max(left, 0), each)
		if t.book.spare > 0 {
			reason += fmt.Sprintf("; spareNodes keeps %s more for the failure of a node", t.book.spare)
		}
		return reason
	}}
}

func (t Tally) looseDevicesBound(shape model.Shape) model.Bound {
	kept := t.keptLoose.Only(model.LimitDevice)
	if len(kept) == 0 {
		return model.Unbounded()
	}
	left, each := t.freeInAll().Beyond(kept), t.book.SizeOf(shape).Only(model.LimitDevice)
	return model.Bound{Fits: left.Fits(each), Reason: func() string { return "too few are free for another VM, which needs " + each.String() }}
}

// mostNamedNodes is how many nodes a reason names.
const mostNamedNodes = 3

// describe names the columns of one limit that have most room, or for a blind placing those with least.
func (t Tally) describe(free grid.Cells, need *grid.Need, limit model.Limit) string {
	g := t.book.grid
	takes := make(grid.Takes, 0, len(need.Spots))
	for _, spot := range need.SpotsBy(limit) {
		if len(spot.Takes) > 0 {
			takes = append(takes, tightestOf(free, spot))
		}
	}
	if len(takes) == 0 {
		return "a VM takes none of it"
	}
	var (
		places []string
		each   string
	)
	for len(takes) > 0 && len(places) < mostNamedNodes {
		best := slices.MaxFunc(takes, func(a, b grid.Take) int { return compareFree(free, a, b) })
		takes = slices.DeleteFunc(takes, func(take grid.Take) bool { return take.Column == best.Column })
		if each == "" {
			each = model.Part{Resource: g.Resource(best.Column), Amount: best.Amount}.Figure()
		}
		places = append(places, model.Part{Resource: g.Resource(best.Column), Amount: max(free[best.Column], 0)}.String())
	}
	reason := "each VM needs " + each + ", and free are " + strings.Join(places, ", ")
	if len(takes) > 0 {
		reason += fmt.Sprintf(" and no more on %d others", len(takes))
	}
	if need.Placing == grid.Blind {
		reason += "; any node may get each VM, so the fullest counts"
	}
	return reason + t.describeNodesOut(need)
}

// tightestOf is the take that allows the fewest machines at a spot.
func tightestOf(free grid.Cells, spot grid.Spot) grid.Take {
	return slices.MinFunc(spot.Takes, func(a, b grid.Take) int { return compareFree(free, a, b) })
}

// compareFree goes by how often a take goes into what is free, fractions included.
func compareFree(free grid.Cells, a, b grid.Take) int {
	often := func(take grid.Take) float64 { return float64(free[take.Column]) / float64(max(take.Amount, 1)) }
	return cmp.Compare(often(a), often(b))
}

func (t Tally) describeTogether(free grid.Cells, need *grid.Need) string {
	if need.Placing == grid.Balanced && t.kept.All != nil {
		return "the hypervisor chooses each VM's node, and could start another in that room"
	}
	var places []string
	for _, spot := range need.Spots[:min(len(need.Spots), mostNamedNodes)] {
		column := tightestOf(free, spot).Column
		places = append(places, model.Part{Resource: t.book.grid.Resource(column), Amount: max(free[column], 0)}.String())
	}
	return "a VM needs everything on one node, and the nodes run out of different things: free are only " + strings.Join(places, ", ")
}

func (Tally) describeNodesOut(need *grid.Need) string {
	for _, spot := range need.Candidates {
		if spot.Node.Problem != "" {
			return fmt.Sprintf("; node %s %s", spot.Node.Name, spot.Node.Problem)
		}
	}
	return ""
}

// fitsOnEmptyNodes is FitsWhenEmpty. A node that is out may not say what it has, so it is taken to have enough.
func (b *Book) fitsOnEmptyNodes(shape model.Shape) model.Bound {
	need := b.grid.NeedOf(shape)
	switch {
	case need.Limit == model.LimitCPU:
		return model.NoneFit("%s", need.Obstacle)
	case len(need.Spots) == 0 || slices.ContainsFunc(need.Candidates, func(spot grid.Spot) bool { return spot.Node.Problem != "" }):
		return model.Unbounded()
	}
	limits := Tally{book: b}.limitsOnNodes(need)
	return model.Tightest(limits[0].Bound, limits[1].Bound)
}
