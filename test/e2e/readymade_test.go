package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/headroom-oracle/headroom/internal/externalgrpc"
	"github.com/headroom-oracle/headroom/test/harness"
)

func TestAGPUMachineMovesToAnotherClusterAtAShift(t *testing.T) {
	t.Parallel()
	gpu := offer{
		groups:    "{name: gpu, class: gpu, max: 1, resources: {nvidia.com/gpu: 1}}",
		nodeClass: "classes: [{name: gpu, resources: {nvidia.com/gpu: 1}}]",
	}
	for name, start := range debtors(shippedRules, gpu) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := evening{Site: harness.StartSite(t, 64), t: t}
			addGPUMachine(t, e.Site)
			e.AddCluster("batch")
			e.batch = startAdapter(t, e.Site, "batch", gpu.groups, adapterOptions{})
			e.dev = e.StartKube("dev")
			start(e)
			e.dev.Run(harness.Workload{Name: "train", Replicas: 1, GPUs: 1})
			devSets := setsOf(e.dev.AwaitRunning("train", 1)...)

			from := time.Now().UTC().Add(20 * time.Second)
			e.Configure(fmt.Sprintf(`timezone: UTC
lead: 20s
clusters:
  batch: {shifts: [{from: %q, to: %q, guarantee: {gpu: 1}, warm: {gpu: 1}}]}
  dev: {reclaim: [guarantee]}`, from.Format(time.TimeOnly), from.Add(time.Hour).Format(time.TimeOnly)))

			harness.Eventually(t, func(c *assert.CollectT) {
				instances := e.batch.instances(c, "gpu")
				assert.True(c, len(instances) == 1 && instances[0].GetStatus().GetState() == externalgrpc.InstanceStatus_RUNNING, "batch has %v", instances)
			})
			assert.Equal(t, devSets, e.LostSets())
			assert.Contains(t, e.dev.Events(t, "HeadroomHandover"), "batch")
			assert.Empty(t, e.dev.Pods(t, "train"))
		})
	}
}
