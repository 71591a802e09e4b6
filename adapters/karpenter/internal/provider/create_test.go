package provider

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/v1alpha1"
	"github.com/headroom-oracle/headroom/api/client"
	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/fleettest"
)

func TestCreateTakesTheCheapestTypeThatServesAndIsGranted(t *testing.T) {
	t.Parallel()
	f := start(t)
	assert.Equal(t, "small", f.typeFor(newClaim("modest", "1Gi")))
	assert.Equal(t, "large", f.typeFor(newClaim("hungry", "4Gi")), "a machine of 4 GiB cannot give pods all of it")

	choosy := newClaim("choosy", "1Gi")
	choosy.Spec.Requirements = []karpv1.NodeSelectorRequirementWithMinValues{
		{Key: v1alpha1.LabelCPU, Operator: corev1.NodeSelectorOpGt, Values: []string{"2"}},
		{Key: karpv1.CapacityTypeLabelKey, Operator: corev1.NodeSelectorOpIn, Values: []string{karpv1.CapacityTypeSpot}},
	}
	assert.Equal(t, "large", f.typeFor(choosy))

	f.Oracle.Refuse("small", &client.Refusal{Code: client.CodeNoRoom})
	assert.Equal(t, "large", f.typeFor(newClaim("outrun", "1Gi")))

	f.SetFits("small", 0, "memory is short")
	asked := len(f.Oracle.Requests())
	assert.Equal(t, "large", f.typeFor(newClaim("late", "1Gi")))
	assert.Len(t, f.Oracle.Requests(), asked+1, "a type that is known not to fit is not asked for")
}

func TestCreateMakesAClassForAShape(t *testing.T) {
	t.Parallel()
	f := start(t)
	sizes := []resource.Quantity{resource.MustParse("12Gi"), resource.MustParse("6Gi")}
	f.setSpec(v1alpha1.Spec{Shapes: []v1alpha1.ShapeTerm{{Base: "small", CPUs: []int64{3}, Memory: sizes}}})

	claim, set := f.launch("shaped")
	assert.Equal(t, "3", claim.Status.Capacity.Cpu().String())
	assert.Equal(t, 6144, f.memoryMiBOf(set))
	assert.Regexp(t, "^dev-3c-6144m-", f.Oracle.Requests()[0].GetClass())
}

func (f fixture) memoryMiBOf(set string) int {
	nodes, err := f.Omni.AwaitNodes(f.t.Context(), set, 1)
	require.NoError(f.t, err)
	return nodes[0].MemoryMiB
}

// Karpenter deletes a claim for lack of capacity or of a node class, and tries again after any other error.
func TestCreateRefusesInTheWayThatKarpenterNeeds(t *testing.T) {
	t.Parallel()
	isRetried := func(err error) bool {
		return !cloudprovider.IsInsufficientCapacityError(err) && !cloudprovider.IsNodeClassNotReadyError(err)
	}
	for name, c := range map[string]struct {
		arrange func(fixture, *karpv1.NodeClaim)
		isKind  func(error) bool
		reason  string
	}{
		"a full host": {func(f fixture, _ *karpv1.NodeClaim) {
			f.SetFits("small", 0, "memory is short")
			f.SetFits("large", 0, "disk is short")
		}, cloudprovider.IsInsufficientCapacityError, "small does not fit: memory is short"},
		"no such type": {func(_ fixture, claim *karpv1.NodeClaim) {
			*claim = *newClaim("huge", "9Gi")
		}, cloudprovider.IsInsufficientCapacityError, "no instance type meets"},
		"a grant that has ended": {func(f fixture, _ *karpv1.NodeClaim) {
			f.Oracle.Refuse("small", &client.Refusal{Code: client.CodeGone, Message: "it has expired"})
		}, cloudprovider.IsInsufficientCapacityError, "it has expired"},
		"no node class": {func(_ fixture, claim *karpv1.NodeClaim) {
			claim.Spec.NodeClassRef.Name = "missing"
		}, cloudprovider.IsNodeClassNotReadyError, "OmniNodeClass missing"},
		"an empty node class": {func(f fixture, _ *karpv1.NodeClaim) {
			f.setSpec(v1alpha1.Spec{Classes: []v1alpha1.ClassTerm{{Name: "nothing"}}})
		}, cloudprovider.IsNodeClassNotReadyError, "InstanceTypesOffered"},
		// The grant may have been made, so no other type may be asked for under its name.
		"a lost answer": {func(f fixture, _ *karpv1.NodeClaim) {
			f.Oracle.Refuse("small", errors.New("the connection broke"))
		}, isRetried, "the connection broke"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, claim := start(t), newClaim("refused", "1Gi")
			c.arrange(f, claim)
			_, err := f.provider.Create(t.Context(), claim)
			require.ErrorContains(t, err, c.reason)
			assert.True(t, c.isKind(err), "%T", err)
			assert.Empty(t, f.Cluster.Machines.List())
		})
	}
}

func TestAClaimNeverGetsASecondMachine(t *testing.T) {
	t.Parallel()
	f := start(t)
	claim, set := f.launch("first")
	f.SetFits("small", 0, "memory is short")

	repeated, restored := claim.DeepCopy(), newClaim("first", "1Gi")
	repeated.Status = karpv1.NodeClaimStatus{}
	for _, again := range []*karpv1.NodeClaim{repeated, restored} {
		created, err := f.provider.Create(t.Context(), again)
		require.NoError(t, err)
		assert.Equal(t, "omni://dev/"+set, created.Status.ProviderID)
		assert.Equal(t, "small", created.Labels[corev1.LabelInstanceTypeStable])
	}
	assert.Len(t, f.Oracle.Requests(), 1)
}

func TestARestoredClaimLeavesANodeAloneThatItsStartupTaintWouldEmpty(t *testing.T) {
	t.Parallel()
	f := start(t)
	_, set := f.launch("first")
	restored := newClaim("first", "1Gi")
	restored.Spec.StartupTaints = []corev1.Taint{{Key: "agent-not-ready", Effect: corev1.TaintEffectNoExecute}}

	created, err := f.provider.Create(t.Context(), restored)
	require.NoError(t, err)
	assert.NotEqual(t, set, created.Name)
}

func TestAnObserverAsksForADryRun(t *testing.T) {
	t.Parallel()
	f := startWith(t, fleettest.New(t, true))
	_, err := f.provider.Create(t.Context(), newClaim("observed", "1Gi"))
	require.ErrorIs(t, err, fleet.ErrObserving)
	assert.True(t, f.Oracle.Requests()[0].GetDryRun())
	assert.Contains(t, f.Logged(), `msg="would add machines" cluster=dev group=default class=small`)
	assert.Empty(t, f.Omni.Writes())
}
