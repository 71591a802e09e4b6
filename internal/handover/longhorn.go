package handover

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/headroom-oracle/headroom/internal/kubeview"
)

const labelLonghornComponent = "longhorn.io/component"

// isInstanceManager holds for the pod that serves a node's Longhorn volumes and replicas. It never ends by itself.
//
// Longhorn says that it needs the node by a budget on this pod, and deletes the budget once a cordoned node can go.
// A drain goes by that budget and never evicts the pod, so it does not matter if Longhorn starts the pod again.
func isInstanceManager(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOf(pod)
	return owner != nil && owner.Kind == "InstanceManager" && strings.HasPrefix(owner.APIVersion, "longhorn.io/")
}

// mayAttachVolume holds for a pod that may be why Longhorn needs its node. A share manager attaches a volume for pods elsewhere.
func mayAttachVolume(pod *corev1.Pod) bool {
	return len(kubeview.ClaimedVolumes(pod)) > 0 || pod.Labels[labelLonghornComponent] == "share-manager"
}

// longhornBudget returns the budget by which Longhorn keeps the node, or nil.
func (n nodeState) longhornBudget() *policyv1.PodDisruptionBudget {
	for _, pod := range filter(n.pods, isInstanceManager) {
		for _, budget := range n.budgets {
			if isSpent(budget) && covers(budget, pod) {
				return budget
			}
		}
	}
	return nil
}

func longhornNeedsNode(budget *policyv1.PodDisruptionBudget) string {
	return fmt.Sprintf("Longhorn still needs its node, for a replica or an attached volume: disruption budget %s/%s allows no eviction",
		budget.Namespace, budget.Name)
}
