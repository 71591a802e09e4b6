package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
	"github.com/headroom-oracle/headroom/test/harness"
)

// Every wait here is longer than the time between two cuts, as with the real defaults.
func TestAdapterWorksBehindAnIngressThatCutsWatches(t *testing.T) {
	t.Parallel()
	site := harness.StartSite(t, 64)
	nginx := site.PutOmniBehindIngress(3 * time.Second)
	site.AddCluster("batch")
	a := startAdapter(t, site, "batch", workers, adapterOptions{top: "timeouts: {leftover: 7s, disconnect: 7s}"})
	dead, node := join(t, site, a)
	require.NoError(t, site.Omni.Disconnect(dead.UUID))
	require.NoError(t, a.delete("workers", node))

	site.AwaitNothingLeft(1)
	site.AwaitFits("worker", 6)
	assert.Greater(t, strings.Count(nginx.Output(), "upstream timed out"), 10)
	assert.NotContains(t, a.Output(), "Omni cannot be read")
	assert.NotContains(t, site.Oracle.Output(), "cannot be read")
}

func TestAdapterOnlyPausesForAGapInItsViews(t *testing.T) {
	t.Parallel()
	site := harness.StartSite(t, 64)
	kube := site.StartKube("dev")
	site.AddCluster("batch")
	a := startAdapter(t, site, "dev", workers, adapterOptions{cluster: withKubeconfig(kube), top: "timeouts: {leftover: 1s, disconnect: 6s}"})
	machine, _ := join(t, site, a)
	kube.Apply("---\n{apiVersion: v1, kind: Pod, metadata: {name: slow, finalizers: [example.com/slow]}, spec: {containers: [{name: main, image: none}]}}")
	pods := kube.CoreV1().Pods("default")
	harness.Eventually(t, func(c *assert.CollectT) {
		pod, err := pods.Get(t.Context(), "slow", metav1.GetOptions{})
		require.NoError(c, err)
		assert.Equal(c, machine.Name, pod.Spec.NodeName)
	})
	site.Configure("clusters: {dev: {reclaim: true}, batch: {guarantee: {worker: 5}}}")
	uncordoned := func() bool {
		node, err := kube.CoreV1().Nodes().Get(t.Context(), machine.Name, metav1.GetOptions{})
		return err == nil && !node.Spec.Unschedulable
	}
	harness.Eventually(t, func(c *assert.CollectT) { assert.False(c, uncordoned()) })

	const gap = 4 * time.Second
	site.Omni.Down()
	require.Never(t, uncordoned, gap, 100*time.Millisecond, "while Omni is away")
	require.NoError(t, site.Omni.Up())
	site.Oracle.Kill()
	require.Never(t, uncordoned, gap, 100*time.Millisecond, "while the oracle is away")
	site.Oracle.Restart()
	require.Never(t, uncordoned, gap, 100*time.Millisecond, "once both are back")

	// The drain goes on. The reset then hangs, and the wait for it outlasts many breaks.
	site.Omni.SetDelays(omnisim.Delays{Reset: time.Hour})
	_, err := pods.Patch(t.Context(), "slow", types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`), metav1.PatchOptions{})
	require.NoError(t, err)
	a.AwaitOutput("removing a machine")
	require.Eventually(t, func() bool {
		site.Omni.FailWatches()
		return len(site.NAS.VMs()) == 2
	}, harness.Patience, gap)
}
