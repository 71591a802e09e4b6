package model

import (
	"slices"
	"time"
)

// Config is the operator's policy, already validated and with defaults applied.
type Config struct {
	Hosts []HostConfig
	// MaxAge is how old a view may be before nothing is granted on it.
	MaxAge time.Duration
	// Omni says whether Omni is a source.
	Omni bool
	// Settle is how late a write to Omni may land.
	Settle time.Duration
	// Classes come from files. Omni's class of the same name wins.
	Classes []Class
	Policy
}

// HostConfig says how much of one host may be given to guests.
type HostConfig struct {
	Name string
	// ProviderID is the Omni provider whose classes land here; unique among hosts.
	ProviderID string
	// Platform names the host's hypervisor, as the configuration file does. Empty is the default one.
	Platform string
	// DefaultPool holds the disks of classes that name no pool.
	DefaultPool string
	// ARCFloor is the RAM kept for the ZFS cache.
	ARCFloor Portion
	// FloorShifts raise ARCFloor for a time. They do not overlap.
	FloorShifts []FloorShift
	// Patience is how long memory must be short before clusters owe it to the host.
	Patience time.Duration
	// SystemReserve is the RAM kept for the system, apps and containers.
	SystemReserve Bytes
	// VMOverhead is what each VM costs beyond its configured memory.
	VMOverhead Bytes
	// SpareNodes is how many nodes may fail with room for their guests left on the others.
	SpareNodes int
	// CPURatio is the number of vCPUs allowed per logical core.
	CPURatio float64
	// KeepFree is the part of each pool that is never promised.
	KeepFree Portion
	// ChargeAllThin charges every sparse zvol its growth, and not only those of VMs.
	ChargeAllThin bool
}

// FloorShift raises a host's ARC floor for a weekly window. One that would lower it has no effect.
type FloorShift struct {
	Window
	ARCFloor Portion
}

// Resolve returns the shape with the host's default pool filled in.
func (c HostConfig) Resolve(shape Shape) Shape {
	if !slices.ContainsFunc(shape.Disks, Disk.namesNoPlace) {
		return shape
	}
	shape.Disks = slices.Clone(shape.Disks)
	for i := range shape.Disks {
		if shape.Disks[i].namesNoPlace() {
			shape.Disks[i].Pool = c.DefaultPool
		}
	}
	return shape
}

func (d Disk) namesNoPlace() bool { return d.Pool == "" && d.Selector == "" }

// Portion is a part of some total: the larger of a size and a percentage.
type Portion struct {
	Size    Bytes
	Percent float64
	// PercentCap is the most that Percent may come to, or 0 for no such bound.
	PercentCap Bytes
}

// AtLeast returns the portion that is the larger of the two, of any total.
func (p Portion) AtLeast(other Portion) Portion {
	larger := p
	if other.Percent >= p.Percent && other.Percent > 0 {
		larger = other
	}
	larger.Size = max(p.Size, other.Size)
	return larger
}

// Of returns the portion of total. Percentages count to four decimal places.
func (p Portion) Of(total Bytes) Bytes {
	share := Scale(total, int64(p.Percent*1e4+0.5), 1e6)
	if p.PercentCap > 0 {
		share = min(share, p.PercentCap)
	}
	return Sum(max(p.Size, share))
}
