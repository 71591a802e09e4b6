package provider

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/headroom-oracle/headroom/internal/fleet"
)

var errNoAnnotation = errors.New("the annotation has gone")

func TestHaltedGrowthAddsNothingAndDriftsNothing(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.addPool("default", func(*karpv1.NodePool) {})
	claim, set := f.launch("early")
	f.SetWarm("large", 2)
	f.Cluster.HaltGrowth(errNoAnnotation)

	_, err := f.provider.Create(t.Context(), newClaim("late", "1Gi"))
	assert.True(t, cloudprovider.IsInsufficientCapacityError(err), "Karpenter then deletes the claim")
	require.ErrorContains(t, err, errNoAnnotation.Error())
	_, err = f.Cluster.Creator.Create(t.Context(), fleet.Spec{Group: "default", Class: "small"}, f.Cluster.Names.New("default"))
	require.ErrorIs(t, err, errNoAnnotation)
	f.keepWarm()
	assert.Empty(t, f.claims())
	assert.Equal(t, []string{set}, f.Staying())

	f.updateStatus()
	drift, err := f.provider.IsDrifted(t.Context(), claim)
	require.NoError(t, err)
	assert.Empty(t, drift)
	require.NoError(t, f.provider.Delete(t.Context(), claim))
	assert.Empty(t, f.Staying())

	f.Cluster.HaltGrowth(nil)
	f.launch("again")
}

func TestHaltedGrowthWithdrawsDemandAndThenSaysNoMore(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.addPool("default", func(*karpv1.NodePool) {})
	f.AddWaitingPod("web", "2Gi", 0)
	require.NotEmpty(t, f.reportDemand().GetMachines())

	f.Cluster.HaltGrowth(errNoAnnotation)
	assert.Empty(t, f.reportDemand().GetMachines())
	f.reportDemand()
	assert.Len(t, f.Oracle.Demands(), 2)
}
