package e2e

import (
	"testing"
	"time"

	"github.com/siderolabs/omni/client/api/omni/specs"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"github.com/siderolabs/omni/client/pkg/omni/resources/siderolink"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/test/harness"
)

func TestAdapterWritesNothingWithAnotherClustersKubeconfig(t *testing.T) {
	t.Parallel()
	site, own := startBatch(t, adapterOptions{})
	_, node := join(t, site, own)
	own.Kill()
	writes := len(site.Omni.Writes())

	dev := site.StartKube("dev")
	a := startAdapter(t, site, "batch", workers, adapterOptions{cluster: withKubeconfig(dev), top: "timeouts: {join: 2s, leftover: 1s}"})
	const why = "is no machine of Omni's cluster batch"
	a.AwaitOutput(why)
	assert.Contains(t, a.awaitMax("workers", 1).GetDebug(), why)
	assert.ErrorContains(t, a.grow("workers", 1), why)
	assert.ErrorContains(t, a.delete("workers", node), why)
	assert.Error(t, a.delete("workers", fakeNode(node.GetProviderId())))
	assert.Never(t, func() bool { return len(site.Omni.Writes()) > writes }, 5*time.Second, time.Second)
}

func TestAutoscalerOfAnotherClusterGetsNoMachine(t *testing.T) {
	withEachAutoscaler(t, func(t *testing.T, start autoscaler) {
		site, a := startBatch(t, adapterOptions{})
		dev := site.StartKube("dev")
		dev.Run(wholes("web", 1))
		start(t, dev, a)
		a.AwaitOutput("check the autoscaler's kubeconfig")
		assert.Never(t, func() bool { return len(site.Omni.Writes()) > 0 }, 5*time.Second, time.Second)
	})
}

func TestAdapterSweepsNoLinkOfAClusterWithALongerName(t *testing.T) {
	t.Parallel()
	site, _ := startBatch(t, adapterOptions{top: "timeouts: {leftover: 1s}"})
	require.NoError(t, site.Omni.AddCluster("batch-eu"))
	exists := func(id string) bool {
		_, err := site.Omni.State().Get(t.Context(), siderolink.NewLink(id, nil).Metadata())
		return err == nil
	}
	for _, cluster := range []string{"batch-eu", "batch"} {
		link := siderolink.NewLink(cluster, &specs.SiderolinkSpec{})
		link.Metadata().Labels().Set(omni.LabelMachineRequest, cluster+"-workers-hrabcdefgh-abc123")
		require.NoError(t, site.Omni.State().Create(t.Context(), link))
	}
	harness.Eventually(t, func(c *assert.CollectT) { assert.False(c, exists("batch")) })
	assert.Never(t, func() bool { return !exists("batch-eu") }, 2*time.Second, 100*time.Millisecond)
}
