package catalog

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/v1alpha1"
)

// nameable are the well-known labels whose values are only names, which users may choose.
// The others state a fact about the machine, or are how Karpenter finds a node's type and price.
var nameable = []string{
	corev1.LabelTopologyZone, corev1.LabelTopologyRegion, corev1.LabelWindowsBuild,
	v1alpha1.LabelCategory, v1alpha1.LabelFamily, v1alpha1.LabelGeneration,
}

// TypeLabels are those of the type's nodes where the user sets none.
func TypeLabels(t v1alpha1.InstanceType) map[string]string {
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

// namesIn picks the nameable labels. As in Karpenter, an old beta key stands for the one that replaced it.
func namesIn(labels map[string]string) map[string]string {
	names := map[string]string{}
	for old, key := range karpv1.NormalizedLabels {
		if value, set := labels[old]; set && slices.Contains(nameable, key) {
			names[key] = value
		}
	}
	for _, key := range nameable {
		if value, set := labels[key]; set {
			names[key] = value
		}
	}
	return names
}

// chosenNames returns the nameable labels that the user has set for all of the types.
//
// A NodePool's label wins over a patch's, because Karpenter copies it onto the Node. But if some types
// have its value already, it selects those and names none: a pool in zone nas2 stays on host nas2.
func chosenNames(types []v1alpha1.InstanceType, ofPatches, ofPool map[string]string) map[string]string {
	names := namesIn(ofPatches)
	for key, value := range namesIn(ofPool) {
		selects := slices.ContainsFunc(types, func(t v1alpha1.InstanceType) bool { return TypeLabels(t)[key] == value })
		if selects && names[key] != value {
			delete(names, key)
		} else {
			names[key] = value
		}
	}
	return names
}

// overruled has a warning for each well-known label that a patch sets to another value than the type must have.
func overruled(t v1alpha1.InstanceType, ofPatches map[string]string) (warnings []string) {
	own := TypeLabels(t)
	for _, key := range slices.Sorted(maps.Keys(own)) {
		if value, set := ofPatches[key]; set && value != own[key] && !slices.Contains(nameable, key) {
			warnings = append(warnings, fmt.Sprintf(
				"a config patch sets the label %s to %q, but Karpenter needs it to describe the instance type, so nodes get the type's value: use another key",
				key, value))
		}
	}
	return warnings
}
