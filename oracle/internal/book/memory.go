package book

import (
	"fmt"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// leastSystemUse is what a system is taken to use while no sample proves more, unless systemReserve is lower.
const leastSystemUse = 2 * model.GiB

// systemExcess is how far a system that uses so much, and the RAM that it keeps free, pass systemReserve.
func (b *Book) systemExcess(systemUse model.Bytes) model.Bytes {
	return b.excessOver(systemUse, b.host.KeptFree)
}

func (b *Book) excessOver(systemUse, keptFree model.Bytes) model.Bytes {
	systemUse = max(systemUse, min(leastSystemUse, b.cfg.SystemReserve))
	return max(0, model.Sum(systemUse, keptFree)-b.cfg.SystemReserve)
}

// memoryBudget keeps merely suspected use out of Free, since debts are worked out from that.
func (t Tally) memoryBudget() model.MemoryBudget {
	b := t.book
	budget := model.MemoryBudget{
		Total:         model.Sum(b.view.Memory),
		ARCFloor:      b.cfg.ARCFloor.Of(b.view.Memory),
		SystemReserve: b.cfg.SystemReserve,
		SystemExcess:  b.systemExcess(b.use.Measured),
		SystemUse:     b.use.Measured,
	}
	suspected := max(b.use.Suspected, b.use.Unlisted-b.withoutHolds.load.Unstarted)
	budget.InDoubt = b.systemExcess(suspected) - budget.SystemExcess
	if !b.view.LiveStopped {
		budget.ARC = b.view.Live.ARC
	}
	forGuests := budget.Total - model.Sum(budget.ARCFloor, budget.SystemReserve, budget.SystemExcess)
	budget.Lines = t.memory.OutOf(forGuests + t.refund.Memory())
	return budget
}

// MemoryInDoubt is the part of the free memory that the system may be using, on one of NodeNames. It is never promised, and nobody owes for it.
func (b *Book) MemoryInDoubt(node string) model.Bytes {
	if b.grid == nil {
		return b.Tally().memoryBudget().InDoubt
	}
	return model.Bytes(b.grid.RoomOfCells(b.inDoubt).Of(model.MemoryOn(node)))
}

func (t Tally) memoryBound(shape model.Shape, obstacle string) model.Bound {
	if obstacle != "" {
		return model.NoneFit("%s", obstacle)
	}
	load := t.load
	load.Untouched = t.book.use.Untouched
	return model.Tightest(t.memoryBudgetBound(shape), t.book.host.MemoryGate(shape, load))
}

func (t Tally) memoryBudgetBound(shape model.Shape) model.Bound {
	b, budget := t.book, t.memoryBudget()
	each := model.Sum(shape.Memory, b.cfg.VMOverhead)
	fits := model.HowMany(budget.Free-budget.InDoubt, each)
	return model.Bound{Fits: fits, Reason: func() string {
		reason := fmt.Sprintf("%s is free for guests and each VM needs %s", budget.Free, each)
		switch {
		case budget.Free < 0 && t.keepsMemory:
			reason = fmt.Sprintf("no memory is free for guests and each VM needs %s", each)
		case budget.Free < 0:
			reason = fmt.Sprintf("memory is overcommitted by %s and each VM needs %s", -budget.Free, each)
		}
		if budget.SystemUse > budget.SystemReserve {
			reason += fmt.Sprintf("; the system and its apps use %s more than systemReserve", budget.SystemUse-budget.SystemReserve)
		}
		if budget.SystemExcess > 0 && b.host.KeptFree > 0 {
			reason += fmt.Sprintf("; %s keeps %s free", b.host.KeptFreeBy, b.host.KeptFree)
		}
		if doubtCostsAMachine := fits < model.HowMany(budget.Free, each); doubtCostsAMachine {
			reason += fmt.Sprintf("; %s is held back, since it is not yet clear whether VMs or apps use it", budget.InDoubt)
		}
		return reason
	}}
}

// isSqueezed says that a current sample shows the cache under its floor, with too little free RAM to get there.
func (b *Book) isSqueezed() bool {
	live := b.view.Live
	if !live.Complete() || b.view.LiveStopped {
		return false
	}
	roomToGrow := max(0, live.Available-b.view.KeptFree)
	return model.Sum(live.ARC, roomToGrow) < b.cfg.ARCFloor.Of(b.view.Memory)
}
