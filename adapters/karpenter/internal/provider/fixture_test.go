package provider

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/catalog"
	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/v1alpha1"
	"github.com/headroom-oracle/headroom/internal/fleettest"
)

// fixture is a provider whose node class offers large and then small, so that the cheapest is not the first.
type fixture struct {
	*fleettest.Site
	t        *testing.T
	provider *Provider
	// kube stands for Karpenter's cache.
	kube client.WithWatch
}

func start(t *testing.T) fixture { return startWith(t, fleettest.New(t, false)) }

func startWith(t *testing.T, site *fleettest.Site) fixture {
	nodeClass := &v1alpha1.OmniNodeClass{ObjectMeta: metav1.ObjectMeta{Name: "default"}}
	nodeClass.Spec.Classes = []v1alpha1.ClassTerm{{Name: "large"}, {Name: "small"}}
	providerID := func(node client.Object) []string { return []string{node.(*corev1.Node).Spec.ProviderID} }
	kube := fake.NewClientBuilder().WithObjects(nodeClass).WithStatusSubresource(nodeClass).
		WithIndex(&corev1.Node{}, "spec.providerID", providerID).Build()
	f := fixture{Site: site, t: t, kube: kube, provider: New(kube, site.Cluster)}
	site.Run()
	f.updateStatus()
	return f
}

func (f fixture) nodeClass() *v1alpha1.OmniNodeClass {
	nodeClass, err := f.provider.nodeClass(f.t.Context(), &karpv1.NodeClassReference{Name: "default"})
	require.NoError(f.t, err)
	return nodeClass
}

func (f fixture) updateStatus() {
	controller := catalog.StatusController{Kube: f.kube, Cluster: f.Cluster, Log: f.Log}
	_, err := controller.Reconcile(f.t.Context(), f.nodeClass())
	require.NoError(f.t, err)
}

func (f fixture) setSpec(spec v1alpha1.Spec) {
	nodeClass := f.nodeClass()
	nodeClass.Spec = spec
	require.NoError(f.t, f.kube.Update(f.t.Context(), nodeClass))
	f.updateStatus()
}

func newClaim(name, memory string) *karpv1.NodeClaim {
	return &karpv1.NodeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: name, UID: uuid.NewUUID(), Labels: map[string]string{karpv1.NodePoolLabelKey: "default"}},
		Spec: karpv1.NodeClaimSpec{
			NodeClassRef: &karpv1.NodeClassReference{Name: "default"},
			Resources:    karpv1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(memory)}},
		},
	}
}

// launch returns a claim as Karpenter would store it after Create, and the set of its small machine.
func (f fixture) launch(name string) (claim *karpv1.NodeClaim, set string) {
	claim = newClaim(name, "1Gi")
	created, err := f.provider.Create(f.t.Context(), claim)
	require.NoError(f.t, err)
	claim.Status = created.Status
	return claim, created.Name
}

// typeFor returns the instance type that Create gives a claim.
func (f fixture) typeFor(claim *karpv1.NodeClaim) string {
	created, err := f.provider.Create(f.t.Context(), claim)
	require.NoError(f.t, err)
	return created.Labels[corev1.LabelInstanceTypeStable]
}
