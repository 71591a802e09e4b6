// Package vcentersim is a vCenter, and the Omni provider that builds VMs on it.
//
// govmomi's simulator speaks the protocol, but lets any VM start anywhere. This package adds what is missing:
// placement, admission, permissions, and datastore figures that lag.
//
// Only tests may import it, since govmomi's simulator is large.
package vcentersim

import "github.com/vmware/govmomi/vim25/types"

// Sizes are in bytes.
const (
	MiB int64 = 1 << 20
	GiB int64 = 1 << 30
)

// The one login that vCenter accepts.
const (
	User     = "headroom@vsphere.local"
	Password = "c0rrect <horse> & stäple"
)

// JoinToken is in the extraConfig of every VM.
const JoinToken = "omni-join-token"

// Config is the inventory at the start. Each datacenter is made when something first names it.
type Config struct {
	Clusters   []Cluster
	Datastores []Datastore
	VMs        []VM
	// Seed decides which host a clone gets.
	Seed uint64
}

// Cluster has the root pool Resources.
type Cluster struct {
	Datacenter, Name string
	// DRS is off if it is empty.
	DRS types.DrsBehavior
	// HA is off if it is nil.
	HA    *HA
	Hosts []Host
}

// HA has one of the three policies of admission control.
type HA struct {
	MemoryPercent int32
	HostFailures  int32
	FailoverHost  string
}

// Host is an ESXi host. Its name is unique.
type Host struct {
	Name          string
	Memory        int64
	Threads       int16
	InMaintenance bool
	Disconnected  bool
	Devices       []Device
}

// Device can be passed through.
type Device struct{ Address, Label string }

// Datastore is in the datacenter of its hosts.
type Datastore struct {
	Name  string
	Hosts []string
	// Files is what ISO images and the like take of Size.
	Size, Files int64
	// VSAN makes it store everything twice.
	VSAN bool
}

// VM is a virtual machine or a template.
type VM struct {
	Name, Host, Datastore string
	CPUs                  int32
	Memory                int64
	Disks                 []Disk
	// Labels name the devices that it needs in order to start.
	Labels []string
	// Power is poweredOff if it is empty.
	Power      types.VirtualMachinePowerState
	IsTemplate bool
}

// Disk is a virtual disk. A thin one starts with a tenth of it written.
type Disk struct {
	Size int64
	Thin bool
}
