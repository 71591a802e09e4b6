package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/headroom-oracle/headroom/test/harness"
)

func TestKarpenterKeepsMachinesWarm(t *testing.T) {
	t.Parallel()
	site := harness.StartSite(t, 64)
	kube := site.StartKube("dev")
	site.AddCluster("batch")
	// A short batch makes a nomination run out sooner.
	k := startKarpenter(t, site, kube, "dev", justWorkers, "--", "--disable-leader-election", "--batch-max-duration=2s")
	awaitLost := func(count int) {
		t.Helper()
		harness.Eventually(t, func(c *assert.CollectT) { assert.Len(c, site.LostSets(), count) })
	}

	site.Configure("clusters: {dev: {warm: {worker: 3}}}")
	k.awaitInitialized(t, 3)
	warm := site.AwaitSets(3)
	kube.Run(wholes("web", 1))
	busy := setsOf(kube.AwaitRunning("web", 1)...)[0]
	assert.Contains(t, warm, busy)

	// Karpenter would remove both empty nodes in one step, so the one that stays shows that it is kept.
	k.Kill()
	site.Configure("clusters: {dev: {warm: {worker: 2}}}")
	k.Restart()
	awaitLost(1)
	assert.Subset(t, warm, site.AwaitSets(2))

	site.Configure("clusters: {dev: {reclaim: true, guarantee: {worker: 1}, warm: {worker: 2}}, batch: {guarantee: {worker: 4}}}")
	awaitLost(2)
	assert.Subset(t, warm, site.AwaitSets(1))
}
