package catalog

import (
	"cmp"
	"context"
	"slices"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/v1alpha1"
)

// Where the ceiling comes from the host, pods share a VM until they ask for a quarter of it, or on a small host for these amounts.
const (
	sharedPart        = 4
	leastSharedCPUs   = 4
	leastSharedMemory = 8 * gibibyte
)

func (r *resolver) addSized(ctx context.Context, term v1alpha1.SizedTerm) {
	if sizes, ok := r.rangeOf(ctx, term); ok {
		r.ranges = append(r.ranges, sizes)
		return
	}
	if i := slices.IndexFunc(r.previous.Sized, func(s v1alpha1.SizeRange) bool { return s.Ceiling.Class == term.Base }); i >= 0 {
		r.ranges = append(r.ranges, r.previous.Sized[i])
	}
}

// rangeOf works out the ceiling, or complains that it cannot.
func (r *resolver) rangeOf(ctx context.Context, term v1alpha1.SizedTerm) (sizes v1alpha1.SizeRange, ok bool) {
	base, ok := r.describeBase(term.Base, term.Lineage, term.DataDisk)
	if !ok {
		return sizes, false
	}
	base.Sized = true
	cpus, memory := cmp.Or(term.MaxCPUs, mostCPUs), int64(mostMemory)
	if term.MaxMemory != nil {
		memory = int64(max(0, min(term.MaxMemory.AsApproximateFloat64(), mostMemory))) / mebibyte * mebibyte
	}
	if memory < leastMemory {
		r.complain("maxMemory of %s is %s, and a VM has at least 1Gi: give a size with a unit, such as 64Gi", term.Base, term.MaxMemory)
		return sizes, false
	}
	if cpus, memory, ok = r.cutToHost(ctx, base, cpus, memory); !ok {
		return sizes, false
	}
	sharedCPUs, sharedMemory := cpus, memory
	if term.MaxCPUs == 0 {
		sharedCPUs = min(cpus, max(cpus/sharedPart, leastSharedCPUs))
	}
	if term.MaxMemory == nil {
		sharedMemory = min(memory, max(memory/sharedPart/gibibyte*gibibyte, leastSharedMemory))
	}
	return v1alpha1.SizeRange{Ceiling: withSize(base, cpus, memory), SharedCPUs: sharedCPUs, SharedMemory: bytes(sharedMemory)}, true
}

// cutToHost lowers a size to the largest that the oracle would grant on an empty host, or complains that it cannot.
func (r *resolver) cutToHost(ctx context.Context, base v1alpha1.InstanceType, cpus, memory int64) (_, _ int64, ok bool) {
	baseRoom := r.cluster.Room(base.Class)
	hostCores, hostMemory := r.cluster.HostSize(baseRoom.Host)
	if hostCores == 0 || hostMemory < leastMemory {
		r.complain("the size of host %s is not known, so class %s has no ceiling: %s", base.Zone, base.Class, baseRoom.Reason)
		return 0, 0, false
	}
	var failure string
	answered := true
	isPossible := func(cpus, memory int64) bool {
		room := roomOfSize(ctx, r.cluster, withSize(base, cpus, memory))
		if room.Host == "" {
			answered, failure = false, room.Reason
		}
		return !room.TooLarge
	}
	cpus = largest(cpuSteps(min(cpus, hostCores)), func(step int64) bool { return isPossible(step, leastMemory) })
	memory = largest(memorySteps(min(memory, hostMemory/mebibyte*mebibyte)), func(step int64) bool { return isPossible(1, step) })
	isKnown := slices.ContainsFunc(r.previous.Sized, func(s v1alpha1.SizeRange) bool { return s.Ceiling.Class == base.Class })
	switch {
	case !answered && isKnown:
		// An oracle that is away is no fault of the entry, and the last ceiling stands.
	case !answered:
		r.complain("the ceiling of class %s is not known: %s", base.Class, failure)
	case cpus == 0 || memory == 0:
		r.complain("host %s has no room for a VM of class %s, even if it were empty: see `headroom doctor`", base.Zone, base.Class)
	default:
		return cpus, memory, true
	}
	return 0, 0, false
}
