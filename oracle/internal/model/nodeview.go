package model

// NodeView is one machine of a hypervisor's cluster.
type NodeView struct {
	Name string
	// Problem, when set, says why no VM can start there. It reads on from the node's name, such as "is offline".
	Problem string
	// Groups has every name by which a class can choose the node, such as that of its cluster.
	Groups []string
	// AnyName and InAnyGroup mark a node whose name or groups were not declared. It answers to whichever a class names.
	AnyName, InAnyGroup bool
	// Balanced says that the hypervisor would start a VM elsewhere if this node lacked the room.
	Balanced bool

	Memory Bytes
	// Cores counts logical cores.
	Cores int64
	// Failover is the part of Memory that the hypervisor itself keeps for the failure of a node.
	Failover Bytes
	// HugePages is the part of Memory that is set aside at boot, and that only VMs with huge pages can use.
	HugePages Bytes
	// Devices counts, by the name that classes use, the devices that can each be passed to one VM.
	Devices map[string]int

	// WithoutZFS says that the node needs no ARC floor. KeptFree and Live are as in a HostView.
	WithoutZFS bool
	KeptFree   Bytes
	Live       LiveMemory
}

// Storage is a place for disks. One that each node has for itself is listed once for each of them.
type Storage struct {
	Name string
	// Aliases are other names by which a class can choose it.
	Aliases []string
	// AnyName marks the storage of a declared host that lists none. It takes every disk.
	AnyName bool
	// Type is the hypervisor's word for it, which a selector can test.
	Type string
	// Nodes are those that reach it. Shared says that they all draw on the same space.
	Nodes  []string
	Shared bool
	// Backing is the same for storages that take their room from one pool, and is empty for one that has its own.
	Backing string
	// Problem, when set, says why no disk can be created there. It reads on from the storage's name, such as "is disabled".
	Problem string

	Used, Available Bytes
	// Growth is what the thin disks that exist may still take of Available.
	Growth Bytes
	// Copies is how often a disk is stored, if Available does not allow for that already. 0 means once.
	Copies int64
	// BlockSize is that of a new zvol, and 0 unless disks are zvols. Vdevs are then those of its pool.
	BlockSize Bytes
	Vdevs     []Vdev
}

// Template is what a provider clones VMs from.
type Template struct {
	// Names has every name by which a class can choose it.
	Names []string
	// Disks are the sizes of its disks, in their order.
	Disks []Bytes
}
