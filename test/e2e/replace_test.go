package e2e

import (
	"strings"
	"testing"

	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/test/harness"
)

func TestAChangedClassIsRolledOnAFullHost(t *testing.T) {
	withEachAdapter(t, "", func(e evening) {
		old := []string{e.older, e.newer}
		e.LeaveRoomFor("worker", 0)
		e.AddClass("worker", 3, 8)
		harness.Eventually(e.t, func(c *assert.CollectT) {
			assert.Equal(c, 2, strings.Count(harness.Get(c, e.RESTURL+"/v1/machines"), "class worker has changed"))
		})
		assert.Empty(e.t, e.LostSets(), "nothing is replaced without the opt-in")

		require.NoError(e.t, e.Omni.AnnotateCluster("dev", "headroom.dev/replace", "outdated"))
		// await also checks, all along, that only one machine is missing and that nobody else is offered its room.
		await := func(check func(c *assert.CollectT)) {
			harness.Eventually(e.t, func(c *assert.CollectT) {
				assert.Zero(e.t, e.Fits(c, "worker"))
				assert.NotEmpty(e.t, e.Ours(c, omni.MachineSetType))
				check(c)
			})
		}
		e.debtor.AwaitOutput("removing a machine")
		e.debtor.Kill()
		await(func(c *assert.CollectT) { assert.NotContains(c, e.Ours(c, omni.MachineSetType), e.older) })
		e.debtor.Restart()

		await(func(c *assert.CollectT) { assert.Equal(c, 2, strings.Count(e.debtor.Output(), "replaced a machine")) })
		for _, workload := range []string{"web", "forgotten"} {
			assert.EqualValues(e.t, 3, e.dev.AwaitRunning(workload, 1)[0].Status.Capacity.Cpu().Value())
		}
		assert.ElementsMatch(e.t, old, e.LostSets())
		assert.Regexp(e.t, `^(Evicted from node .* because class worker has changed\.\n){2}$`, e.dev.Events(e.t, "HeadroomHandover"))
		assert.NotContains(e.t, harness.Get(e.t, e.RESTURL+"/v1/machines"), "has changed")
		e.RequireNoOverbooking()
	})
}
