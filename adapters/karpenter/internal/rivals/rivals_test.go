package rivals

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubefake "k8s.io/client-go/kubernetes/fake"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/footprint"
	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/v1alpha1"
)

type scene struct {
	t       *testing.T
	kube    client.Client
	clock   *clocktesting.FakeClock
	lookout *Lookout
	foreign footprint.Machine
}

func newScene(t *testing.T) *scene {
	name := func(object client.Object) []string { return []string{object.GetName()} }
	kube := fake.NewClientBuilder().WithIndex(&coordinationv1.Lease{}, "metadata.name", name).WithIndex(&corev1.ConfigMap{}, "metadata.name", name).Build()
	clock := clocktesting.NewFakeClock(time.Now())
	return &scene{t: t, kube: kube, clock: clock, lookout: NewLookout(kube, clock)}
}

func (s *scene) look() Found {
	found, err := s.lookout.Look(s.t.Context(), s.foreign)
	require.NoError(s.t, err)
	return found
}

// renew writes a lease of 15 seconds, by a clock that is so far behind.
func (s *scene) renew(name, holder string, behind time.Duration) {
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: "somewhere", Name: name}}
	require.NoError(s.t, client.IgnoreAlreadyExists(s.kube.Create(s.t.Context(), lease)))
	require.NoError(s.t, s.kube.Get(s.t.Context(), client.ObjectKeyFromObject(lease), lease))
	lease.Spec = coordinationv1.LeaseSpec{
		HolderIdentity: &holder, LeaseDurationSeconds: new(int32(15)), RenewTime: new(metav1.NewMicroTime(s.clock.Now().Add(-behind))),
	}
	require.NoError(s.t, s.kube.Update(s.t.Context(), lease))
}

func TestALeaseCountsWhileItIsRenewed(t *testing.T) {
	s := newScene(t)
	s.renew("kube-scheduler", "someone", 0)
	assert.Zero(t, s.look())

	for range 3 {
		s.renew(karpenterLease, "pod", 2*time.Minute)
		assert.Equal(t, Found{Karpenter: "another Karpenter holds the Lease somewhere/karpenter-leader-election"}, s.look())
		s.clock.Step(14 * time.Second)
		assert.NotZero(t, s.look())
	}
	s.clock.Step(2 * time.Second)
	assert.Zero(t, s.look(), "its holder was killed")

	s.renew(karpenterLease, "pod", 0)
	assert.NotZero(t, s.look())
	s.renew(karpenterLease, "", 0)
	assert.Zero(t, s.look(), "its holder has given it up")
}

func TestALeaseOfLongAgoDelaysNoStart(t *testing.T) {
	s := newScene(t)
	s.renew(autoscalerLease, "pod", time.Hour)
	assert.Zero(t, s.look())
	s.renew(autoscalerLease, "pod", time.Hour)
	assert.Contains(t, s.look().ClusterAutoscaler, "somewhere/cluster-autoscaler", "it was only its clock")
}

func TestAClusterAutoscalerWithoutALeaseShowsByItsStatus(t *testing.T) {
	s := newScene(t)
	require.NoError(t, s.kube.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
		Namespace: "headroom", Name: autoscalerStatus, Annotations: map[string]string{annotationUpdated: s.clock.Now().UTC().String()},
	}}))
	assert.Equal(t, "a Cluster Autoscaler writes the ConfigMap headroom/cluster-autoscaler-status", s.look().ClusterAutoscaler)
	s.clock.Step(statusLifetime)
	assert.Zero(t, s.look())
}

func TestMachinesOfTheOtherAdapterCountUntilItIsSeenToHaveStopped(t *testing.T) {
	s := newScene(t)
	s.foreign = footprint.Machine{Set: "dev-workers-hrabcdefgh", Created: s.clock.Now().Add(-2 * time.Hour)}
	assert.Contains(t, s.look().ClusterAutoscaler, "such as dev-workers-hrabcdefgh")
	s.renew(autoscalerLease, "", time.Hour)
	assert.Zero(t, s.look())
	s.foreign.Created = s.clock.Now()
	assert.NotZero(t, s.look(), "the holder of that lease did not make this one")
}

func TestAProbeFindsOnlyAnAdapterThatAnswers(t *testing.T) {
	nodeClass := &v1alpha1.OmniNodeClass{ObjectMeta: metav1.ObjectMeta{Name: "default"}}
	nodeClass.StatusConditions().SetTrue(v1alpha1.ConditionOffered)
	var rivalRuns atomic.Bool
	kube := fake.NewClientBuilder().WithObjects(nodeClass).WithStatusSubresource(nodeClass).WithInterceptorFuncs(interceptor.Funcs{
		SubResourcePatch: func(ctx context.Context, kube client.Client, _ string, object client.Object, patch client.Patch, _ ...client.SubResourcePatchOption) error {
			if err := kube.Status().Patch(ctx, object, patch); err != nil || !rivalRuns.Load() {
				return err
			}
			// The first release answers so to a node class that has only sized.
			object.(*v1alpha1.OmniNodeClass).StatusConditions().SetFalse(v1alpha1.ConditionOffered, "NoInstanceTypes", "")
			return kube.Status().Update(ctx, object)
		},
	}).Build()
	probe := func(answerTime time.Duration) string {
		found, err := Probe(t.Context(), kube, answerTime)
		require.NoError(t, err)
		return found
	}

	rivalRuns.Store(true)
	assert.Equal(t, "another headroom-karpenter writes the status of OmniNodeClass default", probe(time.Millisecond))
	rivalRuns.Store(false)
	assert.Empty(t, probe(time.Millisecond))
	assert.Empty(t, probe(time.Hour), "a signature that has lasted needs no wait")
}

func TestOnlyTheHolderOfTheLeaseWrites(t *testing.T) {
	kube := kubefake.NewClientset()
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(server.Close)
	call := func(lease *Lease, method string) error {
		request, err := http.NewRequestWithContext(t.Context(), method, server.URL, nil)
		require.NoError(t, err)
		response, err := lease.Fence(server.Client().Transport).RoundTrip(request)
		if err != nil {
			return err
		}
		return response.Body.Close()
	}
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	start := func(ctx context.Context, identity string) *Lease {
		lease := NewLease(kube, identity)
		running.Go(func() { assert.NoError(t, lease.Run(ctx)) })
		return lease
	}
	await := func(condition func() bool) { require.Eventually(t, condition, 2*time.Minute, 20*time.Millisecond) }

	firstRuns, stopFirst := context.WithCancel(t.Context())
	defer stopFirst()
	first := start(firstRuns, "first")
	await(func() bool { return call(first, http.MethodPatch) == nil })
	second := start(t.Context(), "second")
	await(func() bool { _, rival := second.Held(); return rival != "" })
	require.ErrorIs(t, call(second, http.MethodPatch), errNotHeld)
	require.NoError(t, call(second, http.MethodGet))

	stopFirst()
	await(func() bool { return call(second, http.MethodPatch) == nil })
	assert.ErrorIs(t, call(first, http.MethodPatch), errNotHeld)
}
