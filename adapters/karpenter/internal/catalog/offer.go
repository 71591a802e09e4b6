package catalog

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/scheduling"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/v1alpha1"
	"github.com/headroom-oracle/headroom/internal/adapter"
	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/oraclefeed"
	"github.com/headroom-oracle/headroom/internal/predictor"
	"github.com/headroom-oracle/headroom/internal/talosnode"
)

// Room is the oracle's answer for the type. It is 0 while the status is behind Omni.
func Room(ctx context.Context, cluster *adapter.Cluster, t v1alpha1.InstanceType) oraclefeed.Room {
	if class, _ := cluster.Fleet().Class(t.Class); cluster.Blocked() == nil && class.Revision != t.Revision {
		return oraclefeed.Room{Reason: "class " + t.Class + " has changed or is gone: see the status of the OmniNodeClass"}
	}
	switch {
	case t.Sized:
		return roomOfSize(ctx, cluster, t)
	case t.Generated:
		return cluster.RoomResized(ctx, Resized(cluster, t))
	}
	return cluster.Room(t.Class)
}

// roomOfSize asks for the vCPUs and for the memory apart, each with the least of the other.
// The oracle's limits judge them apart too, and so all types with the same vCPUs, or the same memory, share an answer.
func roomOfSize(ctx context.Context, cluster *adapter.Cluster, t v1alpha1.InstanceType) oraclefeed.Room {
	onlyCPUs := Resized(cluster, t)
	onlyMemory := onlyCPUs
	onlyCPUs.Memory, onlyMemory.CPUs = leastMemory, 1
	room, other := cluster.RoomResized(ctx, onlyMemory), cluster.RoomResized(ctx, onlyCPUs)
	if other.Fits < room.Fits || other.TooLarge {
		room = other
	}
	room.Size = Size(t)
	return room
}

// Resized is the shape of a generated type. It is zero for any other.
func Resized(cluster *adapter.Cluster, t v1alpha1.InstanceType) oraclefeed.Resized {
	if !t.Generated {
		return oraclefeed.Resized{}
	}
	base, _ := cluster.Fleet().Class(t.Class)
	// The class may be gone, and messages should still name it.
	base.Name = t.Class
	return base.Resized(t.CPUs, t.Memory.Value(), t.WithoutDataDisk)
}

// Size is the type's hardware.
func Size(t v1alpha1.InstanceType) talosnode.Size {
	return talosnode.Size{CPUs: t.CPUs, Memory: t.Memory.Value(), Disk: t.Disk.Value()}
}

// Offers describes the instance types of one node class, as one NodePool gets them.
// It remembers the patches that it has read, so it is for one task and one goroutine.
type Offers struct {
	predictor *predictor.Predictor
	extends   string
	status    v1alpha1.Status
	plans     map[planKey]predictor.Templates
	// inherited are the labels that the user's patches give every Node.
	inherited map[string]string
	// names are the well-known labels that the user has chosen, in a patch or in the NodePool.
	names map[string]string
}

// planKey is what, beside its size, decides a type's Node.
type planKey struct {
	class           string
	withoutDataDisk bool
}

// NewOffers takes the labels of a NodePool's template, or of a NodeClaim that was made from it.
func NewOffers(nodes *predictor.Predictor, extends string, status v1alpha1.Status, poolLabels map[string]string) Offers {
	// An error here comes again with each type, and makes it unavailable.
	template, _ := nodes.Template(fleet.Spec{Extends: extends}, talosnode.Size{}, nil)
	return Offers{
		predictor: nodes, extends: extends, status: status, plans: map[planKey]predictor.Templates{}, inherited: template.Labels,
		names: chosenNames(samples(status), template.Labels, poolLabels),
	}
}

// Labels are the well-known labels of the type's nodes. Other labels of the user's patches are
// left to Talos: on a NodeClaim, they would be copied onto the Node and could make it drift.
func (o Offers) Labels(t v1alpha1.InstanceType) map[string]string {
	labels := TypeLabels(t)
	maps.Copy(labels, o.names)
	return labels
}

// Contested returns those of a NodeClaim's labels that the user's patches give another value. Only they
// belong in the machine's patch, or Talos would undo them. Karpenter itself puts the rest on the Node.
func (o Offers) Contested(claimLabels map[string]string) map[string]string {
	contested := map[string]string{}
	for key, value := range claimLabels {
		if inherited, set := o.inherited[key]; set && inherited != value {
			contested[key] = value
		}
	}
	return contested
}

func (o Offers) template(t v1alpha1.InstanceType) (talosnode.Template, error) {
	devices := corev1.ResourceList{}
	for name, count := range t.Resources {
		devices[corev1.ResourceName(name)] = *resource.NewQuantity(count, resource.DecimalSI)
	}
	key := planKey{t.Class, t.WithoutDataDisk}
	if o.plans[key] == nil {
		o.plans[key] = o.predictor.Templates(fleet.Spec{Class: t.Class, Extends: o.extends, WithoutDataDisk: t.WithoutDataDisk})
	}
	return o.plans[key](Size(t), devices)
}

// requirements are the type's labels, in the form in which Karpenter compares them.
func (o Offers) requirements(t v1alpha1.InstanceType) scheduling.Requirements {
	requirements := scheduling.NewLabelRequirements(o.Labels(t))
	// Karpenter takes a well-known label that a type does not mention for one that it may have.
	for _, key := range []string{v1alpha1.LabelGPUCount, corev1.LabelTopologyRegion, corev1.LabelWindowsBuild} {
		if !requirements.Has(key) {
			requirements.Add(scheduling.NewRequirement(key, corev1.NodeSelectorOpDoesNotExist))
		}
	}
	return requirements
}

// Offer builds a new object each time, because Karpenter remembers an instance type's first availability.
func (o Offers) Offer(t v1alpha1.InstanceType, available bool) *cloudprovider.InstanceType {
	template, err := o.template(t)
	requirements := o.requirements(t)
	return &cloudprovider.InstanceType{
		Name: t.Name, Requirements: requirements, Capacity: template.Capacity,
		Overhead: &cloudprovider.InstanceTypeOverhead{SystemReserved: template.Reserved},
		Offerings: cloudprovider.Offerings{
			offering(requirements.Get(corev1.LabelTopologyZone).Any(), talosnode.Price(template.Capacity), available && err == nil),
		},
	}
}

// KeepZone gives an offer an unavailable offering in a zone, unless it has one there.
// Karpenter replaces a node whose type has no offering in the zone of its NodeClaim.
func KeepZone(offer *cloudprovider.InstanceType, zone string) {
	if !slices.ContainsFunc(offer.Offerings, func(o *cloudprovider.Offering) bool { return o.Zone() == zone }) {
		offer.Offerings = append(offer.Offerings, offering(zone, offer.Offerings[0].Price, false))
	}
}

func offering(zone string, price float64, available bool) *cloudprovider.Offering {
	return &cloudprovider.Offering{
		Requirements: scheduling.NewLabelRequirements(map[string]string{
			corev1.LabelTopologyZone:    zone,
			karpv1.CapacityTypeLabelKey: karpv1.CapacityTypeOnDemand,
		}),
		Price: price, Available: available,
	}
}
