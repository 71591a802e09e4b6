package book

import (
	"fmt"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// Budget divides the host's resources, and warns of what is overdrawn. It leaves the freshness to the caller.
func (b *Book) Budget(now time.Time) model.Budget {
	budget := model.Budget{Host: b.cfg.Name, ProviderID: b.cfg.ProviderID, Version: b.view.Version}
	if !b.isRead {
		return budget
	}
	if b.grid != nil {
		b.addNodeBudgets(&budget)
		aboutMemory, aboutDisks := b.host.Warnings(budget, now)
		budget.Warnings = slices.Concat(budget.Warnings, aboutMemory, aboutDisks)
		return budget
	}
	tally := b.Tally()
	budget.Memory, budget.CPU, budget.Pools = tally.memoryBudget(), tally.cpuBudget(), tally.poolBudgets()
	budget.Memory.Squeezed = b.isSqueezed()
	budget.Warnings = b.warnings(budget, now)
	return budget
}

func (b *Book) warnings(budget model.Budget, now time.Time) (warnings []string) {
	warn := func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }
	aboutMemory, aboutDisks := b.host.Warnings(budget, now)

	if over := -budget.Memory.Free - b.memoryOfDeparted(); over > 0 {
		warn("memory is overcommitted by %s: stop or shrink a VM, or ARC will fall under its floor", over)
	}
	warnings = append(warnings, aboutMemory...)
	if budget.Memory.Squeezed {
		warn("ARC is %s and has no room to reach its floor of %s: stop a VM or an app", b.view.Live.ARC, budget.Memory.ARCFloor)
	}
	if budget.CPU.Free < 0 {
		warn("vCPUs are overcommitted by %d: stop a VM, or raise cpu.ratio", -budget.CPU.Free)
	}
	for _, pool := range budget.Pools {
		if pool.Free < 0 && pool.Problem == "" {
			warn("pool %s is %s short of what is promised plus keepFree: delete data or snapshots", pool.Pool, -pool.Free)
		}
	}
	return append(warnings, aboutDisks...)
}

// memoryOfDeparted is what is still charged for machines that are leaving and have no VM. Nobody need act on it.
func (b *Book) memoryOfDeparted() (memory model.Bytes) {
	for i := range b.charges {
		if charge := &b.charges[i]; charge.Line == model.LinePending && charge.IsLeaving() {
			memory = model.Sum(memory, charge.size.Times(charge.Count).Memory())
		}
	}
	return memory
}
