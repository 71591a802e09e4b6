package provider

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/v1alpha1"
	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/fleettest"
	"github.com/headroom-oracle/headroom/internal/omniconn"
	"github.com/headroom-oracle/headroom/internal/replace"
	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
	"github.com/headroom-oracle/headroom/internal/userfile"
)

// startRoll returns a fixture with the pool default, whose test takes each round of replacement itself.
func startRoll(t *testing.T, spec v1alpha1.Spec) fixture {
	t.Parallel()
	site := fleettest.New(t, false)
	require.NoError(t, site.Omni.AddSet(omnisim.Set{Cluster: "dev", Class: "small"}))
	site.Timeouts.PodCheck, site.Timeouts.Underused = userfile.Duration(time.Second), userfile.Duration(time.Millisecond)
	site.OnEviction(func(string) error { return nil })
	f := startWith(t, site)
	f.Restart()
	f.provider = New(f.kube, f.Cluster)
	if len(spec.Sized) > 0 {
		f.SetHost(homelab, homelab)
	}
	spec.Extends = "dev-workers"
	f.setSpec(spec)
	f.addPool("default", func(*karpv1.NodePool) {})
	return f
}

var twoClasses = v1alpha1.Spec{Classes: []v1alpha1.ClassTerm{{Name: "large"}, {Name: "small"}}}

// initialize does Karpenter's part for a stored claim, and returns its machine's set and Node.
func (f fixture) initialize(claim *karpv1.NodeClaim) (set string, node *corev1.Node) {
	created, err := f.provider.Create(f.t.Context(), claim)
	require.NoError(f.t, err)
	node = f.AwaitNode(created.Name)
	cached := node.DeepCopy()
	cached.ResourceVersion = ""
	require.NoError(f.t, f.kube.Create(f.t.Context(), cached))
	claim.Labels[corev1.LabelInstanceTypeStable] = created.Labels[corev1.LabelInstanceTypeStable]
	claim.Status = created.Status
	claim.Status.NodeName = node.Name
	claim.StatusConditions().SetTrue(karpv1.ConditionTypeInitialized)
	claim.StatusConditions().SetTrue(karpv1.ConditionTypeConsolidatable)
	require.NoError(f.t, f.kube.Update(f.t.Context(), claim))
	return created.Name, node
}

// addBusy adds a machine that was made for some memory, with a pod of 1 GiB.
func (f fixture) addBusy(name, memory string) (claim *karpv1.NodeClaim, set string) {
	claim = newClaim(name, memory)
	require.NoError(f.t, f.kube.Create(f.t.Context(), claim))
	set, node := f.initialize(claim)
	f.SetCapacity(node.Name, int(claim.Status.Capacity.Cpu().Value()), int(claim.Status.Capacity.Memory().Value()>>30)+1)
	f.AddSizedPod(name, node.Name, "1Gi", nil)
	return claim, set
}

func (f fixture) optIn(policy string) {
	require.NoError(f.t, f.Omni.AnnotateCluster("dev", replace.AnnotationReplace, policy))
	f.Await(func(c *assert.CollectT) { assert.Equal(c, policy, f.Cluster.Annotation(replace.AnnotationReplace)) })
}

func (f fixture) editPool(edit func(*karpv1.NodePool)) {
	pool := &karpv1.NodePool{}
	require.NoError(f.t, f.kube.Get(f.t.Context(), client.ObjectKey{Name: "default"}, pool))
	edit(pool)
	require.NoError(f.t, f.kube.Update(f.t.Context(), pool))
}

// until takes rounds until check finds nothing wrong.
func (f fixture) until(check func(c *assert.CollectT)) {
	f.t.Helper()
	f.Await(func(c *assert.CollectT) {
		f.provider.handOver(f.t.Context())
		outlook, err := f.provider.outlook(f.t.Context())
		require.NoError(c, err)
		f.Cluster.Demand.Report(f.t.Context(), outlook)
		check(c)
	})
}

func (f fixture) untilNoted(set, text string) {
	f.t.Helper()
	f.until(func(c *assert.CollectT) {
		m, _ := f.Cluster.Machines.Get(set)
		assert.Contains(c, m.Annotations[omniconn.AnnotationOutdated], text)
	})
}

func (f fixture) standingOf(set string) replace.Standing {
	claims, err := f.provider.claimsBySet(f.t.Context(), f.kube)
	require.NoError(f.t, err)
	autoscaler, err := f.provider.autoscaler(f.t.Context(), claims)
	require.NoError(f.t, err)
	return autoscaler.Machines[set]
}

// untilOrdered returns the claim that the replacer has made.
func (f fixture) untilOrdered() (ordered *karpv1.NodeClaim) {
	f.t.Helper()
	f.until(func(c *assert.CollectT) {
		for _, claim := range f.claims() {
			if claim.Status.ProviderID == "" {
				ordered = &claim
			}
		}
		assert.NotNil(c, ordered)
	})
	ordered.UID = "successor"
	return ordered
}

func TestAChangedPatchIsShownAndDriftsNothing(t *testing.T) {
	f := startRoll(t, v1alpha1.Spec{Shapes: []v1alpha1.ShapeTerm{{Base: "small", CPUs: []int64{2}, Memory: []resource.Quantity{resource.MustParse("6Gi")}}}})
	claim, set := f.addBusy("web", "1Gi")
	// The first release recorded no origin.
	require.NoError(t, f.Cluster.Sets.RemoveAnnotation(t.Context(), set, "headroom.dev/origin"))
	f.Await(func(c *assert.CollectT) { assert.True(c, f.standingOf(set).Difference.Unknown) })
	go f.Cluster.Predictor.Run(t.Context())
	f.Await(func(c *assert.CollectT) { assert.Zero(c, f.standingOf(set).Difference) })

	require.NoError(t, f.Omni.AddPatch(omnisim.Patch{ID: "tuning", Cluster: "dev", Set: "dev-workers", Data: "machine: {nodeLabels: {a: b}}"}))
	f.untilNoted(set, "the patches of set dev-workers have changed")
	assert.Empty(t, f.driftOf(claim))
	assert.Len(t, f.claims(), 1)
}

func TestTheAdapterTakesOverDriftWithinTheBudgets(t *testing.T) {
	f := startRoll(t, twoClasses)
	claim, set := f.addBusy("web", "1Gi")
	f.AddClass("small", 2, 5)
	f.untilNoted(set, "class small has changed")
	f.Await(func(c *assert.CollectT) { assert.EqualValues(c, 5<<30, f.Cluster.Room("small").Size.Memory) })
	f.updateStatus()
	assert.Equal(t, "MachineClassChanged", f.driftOf(claim))

	f.editPool(func(pool *karpv1.NodePool) {
		pool.Spec.Disruption.Budgets = []karpv1.Budget{{Nodes: "0", Reasons: []karpv1.DisruptionReason{karpv1.DisruptionReasonDrifted}}}
	})
	f.optIn("outdated")
	assert.Empty(t, f.driftOf(claim), "or Karpenter would race the adapter")
	f.untilNoted(set, "the budgets of NodePool default allow no disruption for the reason Drifted")

	f.editPool(func(pool *karpv1.NodePool) { pool.Spec.Disruption.Budgets = nil })
	successor := f.untilOrdered()
	f.initialize(successor)
	assert.Equal(t, "small", successor.Labels[corev1.LabelInstanceTypeStable])
	f.until(func(c *assert.CollectT) { assert.NotEmpty(c, f.Cluster.Replacer.Progress().New) })
	assert.ElementsMatch(t, []string{"web", successor.Name}, f.keepWarm(), "Karpenter must consolidate neither")
	f.until(func(c *assert.CollectT) { assert.Len(c, f.claims(), 1) })
	assert.Equal(t, successor.Name, f.claims()[0].Name)
}

func TestWhichEditsOutdateAClaim(t *testing.T) {
	f := startRoll(t, twoClasses)
	claim, set := f.addBusy("web", "1Gi")
	assert.Zero(t, f.standingOf(set).Difference)
	claim.StatusConditions().SetTrueWithReason(karpv1.ConditionTypeDrifted, "NodePoolDrifted", "")
	require.NoError(t, f.kube.Update(t.Context(), claim))
	assert.Equal(t, fleet.Difference{Cause: fleet.SettingsChanged, Why: "NodePool default has changed"}, f.standingOf(set).Difference)

	f.setSpec(v1alpha1.Spec{Extends: "dev-workers", Classes: []v1alpha1.ClassTerm{{Name: "large"}}})
	assert.Equal(t, "OmniNodeClass default has changed", f.standingOf(set).Difference.Why)
	f.optIn("outdated")
	assert.Equal(t, "large", f.typeFor(f.untilOrdered()), "its own type is no longer offered")
}

func TestASwapFollowsTheNodePoolAndGetsTheRoom(t *testing.T) {
	f := startRoll(t, twoClasses)
	_, set := f.addBusy("web", "5Gi")
	for why, disruption := range map[string]karpv1.Disruption{
		"consolidationPolicy WhenEmpty": {ConsolidationPolicy: karpv1.ConsolidationPolicyWhenEmpty},
		"for the reason Underutilized":  {Budgets: []karpv1.Budget{{Nodes: "0"}}},
	} {
		f.editPool(func(pool *karpv1.NodePool) { pool.Spec.Disruption = disruption })
		assert.Contains(t, f.standingOf(set).NoSwap, why)
	}
	f.editPool(func(pool *karpv1.NodePool) { pool.Spec.Disruption = karpv1.Disruption{} })
	f.SetFits("large", 0, "memory is short")
	f.SetFits("small", 0, "memory is short")
	f.Oracle.AnswerReplacements(true, "")
	f.optIn("underused")
	f.until(func(c *assert.CollectT) { assert.Empty(c, f.claims()) })
	require.NoError(t, f.Cluster.Remover.Remove(t.Context(), set, "its NodeClaim was deleted"))

	f.SetFits("large", 1, "")
	f.SetFits("small", 2, "")
	f.editPool(func(pool *karpv1.NodePool) {
		types, err := f.provider.GetInstanceTypes(t.Context(), pool)
		require.NoError(t, err)
		require.Len(t, types, 2)
		for _, offered := range types {
			assert.False(t, offered.Offerings[0].Available, "Karpenter must not take the room for %s", offered.Name)
		}
	})
	assert.Equal(t, "small", f.typeFor(f.untilOrdered()))
}

var anySize = v1alpha1.Spec{Sized: []v1alpha1.SizedTerm{{Base: "small"}}}

func TestTheSuccessorOfACutMachineHasItsSize(t *testing.T) {
	f := startRoll(t, anySize)
	claim, _ := f.addBusy("web", "4Gi")
	require.Equal(t, "small-1c-5g", claim.Labels[corev1.LabelInstanceTypeStable], "no rung has this size")
	require.NoError(t, f.Omni.AddPatch(omnisim.Patch{ID: "tuning", Cluster: "dev", Set: "dev-workers", Data: "machine: {nodeLabels: {a: b}}"}))
	f.optIn("outdated")
	assert.Equal(t, "small-1c-5g", f.typeFor(f.untilOrdered()))
}

func TestASuccessorIsCutToThePodsWhereTheOldSizeIsAboveTheCeiling(t *testing.T) {
	f := startRoll(t, anySize)
	claim, _ := f.addBusy("web", "30Gi")
	f.AddSizedPod("cache", claim.Status.NodeName, "3Gi", nil)
	f.setSpec(v1alpha1.Spec{Extends: "dev-workers", Sized: []v1alpha1.SizedTerm{{Base: "small", MaxMemory: quantity("16Gi")}}})
	require.NoError(t, f.Omni.AddPatch(omnisim.Patch{ID: "tuning", Cluster: "dev", Set: "dev-workers", Data: "machine: {nodeLabels: {a: b}}"}))
	f.optIn("outdated")
	assert.Equal(t, "small-1c-5g", f.typeFor(f.untilOrdered()))
}

func TestAnUnderusedMachineIsSwappedForOneThatIsCutToItsPods(t *testing.T) {
	f := startRoll(t, anySize)
	claim, set := f.addBusy("web", "30Gi")
	f.AddSizedPod("cache", claim.Status.NodeName, "3Gi", nil)
	f.SetHost(homelab, fleettest.Amount{CPUs: 4})
	f.Oracle.AnswerReplacements(true, "")
	f.optIn("underused")
	f.until(func(c *assert.CollectT) { assert.Empty(c, f.claims()) })
	require.NoError(t, f.Cluster.Remover.Remove(t.Context(), set, "its NodeClaim was deleted"))
	f.SetHost(homelab, homelab)
	assert.Equal(t, "small-1c-5g", f.typeFor(f.untilOrdered()))
}
