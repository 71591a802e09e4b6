package longhornsim

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// cluster is what one round has read from Kubernetes.
type cluster struct {
	// workers holds the Nodes on which Longhorn runs. It does not tolerate a control plane's taint.
	workers map[string]corev1.Node
	pods    []corev1.Pod
	// budgets holds the names of Longhorn's budgets.
	budgets map[string]bool
}

func readCluster(ctx context.Context, client kubernetes.Interface) (cluster, error) {
	c := cluster{workers: map[string]corev1.Node{}, budgets: map[string]bool{}}
	nodes, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: "!node-role.kubernetes.io/control-plane"})
	if err != nil {
		return c, err
	}
	for _, node := range nodes.Items {
		c.workers[node.Name] = node
	}
	pods, err := client.CoreV1().Pods("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return c, err
	}
	c.pods = pods.Items
	budgets, err := client.PolicyV1().PodDisruptionBudgets(Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return c, err
	}
	for _, budget := range budgets.Items {
		c.budgets[budget.Name] = true
	}
	return c, nil
}

// isSchedulable is false also for a Node that is gone.
func (c cluster) isSchedulable(nodeName string) bool {
	node, exists := c.workers[nodeName]
	return exists && !node.Spec.Unschedulable
}

// managerOn returns nil if the node has no instance manager's pod.
func (c cluster) managerOn(nodeName string) *corev1.Pod {
	for i, pod := range c.pods {
		if pod.Namespace == Namespace && pod.Name == managerName(nodeName) {
			return &c.pods[i]
		}
	}
	return nil
}

func (c cluster) runsManager(nodeName string) bool {
	pod := c.managerOn(nodeName)
	return pod != nil && pod.DeletionTimestamp == nil && pod.Status.Phase == corev1.PodRunning
}

// userOf returns the node of a pod that mounts the claim, or is empty. A pod that is ending still does.
func (c cluster) userOf(claim string) string {
	for _, pod := range c.pods {
		for _, v := range pod.Spec.Volumes {
			if pod.Spec.NodeName != "" && v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == claim {
				return pod.Spec.NodeName
			}
		}
	}
	return ""
}
