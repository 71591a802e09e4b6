package ledger

import "time"

// HostView is one complete read of a host. The ledger keeps its slices, so a
// source must not change them afterwards.
type HostView struct {
	// Began is when the first call of the read was sent. A view that repeats a
	// read with a newer Live sample keeps that read's Began.
	Began time.Time
	// Version is the TrueNAS release, for display.
	Version string
	Memory  Bytes
	// Cores counts logical cores.
	Cores int64
	VMs   []VM
	Zvols []Zvol
	Pools []Pool
	// Datasets holds every visible filesystem, pool roots included. On a large host,
	// those in which no class builds may be as old as the last walk.
	Datasets []Dataset
	// Interfaces are the network interfaces that a VM can be attached to, or nil where the host does not say.
	Interfaces []string `json:",omitempty"`
	// Startable is the most memory that TrueNAS would let a VM start with
	// (vm.get_available_memory), or nil where it does not say.
	Startable *Bytes
	Live      LiveMemory
	// Warnings name parts of the host that could not be read.
	Warnings []string
}

// LiveMemory is the latest reporting.realtime sample. 0 means unknown.
type LiveMemory struct {
	ARC Bytes
	// Available is the kernel's MemAvailable, which does not include ARC.
	Available Bytes
}

// VMState is what a VM does with its RAM.
type VMState string

// The states of a VM. VMUnknown is any state that does not prove its RAM free.
const (
	VMRunning   VMState = "running"
	VMSuspended VMState = "suspended"
	VMStopped   VMState = "stopped"
	VMUnknown   VMState = "unknown"
)

// VM is a guest of the host, whoever made it.
type VM struct {
	Name string
	// RequestID is the MachineRequest named in the VM's description, if any.
	RequestID string
	// UUID is the SMBIOS UUID, in lower case.
	UUID      string
	State     VMState
	Autostart bool
	// Incus marks a VM that the provider's memory gates do not see.
	Incus bool
	// CPUs is vcpus × cores × threads.
	CPUs      int64
	Memory    Bytes
	MinMemory Bytes
	// Zvols are the dataset names of the VM's disks.
	Zvols []string
}
