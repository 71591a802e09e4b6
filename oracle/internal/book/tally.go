package book

import (
	"iter"
	"maps"

	"github.com/headroom-oracle/headroom/oracle/internal/grid"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// Tally is the sum of a book's charges, or of what they would be after some change.
type Tally struct {
	book *Book
	sums
	// refund is room that machines are assumed to have given back.
	refund model.Room
	// keepsMemory says that Keeping has charged memory which nobody has yet.
	keepsMemory bool
	// kept is what KeepingOnNodes has charged on nodes, and keptLoose what it could put on none.
	kept      grid.Kept
	keptLoose model.Room
	// isUnpinned says that whoever asks leaves the node to the provider.
	isUnpinned bool
}

// Tally is the sum of everything that is charged.
func (b *Book) Tally() Tally { return Tally{book: b, sums: b.total} }

// TallyOfMachines leaves out all holds.
func (b *Book) TallyOfMachines() Tally { return Tally{book: b, sums: b.withoutHolds} }

// Use is the room of each cluster's workers and reservations. The caller must not change it.
func (t Tally) Use() map[string]model.Room { return t.use }

// CertainUse is Use without the disks of leaving machines. Free space is read after the disks are listed,
// so such a disk may be free already. If it still filled a guarantee, that part of the guarantee could be lent.
func (t Tally) CertainUse() map[string]model.Room {
	if len(t.leavingDisks) == 0 {
		return t.use
	}
	use := maps.Clone(t.use)
	for cluster, disks := range t.leavingDisks {
		use[cluster] = use[cluster].Beyond(disks)
	}
	return use
}

// Free is what is left of each budget. It is negative where the host is overcommitted.
func (t Tally) Free() model.Room {
	if t.book.grid != nil {
		return t.freeInAll()
	}
	free := model.Room{
		{Resource: model.ResourceMemory, Amount: int64(t.memoryBudget().Free)},
		{Resource: model.ResourceCPU, Amount: t.cpuBudget().Free},
	}
	for _, pool := range t.poolBudgets() {
		free = append(free, model.Part{Resource: model.ResourcePool(pool.Pool), Amount: int64(pool.Free)})
	}
	return free
}

// FreeSoon is Free once the machines that are leaving have gone.
func (t Tally) FreeSoon() model.Room { return t.Free().Plus(t.leaving) }

// WithFloorRaisedBy returns the tally under another ARC floor. The rise may be negative.
func (t Tally) WithFloorRaisedBy(rise model.Room) Tally {
	t.refund = t.refund.Minus(rise)
	return t
}

// Limits says how many more machines each of the host's resources allows.
func (t Tally) Limits(shape model.Shape) []model.Limited {
	if g := t.book.grid; g != nil {
		need := g.NeedOf(shape)
		if t.isUnpinned {
			need = g.Unpinned(need)
		}
		return t.limitsOnNodes(need)
	}
	obstacles := t.book.Obstacles(shape, nil)
	limits := []model.Limited{
		{Limit: model.LimitMemory, Bound: t.memoryBound(shape, obstacles.Memory)},
		{Limit: model.LimitCPU, Bound: t.cpuBound(shape, obstacles.CPU)},
	}
	if len(shape.Disks) > 0 {
		limits = append(limits, model.Limited{Limit: model.LimitDisk, Bound: t.diskBound(shape, obstacles.Disk)})
	}
	if len(shape.Devices) > 0 {
		limits = append(limits, model.Limited{Limit: model.LimitDevice, Bound: model.NoneFit("the host counts no devices: leave them out")})
	}
	return limits
}

// FitsWhenEmpty is what the host's memory and cores would allow if nothing were charged.
func (b *Book) FitsWhenEmpty(shape model.Shape) model.Bound {
	if b.grid != nil {
		return b.fitsOnEmptyNodes(shape)
	}
	obstacles, empty := b.Obstacles(shape, nil), Tally{book: b}
	if obstacles.Memory != "" {
		return model.NoneFit("%s", obstacles.Memory)
	}
	return model.Tightest(empty.memoryBudgetBound(shape), empty.cpuBound(shape, obstacles.CPU))
}

// Keeping charges room as if it were reserved, so that the machines it is kept for pass every gate too.
// Each room comes with those machines. It may be less than they take, where a part of them exists already.
// On a host with nodes, use KeepingOnNodes.
func (t Tally) Keeping(kept iter.Seq2[model.Room, []model.Batch]) Tally {
	t.spaces = maps.Clone(t.spaces)
	costOf := t.book.diskCosts()
	for room, batches := range kept {
		t.memory.Add(model.LineHeld, room.Memory())
		t.keepsMemory = t.keepsMemory || room.Memory() > 0
		t.cpus.Add(model.LineHeld, room.Of(model.ResourceCPU))
		t.load.Configured = model.Sum(t.load.Configured, room.Memory())
		t.load.Unstarted = model.Sum(t.load.Unstarted, room.Memory())
		for _, batch := range batches {
			if room.Memory() > 0 && batch.Count > 0 {
				t.noteWaiting(batch.Shape)
			}
		}
		for _, part := range room {
			if part.Limit == model.LimitDisk {
				t.keepInPool(part.Pool, model.Bytes(part.Amount), batches, costOf)
			}
		}
	}
	return t
}

// keepInPool spreads an amount over the places in a pool where the batches have their disks.
func (t *Tally) keepInPool(pool string, amount model.Bytes, batches []model.Batch, costOf diskCosts) {
	for _, batch := range batches {
		for _, disk := range batch.Shape.Disks {
			if disk.Pool == pool && batch.Count > 0 {
				cost := costOf(disk)
				part := min(cost.Reserved.Times(int64(batch.Count)), amount)
				t.addDisks(cost, model.LineHeld, part)
				amount -= part
			}
		}
	}
}

// Assuming returns the tally once machines have given back some room, and have left the clusters with this use.
// It is for looking ahead only: it cannot know where in a pool space is freed, and credits all of the pool.
func (t Tally) Assuming(freed model.Room, use map[string]model.Room) Tally {
	t.refund, t.use, t.leavingDisks, t.leaving = freed, use, nil, nil
	t.load.Configured = max(0, t.load.Configured-freed.Memory())
	t.load.Projected = len(freed) > 0
	return t
}
