package nassim

import (
	"cmp"
	"errors"
	"fmt"
	"time"
)

// Every size in this package is in bytes.
const (
	KiB = 1 << 10
	MiB = 1 << 20
	GiB = 1 << 30
	TiB = 1 << 40
)

// Release is a TrueNAS version as system.info prints it.
type Release string

// The releases whose differences are simulated.
const (
	Release2504 Release = "25.04.2"
	Release2510 Release = "25.10.1"
	Release26   Release = "26.0.0"
)

// Role is a TrueNAS privilege.
type Role string

// The roles that open the simulated methods. The two admin roles include every other.
const (
	FullAdmin        Role = "FULL_ADMIN"
	ReadonlyAdmin    Role = "READONLY_ADMIN"
	VMRead           Role = "VM_READ"
	PoolRead         Role = "POOL_READ"
	DatasetRead      Role = "DATASET_READ"
	ReportingRead    Role = "REPORTING_READ"
	VirtInstanceRead Role = "VIRT_INSTANCE_READ"
)

// Config describes a host. The zero value is an idle 64 GiB machine with one 4 TiB mirror named tank.
type Config struct {
	Release Release // default Release2510
	Memory  int64   // physmem; default 64 GiB
	Cores   int     // logical CPUs; default 16

	// The ARC takes what guests, apps, SystemUse and KeptFree leave, between ARCMin and ARCMax.
	SystemUse  int64 // kernel and middleware; default 2 GiB
	KeptFree   int64 // the tunable zfs_arc_sys_free; default as OpenZFS works it out, a little over Memory/32
	VMOverhead int64 // what QEMU itself takes per active guest; default 64 MiB
	ARCMin     int64 // default Memory/32
	ARCMax     int64 // default max(Memory − 1 GiB, 5/8 Memory)
	// ReclaimableSlabs is the part of the ARC that the kernel counts in MemAvailable as well; default none.
	ReclaimableSlabs int64

	// What the host already holds. It is put in place without the start gate and the 80% rule,
	// and missing parent datasets are made.
	Pools     []Pool
	Datasets  []Dataset
	Zvols     []Zvol
	VMs       []VM
	Instances []Instance

	Interfaces []string // that a VM's NIC can be attached to; default br0 and eno1

	FreeDelay time.Duration // how long ZFS takes to return the space of a deleted dataset

	Username string // owner of the API key; default "headroom"
	Roles    []Role // of the API key; default ReadonlyAdmin

	SessionLifetime  time.Duration // default 30 days
	LoginWindow      time.Duration // the span that allows 20 calls before login; default 60s
	LoginPenalty     time.Duration // wait before a bad key or the rate limit is reported; TrueNAS takes 1 to 10s
	IdleTimeout      time.Duration // silence after which a link is dropped; default 60s, on 26 an hour
	RealtimeInterval time.Duration // overrides the interval that a reporting.realtime subscriber asks for

	// Recording is the path of a JSON object that maps methods to a real host's results. The NAS
	// then serves those, filtered as asked, and knows no other method but logins and core.*.
	Recording string
}

func (c Config) withDefaults() Config {
	c.Release = cmp.Or(c.Release, Release2510)
	c.Memory = cmp.Or(c.Memory, 64*GiB)
	c.Cores = cmp.Or(c.Cores, 16)
	c.SystemUse = cmp.Or(c.SystemUse, 2*GiB)
	c.KeptFree = cmp.Or(c.KeptFree, arcSysFree(c.Memory))
	c.VMOverhead = cmp.Or(c.VMOverhead, 64*MiB)
	c.ARCMin = cmp.Or(c.ARCMin, c.Memory/32)
	c.ARCMax = cmp.Or(c.ARCMax, max(c.Memory-GiB, c.Memory/8*5))
	c.Username = cmp.Or(c.Username, "headroom")
	c.SessionLifetime = cmp.Or(c.SessionLifetime, 30*24*time.Hour)
	c.LoginWindow = cmp.Or(c.LoginWindow, time.Minute)
	if c.Release == Release26 {
		c.IdleTimeout = cmp.Or(c.IdleTimeout, time.Hour)
	}
	c.IdleTimeout = cmp.Or(c.IdleTimeout, time.Minute)
	if len(c.Roles) == 0 {
		c.Roles = []Role{ReadonlyAdmin}
	}
	if len(c.Interfaces) == 0 {
		c.Interfaces = []string{"br0", "eno1"}
	}
	if len(c.Pools) == 0 {
		c.Pools = []Pool{{Name: "tank", Size: 4 * TiB}}
	}
	return c
}

func (c Config) validate() error {
	switch {
	case c.Release != Release2504 && c.Release != Release2510 && c.Release != Release26:
		return fmt.Errorf("release %q is not simulated: use %s, %s or %s", c.Release, Release2504, Release2510, Release26)
	case c.Release == Release26 && len(c.Instances) > 0:
		return errors.New("TrueNAS 26 has no Incus: drop Instances or pick a 25.x release")
	case min(c.Memory, c.SystemUse, c.KeptFree, c.VMOverhead, c.ARCMin, c.ReclaimableSlabs, int64(c.Cores)) < 0:
		return errors.New("sizes and the number of cores cannot be negative")
	case c.ARCMin > c.ARCMax:
		return fmt.Errorf("ARCMin (%d) exceeds ARCMax (%d)", c.ARCMin, c.ARCMax)
	}
	return nil
}
