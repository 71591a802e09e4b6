package handover

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/kubeview"
)

// workloads is what runs in the cluster, and what limits its disruption.
type workloads struct {
	nodes   []*corev1.Node
	pods    []*corev1.Pod
	budgets []*policyv1.PodDisruptionBudget
}

func readWorkloads(ctx context.Context, kube *kubeview.View) (w workloads, err error) {
	if w.nodes, err = kube.Nodes(ctx); err != nil {
		return w, err
	}
	if w.pods, err = kube.Pods(ctx); err != nil {
		return w, err
	}
	w.budgets, err = kube.Budgets(ctx)
	return w, err
}

// node returns an empty Node if there is none of that name.
func (w workloads) node(name string) *corev1.Node {
	if i := slices.IndexFunc(w.nodes, func(n *corev1.Node) bool { return n.Name == name }); i >= 0 {
		return w.nodes[i]
	}
	return &corev1.Node{}
}

// hasDrainBegun says that a node still has a handover's cordon, as it does after a restart of the adapter.
func (w workloads) hasDrainBegun(nodeName string) bool {
	node := w.node(nodeName)
	return hasDrainingLabel(node) && node.Spec.Unschedulable
}

// obstacleOn says why no drain of a node may start, or is empty.
func (w workloads) obstacleOn(nodeName string) string {
	if why := doNotDisrupt(w.node(nodeName), w.podsOn(nodeName)); why != "" {
		return why
	}
	// A drain that began before a restart may itself have used the budget up, and waits for it.
	if w.hasDrainBegun(nodeName) {
		return ""
	}
	for _, budget := range w.budgetsOn(nodeName) {
		if budget.Status.DisruptionsAllowed < 1 {
			return fmt.Sprintf("disruption budget %s/%s allows no eviction", budget.Namespace, budget.Name)
		}
	}
	return ""
}

// podsOn leaves out the pods that are already ending.
func (w workloads) podsOn(nodeName string) (pods []*corev1.Pod) {
	for _, pod := range w.pods {
		if nodeName != "" && pod.Spec.NodeName == nodeName && pod.DeletionTimestamp == nil {
			pods = append(pods, pod)
		}
	}
	return pods
}

// budgetsOn lists the budgets that a drain of the node would draw on.
func (w workloads) budgetsOn(nodeName string) (budgets []*policyv1.PodDisruptionBudget) {
	evicted := slices.DeleteFunc(w.podsOn(nodeName), goesWithItsNode)
	for _, budget := range w.budgets {
		if slices.ContainsFunc(evicted, func(pod *corev1.Pod) bool { return covers(budget, pod) }) {
			budgets = append(budgets, budget)
		}
	}
	return budgets
}

// covers takes a budget whose selector cannot be read to cover its whole namespace.
func covers(budget *policyv1.PodDisruptionBudget, pod *corev1.Pod) bool {
	if budget.Namespace != pod.Namespace {
		return false
	}
	selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
	return err != nil || selector.Matches(labels.Set(pod.Labels))
}

// firstInTurn returns the due machines that share no budget with each other or with a node that is
// being drained. The others wait to see what that budget allows afterwards.
func (w workloads) firstInTurn(due []fleet.Machine, drainingNodes []string) (first []fleet.Machine) {
	inUse := map[types.UID]bool{}
	use := func(nodeName string) {
		for _, budget := range w.budgetsOn(nodeName) {
			inUse[budget.UID] = true
		}
	}
	isInUse := func(budget *policyv1.PodDisruptionBudget) bool { return inUse[budget.UID] }
	for _, nodeName := range drainingNodes {
		use(nodeName)
	}
	for _, m := range due {
		if !slices.ContainsFunc(w.budgetsOn(m.NodeName), isInUse) {
			first = append(first, m)
			use(m.NodeName)
		}
	}
	return first
}
