// Package nutanixsim is a Prism Central with its AHV clusters, and the community's Omni provider for it.
//
// It judges the oracle, and so shares no constant or arithmetic with it. Its replies follow Nutanix's v4 models
// and public recordings. AHV's scheduler is not published, so admission follows its described behaviour.
package nutanixsim

// Sizes are in bytes.
const (
	MiB int64 = 1 << 20
	GiB int64 = 1 << 30
)

// The logins that the simulator accepts.
const (
	APIKey   = "5f0c1d9e7a3b4c68a2e1f0b9d8c7a6e5"
	Username = "headroom"
	Password = "sim pass:word"
)

// JoinToken is in the guest customization of each VM that the provider builds.
const JoinToken = "omni-join-token-of-the-simulator"

// Config is what Prism Central manages.
type Config struct {
	Clusters []Cluster
	// HasV43 says that it has the v4.3 API beside v4.0.
	HasV43 bool
}

// Cluster is a set of hosts with one storage pool.
type Cluster struct {
	Name       string
	Hosts      []Host
	Containers []Container
	VMs        []VM
	// Pool is the physical size of all disks. OtherUse is the part that images and snapshots take.
	Pool, OtherUse int64
	// ReservesForHA makes AHV refuse a VM unless it can still restart those of a failed host.
	ReservesForHA bool
	// IsUnreachable says that Prism Central has lost its connection to the cluster.
	IsUnreachable bool
}

// Host is one node.
type Host struct {
	Name    string
	Memory  int64
	Threads int64
	// System is the part of Memory that the controller VM and AHV take. No reply tells it.
	System int64
	// GPUs has a name for each card.
	GPUs          []string
	InMaintenance bool
}

// Container is a part of the pool, without a size of its own.
type Container struct {
	Name              string
	ReplicationFactor int64
	// Advertised caps it, and Reserved is kept for it. Both count one copy, and may be 0.
	Advertised, Reserved int64
}

// VM is a guest.
type VM struct {
	Name   string
	Memory int64
	// Sockets and Cores multiply to the vCPUs.
	Sockets, Cores int64
	// Host is empty for a VM that is off.
	Host  string
	Disks []Disk
	// GPUs are passed through whole. VGPU names the profile of a part of the host's first card.
	GPUs []string
	VGPU string
}

// Disk is thin.
type Disk struct {
	Container     string
	Size, Written int64
}
