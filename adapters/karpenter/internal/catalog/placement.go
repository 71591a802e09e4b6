package catalog

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/karpenter/pkg/scheduling"
	"sigs.k8s.io/karpenter/pkg/utils/daemonset"
	"sigs.k8s.io/karpenter/pkg/utils/resources"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/v1alpha1"
)

// sizeLabels are the labels that change when a VM is cut.
var sizeLabels = []string{corev1.LabelInstanceTypeStable, v1alpha1.LabelCPU, v1alpha1.LabelMemory, v1alpha1.LabelCategory}

// Placements returns the ways in which a pod can be placed: its node selector with each term of its required node affinity.
func Placements(pod *corev1.Pod) (placements []scheduling.Requirements) {
	terms := []corev1.NodeSelectorTerm{{}}
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.NodeAffinity != nil {
		if required := affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution; required != nil && len(required.NodeSelectorTerms) > 0 {
			terms = required.NodeSelectorTerms
		}
	}
	for _, term := range terms {
		placement := scheduling.NewLabelRequirements(pod.Spec.NodeSelector)
		placement.Add(scheduling.NewNodeSelectorRequirements(term.MatchExpressions...).Values()...)
		placements = append(placements, placement)
	}
	return placements
}

// SelectsSize says whether requirements can tell one size of a base from another.
func SelectsSize(requirements scheduling.Requirements) bool {
	return slices.ContainsFunc(sizeLabels, requirements.Has)
}

// Daemons are the DaemonSets that may run on a NodePool's nodes.
type Daemons []daemon

type daemon struct {
	pod        *corev1.Pod
	placements []scheduling.Requirements
	// requests count the pod itself too.
	requests corev1.ResourceList
}

// NewDaemons takes the requirements of a NodePool or a NodeClaim. It changes the sets.
func NewDaemons(sets []appsv1.DaemonSet, pool scheduling.Requirements) (daemons Daemons) {
	for i := range sets {
		pod := daemonset.PodForDaemonSet(&sets[i])
		placements := slices.DeleteFunc(Placements(pod), func(placement scheduling.Requirements) bool {
			return !pool.IsCompatible(placement, scheduling.AllowUndefinedWellKnownLabels)
		})
		if len(placements) > 0 {
			daemons = append(daemons, daemon{pod, placements, resources.RequestsForPods(pod)})
		}
	}
	return daemons
}

// Tolerating returns those whose template tolerates the taints.
func (all Daemons) Tolerating(taints []corev1.Taint) Daemons {
	repelling := slices.DeleteFunc(slices.Clone(taints), func(t corev1.Taint) bool { return t.Effect == corev1.TaintEffectPreferNoSchedule })
	return slices.DeleteFunc(slices.Clone(all), func(d daemon) bool { return scheduling.Taints(repelling).ToleratesPod(d.pod) != nil })
}

func (d daemon) runsOn(labels scheduling.Requirements) bool {
	return slices.ContainsFunc(d.placements, func(placement scheduling.Requirements) bool { return labels.Intersects(placement) == nil })
}

// Requests is what those of the daemons ask for that run on a type.
func (o Offers) Requests(daemons Daemons, t v1alpha1.InstanceType) corev1.ResourceList {
	sum := corev1.ResourceList{}
	if len(daemons) == 0 {
		return sum
	}
	labels := o.requirements(t)
	for _, d := range daemons {
		if d.runsOn(labels) {
			sum = resources.MergeInto(sum, d.requests)
		}
	}
	return sum
}

// Choosy returns the daemons that may run on some of the types and not on others.
// Karpenter may have left them out of a NodeClaim's requests, which have only the least that any of its types needs.
func (o Offers) Choosy(daemons Daemons) (choosy Daemons) {
	var kinds []scheduling.Requirements
	for _, t := range samples(o.status) {
		kinds = append(kinds, o.requirements(t))
	}
	for _, d := range daemons {
		shunsSome := slices.ContainsFunc(kinds, func(labels scheduling.Requirements) bool { return !d.runsOn(labels) })
		if shunsSome || slices.ContainsFunc(d.placements, SelectsSize) {
			choosy = append(choosy, d)
		}
	}
	return choosy
}
