package e2e

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/sim/nassim"
	"github.com/headroom-oracle/headroom/test/harness"
)

func (e evening) startByHand(memoryGiB int64) {
	require.NoError(e.t, e.NAS.CreateVM(nassim.VM{Name: "desktop", VCPUs: 2, Memory: memoryGiB * nassim.GiB}))
	require.NoError(e.t, e.NAS.StartVM("desktop"))
	e.NAS.TouchAll()
}

// requireOneMachineWent checks that dev lost just one node, that its pod was told for what, and that it does not grow back.
func (e evening) requireOneMachineWent(purpose string) {
	harness.Eventually(e.t, func(c *assert.CollectT) { assert.Len(c, e.LostSets(), 1) })
	assert.Regexp(e.t, `^Evicted from node .*`+purpose+`.*\n$`, e.dev.Events(e.t, "HeadroomHandover"))
	harness.Eventually(e.t, func(c *assert.CollectT) {
		assert.Contains(c, e.dev.Events(c, "NoHeadroom"), "Class worker has room for 0")
	})
	e.AwaitSets(1)
	assert.Len(e.t, e.LostSets(), 1)
}

func TestHandoverGivesTheCacheItsFloorBack(t *testing.T) {
	withEachAdapter(t, "", func(e evening) {
		const host, floor = "memory: {arcFloor: 16Gi, patience: 2s}", 16 * nassim.GiB
		e.ConfigureHost(host, "clusters: {dev: {reclaim: true}}")
		e.startByHand(16)
		e.NAS.SetAppMemory(11 * nassim.GiB)
		require.Less(e.t, e.NAS.ARC(), int64(floor))
		e.awaitEvent("arc-under-floor", "floor of 16 GiB")
		assert.NotContains(e.t, harness.Get(e.t, e.RESTURL+"/v1/clusters"), `"reason"`, "dev has not opted in")

		e.ConfigureHost(host, "clusters: {dev: {reclaim: all}}")
		e.requireOneMachineWent("the ARC floor of 16 GiB")
		harness.Eventually(e.t, func(c *assert.CollectT) { assert.GreaterOrEqual(c, e.NAS.ARC(), int64(floor)) })
	})
}

func TestHandoverShrinksAClusterToItsNightLimit(t *testing.T) {
	withEachAdapter(t, "", func(e evening) {
		night := time.Now().UTC().Add(2 * time.Second)
		e.Configure(fmt.Sprintf(`timezone: UTC
lead: 3s
clusters:
  dev: {reclaim: [limit], shifts: [{from: %q, to: %q, limit: {worker: 1}}]}`, night.Format(time.TimeOnly), night.Add(time.Hour).Format(time.TimeOnly)))
		e.requireOneMachineWent("its own limit")
		e.awaitEvent("growth-refused", `"intended":true`)
	})
}

func TestHandoverMakesRoomForAClaim(t *testing.T) {
	withEachAdapter(t, "", func(e evening) {
		e.Configure("clusters: {dev: {reclaim: all, guarantee: {worker: 1}}}")
		claim := func(args ...string) (string, error) {
			args = append([]string{"claim", "--server", e.RESTURL, "--ttl", "2h"}, args...)
			output, err := exec.Command(harness.Build(e.t, "headroom"), args...).CombinedOutput()
			return string(output), err
		}
		harness.Eventually(e.t, func(c *assert.CollectT) {
			output, err := claim("--memory", "34Gi", "--dry-run")
			require.NoError(c, err, output)
			assert.Equal(c, 1, strings.Count(output, "dev_"), output)
		})
		output, err := claim("--memory", "44Gi")
		require.Error(e.t, err, output)
		assert.Contains(e.t, output, "clusters would give back at most 8.1 GiB")
		assert.Empty(e.t, e.LostSets())

		output, err = claim("--memory", "34Gi", "--wait", "--wait-timeout", "2m")
		require.NoError(e.t, err, output)
		e.startByHand(34)
		e.requireOneMachineWent("the 34 GiB claim")
		e.RequireNoOverbooking()
	})
}
