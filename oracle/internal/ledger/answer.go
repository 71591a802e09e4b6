package ledger

import "time"

// Limit names what bounds a count. The list is open.
type Limit string

// The limits.
const (
	LimitMemory   Limit = "memory"
	LimitCPU      Limit = "cpu"
	LimitDisk     Limit = "disk"
	LimitMachines Limit = "machines"
	LimitShare    Limit = "share"
	LimitFrozen   Limit = "frozen"
	LimitProvider Limit = "provider"
	LimitStale    Limit = "stale"
	// LimitClass means that the class itself is unusable.
	LimitClass Limit = "class"
)

// Fit says how many more machines of a class or shape would be granted now.
type Fit struct {
	// Class is empty for a shape that is no class.
	Class string
	// Host is empty for a ready-made class, or one that lands on no known host.
	Host      string
	ReadyMade bool
	// Shape has its pools resolved. For a ready-made class it is the least
	// that any matching machine has.
	Shape     Shape
	Fits      int
	LimitedBy Limit
	// FitsBy gives the count that each limit in force would allow alone.
	FitsBy map[Limit]int
	Reason string
	// TooLarge says that not even an empty host has the memory or cores for one.
	TooLarge bool
	// LastKnownFits is set while the answer is stale, if there ever was one.
	LastKnownFits *int
	// AsOf is the time of the oldest view behind the answer; zero if one was
	// never read.
	AsOf     time.Time
	Warnings []string
}

// Capacity is the whole picture, sorted by name. Classes share the room, so
// their counts do not add up.
type Capacity struct {
	Classes []Fit
	Hosts   []Budget
	// Omni is nil where Omni is not a source.
	Omni *Freshness
	// Warnings are about the oracle as a whole.
	Warnings []string
}

// Freshness says whether a source's view can be trusted.
type Freshness struct {
	// AsOf is zero if the source was never read.
	AsOf  time.Time
	Stale bool
	// Expired says that it is stale by age, and does not merely wait for a first read.
	Expired bool
	// Reason says why it is stale.
	Reason string
}

// Lines are the three charges on one resource, and what they leave.
type Lines[T ~int64] struct {
	VMs     T
	Pending T
	Held    T
	// Free is negative when the host is overcommitted.
	Free T
	// credit is 0 but in a projection.
	credit T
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
}

// MemoryBudget divides a host's RAM. Total is the sum of ARCFloor,
// SystemReserve, SystemExcess and the four Lines.
type MemoryBudget struct {
	Total         Bytes
	ARCFloor      Bytes
	SystemReserve Bytes
	// SystemExcess is how far the system, its apps and the RAM that ZFS keeps free pass SystemReserve.
	SystemExcess Bytes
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

// Line is the budget line that carries a machine's memory.
type Line string

// The budget lines.
const (
	LineVMs     Line = "vms"
	LinePending Line = "pending"
	LineHeld    Line = "held"
)

// MachineState says why a machine is charged. The list is open: a machine in
// LineVMs has its VMState, unless its request has failed or is being removed.
type MachineState string

// The states of a charged machine, besides those of a VM.
const (
	// MachineWanted is a unit of a set's count that has no request yet.
	MachineWanted       MachineState = "wanted"
	MachineProvisioning MachineState = "provisioning"
	MachineFailed       MachineState = "failed"
	MachineRemoving     MachineState = "removing"
	// MachineDropped is gone from Omni, which the host has yet to confirm.
	MachineDropped  MachineState = "dropped"
	MachineReserved MachineState = "reserved"
	// MachineSettling was reserved, and a late write may still create it.
	MachineSettling MachineState = "settling"
)

// Machine is one row of charges: Count machines of one Shape.
type Machine struct {
	// Name is that of the VM, or else of the request, set or reservation.
	Name  string
	Host  string
	Line  Line
	State MachineState
	Count int
	Shape Shape
	// Cluster is the owner; empty for a VM or hold that belongs to no cluster.
	Cluster      string
	ControlPlane bool
	// Class, Set, Request and Reservation are set where they are known.
	Class       string
	Set         string
	Request     string
	Reservation string
	// Since is when it was asked for; zero for a VM that Omni did not order.
	Since time.Time
	// Removable says that an adapter made it, and knows no reason to keep it.
	Removable bool
	// Error is the provider's.
	Error string
}
