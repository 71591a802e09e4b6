package book

import (
	"fmt"
	"maps"
	"slices"

	"github.com/headroom-oracle/headroom/oracle/internal/grid"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// addNodeBudgets fills in the budget of each node and shared storage, and the host's as their sum.
func (b *Book) addNodeBudgets(budget *model.Budget) {
	budget.Memory.SetAside, budget.CPU.Ratio = b.spare, b.cfg.CPURatio
	for i := range b.grid.Nodes {
		node := b.nodeBudget(i)
		budget.Nodes = append(budget.Nodes, node)
		addNode(budget, node)
		budget.Warnings = append(budget.Warnings, b.nodeWarnings(node)...)
	}
	memory := &budget.Memory
	memory.Lines = b.total.memory.OutOf(memory.Total - model.Sum(memory.ARCFloor, memory.SystemReserve, memory.SystemExcess, memory.SetAside))
	budget.CPU.Lines = b.total.cpus.OutOf(budget.CPU.Total)
	for i := range b.grid.Storages {
		if storage := &b.grid.Storages[i]; b.grid.Resource(storage.Column).Node == model.SharedStorage && storage.Problem == "" {
			budget.Pools = append(budget.Pools, b.storageBudget(storage))
		}
	}
	budget.Warnings = append(budget.Warnings, storageWarnings(budget.Pools, "")...)
}

func addNode(host *model.Budget, node model.NodeBudget) {
	sum, add := &host.Memory, node.Memory
	sum.Total, sum.ARC, sum.ARCFloor = model.Sum(sum.Total, add.Total), model.Sum(sum.ARC, add.ARC), model.Sum(sum.ARCFloor, add.ARCFloor)
	sum.SystemReserve, sum.SystemExcess = model.Sum(sum.SystemReserve, add.SystemReserve), model.Sum(sum.SystemExcess, add.SystemExcess)
	sum.SystemUse, sum.InDoubt = model.Sum(sum.SystemUse, add.SystemUse), model.Sum(sum.InDoubt, add.InDoubt)
	sum.SetAside = model.Sum(sum.SetAside, add.SetAside)
	if node.Problem != "" {
		sum.SetAside = model.Sum(sum.SetAside, add.Free)
	}
	host.CPU.Cores, host.CPU.Total = model.Sum(host.CPU.Cores, node.CPU.Cores), model.Sum(host.CPU.Total, node.CPU.Total)
}

// linesOf adds the charges in some columns to lines. Machines whose node is a guess count as pending.
func linesOf[T ~int64](s nodeSums, lines model.Lines[T], columns ...int) model.Lines[T] {
	for _, column := range slices.Compact(columns) {
		lines.Add(model.LineVMs, T(s.vms[column]))
		lines.Add(model.LinePending, T(s.pending[column]))
		lines.Add(model.LineHeld, T(s.held[column]))
		if s.floated != nil {
			lines.Add(model.LinePending, T(s.floated[column]))
		}
	}
	return lines
}

func (b *Book) nodeBudget(index int) model.NodeBudget {
	node, sums := b.grid.Nodes[index], b.total.nodes
	budget := model.NodeBudget{Name: node.Name, Problem: node.Problem, Memory: b.memoryBeforeCharges(index)}
	budget.Memory.Lines = linesOf(sums, model.Lines[model.Bytes]{}, node.MemoryColumn, node.HugePagesColumn).OutOf(budget.Memory.Free)
	budget.CPU = model.CPUBudget{Cores: node.Cores, Ratio: b.cfg.CPURatio, Total: b.capacity[node.CPUColumn]}
	budget.CPU.Lines = linesOf(sums, model.Lines[int64]{}, node.CPUColumn).OutOf(budget.CPU.Total)
	for _, name := range slices.Sorted(maps.Keys(node.DeviceColumns)) {
		column := node.DeviceColumns[name]
		free := linesOf(sums, model.Lines[int64]{}, column).OutOf(b.capacity[column]).Free
		budget.Devices = append(budget.Devices, model.DeviceBudget{Name: name, Total: b.capacity[column], Free: free})
	}
	for i := range b.grid.Storages {
		if storage := &b.grid.Storages[i]; b.grid.Resource(storage.Column).Node == node.Name && storage.Problem == "" {
			budget.Pools = append(budget.Pools, b.storageBudget(storage))
		}
	}
	return budget
}

func (b *Book) storageBudget(storage *grid.Storage) model.PoolBudget {
	budget := b.storageBeforeCharges(storage)
	budget.Lines = linesOf(b.total.nodes, budget.Lines, storage.Column).OutOf(budget.Total - budget.Used - budget.KeepFree)
	return budget
}

// nodeWarnings go by the VMs alone, since a machine that is still to come may be charged on several nodes.
func (b *Book) nodeWarnings(node model.NodeBudget) (warnings []string) {
	warn := func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }
	if node.Problem != "" {
		warn("node %s %s: nothing is granted there until it is back", node.Name, node.Problem)
		return warnings
	}
	if over := -(node.Memory.Free + node.Memory.Pending + node.Memory.Held); over > 0 {
		warn("memory on node %s is overcommitted by %s: stop, shrink or migrate a VM", node.Name, over)
	}
	if node.Memory.Squeezed {
		warn("ARC on node %s is %s and has no room to reach its floor of %s: stop or migrate a VM", node.Name, node.Memory.ARC, node.Memory.ARCFloor)
	}
	if over := node.CPU.VMs - node.CPU.Total; over > 0 {
		warn("vCPUs on node %s are overcommitted by %d: stop or migrate a VM, or raise cpu.ratio", node.Name, over)
	}
	return append(warnings, storageWarnings(node.Pools, " on node "+node.Name)...)
}

func storageWarnings(pools []model.PoolBudget, where string) (warnings []string) {
	for _, pool := range pools {
		if short := -(pool.Free + pool.Pending + pool.Held); short > 0 {
			warnings = append(warnings, fmt.Sprintf("storage %s%s is %s short of its disks' full sizes plus keepFree: delete or move disks, or enlarge it",
				pool.Pool, where, short))
		}
	}
	return warnings
}
