package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Resource is one thing that can run out: memory, vCPUs, the space of one pool, a kind of device, or the machines of a ready-made class.
type Resource struct {
	Limit Limit
	// Pool names the pool with LimitDisk, the device with LimitDevice, and the class with LimitMachines.
	Pool string
	// Node is empty for what a host has as a whole. A host that is counted node by node has each resource twice:
	// as a whole for the clusters' terms, and on each node or in each storage for what fits.
	Node string
}

// SharedStorage stands for the Node of a storage that several nodes draw on.
const SharedStorage = "*"

// HugePages is the Pool of a node's memory that is set aside as huge pages.
const HugePages = "huge pages"

// MemoryOn is the memory of one node, or with no name that of the whole host.
func MemoryOn(node string) Resource { return Resource{Limit: LimitMemory, Node: node} }

// ResourceDevice is the devices of one name.
func ResourceDevice(name string) Resource { return Resource{Limit: LimitDevice, Pool: name} }

// The resources that every host has.
var (
	ResourceMemory = Resource{Limit: LimitMemory}
	ResourceCPU    = Resource{Limit: LimitCPU}
)

// ResourcePool is the space of one pool.
func ResourcePool(pool string) Resource { return Resource{Limit: LimitDisk, Pool: pool} }

// ResourceMachines is the ready-made machines that one class matches.
func ResourceMachines(class string) Resource { return Resource{Limit: LimitMachines, Pool: class} }

// MemoryRoom is a room of memory alone.
func MemoryRoom(memory Bytes) Room { return Room{{ResourceMemory, int64(memory)}} }

// MemoryAt is memory on one node, which is so much of the whole host's too. Without a node it is a MemoryRoom.
func MemoryAt(node string, memory Bytes) Room {
	if node == "" {
		return MemoryRoom(memory)
	}
	return Room{{ResourceMemory, int64(memory)}, {MemoryOn(node), int64(memory)}}
}

// Room is an amount of each resource, and 0 of those that it does not list. Shares are counted in
// room and not in machines, so that a cluster can use its guarantee with any class.
// No method but Add changes the Room that it is called on.
type Room []Part

// Part is so much of one resource, in bytes, vCPUs or machines.
type Part struct {
	Resource
	Amount int64
}

// Amount is a Room as callers see it. Disk adds up all pools.
type Amount struct {
	Memory Bytes
	CPUs   int64
	Disk   Bytes
}

func (r Room) index(resource Resource) int {
	for i := range r {
		if r[i].Resource == resource {
			return i
		}
	}
	return -1
}

// Of returns the amount of one resource.
func (r Room) Of(resource Resource) int64 {
	if i := r.index(resource); i >= 0 {
		return r[i].Amount
	}
	return 0
}

// Lists says that the room has a part for a resource, even if its amount is 0.
func (r Room) Lists(resource Resource) bool { return r.index(resource) >= 0 }

// Memory returns the amount of memory.
func (r Room) Memory() Bytes { return Bytes(r.Of(ResourceMemory)) }

// Add adds to a running total, which must share its memory with no other Room.
// Amounts may be negative, and saturate upwards.
func (r *Room) Add(other Room) {
	for _, part := range other {
		if i := r.index(part.Resource); i >= 0 {
			(*r)[i].Amount = min((*r)[i].Amount+part.Amount, ceiling)
		} else {
			*r = append(*r, part)
		}
	}
}

// Plus returns the sum of two rooms.
func (r Room) Plus(other Room) Room {
	if len(other) == 0 {
		return r
	}
	total := append(make(Room, 0, max(len(r), len(other))), r...)
	total.Add(other)
	return total
}

// Minus returns the difference of two rooms, which may be negative.
func (r Room) Minus(other Room) Room {
	if len(other) == 0 {
		return r
	}
	negated := slices.Clone(other)
	for i := range negated {
		negated[i].Amount = -negated[i].Amount
	}
	return r.Plus(negated)
}

// Times is the room of count machines that each take r.
func (r Room) Times(count int) Room {
	if count == 1 {
		return r
	}
	total := slices.Clone(r)
	for i := range total {
		total[i].Amount = Times(total[i].Amount, int64(count))
	}
	return total
}

// Beyond returns the resources of which r has something and more than other, each with the difference.
// So wanted.Beyond(free) is what is short, and is empty if nothing is.
func (r Room) Beyond(other Room) (excess Room) {
	for i, part := range r {
		difference := part.Amount - other.Of(part.Resource)
		if part.Amount <= 0 || difference <= 0 {
			continue
		}
		if excess == nil {
			excess = make(Room, 0, len(r)-i)
		}
		excess = append(excess, Part{part.Resource, difference})
	}
	return excess
}

// AtLeast returns the larger of r and other in each resource.
func (r Room) AtLeast(other Room) Room { return r.Plus(other.Beyond(r)) }

// AtMost returns the smaller of r and other in each resource. Neither may be negative.
func (r Room) AtMost(other Room) Room { return r.Beyond(r.Beyond(other)) }

// Only keeps the resources of the given limits.
func (r Room) Only(limits ...Limit) Room {
	return slices.DeleteFunc(slices.Clone(r), func(part Part) bool { return !slices.Contains(limits, part.Limit) })
}

// OnNodes keeps the resources of single nodes and storages.
func (r Room) OnNodes() Room {
	return slices.DeleteFunc(slices.Clone(r), func(part Part) bool { return part.Node == "" })
}

// Pooled adds up the resources of single nodes and storages as those of the whole host.
func (r Room) Pooled() (pooled Room) {
	for _, part := range r.OnNodes() {
		if part.Node = ""; part.Limit != LimitDevice {
			part.Pool = ""
		}
		pooled.Add(Room{part})
	}
	return pooled
}

// Fits says how many machines that each take so much go into r.
func (r Room) Fits(each Room) int {
	count := NoBound
	for _, part := range each {
		count = min(count, HowMany(r.Of(part.Resource), part.Amount))
	}
	return count
}

// Amount sums up the room for a caller.
func (r Room) Amount() Amount {
	amount := Amount{Memory: r.Memory(), CPUs: r.Of(ResourceCPU)}
	for _, part := range r {
		if part.Limit == LimitDisk && part.Node == "" {
			amount.Disk = Sum(amount.Disk, Bytes(part.Amount))
		}
	}
	return amount
}

// String words the room, such as "16 GiB of memory and 4 vCPUs".
func (r Room) String() string {
	memoryThenCPUsThenPools := func(a, b Part) int {
		return cmp.Or(cmp.Compare(a.Pool, b.Pool), cmp.Compare(b.Limit, a.Limit), cmp.Compare(a.Node, b.Node))
	}
	var words []string
	for _, part := range slices.SortedFunc(slices.Values(r), memoryThenCPUsThenPools) {
		isOnSomeNode := func(other Part) bool { return other.Limit == part.Limit && other.Node != "" }
		if saysLess := part.Node == "" && slices.ContainsFunc(r, isOnSomeNode); !saysLess {
			words = append(words, part.String())
		}
	}
	return strings.Join(words, " and ")
}

// Figure words the amount alone, such as "16 GiB".
func (p Part) Figure() string {
	if p.Limit == LimitMemory || p.Limit == LimitDisk {
		return Bytes(p.Amount).String()
	}
	return fmt.Sprint(p.Amount)
}

// String words the part, such as "16 GiB of memory on node a".
func (p Part) String() string {
	var what string
	switch {
	case p.Limit == LimitMemory:
		what = "of " + cmp.Or(p.Pool, "memory")
	case p.Limit == LimitCPU:
		what = "vCPUs"
	case p.Limit == LimitMachines:
		what = "of the machines of class " + p.Pool
	case p.Limit == LimitDevice:
		what = "of device " + p.Pool
	case p.Pool == "" || p.Node != "":
		what = strings.TrimSpace("of storage " + p.Pool)
	default:
		what = "of pool " + p.Pool
	}
	if p.Node != "" && p.Node != SharedStorage {
		what += " on node " + p.Node
	}
	return p.Figure() + " " + what
}
