package provider

import (
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/scheduling"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/v1alpha1"
	"github.com/headroom-oracle/headroom/internal/adapter"
)

// Karpenter asks this only of claims that are an hour old, which a real API server cannot be given.
func TestAClaimInAnEarlierZoneKeepsItsOffering(t *testing.T) {
	nodeClass := &v1alpha1.OmniNodeClass{ObjectMeta: metav1.ObjectMeta{Name: "default"}}
	nodeClass.Status.InstanceTypes = []v1alpha1.InstanceType{{Name: "worker", Class: "worker", Zone: "nas"}}
	pool := &karpv1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: "default"}}
	pool.Spec.Template.Labels = map[string]string{corev1.LabelTopologyZone: "cellar"}
	pool.Spec.Template.Spec.NodeClassRef = &karpv1.NodeClassReference{Name: "default"}
	released := &karpv1.NodeClaim{ObjectMeta: metav1.ObjectMeta{Name: "released", Labels: map[string]string{
		karpv1.NodePoolLabelKey: "default", karpv1.CapacityTypeLabelKey: "on-demand",
		corev1.LabelInstanceTypeStable: "worker", corev1.LabelTopologyZone: "nas",
	}}}
	shared, err := adapter.New(adapter.Options{Log: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	cluster := shared.AddCluster(adapter.Access{Name: "dev"})
	p := New(fake.NewFakeClient(nodeClass, released), cluster)

	types, err := p.GetInstanceTypes(t.Context(), pool)
	require.NoError(t, err)
	require.Len(t, types, 1)
	assert.Equal(t, []string{"cellar"}, types[0].Requirements.Get(corev1.LabelTopologyZone).Values())
	assert.True(t, types[0].Offerings.HasCompatible(scheduling.NewLabelRequirements(released.Labels)), "or Karpenter would call it drifted")
}
