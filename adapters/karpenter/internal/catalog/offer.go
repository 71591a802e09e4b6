package catalog

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/scheduling"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/v1alpha1"
	"github.com/headroom-oracle/headroom/internal/fleet"
)

// Labels are those of the type's nodes.
func Labels(t v1alpha1.InstanceType) map[string]string {
	labels := map[string]string{
		corev1.LabelInstanceTypeStable: t.Name,
		corev1.LabelTopologyZone:       t.Zone,
		corev1.LabelArchStable:         t.Arch,
		corev1.LabelOSStable:           "linux",
		karpv1.CapacityTypeLabelKey:    karpv1.CapacityTypeOnDemand,
		v1alpha1.LabelCategory:         category(t),
		v1alpha1.LabelFamily:           t.Family,
		v1alpha1.LabelGeneration:       fmt.Sprint(t.Generation),
		v1alpha1.LabelCPU:              fmt.Sprint(t.CPUs),
		v1alpha1.LabelMemory:           fmt.Sprint(t.Memory.Value() / mebibyte),
	}
	var gpus int64
	for name, count := range t.Resources {
		if strings.HasSuffix(name, "/gpu") {
			gpus += count
			labels[v1alpha1.LabelGPUCount] = fmt.Sprint(gpus)
		}
	}
	return labels
}

// category follows the public clouds, whose three kinds have 2, 4 and 8 GiB per vCPU.
func category(t v1alpha1.InstanceType) string {
	switch perCPU := t.Memory.Value() / max(t.CPUs, 1); {
	case perCPU < 3*gibibyte:
		return "compute"
	case perCPU < 6*gibibyte:
		return "general"
	default:
		return "memory"
	}
}

// Room is the oracle's answer for the type. It is 0 while the status is behind Omni.
func Room(ctx context.Context, cluster *fleet.Cluster, t v1alpha1.InstanceType) fleet.Room {
	if class, _ := cluster.Fleet().Class(t.Class); cluster.Blocked() == nil && class.Revision != t.Revision {
		return fleet.Room{Reason: "class " + t.Class + " has changed or is gone: see the status of the OmniNodeClass"}
	}
	if t.Generated {
		return cluster.RoomResized(ctx, t.Class, t.CPUs, t.Memory.Value())
	}
	return cluster.Room(t.Class)
}

// Offer builds a new object each time, because Karpenter remembers an instance type's first availability.
func Offer(cluster *fleet.Cluster, extends string, t v1alpha1.InstanceType, available bool) *cloudprovider.InstanceType {
	size := fleet.Size{CPUs: t.CPUs, Memory: t.Memory.Value(), Disk: t.Disk.Value()}
	template, err := cluster.Template(fleet.Spec{Extends: extends}, size)
	for name, count := range t.Resources {
		template.Capacity[corev1.ResourceName(name)] = *resource.NewQuantity(count, resource.DecimalSI)
	}
	requirements := scheduling.NewLabelRequirements(Labels(t))
	// Karpenter takes a well-known label that a type does not mention for one that it may have.
	for _, key := range []string{v1alpha1.LabelGPUCount, corev1.LabelTopologyRegion, corev1.LabelWindowsBuild} {
		if !requirements.Has(key) {
			requirements.Add(scheduling.NewRequirement(key, corev1.NodeSelectorOpDoesNotExist))
		}
	}
	return &cloudprovider.InstanceType{
		Name: t.Name, Requirements: requirements, Capacity: template.Capacity,
		Overhead: &cloudprovider.InstanceTypeOverhead{SystemReserved: template.Reserved},
		Offerings: cloudprovider.Offerings{{
			Requirements: scheduling.NewRequirements(requirements.Get(corev1.LabelTopologyZone), requirements.Get(karpv1.CapacityTypeLabelKey)),
			Price:        fleet.Price(template.Capacity), Available: available && err == nil,
		}},
	}
}
