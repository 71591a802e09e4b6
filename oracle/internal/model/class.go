package model

import (
	"cmp"
	"slices"
	"strconv"
)

// Class is an Omni MachineClass.
type Class struct {
	Name string
	// ProviderID and Shape describe a class whose machines a provider builds.
	ProviderID string
	Shape      Shape
	// ReadyMade marks a class that picks existing machines by their labels.
	ReadyMade bool
	// Problem, when set, says why the class is unusable and how to mend it.
	Problem string
	// Intended is the size that a class with a Problem asks for, if that much can be read.
	// Its Shape is then empty, so that no guarantee keeps room for it.
	Intended Shape
	// Interfaces are the host's network interfaces that each VM is attached to.
	Interfaces []string
	// DataDisk says that one of the disks is for Longhorn's replicas.
	DataDisk bool
	// PinOf names the class of which this one is a copy that an adapter has pinned to a node.
	PinOf string
	// IsEstimate says that a warning tells why its count may be off.
	IsEstimate bool
	// Warnings name things that work but are probably not meant.
	Warnings []string
}

// OrderedShape is what a machine of the class is charged once Omni wants it.
// A class that cannot be built is charged too: it may be mended at any moment.
func (c Class) OrderedShape() Shape {
	if c.Problem != "" {
		return c.Intended
	}
	return c.Shape
}

// Shape is the size of one VM.
type Shape struct {
	CPUs   int64
	Memory Bytes
	// MinMemory is the balloon's starting size, or 0 without a balloon.
	MinMemory Bytes
	// Disks holds the root disk, then the others in the provider's order.
	Disks []Disk
	Siting
}

// Disk is one disk of a VM.
type Disk struct {
	// Pool is empty for the host's default pool.
	Pool string
	// Prefix is the provider's dataset_prefix, or empty.
	Prefix string
	// Selector, in place of Pool, is an expression that chooses among the storages of the VM's node.
	Selector string
	Size     Bytes
}

// StartMemory is the memory that a VM asks for as it starts.
func (s Shape) StartMemory() Bytes {
	if s.MinMemory > 0 {
		return min(s.MinMemory, s.Memory)
	}
	return s.Memory
}

// Equal says that two shapes have the same sizes, and their disks in the same places.
func (s Shape) Equal(other Shape) bool {
	return s.CPUs == other.CPUs && s.Memory == other.Memory && s.MinMemory == other.MinMemory &&
		slices.Equal(s.Disks, other.Disks) && s.sitesLike(other.Siting)
}

// Larger returns the smallest shape that has room for either s or other.
func (s Shape) Larger(other Shape) Shape {
	if s.Equal(other) {
		return s
	}
	out := Shape{CPUs: max(s.CPUs, other.CPUs), Memory: max(s.Memory, other.Memory), Siting: s.either(other.Siting)}
	if need := max(s.StartMemory(), other.StartMemory()); need < out.Memory {
		out.MinMemory = need
	}
	// Pair disks of one dataset, largest with largest; the rest are added.
	unpaired := largestFirst(other.Disks)
	for _, disk := range largestFirst(s.Disks) {
		twin := slices.IndexFunc(unpaired, func(d Disk) bool {
			return d.Pool == disk.Pool && d.Prefix == disk.Prefix && d.Selector == disk.Selector
		})
		if twin >= 0 {
			disk.Size = max(disk.Size, unpaired[twin].Size)
			unpaired = slices.Delete(unpaired, twin, twin+1)
		}
		out.Disks = append(out.Disks, disk)
	}
	out.Disks = append(out.Disks, unpaired...)
	return out
}

func largestFirst(disks []Disk) []Disk {
	return slices.SortedStableFunc(slices.Values(disks), func(a, b Disk) int { return cmp.Compare(b.Size, a.Size) })
}

// Key is a text that differs for any two shapes or owners.
func (s Shape) Key(owner string) string {
	key := strconv.AppendQuote(make([]byte, 0, 96), owner)
	for _, n := range []int64{s.CPUs, int64(s.Memory), int64(s.MinMemory)} {
		key = strconv.AppendInt(append(key, ' '), n, 36)
	}
	for _, disk := range s.Disks {
		key = strconv.AppendQuote(key, disk.Pool)
		key = strconv.AppendQuote(key, disk.Prefix)
		key = strconv.AppendInt(key, int64(disk.Size), 36)
		key = appendText(key, disk.Selector)
	}
	return string(s.appendKey(key))
}

// Batch is a number of machines of one class, as they would be on one host.
type Batch struct {
	// Class is empty for a shape.
	Class string
	// Shape has its pools filled in, and Size is the room of each machine.
	Shape Shape
	Size  Room
	Count int
	// Buildable is false if something other than room keeps the host from building them.
	Buildable bool
}

// Census counts the workers and reservations on a host that has nodes.
type Census map[ClusterClass]int

// ClusterClass is a key of a Census.
type ClusterClass struct{ Cluster, Class string }

// Split divides batches into the machines that a cluster has, and those that it lacks.
func (c Census) Split(cluster string, batches []Batch) (has, lacks []Batch) {
	for _, batch := range batches {
		had, lacking := batch, batch
		had.Count = min(batch.Count, c[ClusterClass{cluster, batch.Class}])
		lacking.Count -= had.Count
		has, lacks = append(has, had), append(lacks, lacking)
	}
	return has, lacks
}
