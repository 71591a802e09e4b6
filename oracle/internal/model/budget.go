package model

// Lines are the three charges on one resource, and what they leave.
type Lines[T ~int64] struct {
	VMs     T
	Pending T
	Held    T
	// Free is negative when the host is overcommitted.
	Free T
}

// Add charges an amount on one line.
func (l *Lines[T]) Add(line Line, amount T) {
	switch line {
	case LineVMs:
		l.VMs = Sum(l.VMs, amount)
	case LinePending:
		l.Pending = Sum(l.Pending, amount)
	case LineHeld:
		l.Held = Sum(l.Held, amount)
	}
}

// OutOf returns the lines with Free set to what their charges leave of a total.
func (l Lines[T]) OutOf(total T) Lines[T] {
	l.Free = total - Sum(l.VMs, l.Pending, l.Held)
	return l
}

// Budget is the account of one host.
type Budget struct {
	Host       string
	ProviderID string
	Version    string
	Freshness
	Memory   MemoryBudget
	CPU      CPUBudget
	Pools    []PoolBudget
	Warnings []string
	// Nodes is nil unless the host is counted node by node. The budgets above are then their sums.
	Nodes []NodeBudget
}

// Memories has the memory of each node by its name. A host that is not counted node by node has one, under the empty name.
func (b Budget) Memories() map[string]MemoryBudget {
	if len(b.Nodes) == 0 {
		return map[string]MemoryBudget{"": b.Memory}
	}
	memories := make(map[string]MemoryBudget, len(b.Nodes))
	for _, node := range b.Nodes {
		memories[node.Name] = node.Memory
	}
	return memories
}

// NodeBudget is the account of one node. A machine that any of several nodes might get is charged on each.
type NodeBudget struct {
	Name, Problem string
	Memory        MemoryBudget
	CPU           CPUBudget
	// Pools are its own storages. The shared ones are only in the host's budget.
	Pools   []PoolBudget
	Devices []DeviceBudget
}

// DeviceBudget counts the devices of one name.
type DeviceBudget struct {
	Name        string
	Total, Free int64
}

// MemoryBudget divides a host's RAM. Total is the sum of ARCFloor,
// SystemReserve, SystemExcess, SetAside and the four Lines.
type MemoryBudget struct {
	Total         Bytes
	ARCFloor      Bytes
	SystemReserve Bytes
	// SystemExcess is how far the system, its apps and the RAM that ZFS keeps free pass SystemReserve.
	SystemExcess Bytes
	// SetAside is kept for the failure of a node, or is free on a node that cannot be used.
	SetAside Bytes
	Lines[Bytes]
	// SystemUse is what the system and its apps are proved to use, or 0. It is the last measurement, however old.
	SystemUse Bytes
	// InDoubt is the part of Free that is not granted, since apps may be using it.
	InDoubt Bytes
	// ARC is the cache's measured size, or 0 if unknown.
	ARC Bytes
	// Squeezed says that the cache is under its floor, with no free memory to grow into.
	Squeezed bool
}

// CPUBudget divides a host's vCPUs. Total is Cores × Ratio.
type CPUBudget struct {
	Cores int64
	Ratio float64
	Total int64
	Lines[int64]
}

// PoolBudget divides a pool. Total is the sum of Used, KeepFree and the four
// Lines, of which VMs is what existing zvols may still grow.
type PoolBudget struct {
	Pool     string
	Total    Bytes
	Used     Bytes
	KeepFree Bytes
	Lines[Bytes]
	Problem string
}
