package e2e

import (
	"bytes"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/cosi-project/runtime/pkg/safe"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"github.com/siderolabs/omni/client/pkg/template/operations"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/test/harness"
)

func labelsOfSet(t require.TestingT, site *harness.Site, id string) map[string]string {
	set, err := safe.StateGetByID[*omni.MachineSet](site.Context(), site.Omni.State(), id)
	require.NoError(t, err)
	return set.Metadata().Labels().Raw()
}

// exportTemplate and syncTemplate are what omnictl runs.
func exportTemplate(t *testing.T, site *harness.Site) string {
	var template bytes.Buffer
	_, err := operations.ExportTemplate(t.Context(), site.Omni.State(), "batch", false, &template)
	require.NoError(t, err)
	return template.String()
}

func syncTemplate(t *testing.T, site *harness.Site, template string) {
	require.NoError(t, operations.SyncTemplate(t.Context(), strings.NewReader(template), io.Discard, site.Omni.State(), operations.SyncOptions{}, nil))
}

func TestAdapterKeepsItsMachinesThroughAnUpdateInOmnisUI(t *testing.T) {
	t.Parallel()
	site, a := startBatch(t, adapterOptions{})
	template := exportTemplate(t, site)
	machine, node := join(t, site, a)
	labels := labelsOfSet(t, site, machine.Set)
	awaitLabels := func() {
		harness.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, labels, labelsOfSet(c, site, machine.Set)) })
	}

	require.NoError(t, site.Omni.UpdateInUI("batch"))
	for range 20 {
		require.Equal(t, 1, a.target("workers"), "it is never forgotten")
	}
	awaitLabels()

	a.Kill()
	require.NoError(t, site.Omni.UpdateInUI("batch"))
	a.Restart()
	awaitLabels()
	assert.Len(t, labelsOfSet(t, site, "batch-control-planes"), 2, "the user's set is left alone")

	syncTemplate(t, site, template)
	assert.Empty(t, site.LostSets())
	require.NoError(t, a.delete("workers", node))
	site.AwaitNothingLeft(1)
}

func TestAdapterWarnsOfASetThatATemplateHasCaptured(t *testing.T) {
	t.Parallel()
	site, a := startBatch(t, adapterOptions{top: "timeouts: {join: 1s, leftover: 1s}"})
	machine, node := join(t, site, a)
	template := exportTemplate(t, site)
	syncTemplate(t, site, template)
	a.AwaitOutput("a cluster template lists one of Headroom's machines")
	require.NoError(t, a.delete("workers", node))
	site.AwaitNothingLeft(1)

	// The template builds the set again, with our labels and without our patch.
	syncTemplate(t, site, template)
	a.AwaitOutput("a cluster template has rebuilt one of Headroom's machines")
	rebuilt, err := site.Omni.AwaitNodes(t.Context(), machine.Set, 1)
	require.NoError(t, err)
	assert.Zero(t, a.target("workers"))
	assert.Never(t, func() bool { return len(site.NAS.VMs()) < 2 }, 3*time.Second, time.Second)
	assert.Empty(t, rebuilt[0].Kubelet.ProviderID)
}
