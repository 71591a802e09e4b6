// Package kubeview keeps a cluster's Nodes, pods and disruption budgets in memory, on client-go's informers.
//
// While an informer is not synced, or its watch is broken, there is a gap, and reads fail. An open watch can
// still lag, so a step that cannot be undone reads through Direct. Where the adapter has the right to list
// but not to watch, each read goes to the API server.
package kubeview

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// View is one cluster's Kubernetes. It is safe for concurrent use.
// The objects that it returns are shared, and must not be changed.
type View struct {
	// Client is for writes.
	Client kubernetes.Interface
	// Direct is for the last look before a step that cannot be undone.
	Direct Direct

	nodes, pods, budgets *follower
}

// New makes no connection. Reads wait until Run has tried once.
func New(client kubernetes.Interface, log *slog.Logger) *View {
	return &View{
		Client:  client,
		Direct:  Direct{client},
		nodes:   newFollower(nodeKind(client), log),
		pods:    newFollower(podKind(client), log),
		budgets: newFollower(budgetKind(client), log),
	}
}

// Run keeps the view current until ctx ends.
func (v *View) Run(ctx context.Context) {
	var running sync.WaitGroup
	for _, f := range []*follower{v.nodes, v.pods, v.budgets} {
		running.Go(func() { f.run(ctx) })
	}
	running.Wait()
}

// Gap says why some part of the view is not current, or is nil.
// Without the right to watch, a gap shows only as a read that fails.
func (v *View) Gap(ctx context.Context) error {
	for _, f := range []*follower{v.nodes, v.pods, v.budgets} {
		if _, err := f.current(ctx); err != nil && !errors.Is(err, errMayNotWatch) {
			return err
		}
	}
	return nil
}

// Nodes returns all Nodes.
func (v *View) Nodes(ctx context.Context) ([]*corev1.Node, error) {
	store, err := v.nodes.current(ctx)
	switch {
	case errors.Is(err, errMayNotWatch):
		return v.Direct.Nodes(ctx)
	case err != nil:
		return nil, err
	}
	return sorted[*corev1.Node](store.List()), nil
}

// Node returns nil if there is no such Node.
func (v *View) Node(ctx context.Context, name string) (*corev1.Node, error) {
	store, err := v.nodes.current(ctx)
	switch {
	case errors.Is(err, errMayNotWatch):
		return v.Direct.Node(ctx, name)
	case err != nil:
		return nil, err
	}
	object, _, err := store.GetByKey(name)
	node, _ := object.(*corev1.Node)
	return node, err
}

// Pods returns the pods that have not finished. Of one that has a node, rely only on its metadata, that node's
// name, its restart policy, tolerations, grace period and host ports, the sum of its requests, and the volumes that come from claims.
func (v *View) Pods(ctx context.Context) ([]*corev1.Pod, error) {
	store, err := v.pods.current(ctx)
	switch {
	case errors.Is(err, errMayNotWatch):
		return v.Direct.pods(ctx, unfinished)
	case err != nil:
		return nil, err
	}
	return sorted[*corev1.Pod](store.List()), nil
}

// PodsOn is Pods for one node. For the empty name it returns the pods that have no node yet, which are whole.
func (v *View) PodsOn(ctx context.Context, nodeName string) ([]*corev1.Pod, error) {
	store, err := v.pods.current(ctx)
	switch {
	case errors.Is(err, errMayNotWatch):
		return v.Direct.PodsOn(ctx, nodeName)
	case err != nil:
		return nil, err
	}
	objects, err := store.ByIndex(byNode, nodeName)
	return sorted[*corev1.Pod](objects), err
}

// Budgets returns all disruption budgets.
func (v *View) Budgets(ctx context.Context) ([]*policyv1.PodDisruptionBudget, error) {
	store, err := v.budgets.current(ctx)
	switch {
	case errors.Is(err, errMayNotWatch):
		return v.Direct.Budgets(ctx)
	case err != nil:
		return nil, err
	}
	return sorted[*policyv1.PodDisruptionBudget](store.List()), nil
}

// sorted puts a store's objects in a fixed order, so that a message names the same one each time.
func sorted[T metav1.Object](objects []any) []T {
	list := make([]T, len(objects))
	for i, object := range objects {
		list[i] = object.(T)
	}
	slices.SortFunc(list, func(a, b T) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
	return list
}
