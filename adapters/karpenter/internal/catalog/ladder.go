package catalog

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/scheduling"
	"sigs.k8s.io/karpenter/pkg/utils/resources"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/v1alpha1"
	"github.com/headroom-oracle/headroom/internal/adapter"
)

// mostAskedRungs bounds the vCPU counts, and the memory sizes, that requirements add to a ladder.
const mostAskedRungs = 16

// Entry is an instance type as Karpenter is told of it.
type Entry struct {
	v1alpha1.InstanceType
	// MostPods, unless it is 0, is how many pods Karpenter may plan for it. The Node itself takes more.
	MostPods int64
	// OnlyInUse says that it is listed only because a node has it. Karpenter looks a node's price up by the name of its type.
	OnlyInUse bool
}

// Situation is what decides the sizes that one NodePool is offered.
type Situation struct {
	Pool scheduling.Requirements
	// Wishes are the placements of pods that select a size.
	Wishes []scheduling.Requirements
	// Left is what remains of the pool's limits.
	Left corev1.ResourceList
	// Daemons may be too many, but never too few.
	Daemons Daemons
	// InUse names the types of the pool's nodes.
	InUse []string
}

// Entries lists the fixed types, and a ladder for each range.
//
// A large host allows thousands of sizes, so a ladder has only a few. Karpenter packs pods into those, and Cut then
// takes away what the pods leave over. A VM is never larger than its rung, so a replacement is as cheap as Karpenter expects.
func (o Offers) Entries(ctx context.Context, cluster *adapter.Cluster, s Situation) (entries []Entry) {
	listed := map[string]bool{}
	add := func(entry Entry) {
		if !listed[entry.Name] {
			listed[entry.Name], entries = true, append(entries, entry)
		}
	}
	for _, t := range o.status.InstanceTypes {
		add(Entry{InstanceType: t})
	}
	for _, sizes := range o.status.Sized {
		l := ladder{Offers: o, Situation: s, SizeRange: sizes, cluster: cluster}
		for _, entry := range l.entries(ctx) {
			add(entry)
		}
	}
	for _, name := range s.InUse {
		if t, found := Find(o.status, name); found {
			add(Entry{InstanceType: t, OnlyInUse: true})
		}
	}
	return entries
}

// OfferEntry is Offer with the entry's bound on pods.
func (o Offers) OfferEntry(entry Entry, available bool) *cloudprovider.InstanceType {
	offer := o.Offer(entry.InstanceType, available)
	if beyond := offer.Capacity.Pods().Value() - entry.MostPods; entry.MostPods > 0 && beyond > 0 {
		offer.Overhead.KubeReserved = corev1.ResourceList{corev1.ResourcePods: *resource.NewQuantity(beyond, resource.DecimalSI)}
	}
	return offer
}

// BaseSizes has each range in the size of its base class, if that is under the ceiling. Such a machine counts as one of the class.
func BaseSizes(cluster *adapter.Cluster, status v1alpha1.Status) (types []v1alpha1.InstanceType) {
	for _, sizes := range status.Sized {
		base := cluster.Room(sizes.Ceiling.Class).Size
		t := withSize(sizes.Ceiling, base.CPUs, base.Memory)
		if _, isShape := named(status.InstanceTypes, t.Name); !isShape && base.CPUs > 0 && isWithin(t, sizes.Ceiling) {
			types = append(types, t)
		}
	}
	return types
}

func isWithin(t, bound v1alpha1.InstanceType) bool {
	return t.CPUs <= bound.CPUs && t.Memory.Cmp(bound.Memory) <= 0
}

// ladder works out the sizes of one range for one NodePool.
type ladder struct {
	Offers
	Situation
	v1alpha1.SizeRange
	cluster *adapter.Cluster
}

func (l ladder) entries(ctx context.Context) (entries []Entry) {
	shared := l.largestShared()
	add := func(t v1alpha1.InstanceType) {
		entry := Entry{InstanceType: t}
		if !isWithin(t, shared) {
			// Karpenter fills a node for as long as any type holds its pods. With room for one pod, this type ends no burst.
			daemons := l.Requests(l.Daemons, t)
			entry.MostPods = daemons.Pods().Value() + 1
		}
		entries = append(entries, entry)
	}
	memories := l.memoryRungs(ctx, shared)
	for _, cpus := range l.cpuRungs(ctx, shared) {
		for _, memory := range memories {
			add(withSize(l.Ceiling, cpus, memory))
		}
	}
	for _, requirements := range l.demands() {
		for _, t := range namedSizes(requirements, l.SizeRange) {
			if isWithin(t, l.Ceiling) {
				add(t)
			}
		}
	}
	return entries
}

// demands are the pool's requirements, alone and with each wish that the pool can meet.
func (l ladder) demands() []scheduling.Requirements {
	all := []scheduling.Requirements{l.Pool}
	for _, wish := range l.Wishes {
		if l.Pool.IsCompatible(wish, scheduling.AllowUndefinedWellKnownLabels) {
			both := scheduling.NewRequirements(l.Pool.Values()...)
			both.Add(wish.Values()...)
			all = append(all, both)
		}
	}
	return all
}

// largestShared is the largest size that takes several pods. It has the range's shared amounts beside Talos, huge pages and the daemons.
// It is never under the base class, or under the least that some requirement allows.
func (l ladder) largestShared() v1alpha1.InstanceType {
	ceiling, daemons := l.Ceiling, l.Requests(l.Daemons, l.Ceiling)
	wanted := resources.Merge(daemons, corev1.ResourceList{
		corev1.ResourceCPU: *resource.NewQuantity(l.SharedCPUs, resource.DecimalSI), corev1.ResourceMemory: l.SharedMemory,
	})
	leastFor := func(name corev1.ResourceName) v1alpha1.InstanceType {
		if t, found := l.Cut(ceiling, Need{Requests: corev1.ResourceList{name: wanted[name]}}); found {
			return t
		}
		return ceiling
	}
	base, byMemory := l.cluster.Room(ceiling.Class).Size, leastFor(corev1.ResourceMemory)
	cpus, memory := max(leastFor(corev1.ResourceCPU).CPUs, base.CPUs), max(byMemory.Memory.Value(), base.Memory)
	for _, requirements := range l.demands() {
		if !SelectsSize(requirements) {
			continue
		}
		if t, found := l.Cut(ceiling, Need{Requests: daemons, Requirements: requirements}); found {
			cpus, memory = max(cpus, t.CPUs), max(memory, t.Memory.Value())
		}
	}
	return withSize(ceiling, min(cpus, ceiling.CPUs), min(memory, ceiling.Memory.Value()))
}

// cpuRungs and memoryRungs add a rung wherever a bound lies between two, so that all that is under the bound can be used.
func (l ladder) cpuRungs(ctx context.Context, shared v1alpha1.InstanceType) []int64 {
	most, steps := l.Ceiling.CPUs, cpuSteps(l.Ceiling.CPUs)
	free := largest(steps, func(step int64) bool { return l.fits(ctx, step, leastMemory) })
	left := l.Left.Cpu().MilliValue() / 1000
	return within(slices.Concat(rungs(1, most), l.asked(v1alpha1.LabelCPU, 1, steps), []int64{shared.CPUs, free, left}), 1, most)
}

func (l ladder) memoryRungs(ctx context.Context, shared v1alpha1.InstanceType) []int64 {
	most := l.Ceiling.Memory.Value()
	steps := memorySteps(most)
	free := largest(steps, func(step int64) bool { return l.fits(ctx, 1, step) })
	left := largest(steps, func(step int64) bool { return step <= l.Left.Memory().Value() })
	bounds := []int64{shared.Memory.Value(), free, left}
	return within(slices.Concat(rungs(gibibyte, most), l.asked(v1alpha1.LabelMemory, mebibyte, steps), bounds), leastMemory, most)
}

func (l ladder) fits(ctx context.Context, cpus, memory int64) bool {
	return Room(ctx, l.cluster, withSize(l.Ceiling, cpus, memory)).Fits > 0
}

// asked returns the largest step that each requirement on a label allows, and then the values that they list.
func (l ladder) asked(key string, unit int64, steps []int64) []int64 {
	var tops, listed []int64
	for _, requirements := range l.demands() {
		if !requirements.Has(key) {
			continue
		}
		listed = append(listed, namedValues(requirements, key, unit)...)
		if met := allowed(steps, requirements.Get(key), unit); len(met) > 0 {
			tops = append(tops, slices.Max(met))
		}
	}
	least, most := steps[0], steps[len(steps)-1]
	all := slices.Concat(within(tops, least, most), within(listed, least, most))
	return all[:min(len(all), mostAskedRungs)]
}
