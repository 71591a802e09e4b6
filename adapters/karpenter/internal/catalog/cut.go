package catalog

import (
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/karpenter/pkg/scheduling"
	"sigs.k8s.io/karpenter/pkg/utils/resources"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/v1alpha1"
	"github.com/headroom-oracle/headroom/internal/talosnode"
)

// Need is what one VM must meet.
type Need struct {
	Requests     corev1.ResourceList
	Requirements scheduling.Requirements
	// Daemons are not part of Requests. Each one is added for the sizes that it runs on.
	Daemons Daemons
}

// Cut returns the cheapest size that meets a need, and has no more vCPUs or memory than a sized type.
func (o Offers) Cut(from v1alpha1.InstanceType, need Need) (best v1alpha1.InstanceType, found bool) {
	most := from.Memory.Value()
	cpus, memories := o.stepsAllowed(from, need.Requirements)
	cpus = cpus[first(cpus, func(step int64) bool { return o.holds(withSize(from, step, most), need.Requests) }):]
	memories = memories[first(memories, func(step int64) bool { return o.holds(withSize(from, from.CPUs, step), need.Requests) }):]

	// The first of both is the answer, unless a requirement or a daemon rules it out.
	for _, count := range cpus {
		i := slices.IndexFunc(memories, func(memory int64) bool { return o.meets(o.sizeOrShape(from, count, memory), need) })
		if i < 0 {
			continue
		}
		if t := o.sizeOrShape(from, count, memories[i]); !found || rank(t) < rank(best) {
			best, found = t, true
		}
		// More vCPUs can be cheaper only with less memory.
		memories = memories[:i]
	}
	return best, found
}

// stepsAllowed returns the vCPU counts and memory sizes up to a type's that requirements do not rule out by themselves.
func (o Offers) stepsAllowed(from v1alpha1.InstanceType, requirements scheduling.Requirements) (cpus, memories []int64) {
	otherLabels := o.requirements(from)
	maps.DeleteFunc(otherLabels, func(key string, _ *scheduling.Requirement) bool { return slices.Contains(sizeLabels, key) })
	if requirements.Intersects(otherLabels) != nil {
		return nil, nil
	}
	if len(valuesIn(requirements, corev1.LabelInstanceTypeStable)) > 0 {
		for _, t := range namedSizes(requirements, v1alpha1.SizeRange{Ceiling: from}) {
			cpus, memories = append(cpus, t.CPUs), append(memories, t.Memory.Value())
		}
	} else {
		cpus = cpuSteps(from.CPUs)
		memories = append(memorySteps(from.Memory.Value()), namedValues(requirements, v1alpha1.LabelMemory, mebibyte)...)
	}
	return allowed(within(cpus, 1, from.CPUs), requirements.Get(v1alpha1.LabelCPU), 1),
		allowed(within(memories, leastMemory, from.Memory.Value()), requirements.Get(v1alpha1.LabelMemory), mebibyte)
}

// allowed returns the steps that meet a requirement on a label that counts in a unit.
func allowed(steps []int64, requirement *scheduling.Requirement, unit int64) []int64 {
	return slices.DeleteFunc(slices.Clone(steps), func(step int64) bool { return !requirement.Has(strconv.FormatInt(step/unit, 10)) })
}

// CheapestOf returns the cheapest size of a range among some names, lowered to the ceiling.
func CheapestOf(sizes v1alpha1.SizeRange, names []string) (cheapest v1alpha1.InstanceType, found bool) {
	for _, name := range names {
		if t, isSize := sizeNamed(sizes, name); isSize && (!found || rank(t) < rank(cheapest)) {
			cheapest, found = t, true
		}
	}
	ceiling := sizes.Ceiling
	return withSize(ceiling, min(cheapest.CPUs, ceiling.CPUs), min(cheapest.Memory.Value(), ceiling.Memory.Value())), found
}

// rank orders the sizes of one base by price, without predicting their Nodes.
func rank(t v1alpha1.InstanceType) float64 {
	return talosnode.Price(corev1.ResourceList{corev1.ResourceCPU: *resource.NewQuantity(t.CPUs, resource.DecimalSI), corev1.ResourceMemory: t.Memory})
}

// sizeOrShape gives way to a shape of the same name, as Find does. A node would otherwise be compared with a type that it was not made from.
func (o Offers) sizeOrShape(from v1alpha1.InstanceType, cpus, memory int64) v1alpha1.InstanceType {
	t := withSize(from, cpus, memory)
	if shape, found := named(o.status.InstanceTypes, t.Name); found {
		return shape
	}
	return t
}

func (o Offers) meets(t v1alpha1.InstanceType, need Need) bool {
	return need.Requirements.Intersects(o.requirements(t)) == nil && o.holds(t, resources.Merge(need.Requests, o.Requests(need.Daemons, t)))
}

// holds judges by Karpenter's own arithmetic.
func (o Offers) holds(t v1alpha1.InstanceType, requests corev1.ResourceList) bool {
	offer := o.Offer(t, true)
	return offer.Offerings[0].Available && resources.Fits(requests, offer.Allocatable())
}

// valuesIn returns the values that requirements list for a label, in a fixed order. There are none unless the operator is In.
func valuesIn(requirements scheduling.Requirements, key string) []string {
	if requirement := requirements.Get(key); requirement.Operator() == corev1.NodeSelectorOpIn {
		return slices.Sorted(slices.Values(requirement.Values()))
	}
	return nil
}

// namedValues is valuesIn for a label that counts in a unit.
func namedValues(requirements scheduling.Requirements, key string, unit int64) (values []int64) {
	for _, text := range valuesIn(requirements, key) {
		if value, err := strconv.ParseInt(text, 10, 32); err == nil {
			values = append(values, value*unit)
		}
	}
	return values
}

// namedSizes returns the sizes of a range that requirements ask for by name.
func namedSizes(requirements scheduling.Requirements, sizes v1alpha1.SizeRange) (types []v1alpha1.InstanceType) {
	for _, name := range valuesIn(requirements, corev1.LabelInstanceTypeStable) {
		if t, isSize := sizeNamed(sizes, name); isSize {
			types = append(types, t)
		}
	}
	return types
}
