package provider

import (
	"testing"

	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOutdatedMachinesAreShownAndStayWithoutTheOptIn(t *testing.T) {
	r := startRoll(t, basedGroup(0, 5))
	set := r.addBusy("workers", "web", "1Gi")
	r.patchBase("tuning")
	r.untilNoted(set, "the patches of set dev-workers have changed")
	assert.Contains(t, r.Logged(), "a machine is outdated")
	require.NoError(t, r.Omni.State().TeardownAndDestroy(t.Context(), omni.NewConfigPatch("tuning").Metadata()))
	r.until(func(c *assert.CollectT) { assert.Empty(c, r.note(set)) })

	list := omni.NewExtensionsConfiguration("schematic")
	list.Metadata().Labels().Set(omni.LabelCluster, "dev")
	list.Metadata().Labels().Set(omni.LabelMachineSet, base)
	list.TypedSpec().Value.Extensions = []string{"siderolabs/iscsi-tools"}
	require.NoError(t, r.Omni.State().Create(t.Context(), list))
	r.untilNoted(set, "the extensions of set dev-workers have changed")

	r.AddClass("small", 2, 5)
	r.untilNoted(set, "class small has changed")
	newer := r.addBusy("workers", "api", "1Gi")
	r.optIn("always")
	r.looks()
	assert.Contains(t, r.Logged(), `write \"outdated\", \"underused\" or`)
	assert.Empty(t, r.note(newer))
	assert.ElementsMatch(t, []string{set, newer}, r.Staying())
}

func TestASetWithoutARecordIsJudgedByWhatItHas(t *testing.T) {
	r := startRoll(t, basedGroup(0, 5))
	r.patchBase("tuning")
	r.Await(func(c *assert.CollectT) {
		template, _ := r.provider.template(r.provider.groups()[0])
		assert.Contains(c, template.Labels, "tuning")
	})
	set := r.addBusy("workers", "web", "1Gi")
	for _, laterThanTheFirstRelease := range []string{"headroom.dev/origin", annotationSettings} {
		require.NoError(t, r.Cluster.Sets.RemoveAnnotation(t.Context(), set, laterThanTheFirstRelease))
	}
	r.optIn("outdated")
	r.restart()
	go r.Cluster.Predictor.Run(t.Context())
	r.until(func(c *assert.CollectT) { assert.Zero(c, r.provider.autoscaler(t.Context()).Machines[set].Difference) })
	r.looks()
	assert.NotContains(t, r.Logged(), "a machine is outdated")

	r.patchBase("more")
	r.untilGone(set)
}

func TestNothingIsOutdatedWhileItsBaseIsMissing(t *testing.T) {
	r := startRoll(t, basedGroup(0, 5))
	r.patchBase("tuning")
	r.Await(func(c *assert.CollectT) {
		template, _ := r.provider.template(r.provider.groups()[0])
		assert.Contains(c, template.Labels, "tuning")
	})
	set := r.addBusy("workers", "web", "1Gi")
	require.NoError(t, r.Omni.RemoveSet(base))
	r.Await(func(c *assert.CollectT) { assert.Empty(c, r.Cluster.Blueprints.WorkerSets()) })
	r.optIn("outdated")
	r.looks()
	assert.Empty(t, r.note(set))
	assert.Equal(t, []string{set}, r.Staying())
}
