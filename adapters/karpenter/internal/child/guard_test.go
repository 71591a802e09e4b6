package child

import (
	"errors"
	"testing"
	"time"

	"github.com/cosi-project/runtime/pkg/safe"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/defaults"
	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/footprint"
	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/link"
	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/rivals"
	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/v1alpha1"
	"github.com/headroom-oracle/headroom/internal/adapter"
	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/fleettest"
	"github.com/headroom-oracle/headroom/internal/handover"
	"github.com/headroom-oracle/headroom/internal/omniconn"
	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
)

// fixture is the guard of an annotated cluster that has a set of workers.
type fixture struct {
	*guard
	t    *testing.T
	site *fleettest.Site
}

func start(t *testing.T) fixture {
	t.Parallel()
	site := fleettest.New(t, false)
	require.NoError(t, site.Omni.AddSet(omnisim.Set{Cluster: "dev", Class: "small"}))
	site.Run()
	name := func(object client.Object) []string { return []string{object.GetName()} }
	kube := fake.NewClientBuilder().WithIndex(&coordinationv1.Lease{}, "metadata.name", name).WithIndex(&corev1.ConfigMap{}, "metadata.name", name).Build()
	dial := adapter.AsOperator(omniconn.Config{Endpoint: site.Omni.Endpoint(), ServiceAccountKey: site.Omni.Key(omnisim.Operator)})
	c := &child{
		Options: Options{Cluster: adapter.Access{Name: "dev"}}, log: site.Log, omni: footprint.Writer{Dial: dial},
		order: link.Order{Cluster: footprint.Cluster{Name: "dev", Wanted: true}},
	}
	c.adopt(site.Cluster)
	s := &stay{child: c, access: access{kube: kube}, lease: rivals.NewLease(site.Kube, "test"), lookout: rivals.NewLookout(kube, clock.RealClock{})}
	return fixture{&guard{stay: s, cluster: site.Cluster}, t, site}
}

func (f fixture) look() link.Status {
	now, err := f.round(f.t.Context())
	require.NoError(f.t, err)
	return now
}

func (f fixture) hasPool() bool {
	has, err := defaults.HasPool(f.t.Context(), f.kube)
	require.NoError(f.t, err)
	return has
}

func (f fixture) takeAnnotationAway() {
	f.order.Wanted = false
	f.steer()
}

func TestDefaultsThatWereDeletedAreNotMadeAgain(t *testing.T) {
	f := start(t)
	f.look()
	require.True(t, f.hasPool())
	require.NoError(t, f.updateMark(t.Context()))
	f.order.Marked = true
	require.NoError(t, f.updateMark(t.Context()))
	mark, err := safe.StateGetByID[*omni.ConfigPatch](t.Context(), f.site.Omni.State(), "headroom-serves-dev")
	require.NoError(t, err)
	assert.Contains(t, mark.Metadata().Annotations().Raw(), "headroom.dev/defaults-settled")

	require.NoError(t, f.kube.DeleteAllOf(t.Context(), &karpv1.NodePool{}))
	assert.Contains(t, f.look().Reason, "its NodePools have been deleted")
	// A new process has only the mark to go by.
	f.hadPool, f.order.DefaultsSettled = false, true
	assert.Contains(t, f.look().Reason, "its NodePools have been deleted")
	assert.False(t, f.hasPool())
}

func TestAClusterWithAPoolOfItsOwnGetsNoDefaults(t *testing.T) {
	f := start(t)
	require.NoError(t, f.kube.Create(t.Context(), &karpv1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: "mine"}}))
	assert.Contains(t, f.look().Reason, "no NodePool is ready")
	var nodeClasses v1alpha1.OmniNodeClassList
	require.NoError(t, f.kube.List(t.Context(), &nodeClasses))
	assert.Empty(t, nodeClasses.Items)
}

func TestBesideAClusterAutoscalerItOnlyGivesBack(t *testing.T) {
	f := start(t)
	f.order.Foreign, f.order.Left = footprint.Machine{Set: "dev-theirs", Created: time.Now()}, 1
	assert.Equal(t, link.Yielding, f.look().State)
	assert.True(t, f.metClusterAutoscaler.Load())
	assert.False(t, f.hasPool())

	f.takeAnnotationAway()
	assert.Equal(t, link.Leaving, f.look().State)
	assert.Contains(t, f.site.Cluster.Room("small").Reason, "does not have the annotation")
}

func TestItStaysWhileAnythingNeedsIt(t *testing.T) {
	f := start(t)
	f.takeAnnotationAway()
	left := func() string {
		what, err := f.whatIsLeft(t.Context(), f.order)
		require.NoError(t, err)
		return what
	}
	claim := &karpv1.NodeClaim{ObjectMeta: metav1.ObjectMeta{Name: "unlaunched"}}
	claim.Spec.NodeClassRef = &karpv1.NodeClassReference{Group: v1alpha1.Group}
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{
		Name: "ownerless", Labels: map[string]string{v1alpha1.LabelCPU: "2"}, Finalizers: []string{karpv1.TerminationFinalizer},
	}}
	require.NoError(t, errors.Join(f.kube.Create(t.Context(), claim), f.kube.Create(t.Context(), node)))
	f.order.Left, f.order.Stale = 1, true

	assert.Equal(t, "NodeClaim unlaunched", left())
	require.NoError(t, f.kube.Delete(t.Context(), claim))
	assert.Equal(t, "Node ownerless", left())
	node.Finalizers = nil
	require.NoError(t, f.kube.Update(t.Context(), node))
	assert.Contains(t, left(), "in Omni")
	f.order.Left = 0
	assert.Contains(t, left(), "cannot be read")
	f.order.Stale = false
	assert.Empty(t, left())
}

func TestYieldingToAClusterAutoscalerLeavesNoCordon(t *testing.T) {
	f := start(t)
	cluster := f.site.Cluster
	set := cluster.Names.New("default")
	_, err := cluster.Creator.Create(t.Context(), fleet.Spec{Group: "default", Class: "small"}, set)
	require.NoError(t, err)
	f.site.AwaitNode(set)
	f.site.SetOwedIn(time.Hour, set)
	f.site.Await(func(c *assert.CollectT) {
		cluster.Handover.Round(t.Context(), handover.Autoscaler{})
		assert.True(c, f.site.AwaitNode(set).Spec.Unschedulable)
	})
	require.NoError(t, cluster.Handover.Abandon(t.Context()))
	assert.False(t, f.site.AwaitNode(set).Spec.Unschedulable)
}
