package fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
)

// LabelDraining marks a node that an adapter has cordoned, so that its drain outlasts a restart.
const LabelDraining = "headroom.dev/draining"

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
	var draining bool
	for _, node := range s.nodes {
		if node.Name != nodeName {
			continue
		}
		if why := Marked(node); why != "" {
			return why
		}
		draining = has(node.Labels, LabelDraining)
	}
	for _, pod := range s.podsOn(nodeName) {
		if why := Undisruptable(pod); why != "" {
			return why
		}
	}
	// A drain that began before a restart may itself have used the budget up, and waits for it.
	if draining {
		return ""
	}
	for _, budget := range s.budgetsOn(nodeName) {
		if budget.Status.DisruptionsAllowed < 1 {
			return fmt.Sprintf("disruption budget %s/%s allows no eviction", budget.Namespace, budget.Name)
		}
	}
	return ""
}

func (s nodeState) podsOn(nodeName string) (pods []corev1.Pod) {
	for _, pod := range s.pods {
		if nodeName != "" && pod.Spec.NodeName == nodeName && pod.DeletionTimestamp == nil {
			pods = append(pods, pod)
		}
	}
	return pods
}

// budgetsOn lists the budgets that a drain of the node would draw on.
func (s nodeState) budgetsOn(nodeName string) []policyv1.PodDisruptionBudget {
	evicted := slices.DeleteFunc(s.podsOn(nodeName), func(pod corev1.Pod) bool {
		owner := metav1.GetControllerOf(&pod)
		return owner != nil && (owner.Kind == "DaemonSet" || owner.Kind == "Node")
	})
	return slices.DeleteFunc(slices.Clone(s.budgets), func(budget policyv1.PodDisruptionBudget) bool {
		selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
		return !slices.ContainsFunc(evicted, func(pod corev1.Pod) bool {
			return budget.Namespace == pod.Namespace && (err != nil || selector.Matches(labels.Set(pod.Labels)))
		})
	})
}

// inTurn returns the due machines that share no budget with each other or with a node that is
// being drained. The others wait to see what that budget allows afterwards.
func (s nodeState) inTurn(due []Machine, draining []string) []Machine {
	drawnOn := map[types.UID]bool{}
	draw := func(nodeName string) {
		for _, budget := range s.budgetsOn(nodeName) {
			drawnOn[budget.UID] = true
		}
	}
	for _, nodeName := range draining {
		draw(nodeName)
	}
	var first []Machine
	for _, m := range due {
		if !slices.ContainsFunc(s.budgetsOn(m.NodeName), func(b policyv1.PodDisruptionBudget) bool { return drawnOn[b.UID] }) {
			first = append(first, m)
			draw(m.NodeName)
		}
	}
	return first
}

// Marked says why a node must not be drained, or is empty.
func Marked(node corev1.Node) string {
	if isOn(node.Annotations[doNotDisrupt]) || isOn(node.Annotations["cluster-autoscaler.kubernetes.io/scale-down-disabled"]) {
		return "its node is marked not to be disrupted"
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
