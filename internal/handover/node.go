package handover

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/headroom-oracle/headroom/internal/kubeview"
)

// nodeState is one Node, its pods, and the cluster's disruption budgets.
type nodeState struct {
	// node is nil if there is none.
	node    *corev1.Node
	pods    []*corev1.Pod
	budgets []*policyv1.PodDisruptionBudget
}

// nodeReader is the view, or the API server itself.
type nodeReader interface {
	Node(ctx context.Context, name string) (*corev1.Node, error)
	PodsOn(ctx context.Context, nodeName string) ([]*corev1.Pod, error)
	Budgets(ctx context.Context) ([]*policyv1.PodDisruptionBudget, error)
}

// readNode reads what isEmpty needs. That includes the budgets, since one of Longhorn's can keep a node without pods.
func readNode(ctx context.Context, from nodeReader, name string) (n nodeState, err error) {
	if name == "" {
		return n, nil
	}
	if n.node, err = from.Node(ctx, name); n.node == nil {
		return n, err
	}
	if n.pods, err = from.PodsOn(ctx, name); err == nil {
		n.budgets, err = from.Budgets(ctx)
	}
	return n, err
}

// isEmpty says that nothing on the node keeps its machine from going.
func (n nodeState) isEmpty() bool { return len(n.podsInTheWay()) == 0 && n.longhornBudget() == nil }

// podsInTheWay returns the pods that must have ended before the machine goes.
func (n nodeState) podsInTheWay() []*corev1.Pod {
	return filter(n.pods, func(pod *corev1.Pod) bool {
		neverConfirmed := shouldHaveEnded(pod) && !kubeview.IsReady(n.node)
		return !kubeview.GoesWithItsNode(pod) && !neverConfirmed
	})
}

// podsToEvict returns the pods in the way that are not ending yet.
func (n nodeState) podsToEvict() []*corev1.Pod { return slices.DeleteFunc(n.podsInTheWay(), isEnding) }

// budgetsInPlay lists the budgets that a drain would draw on.
func (n nodeState) budgetsInPlay() []*policyv1.PodDisruptionBudget {
	return filter(n.budgets, func(budget *policyv1.PodDisruptionBudget) bool { return len(n.podsUnder(budget)) > 0 })
}

// shortBudgets lists the budgets that allow fewer evictions now than the drain needs.
func (n nodeState) shortBudgets() []*policyv1.PodDisruptionBudget {
	return filter(n.budgetsInPlay(), func(budget *policyv1.PodDisruptionBudget) bool {
		return int(budget.Status.DisruptionsAllowed) < len(n.podsUnder(budget))
	})
}

func (n nodeState) podsUnder(budget *policyv1.PodDisruptionBudget) []*corev1.Pod {
	return filter(n.podsToEvict(), func(pod *corev1.Pod) bool { return covers(budget, pod) })
}

func isSpent(budget *policyv1.PodDisruptionBudget) bool { return budget.Status.DisruptionsAllowed < 1 }

// covers takes a budget whose selector cannot be read to cover its whole namespace.
func covers(budget *policyv1.PodDisruptionBudget, pod *corev1.Pod) bool {
	if budget.Namespace != pod.Namespace {
		return false
	}
	selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
	return err != nil || selector.Matches(labels.Set(pod.Labels))
}
