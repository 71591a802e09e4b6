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
	// HugePages is an amount of 2 MiB pages, such as 1Gi.
	HugePages string
	// Annotations and Spec are YAML map entries for the pod, such as "nodeSelector: {a: b}".
	Annotations, Spec string
}

// Run creates or changes a workload.
func (k *Kube) Run(w Workload) {
	k.t.Helper()
	limits := fmt.Sprintf("nvidia.com/gpu: %d", w.GPUs)
	if w.HugePages != "" {
		limits += ", hugepages-2Mi: " + w.HugePages
	}
	k.Apply(fmt.Sprintf(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  replicas: %[2]d
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}, annotations: {%[6]s}}
    spec: {containers: [{name: main, image: none, resources: {requests: {cpu: %[3]q, memory: %[4]q}, limits: {%[5]s}}}], %[7]s}
`, w.Name, w.Replicas, cmp.Or(w.CPU, "100m"), cmp.Or(w.Memory, "100Mi"), limits, w.Annotations, w.Spec))
}

// RunDaemon creates a DaemonSet, and its pod on one node. The controller that would make that pod does not run.
func (k *Kube) RunDaemon(name, memory, node string) {
	k.t.Helper()
	containers := fmt.Sprintf("containers: [{name: main, image: none, resources: {requests: {memory: %s}}}]", memory)
	k.Apply(fmt.Sprintf(`
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: %[1]s}
spec:
  selector: {matchLabels: {app: %[1]s}}
  template: {metadata: {labels: {app: %[1]s}}, spec: {%[2]s}}
`, name, containers))
	owner, err := k.AppsV1().DaemonSets(metav1.NamespaceDefault).Get(k.t.Context(), name, metav1.GetOptions{})
	require.NoError(k.t, err)
	k.Apply(fmt.Sprintf(`
apiVersion: v1
kind: Pod
metadata:
  name: %[1]s
  labels: {app: %[1]s}
  ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: %[1]s, uid: %[2]q, controller: true}]
spec: {nodeName: %[3]s, %[4]s}
`, name, owner.UID, node, containers))
	k.AwaitRunning(name, 1)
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
