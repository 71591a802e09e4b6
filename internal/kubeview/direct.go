package kubeview

import (
	"context"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/kubernetes"
)

// callTimeout bounds every request but a watch.
const callTimeout = 10 * time.Second

// Direct reads from the API server itself.
type Direct struct{ client kubernetes.Interface }

// Nodes returns all Nodes.
func (d Direct) Nodes(ctx context.Context) ([]*corev1.Node, error) { return d.NodesWithLabel(ctx, "") }

// NodesWithLabel returns the Nodes that have a label, whatever its value.
func (d Direct) NodesWithLabel(ctx context.Context, key string) ([]*corev1.Node, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	list, err := d.client.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: key})
	if err != nil {
		return nil, fmt.Errorf("list nodes: %w", err)
	}
	return pointers(list.Items), nil
}

// Node returns nil if there is no such Node.
func (d Direct) Node(ctx context.Context, name string) (*corev1.Node, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	node, err := d.client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("read node %s: %w", name, err)
	}
	return node, nil
}

// PodsOn returns a node's pods that have not finished.
func (d Direct) PodsOn(ctx context.Context, nodeName string) ([]*corev1.Pod, error) {
	return d.pods(ctx, fields.AndSelectors(fields.OneTermEqualSelector("spec.nodeName", nodeName), unfinished))
}

// NodeLeases returns the Leases that kubelets renew.
func (d Direct) NodeLeases(ctx context.Context) ([]*coordinationv1.Lease, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	list, err := d.client.CoordinationV1().Leases(corev1.NamespaceNodeLease).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("list the leases of nodes: %w", err)
	}
	return pointers(list.Items), nil
}

func (d Direct) pods(ctx context.Context, which fields.Selector) ([]*corev1.Pod, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	list, err := d.client.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: which.String()})
	if err != nil {
		return nil, fmt.Errorf("list pods: %w", err)
	}
	return pointers(list.Items), nil
}

// Budgets returns all disruption budgets.
func (d Direct) Budgets(ctx context.Context) ([]*policyv1.PodDisruptionBudget, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	list, err := d.client.PolicyV1().PodDisruptionBudgets("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("list disruption budgets: %w", err)
	}
	return pointers(list.Items), nil
}

func pointers[T any](items []T) []*T {
	list := make([]*T, len(items))
	for i := range items {
		list[i] = &items[i]
	}
	return list
}
