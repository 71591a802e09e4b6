package e2e

import (
	"testing"

	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/headroom-oracle/headroom/test/harness"
)

func TestKarpenterCutsVMsToSize(t *testing.T) {
	t.Parallel()
	site := harness.StartSite(t, 128)
	kube := site.StartKube("dev")
	startKarpenter(t, site, kube, "dev", "sized: [{base: worker}]")
	// Otherwise consolidation would join the pods on one node.
	const stay = `karpenter.sh/do-not-disrupt: "true"`

	kube.Run(harness.Workload{Name: "build", Replicas: 1, CPU: "8", Memory: "4Gi", Annotations: stay})
	kube.Run(harness.Workload{Name: "database", Replicas: 1, CPU: "2", Memory: "16Gi", Annotations: stay})
	kube.Run(harness.Workload{Name: "giant", Replicas: 1, Memory: "120Gi"})
	build := kube.AwaitRunning("build", 1)[0]
	assert.Equal(t, "worker-9c-5g", build.Labels[typeLabel])
	assert.EqualValues(t, 9, build.Status.Capacity.Cpu().Value(), "the VM is what its type says")
	assert.InEpsilon(t, 5<<30, build.Status.Capacity.Memory().Value(), 0.05)
	assert.Equal(t, "worker-3c-18g", kube.AwaitRunning("database", 1)[0].Labels[typeLabel])
	assert.Len(t, site.Ours(t, omni.MachineClassType), 2)

	web := harness.Workload{Name: "web", Replicas: 2, CPU: "2", Memory: "3Gi"}
	kube.Run(web)
	kube.AwaitRunning("web", 2)
	web.Replicas = 1
	kube.Run(web)
	harness.Eventually(t, func(c *assert.CollectT) {
		assert.Contains(c, kube.Events(c, "AboveCeiling"), "Host nas allows no larger VM")
	})
	// The node that is now too large gives way to a cut one, and Karpenter finds nothing cheaper than that.
	harness.Eventually(t, func(c *assert.CollectT) {
		pods := kube.Pods(c, "web")
		require.Len(c, pods, 1)
		node, err := kube.CoreV1().Nodes().Get(t.Context(), pods[0].Spec.NodeName, metav1.GetOptions{})
		require.NoError(c, err)
		assert.Equal(c, "worker-3c-4g", node.Labels[typeLabel])
		events, err := kube.CoreV1().Events("").List(t.Context(), metav1.ListOptions{FieldSelector: "reason=Unconsolidatable,involvedObject.name=" + node.Name})
		require.NoError(c, err)
		assert.Contains(c, events.String(), "Can't replace with a cheaper node")
	})

	for _, name := range []string{"build", "database", "giant", "web"} {
		kube.Run(harness.Workload{Name: name})
	}
	site.AwaitNothingLeft(1)
	site.RequireNoOverbooking()
}
