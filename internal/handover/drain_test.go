package handover

import (
	"errors"
	"log/slog"
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/kubeview"
)

func TestOnlyALastingFailureEndsADrain(t *testing.T) {
	lost := errors.New("connection reset")
	d := &drain{patience: 2 * time.Minute}
	for range 24 {
		d.tolerate(lost, 3)
		require.NoError(t, d.failed)
	}
	d.tolerate(lost, 3)
	assert.Equal(t, lost, d.failed)
}

func TestAPodThatLeavesEndsASetback(t *testing.T) {
	stalled := setback{}.afterFailure(3).afterFailure(3).afterFailure(4)
	assert.Equal(t, 10*time.Second, stalled.duration())
	assert.Equal(t, 15*time.Second, stalled.afterFailure(3).duration())
	assert.Zero(t, stalled.afterFailure(2).duration())
}

// evicting is the drain of a node with the pod db-0, which never leaves. It needs a fake clock.
type evicting struct {
	*drain
	t      *testing.T
	client *fake.Clientset
}

// startEvicting answers each eviction with what answer returns for the number of the try, from 1.
func startEvicting(t *testing.T, answer func(try int) error) evicting {
	client, tries := fake.NewSimpleClientset(), 0
	client.PrependReactor("create", "pods", func(action clienttesting.Action) (bool, runtime.Object, error) {
		eviction := action.(clienttesting.CreateAction).GetObject().(*policyv1.Eviction)
		assert.EqualValues(t, "first", *eviction.DeleteOptions.Preconditions.UID, "or a namesake on another node could be evicted")
		tries++
		return true, nil, answer(tries)
	})
	return evicting{drain: &drain{kube: &kubeview.View{Client: client}, events: &events{}, patience: 2 * time.Minute}, t: t, client: client}
}

func (e evicting) goOnFor(seconds int) {
	pods := []*corev1.Pod{{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "db-0", UID: "first"}}}
	for range seconds {
		if !time.Now().Before(e.nextEviction) {
			e.evict(e.t.Context(), nodeState{pods: pods}, debt{})
		}
		time.Sleep(time.Second)
	}
}

func TestABudgetIsWaitedForTenMinutesAndPausesDoNotCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := startEvicting(t, func(int) error { return apierrors.NewTooManyRequests("the budget allows no eviction", 10) })
		e.goOnFor(300)
		time.Sleep(time.Hour)
		e.goOnFor(300)
		require.NoError(t, e.failed)
		assert.Len(t, e.client.Actions(), 120, "one try in five seconds")
		e.goOnFor(1)
		assert.ErrorContains(t, e.failed, "pod default/db-0 has not left within 10m")
		assert.True(t, e.inVain)
		assert.Empty(t, e.events.queue, "no pod is told of an eviction that was refused")
	})
}

func TestPodsThatWereHeldBackGetTenMinutesOfTheirOwn(t *testing.T) {
	client := fake.NewSimpleClientset()
	client.PrependReactor("create", "pods", func(clienttesting.Action) (bool, runtime.Object, error) { return true, nil, nil })
	d := &drain{kube: &kubeview.View{Client: client}, events: &events{}}
	web, db := podOn("a", "web"), podOn("a", "db")
	tryFor := func(minutes int, seen nodeState) {
		for range minutes * 12 {
			d.evict(t.Context(), seen, debt{})
		}
	}
	tryFor(9, nodeState{pods: pods{web, db}, budgets: budgets{budgetFor("db", 0)}})
	tryFor(10, nodeState{pods: pods{web}})
	require.NoError(t, d.failed)
	tryFor(1, nodeState{pods: pods{web}})
	assert.ErrorContains(t, d.failed, "pod /web has not left")
}

func TestTwoLostCallsDoNotEndADrain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := startEvicting(t, func(try int) error {
			if try <= 2 {
				return errors.New("connection reset")
			}
			return nil
		})
		e.goOnFor(300)
		assert.NoError(t, e.failed)
	})
}

func TestScatteredFailuresDoNotEndADrain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := startEvicting(t, func(try int) error {
			if try%2 == 0 {
				return errors.New("connection reset")
			}
			return nil
		})
		e.goOnFor(500)
		assert.NoError(t, e.failed)
	})
}

func TestWithoutTheEvictionAPINoPodIsDeleted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := startEvicting(t, func(int) error { return apierrors.NewNotFound(corev1.Resource("pods/eviction"), "") })
		e.goOnFor(601)
		require.ErrorContains(t, e.failed, "has not left")
		for _, action := range e.client.Actions() {
			assert.Equal(t, "eviction", action.GetSubresource())
		}
	})
}

func TestNoTryComesBeforeItsTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// A machine that never joined is empty at the first try.
		d, unjoined := &drain{patience: time.Minute}, fleet.Machine{Name: "a"}
		isOffered := func() bool {
			empty, err := d.advance(t.Context(), unjoined, orders{})
			require.NoError(t, err)
			return empty
		}
		d.tolerate(errors.New("connection reset"), 0)
		time.Sleep(4 * time.Second)
		assert.False(t, isOffered())
		time.Sleep(time.Second)
		assert.True(t, isOffered())
	})
}

func TestTwoStuckMachinesStayUntilAThirdHasBeenTried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := New(nil, nil, nil, Waits{DrainRetry: 10 * time.Minute}, slog.New(slog.DiscardHandler))
		staysAfter := func(d time.Duration) []string {
			time.Sleep(d)
			h.endDrains(t.Context(), owing("b"))
			return slices.Sorted(maps.Keys(h.failures.byMachine))
		}
		stuck := errors.New("a pod has not left")
		h.drains["a"] = &drain{failed: stuck}
		assert.Equal(t, []string{"a"}, staysAfter(0))
		h.drains["b"] = &drain{}
		assert.Equal(t, []string{"a"}, staysAfter(11*time.Minute), "or the drain of b would be called off")
		h.drains["b"].failed = stuck
		assert.Equal(t, []string{"a", "b"}, staysAfter(0))
		assert.Equal(t, []string{"a", "b"}, staysAfter(9*time.Minute))
		assert.Empty(t, staysAfter(2*time.Minute))
	})
}

func TestWhichPodsADrainWaitsFor(t *testing.T) {
	ownedBy := func(kind string) metav1.ObjectMeta {
		return metav1.ObjectMeta{OwnerReferences: []metav1.OwnerReference{{Kind: kind, Controller: new(true)}}}
	}
	deleted := func(ago time.Duration) metav1.ObjectMeta {
		return metav1.ObjectMeta{DeletionTimestamp: &metav1.Time{Time: time.Now().Add(-ago)}}
	}
	dead := &corev1.Node{}
	ready := &corev1.Node{Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}}}
	for name, c := range map[string]struct {
		node   *corev1.Node
		pod    metav1.ObjectMeta
		waited bool
	}{
		"without a controller":        {ready, metav1.ObjectMeta{}, true},
		"of a ReplicaSet":             {ready, ownedBy("ReplicaSet"), true},
		"of a DaemonSet":              {ready, ownedBy("DaemonSet"), false},
		"static":                      {ready, metav1.ObjectMeta{Annotations: map[string]string{"kubernetes.io/config.mirror": "a1"}}, false},
		"slow to end":                 {ready, deleted(time.Hour), true},
		"just deleted on a dead node": {dead, deleted(time.Second), true},
		"long deleted on a dead node": {dead, deleted(time.Hour), false},
	} {
		assert.Equal(t, c.waited, !nodeState{node: c.node, pods: []*corev1.Pod{{ObjectMeta: c.pod}}}.isEmpty(), name)
	}
}

func TestAPodThatCameBackIsNotEvictedAgain(t *testing.T) {
	d := &drain{evictions: evictions{firstPods: map[types.UID]bool{"first": true}}}
	seen := running(toleratingAll(podOn("a", "second"))).on("a")
	d.evict(t.Context(), seen, debt{})
	require.ErrorContains(t, d.failed, "has new pods")

	f := newFailures(time.Minute)
	f.add("a", d)
	assert.ErrorContains(t, seen.obstacle(f.isWaryOf("a")), "pod /second tolerates the cordon")
}
