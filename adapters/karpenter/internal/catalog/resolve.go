// Package catalog turns an OmniNodeClass into instance types.
package catalog

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/v1alpha1"
	"github.com/headroom-oracle/headroom/internal/adapter"
	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/oraclefeed"
	"github.com/headroom-oracle/headroom/internal/talosnode"
)

const (
	mebibyte = 1 << 20
	gibibyte = 1 << 30
	// maxTypes is the most that Karpenter puts in one NodeClaim.
	maxTypes = 600
	// zoneReadyMade is the zone of machines that live on no known host.
	zoneReadyMade = "ready-made"
)

// resolver collects the instance types of one node class.
type resolver struct {
	cluster  *adapter.Cluster
	previous v1alpha1.Status
	types    []v1alpha1.InstanceType
	ranges   []v1alpha1.SizeRange
	problems []string
}

// resolve writes the instance types into the node class's status. It needs a current view of Omni. What it
// cannot resolve now keeps its previous entry, because Karpenter replaces the nodes of a type that vanishes.
func resolve(ctx context.Context, cluster *adapter.Cluster, nodeClass *v1alpha1.OmniNodeClass) (problems []string) {
	r := resolver{cluster: cluster, previous: nodeClass.Status}
	if _, err := cluster.Blueprints.Resolve(fleet.Spec{Extends: nodeClass.Spec.Extends}); err != nil {
		r.complain("%v", err)
	}
	for _, term := range nodeClass.Spec.Classes {
		r.addClasses(term)
	}
	for _, term := range nodeClass.Spec.Shapes {
		r.addShapes(ctx, term)
	}
	for _, term := range nodeClass.Spec.Sized {
		r.addSized(ctx, term)
	}
	nodeClass.Status.InstanceTypes, nodeClass.Status.Sized = r.types, r.ranges
	return r.problems
}

func (r *resolver) complain(format string, args ...any) {
	r.problems = appendNew(r.problems, fmt.Sprintf(format, args...))
}

func (r *resolver) add(t v1alpha1.InstanceType) {
	switch {
	case slices.ContainsFunc(r.types, func(other v1alpha1.InstanceType) bool { return other.Name == t.Name }):
	case len(r.types) == maxTypes:
		r.complain("only the first %d instance types are offered: list fewer", maxTypes)
	default:
		r.types = append(r.types, t)
	}
}

func (r *resolver) keepPrevious(name string) {
	if t, found := named(r.previous.InstanceTypes, name); found {
		r.add(t)
	}
}

// describe returns the class as an instance type, or complains that it cannot.
func (r *resolver) describe(name string, lineage v1alpha1.Lineage, shape *v1alpha1.Hardware) (t v1alpha1.InstanceType, ok bool) {
	class, exists := r.cluster.Fleet().Class(name)
	room := r.cluster.Room(name)
	t = v1alpha1.InstanceType{
		Name: fleet.LabelValue(name), Class: name, Revision: class.Revision, Arch: class.Arch, Zone: fleet.LabelValue(room.Host),
		Lineage:  v1alpha1.Lineage{Family: cmp.Or(lineage.Family, fleet.LabelValue(name)), Generation: cmp.Or(lineage.Generation, 1)},
		Hardware: v1alpha1.Hardware{CPUs: room.Size.CPUs, Memory: bytes(room.Size.Memory), Disk: bytes(room.Size.Disk)},
	}
	if room.ReadyMade {
		t.Zone = zoneReadyMade
		if shape != nil {
			t.Hardware = *shape
		}
	}
	switch {
	case !exists:
		r.complain("there is no class %q in Omni: see `omnictl get machineclasses`", name)
	case t.Zone == "" || t.CPUs == 0:
		r.complain("the host or size of class %s is not known: %s", name, room.Reason)
	case t.Memory.Value() < gibibyte:
		r.complain("class %s would have under 1Gi of memory: give sizes a unit, such as 16Gi", name)
	default:
		return t, true
	}
	return t, false
}

// ClassesOf lists the classes that a term selects. One that it names need not exist.
func ClassesOf(omni *fleet.Fleet, term v1alpha1.ClassTerm) (names []string) {
	if term.Name != "" {
		return []string{term.Name}
	}
	for _, class := range omni.Classes() {
		if !class.Generated && labels.SelectorFromValidatedSet(term.MatchLabels).Matches(labels.Set(class.Labels)) {
			names = append(names, class.Name)
		}
	}
	return names
}

func (r *resolver) addClasses(term v1alpha1.ClassTerm) {
	names := ClassesOf(r.cluster.Fleet(), term)
	if len(names) == 0 {
		r.complain("no class in Omni has the labels %s", labels.Set(term.MatchLabels))
	}
	for _, name := range names {
		t, ok := r.describe(name, term.Lineage, term.Shape)
		for _, extended := range slices.Sorted(maps.Keys(term.Resources)) {
			if err := talosnode.CheckExtendedResource(extended, term.Resources[extended]); err != nil {
				ok = false
				r.complain("class %s: %v", name, err)
			}
		}
		if !ok {
			r.keepPrevious(t.Name)
			continue
		}
		t.Resources = term.Resources
		r.add(t)
		r.checkSize(t, r.cluster.Room(name))
	}
}

// describeBase is describe for a class from which others are generated.
func (r *resolver) describeBase(name string, lineage v1alpha1.Lineage, keepDataDisk bool) (base v1alpha1.InstanceType, ok bool) {
	base, ok = r.describe(name, lineage, nil)
	class, _ := r.cluster.Fleet().Class(name)
	base.Generated, base.WithoutDataDisk = true, class.HasDataDisk() && !keepDataDisk
	if ok && class.Resizable() != nil {
		ok = false
		r.complain("%v", class.Resizable())
	}
	return base, ok
}

func (r *resolver) addShapes(ctx context.Context, term v1alpha1.ShapeTerm) {
	base, ok := r.describeBase(term.Base, term.Lineage, term.DataDisk)
	for _, cpus := range term.CPUs {
		for _, memory := range r.memorySizes(term, cpus) {
			t := base
			t.Name, t.CPUs, t.Memory = shapeName(term.Base, cpus, memory), cpus, bytes(memory)
			if !ok {
				r.keepPrevious(t.Name)
				continue
			}
			r.add(t)
			r.checkSize(t, r.cluster.RoomResized(ctx, Resized(r.cluster, t)))
		}
	}
}

// memorySizes are whole MiB, which is what the provider counts in.
func (r *resolver) memorySizes(term v1alpha1.ShapeTerm, cpus int64) (sizes []int64) {
	for i, amount := range slices.Concat(term.Memory, term.MemoryPerCPU) {
		size := amount.AsApproximateFloat64()
		if i >= len(term.Memory) {
			size *= float64(cpus)
		}
		if size < gibibyte || size > mostMemory {
			r.complain("%s with %d vCPUs and memory from %s is impossible: a VM has 1Gi to 16Ti, and a size needs a unit", term.Base, cpus, amount.String())
			continue
		}
		sizes = append(sizes, int64(size)/mebibyte*mebibyte)
	}
	return sizes
}

func (r *resolver) checkSize(t v1alpha1.InstanceType, room oraclefeed.Room) {
	if room.TooLarge {
		r.complain("%s is too large for host %s, even if that were empty", t.Name, t.Zone)
	}
}

func bytes(n int64) resource.Quantity { return *resource.NewQuantity(n, resource.BinarySI) }
