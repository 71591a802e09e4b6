package demand

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/storage/ephemeral"
	"k8s.io/component-helpers/storage/volume"
)

// Storage holds a cluster's volumes by name. A pod that needs something that is missing here does not count.
type Storage struct {
	Claims  map[types.NamespacedName]*corev1.PersistentVolumeClaim
	Volumes map[string]*corev1.PersistentVolume
	Classes map[string]*storagev1.StorageClass
}

// NeedsStorage says whether Pack needs the Storage to count a pod.
func NeedsStorage(pod *corev1.Pod) bool { return len(claimsOf(pod)) > 0 }

func claimsOf(pod *corev1.Pod) (names []string) {
	for _, v := range pod.Spec.Volumes {
		switch {
		case v.PersistentVolumeClaim != nil:
			names = append(names, v.PersistentVolumeClaim.ClaimName)
		case v.Ephemeral != nil:
			names = append(names, ephemeral.VolumeClaimName(pod, &v))
		}
	}
	return names
}

// placesFor returns what a node must match to mount a pod's volumes, unless no new node could.
func (s Storage) placesFor(pod *corev1.Pod) (places []*corev1.NodeSelector, mountable bool) {
	// Only the scheduler's words show that another pod has a volume which is for one pod alone.
	if verdict := schedulersVerdict(pod); verdict != nil && strings.Contains(verdict.Message, string(corev1.ReadWriteOncePod)) {
		return nil, false
	}
	for _, name := range claimsOf(pod) {
		place, usable := s.placeOf(s.Claims[types.NamespacedName{Namespace: pod.Namespace, Name: name}])
		if !usable {
			return nil, false
		}
		places = append(places, place)
	}
	return slices.DeleteFunc(places, func(place *corev1.NodeSelector) bool { return place == nil }), true
}

// placeOf returns nil for a claim that any node can mount.
func (s Storage) placeOf(claim *corev1.PersistentVolumeClaim) (place *corev1.NodeSelector, usable bool) {
	switch {
	case claim == nil || claim.DeletionTimestamp != nil:
		return nil, false
	case claim.Status.Phase == corev1.ClaimBound:
		bound := s.Volumes[claim.Spec.VolumeName]
		if bound == nil || bound.Spec.NodeAffinity == nil {
			return nil, bound != nil
		}
		return bound.Spec.NodeAffinity.Required, true
	case claim.Spec.VolumeName != "" || volume.IsDelayBindingProvisioning(claim):
		// It is lost, or is being made for a node that exists.
		return nil, false
	}
	class := s.Classes[volume.GetPersistentVolumeClaimClass(claim)]
	if class == nil || !provisionsForEachPod(class) {
		return nil, false
	}
	return selectorOf(class.AllowedTopologies), true
}

// provisionsForEachPod says whether a class makes a volume once its pod has a node.
func provisionsForEachPod(class *storagev1.StorageClass) bool {
	waits := class.VolumeBindingMode != nil && *class.VolumeBindingMode == storagev1.VolumeBindingWaitForFirstConsumer
	return waits && class.Provisioner != volume.NotSupportedProvisioner
}

func selectorOf(topologies []corev1.TopologySelectorTerm) *corev1.NodeSelector {
	if len(topologies) == 0 {
		return nil
	}
	selector := &corev1.NodeSelector{}
	for _, topology := range topologies {
		var term corev1.NodeSelectorTerm
		for _, label := range topology.MatchLabelExpressions {
			term.MatchExpressions = append(term.MatchExpressions,
				corev1.NodeSelectorRequirement{Key: label.Key, Operator: corev1.NodeSelectorOpIn, Values: label.Values})
		}
		selector.NodeSelectorTerms = append(selector.NodeSelectorTerms, term)
	}
	return selector
}
