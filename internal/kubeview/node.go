package kubeview

import corev1 "k8s.io/api/core/v1"

// IsReady says whether a Node's kubelet reports it healthy.
func IsReady(node *corev1.Node) bool { return readiness(node) == corev1.ConditionTrue }

// IsReporting says whether a Node's kubelet reports at all.
func IsReporting(node *corev1.Node) bool { return readiness(node) != corev1.ConditionUnknown }

func readiness(node *corev1.Node) corev1.ConditionStatus {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition.Status
		}
	}
	return corev1.ConditionUnknown
}
