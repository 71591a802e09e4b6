package model

import "time"

// HostView is one complete read of a host. The ledger keeps its slices,
// so a source must not change them afterwards. A source leaves out what its hypervisor does not have.
type HostView struct {
	// Began is when the first call of the read was sent. A view that repeats a
	// read with a newer Live sample keeps that read's Began.
	Began time.Time
	// Ended is when the last reply of the read came. Zero stands for Began.
	Ended time.Time
	// GuestsChanged is the last time at which a guest may have started or stopped: when the
	// host told of a change to one, or when its events could be heard again. It is zero if neither has happened.
	GuestsChanged time.Time
	// Version is the hypervisor's release, for display.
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
	Interfaces []string
	// Startable is the most memory that the hypervisor would let a VM start with, or nil where it does not say.
	Startable *Bytes
	// KeptFree is the RAM that ZFS keeps free, by shrinking its cache. It is 0 on a host without ZFS.
	KeptFree Bytes
	// Live is the last sample, however old. LiveStopped says that the next one is overdue.
	Live        LiveMemory
	LiveStopped bool
	// Warnings name parts of the host that could not be read.
	Warnings []string

	// Nodes are those of a host that is counted node by node, in the order of their names. Such a view has
	// Storages in place of pools, and leaves the memory, the cores and the live sample to its nodes.
	Nodes     []NodeView
	Storages  []Storage
	Templates []Template
	// Pins says that a class can name the node of its machines.
	Pins bool
	// SwapsToDisk says that a running VM has a swap file, as large as its memory, beside its first disk.
	SwapsToDisk bool
}

// LiveMemory is a sample of the host's RAM. 0 means unknown.
type LiveMemory struct {
	ARC Bytes
	// Available is the free RAM, which does not include ARC.
	Available Bytes
	// The host measured at some instant from NotBefore to Arrived.
	// Without them, the sample is taken to be of the same instant as the read.
	NotBefore, Arrived time.Time
}

// Complete says that the sample has both figures.
func (m LiveMemory) Complete() bool { return m.ARC > 0 && m.Available > 0 }

// MemoryUse is what a node's live samples tell about RAM, beyond the configured sizes of its VMs.
//
// A sample says how much RAM is in use, but not by whom. So the system's part, which includes apps
// and containers, is what remains if every guest has touched all of its memory.
type MemoryUse struct {
	// Measured is the least that the system really uses: no guest can explain it.
	// It is the only figure here that may cost a cluster a machine.
	Measured Bytes
	// Suspected is what the system may use, and at least Measured. It only ever refuses growth.
	Suspected Bytes
	// Unlisted is the unexplained use in a sample taken after the host told of a change to its guests,
	// and before a read showed that change. It may be that of machines which are charged as not yet started.
	Unlisted Bytes
	// Untouched is what started guests may still take, and the hypervisor counts as free.
	Untouched Bytes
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
	// AskID is the number by which its source can ask the host about a VM of unknown state. It is 0 for any other.
	AskID int64
	// Incus marks a VM that the provider's memory gates do not see.
	Incus bool
	// Passthrough marks a VM with a PCI device, which locks all its RAM as it starts.
	Passthrough bool
	// CPUs is vcpus × cores × threads.
	CPUs      int64
	Memory    Bytes
	MinMemory Bytes
	// Zvols are the dataset names of the VM's disks.
	Zvols []string

	// Node, Disks, Devices and HugePages are set where a host is counted node by node. A disk's Pool names its storage.
	Node      string
	Disks     []Disk
	Devices   []string
	HugePages bool
}

// TakesRoom says that the VM holds its RAM now, or will at the next boot.
func (vm *VM) TakesRoom() bool { return vm.State != VMStopped || vm.Autostart }
