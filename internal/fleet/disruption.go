package fleet

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// nodeState is what Kubernetes says about disrupting nodes.
type nodeState struct {
	nodes   []corev1.Node
	pods    []corev1.Pod
	budgets []policyv1.PodDisruptionBudget
}

func (c *Cluster) readNodes(ctx context.Context) (nodeState, error) {
	ctx, cancel := context.WithTimeout(ctx, writeDeadline)
	defer cancel()
	nodes, nodesErr := c.kube.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	pods, podsErr := c.kube.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "status.phase!=Succeeded,status.phase!=Failed"})
	budgets, budgetsErr := c.kube.PolicyV1().PodDisruptionBudgets("").List(ctx, metav1.ListOptions{})
	if err := cmp.Or(nodesErr, podsErr, budgetsErr); err != nil {
		return nodeState{}, fmt.Errorf("read what runs on the nodes: %w", err)
	}
	return nodeState{nodes.Items, pods.Items, budgets.Items}, nil
}

// protects honours the marks of both autoscalers, whichever runs.
func (s nodeState) protects(nodeName string) string {
	for _, node := range s.nodes {
		if node.Name == nodeName && (isOn(node.Annotations[doNotDisrupt]) || isOn(node.Annotations["cluster-autoscaler.kubernetes.io/scale-down-disabled"])) {
			return "its node is marked not to be disrupted"
		}
	}
	for _, pod := range s.pods {
		if nodeName == "" || pod.Spec.NodeName != nodeName || pod.DeletionTimestamp != nil {
			continue
		}
		if why := Undisruptable(pod); why != "" {
			return why
		}
		if owner := metav1.GetControllerOf(&pod); owner != nil && (owner.Kind == "DaemonSet" || owner.Kind == "Node") {
			continue
		}
		for _, budget := range s.budgets {
			selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
			if budget.Namespace == pod.Namespace && budget.Status.DisruptionsAllowed < 1 && (err != nil || selector.Matches(labels.Set(pod.Labels))) {
				return fmt.Sprintf("disruption budget %s/%s allows no eviction", budget.Namespace, budget.Name)
			}
		}
	}
	return ""
}

const doNotDisrupt = "karpenter.sh/do-not-disrupt"

// Undisruptable says why a pod must not be evicted, or is empty.
func Undisruptable(pod corev1.Pod) string {
	if isOn(pod.Annotations[doNotDisrupt]) || strings.EqualFold(pod.Annotations["cluster-autoscaler.kubernetes.io/safe-to-evict"], "false") {
		return fmt.Sprintf("pod %s/%s is marked not to be disrupted", pod.Namespace, pod.Name)
	}
	return ""
}

// isOn errs on the side of keeping: Karpenter's mark may also be a duration.
func isOn(mark string) bool { return mark != "" && !strings.EqualFold(mark, "false") }
