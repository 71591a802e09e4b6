package handover

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/headroom-oracle/headroom/internal/kubeview"
)

const (
	labelLonghornComponent = "longhorn.io/component"
	labelLonghornNode      = "longhorn.io/node"
)

// mayAttachVolume holds for a pod that may be why Longhorn needs its node. A share manager attaches a volume for pods elsewhere.
func mayAttachVolume(pod *corev1.Pod) bool {
	return len(kubeview.ClaimedVolumes(pod)) > 0 || pod.Labels[labelLonghornComponent] == "share-manager"
}

// longhornBudget returns the budget by which Longhorn keeps the node, or nil.
//
// Longhorn puts that budget on the node's instance manager, and deletes it once a cordoned node can go.
// A drain goes by the budget and never evicts the pod, so it does not matter if Longhorn starts the pod again.
func (n nodeState) longhornBudget() *policyv1.PodDisruptionBudget {
	managers := filter(n.pods, kubeview.IsInstanceManager)
	for _, budget := range filter(n.budgets, isSpent) {
		coversManager := slices.ContainsFunc(managers, func(pod *corev1.Pod) bool { return covers(budget, pod) })
		if coversManager || n.isNamedBy(budget) {
			return budget
		}
	}
	return nil
}

// isNamedBy says that a budget is for this node's instance manager, even if that pod is down. The replicas are still there then.
func (n nodeState) isNamedBy(budget *policyv1.PodDisruptionBudget) bool {
	if n.node == nil || budget.Spec.Selector == nil {
		return false
	}
	selects := budget.Spec.Selector.MatchLabels
	return selects[labelLonghornComponent] == "instance-manager" && selects[labelLonghornNode] == n.node.Name
}

func longhornNeedsNode(budget *policyv1.PodDisruptionBudget) string {
	return fmt.Sprintf("Longhorn still needs its node, for a replica or an attached volume: disruption budget %s/%s allows no eviction",
		budget.Namespace, budget.Name)
}
