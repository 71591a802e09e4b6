package pvesim

import "time"

// Sizes are in bytes throughout.
const (
	KiB int64 = 1 << (10 * (iota + 1))
	MiB
	GiB
	TiB
)

// NoLag, as Config.Lag, makes /cluster/resources show every change at once.
const NoLag time.Duration = -1

// Config describes a cluster. The zero value is one node, "pve1", with the storages of a fresh install.
type Config struct {
	Name       string // default "lab"
	Standalone bool   // the only node has never joined a cluster
	HA         bool   // the HA manager runs; a guest under HA or a node in maintenance also starts it

	Nodes    []Node
	Entry    string    // the node that URL leads to; default the first
	Storages []Storage // default "local" for ISOs and the thin "local-lvm" of 1 TiB
	Mappings []Mapping
	Guests   []Guest // taken as they are, even if they overbook the cluster

	// Rights are those of Token. Nil means Auditor("/"), and an empty list means none.
	Rights []Grant

	Lag          time.Duration // between two reports of a node; 10s upstream, default 50ms
	ProxyTimeout time.Duration // how long a call for a silent node hangs; default 30s, as upstream
	LoginDelay   time.Duration // before a 401; 3s upstream, default none
}

// NodeState says how well a node is. The zero value is Online.
type NodeState int

// The states of a node.
const (
	Online      NodeState = iota
	Maintenance           // listed as online, and only its HA state tells
	Offline               // its power is off, and calls for it fail at once with 595
	Unreachable           // listed as offline while its guests run on, and calls for it hang before a 595
	Hung                  // still votes but reports nothing, and calls for it hang before a 596
)

// Node is one server.
type Node struct {
	Name      string
	State     NodeState
	Memory    int64 // default 64 GiB
	CPUs      int   // threads; default 16
	SystemUse int64 // RAM that Proxmox itself takes
	ARC       int64 // RAM that the ZFS cache takes while guests leave it
	ARCMin    int64 // the cache never shrinks below this

	HugePages2M, HugePages1G int  // pages set aside at boot
	Fragmented               bool // the kernel finds no huge pages beyond those
}

// StorageType is the name of a storage plugin.
type StorageType string

// The storage types. LVM is thick, and so is ZFS unless it is sparse. NFS and RBD are always shared.
const (
	LVM     StorageType = "lvm"
	LVMThin StorageType = "lvmthin"
	ZFS     StorageType = "zfspool"
	Dir     StorageType = "dir"
	NFS     StorageType = "nfs"
	RBD     StorageType = "rbd"
)

// Storage is one entry of storage.cfg. Unless it is shared, each node has its own space under the name.
type Storage struct {
	Name   string
	Type   StorageType      // default LVMThin
	Size   int64            // usable bytes; default 1 TiB
	SizeOn map[string]int64 // by node, where it differs from Size
	Used   int64            // taken by things other than guests' disks

	Shared     bool
	Nodes      []string // the nodes that may use it; default all
	Content    []string // default "images" and "rootdir"
	Disabled   bool
	InactiveOn []string // the nodes that cannot activate it

	// Pool is the ZFS dataset, such as "rpool/data"; default the name. A Dir with a Pool lies on that dataset.
	// Storages in one zpool share its free space, and the first of them gives its Size and Vdevs.
	Pool      string
	Sparse    bool
	BlockSize int64  // of zvols; zero leaves the setting out, and ZFS then takes 16 KiB
	Vdevs     []Vdev // default one plain disk
}

// Vdev is a group of disks with 4 KiB sectors in a zpool.
type Vdev struct {
	Kind  string // "mirror", "raidz1", "raidz2", "raidz3", or empty for plain disks
	Disks int
	Class string // "logs", "cache", "special" or "spares" for a group that holds no zvol data
}

// Mapping gives one name to PCI devices across the cluster.
type Mapping struct {
	Name    string
	Devices map[string][]string // addresses by node: "0000:01:00.0", or "0000:01:00" for all functions
	MDevs   map[string]int      // instances that one device offers, by mediated type
}

// Guest is a VM, a container or a template.
type Guest struct {
	ID        int // default the lowest free one from 100
	Name      string
	Node      string // default the first
	Container bool
	Template  bool
	Running   bool
	OnBoot    bool
	HA        bool

	Memory  int64 // zero leaves the setting out, which means 512 MiB
	Balloon int64 // the least that ballooning leaves it
	Touched int64 // RAM that it really uses while it runs; default 256 MiB
	Cores   int   // zero leaves the setting out: one for a VM, and no limit for a container
	Sockets int

	HugePages string // "2", "1024" or "any"; a VM also needs NUMA to start with them
	NUMA      bool

	Disks   []Disk
	Devices []Device

	UUID string
	Tags []string
	Pool string // a resource pool, which is not storage
	Lock string // while it is LockCreate, the API shows nothing else of the config

	Pending *Pending

	// Options are further config values, such as "machine": "q35". They only change what the API shows,
	// and win over the values above, so "memory": "current=4096" gives the other spelling of Memory.
	Options map[string]any
}

// LockCreate is the lock of a guest whose disks are still being made.
const LockCreate = "create"

// Pending holds changes that wait for a guest's next stop or start. Zero fields change nothing.
type Pending struct {
	Memory         int64
	Cores, Sockets int
	Devices        []Device
}

// Disk is one volume of a guest.
type Disk struct {
	Key     string // such as "virtio0" or "efidisk0"; default scsiN, or rootfs and mpN, or unusedN
	Storage string
	Size    int64
	Written int64 // what it takes on thin storage
	Unused  bool  // detached, so the config gives no size
}

// Device is a hostpci entry, with either a Mapping or a Host.
type Device struct {
	Mapping string
	Host    string // a raw address; the domain and the function may be left out
	MDev    string // a mediated type
	PCIe    bool   // needs the option "machine": "q35"
}
