package handover

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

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

// on returns the state of one node. It has neither a Node nor pods if there is no Node of that name.
func (w workloads) on(nodeName string) nodeState {
	i := slices.IndexFunc(w.nodes, func(n *corev1.Node) bool { return n.Name == nodeName })
	if i < 0 {
		return nodeState{}
	}
	pods := filter(w.pods, func(pod *corev1.Pod) bool { return pod.Spec.NodeName == nodeName })
	return nodeState{node: w.nodes[i], pods: pods, budgets: w.budgets}
}
