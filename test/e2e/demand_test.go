package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/test/harness"
)

func TestClusterAutoscalersWaitingPodsGetRoom(t *testing.T) {
	withEachAutoscaler(t, func(t *testing.T, start autoscaler) {
		waitingPodsGetRoom(t, func(site *harness.Site, dev *harness.Kube) {
			access := fmt.Sprintf("kubeconfig: %q", dev.UserWithRulesIn(shippedRules.autoscaler))
			a := startAdapter(t, site, "dev", workers, adapterOptions{cluster: access})
			t.Cleanup(func() { assert.NotContains(t, a.Output(), "may not list") })
			start(t, dev, a)
		})
	})
}

func TestKarpentersWaitingPodsGetRoom(t *testing.T) {
	t.Parallel()
	waitingPodsGetRoom(t, func(site *harness.Site, dev *harness.Kube) {
		startKarpenter(t, site, dev, "dev", "shapes: [{base: worker, cpus: [4], memory: [4Gi, 8Gi]}]")
	})
}

// waitingPodsGetRoom has a host for five workers, of which batch borrows four. Each of dev's pods needs a worker.
func waitingPodsGetRoom(t *testing.T, autoscale func(site *harness.Site, dev *harness.Kube)) {
	site := harness.StartSite(t, 64)
	batch, dev := site.StartKube("batch"), site.StartKube("dev")
	borrower := startAdapter(t, site, "batch", workers, adapterOptions{cluster: fmt.Sprintf("kubeconfig: %q", batch.Kubeconfig)})
	autoscale(site, dev)
	borrower.awaitMax("workers", 5)
	// An adapter that has just started counts its machines' pods only once its autoscaler has called.
	_, err := borrower.Refresh(t.Context(), empty)
	require.NoError(t, err)
	require.NoError(t, borrower.grow("workers", 4))
	// All four have joined before one of them is left empty.
	for _, replicas := range []int{4, 3} {
		batch.Run(wholes("etl", replicas))
		batch.AwaitRunning("etl", replicas)
	}
	share := func(t require.TestingT, cluster string) *headroomv1.Share {
		reply, err := site.Client.GetShare(site.Context(), &headroomv1.GetShareRequest{Cluster: cluster})
		require.NoError(t, err)
		return reply.GetShare()
	}
	awaitSettled := func(lost int) {
		t.Helper()
		harness.Eventually(t, func(c *assert.CollectT) {
			demand := share(c, "dev").GetDemand()
			assert.Empty(c, demand.GetMachines())
			assert.Empty(c, demand.GetShapes())
			assert.Empty(c, share(c, "batch").GetDebts())
		})
		assert.Len(t, site.LostSets(), lost)
	}

	// A pod that no machine would hold is no reason to end the loan.
	dev.Run(harness.Workload{Name: "huge", Replicas: 1, Memory: "100Gi"})
	from := time.Now().UTC().Add(6 * time.Second)
	site.Configure(fmt.Sprintf(`timezone: UTC
lead: 20s
clusters:
  batch: {reclaim: all}
  dev: {lend: true, shifts: [{from: %q, to: %q, guarantee: {worker: 4}}]}`, from.Format(time.TimeOnly), from.Add(time.Hour).Format(time.TimeOnly)))
	harness.Eventually(t, func(c *assert.CollectT) {
		assert.Empty(t, share(c, "batch").GetDebts())
		assert.EqualValues(c, 4, share(c, "dev").GetGuarantee()["worker"])
	})
	awaitSettled(0)
	// The stand-in looks only at the first pending pod.
	dev.Run(harness.Workload{Name: "huge", Memory: "100Gi"})

	// One of the two machines fits, and batch gives its empty one for the other.
	before := batch.Pods(t, "etl")
	dev.Run(wholes("web", 2))
	dev.AwaitRunning("web", 2)
	awaitSettled(1)
	assert.Equal(t, before, batch.Pods(t, "etl"))

	site.Configure("clusters: {batch: {reclaim: all}, dev: {priority: 1}}")
	harness.Eventually(t, func(c *assert.CollectT) { assert.False(c, share(c, "dev").GetLend()) })
	dev.Run(wholes("web", 3))
	dev.AwaitRunning("web", 3)
	awaitSettled(2)
	batch.AwaitRunning("etl", 2)
	site.RequireNoOverbooking()
}
