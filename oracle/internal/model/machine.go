package model

import "time"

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
	// MachineClaimed is the memory that a claim keeps, once it is met.
	MachineClaimed MachineState = "claimed"
)

// Handover is a stage in giving a machine back. It is empty before the first.
type Handover string

// The stages.
const (
	HandoverCordoned Handover = "cordoned"
	HandoverEvicting Handover = "evicting"
)

// Machine is one row of charges: Count machines of one Shape.
type Machine struct {
	// Name is that of the VM, or else of the request, set or reservation.
	Name string
	Host string
	// Node is empty unless the host is counted node by node, and it is known on which the machine is or will be.
	Node  string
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
	// Stays is its adapter's reason to keep it, if that has given one.
	Stays string
	// Outdated says why it differs from a new machine of its kind, if its adapter has found that.
	Outdated string
	// Handover says how far its adapter has come in giving it back.
	Handover Handover
	// Error is the provider's.
	Error string
}

// StuckMachine has been on its way in or out for too long.
type StuckMachine struct {
	Machine
	InStateSince time.Time
}

// IsWorker says that the machine counts towards a cluster's share.
func (m *Machine) IsWorker() bool { return m.Cluster != "" && !m.ControlPlane }

// IsLeaving says that the machine's room is on its way back already.
func (m *Machine) IsLeaving() bool {
	return m.State == MachineRemoving || m.State == MachineDropped || m.State == MachineSettling
}
