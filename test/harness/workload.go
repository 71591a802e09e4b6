package harness

import (
	"cmp"
	"fmt"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Workload is a Deployment.
type Workload struct {
	Name        string
	Replicas    int
	CPU, Memory string
	GPUs        int
	// Annotations and Spec are YAML map entries for the pod, such as "nodeSelector: {a: b}".
	Annotations, Spec string
}

// Run creates or changes a workload.
func (k *Kube) Run(w Workload) {
	k.t.Helper()
	k.Apply(fmt.Sprintf(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  replicas: %[2]d
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}, annotations: {%[6]s}}
    spec: {containers: [{name: main, image: none, resources: {requests: {cpu: %[3]q, memory: %[4]q}, limits: {nvidia.com/gpu: %[5]d}}}], %[7]s}
`, w.Name, w.Replicas, cmp.Or(w.CPU, "100m"), cmp.Or(w.Memory, "100Mi"), w.GPUs, w.Annotations, w.Spec))
}

// Pods lists a workload's running pods.
func (k *Kube) Pods(t require.TestingT, workload string) []corev1.Pod {
	pods, err := k.CoreV1().Pods("").List(k.t.Context(), metav1.ListOptions{LabelSelector: "app=" + workload, FieldSelector: "status.phase=Running"})
	require.NoError(t, err)
	return pods.Items
}

// AwaitRunning waits until exactly count pods of a workload run, and returns the node of each.
func (k *Kube) AwaitRunning(workload string, count int) (nodes []*corev1.Node) {
	k.t.Helper()
	Eventually(k.t, func(c *assert.CollectT) {
		pods := k.Pods(c, workload)
		require.Equal(c, count, len(pods), "running pods of %s", workload)
		nodes = nil
		for _, pod := range pods {
			node, err := k.CoreV1().Nodes().Get(k.t.Context(), pod.Spec.NodeName, metav1.GetOptions{})
			require.NoError(c, err)
			nodes = append(nodes, node)
		}
	})
	return nodes
}
