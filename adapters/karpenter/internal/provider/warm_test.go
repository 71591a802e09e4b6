package provider

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/clock"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	"sigs.k8s.io/karpenter/pkg/operator/options"

	"github.com/headroom-oracle/headroom/internal/demand"
	"github.com/headroom-oracle/headroom/internal/fleettest"
)

func (f fixture) newWarmKeeper() *WarmKeeper {
	return NewWarmKeeper(f.provider, state.NewCluster(clock.RealClock{}, f.kube, f.provider))
}

// keepWarm runs one round of a keeper that has just started, and returns the claims whose nodes it has nominated.
func (f fixture) keepWarm() (nominated []string) {
	keeper := f.newWarmKeeper()
	claims := f.claims()
	for _, claim := range claims {
		keeper.nodes.UpdateNodeClaim(&claim)
	}
	require.NoError(f.t, keeper.round(options.ToContext(f.t.Context(), &options.Options{BatchMaxDuration: time.Hour})))
	for _, claim := range claims {
		if keeper.nodes.IsNodeNominated(claim.Status.ProviderID) {
			nominated = append(nominated, claim.Name)
		}
	}
	return nominated
}

func (f fixture) claims() []karpv1.NodeClaim {
	var list karpv1.NodeClaimList
	require.NoError(f.t, f.kube.List(f.t.Context(), &list))
	return list.Items
}

// addClaim stores a claim of the pool default, whose node has the claim's name.
func (f fixture) addClaim(name, instanceType string) {
	claim := newClaim(name, "1Gi")
	claim.Labels[corev1.LabelInstanceTypeStable] = instanceType
	claim.Status.ProviderID, claim.Status.NodeName = "omni://dev/"+name, name
	require.NoError(f.t, f.kube.Create(f.t.Context(), claim))
}

func TestWarmClaimsAreMadeAsFarAsTheyFitAndTheLimitsAllow(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.addPool("tainted", func(pool *karpv1.NodePool) {
		pool.Spec.Template.Spec.Taints = []corev1.Taint{{Key: "special", Effect: corev1.TaintEffectNoSchedule}}
	})
	f.addPool("default", func(pool *karpv1.NodePool) {
		pool.Spec.Limits = karpv1.Limits{demand.ResourceNodes: resource.MustParse("1")}
	})
	pools := func() (names []string) {
		for _, claim := range f.claims() {
			names = append(names, claim.Labels[karpv1.NodePoolLabelKey])
		}
		return names
	}
	f.SetWarm("large", 3)
	f.SetFits("large", 1, "memory is short")
	f.keepWarm()
	require.Equal(t, []string{"default"}, pools())
	assert.Contains(t, f.claims()[0].Spec.Requirements, karpv1.NodeSelectorRequirementWithMinValues{
		Key: corev1.LabelInstanceTypeStable, Operator: corev1.NodeSelectorOpIn, Values: []string{"large"},
	})

	f.SetFits("large", 10, "")
	for range 2 {
		f.keepWarm()
		assert.Equal(t, []string{"default", "tainted", "tainted"}, pools())
	}
}

func TestBusyNodesCountAsWarmFirstAndOutlastARestartWithoutTheOracle(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.addPool("default", func(*karpv1.NodePool) {})
	f.addClaim("a-empty", "small")
	f.addClaim("b-other", "large")
	f.addClaim("c-busy", "small")
	f.AddPod("web", "c-busy", nil)
	f.AddWaitingPod("seen-after-web", "1Gi", 0)
	assert.Empty(t, f.keepWarm())

	f.SetWarm("small", 1)
	assert.Equal(t, []string{"c-busy"}, f.keepWarm())
	assert.Len(t, f.claims(), 3)

	restarted := f
	restarted.provider = New(f.kube, fleettest.New(t, false).Cluster)
	assert.Equal(t, []string{"c-busy"}, restarted.keepWarm())

	f.SetWarm("small", 0)
	assert.Empty(t, f.keepWarm())
	assert.Empty(t, restarted.keepWarm())
}

func TestAWarmClassThatNoPoolAllowsIsNamed(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.addPool("default", func(pool *karpv1.NodePool) {
		pool.Spec.Template.Labels = map[string]string{corev1.LabelInstanceTypeStable: "small"}
	})
	f.SetWarm("large", 1)
	assert.ErrorContains(t, f.newWarmKeeper().round(t.Context()), "no NodePool that is ready allows class large")
	assert.Empty(t, f.claims())
}
