package handover_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	"github.com/headroom-oracle/headroom/internal/fleettest"
)

// eventsOn returns the reason and message of each Event on a pod or Node, one a line.
func (n *busyNode) eventsOn(name string) string {
	list, err := n.Kube.CoreV1().Events("").List(n.t.Context(), metav1.ListOptions{})
	require.NoError(n.t, err)
	var text strings.Builder
	for _, event := range list.Items {
		if event.InvolvedObject.Name == name {
			text.WriteString(event.Reason + ": " + event.Message + "\n")
		}
	}
	return text.String()
}

// giveNotice makes the debt an hour from due, and shows that the node is cordoned and left running.
func (n *busyNode) giveNotice() {
	n.SetOwedIn(time.Hour, n.set)
	n.round()
	require.True(n.t, n.cordoned(), "the first round cordons")
	n.roundsUntil(func() bool { return n.stage() == "cordoned" })
	n.aFewRounds()
	require.True(n.t, n.cordoned())
	require.Empty(n.t, n.evictions)
	require.Empty(n.t, n.emptied)
}

func (n *busyNode) endPod(name string) {
	require.NoError(n.t, n.Kube.Tracker().Delete(podsResource, "default", name))
}

func TestPodsRunUntilTheDeadlineAndAreToldForWhom(t *testing.T) {
	t.Parallel()
	n := startBusyNode(t)
	n.giveNotice()
	assert.Regexp(t, `^HeadroomHandoverNotice: .* evicted in (49|50)m, at .* for the night shift of batch.\n$`, n.eventsOn("web"))
	assert.Contains(t, n.eventsOn(n.nodeName), "cordoned, to make room for the night shift of batch")

	n.SetOwedIn(10*time.Minute, n.set)
	n.roundsUntil(n.isEmptied)
	assert.Equal(t, []string{"web cordoned=true"}, n.evictions)
	evicted := "HeadroomHandover: Evicted from node " + n.nodeName + ", to make room for the night shift of batch."
	assert.Equal(t, 1, strings.Count(n.eventsOn("web"), evicted))
}

func TestANodeGoesAsSoonAsItsWorkHasEnded(t *testing.T) {
	t.Parallel()
	n := startBusyNode(t)
	require.NoError(t, n.Kube.Tracker().Add(&corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "job", Annotations: doNotDisrupt},
		Spec:       corev1.PodSpec{NodeName: n.nodeName, RestartPolicy: corev1.RestartPolicyNever},
	}))
	n.awaitView(2)
	n.giveNotice()
	n.endPod("web")
	n.endPod("job")
	n.roundsUntil(n.isEmptied)
	assert.Empty(t, n.evictions)
}

func TestEvictionGoesOnWhenTheDeadlineMoves(t *testing.T) {
	t.Parallel()
	n := startBusyNode(t)
	n.onEviction = func() error { return errBudget }
	n.roundsUntil(func() bool { return len(n.evictions) > 0 })
	n.SetOwedIn(time.Hour, n.set)
	n.onEviction = func() error { return nil }
	n.roundsUntil(n.isEmptied)
}

func TestABudgetIsJudgedAfterTheCordonAndNeverForced(t *testing.T) {
	t.Parallel()
	n := startBusyNode(t, func(site *fleettest.Site) {
		require.NoError(t, site.Kube.Tracker().Add(&policyv1.PodDisruptionBudget{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "all"},
			Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{}},
		}))
	})
	n.giveNotice()
	n.SetOwed(n.set)
	n.roundsUntil(func() bool { return n.isMarkedToStay() && n.stage() == "" })
	assert.Equal(t, "disruption budget default/all allows no eviction", n.staysBecause())
	assert.Contains(t, n.eventsOn(n.nodeName), "HeadroomHandoverCalledOff: This node stays: disruption budget")
	n.aFewRounds()
	assert.False(t, n.cordoned())
	assert.Empty(t, n.evictions)

	require.NoError(t, n.Kube.PolicyV1().PodDisruptionBudgets("default").Delete(t.Context(), "all", metav1.DeleteOptions{}))
	n.roundsUntil(n.isEmptied)
}

func TestNoPodIsEvictedUntilEveryOwedNodeIsCordoned(t *testing.T) {
	t.Parallel()
	n := startBusyNode(t)
	next := n.addMachine()
	nextNode, conflicts := n.AwaitNode(next).Name, true
	n.Kube.PrependReactor("patch", "nodes", func(action clienttesting.Action) (bool, runtime.Object, error) {
		refused := conflicts && action.(clienttesting.PatchAction).GetName() == nextNode
		return refused, nil, apierrors.NewConflict(corev1.Resource("nodes"), nextNode, nil)
	})
	n.SetOwed(n.set, next)
	n.roundsUntil(n.cordoned)
	n.aFewRounds()
	assert.Empty(t, n.evictions)
	conflicts = false
	n.roundsUntil(func() bool { return len(n.evictions) > 0 })
}

func TestAPodThatAWebhookKeepsCostsTheOthersNothing(t *testing.T) {
	t.Parallel()
	n := startBusyNode(t)
	n.AddPod("kept", n.nodeName, nil)
	n.Kube.PrependReactor("create", "pods", func(action clienttesting.Action) (bool, runtime.Object, error) {
		return action.(clienttesting.CreateAction).GetObject().(*policyv1.Eviction).Name == "kept", nil, errors.New("a webhook refuses")
	})
	n.roundsUntil(n.isMarkedToStay)
	assert.Contains(t, n.staysBecause(), "evict pod default/kept: a webhook refuses")
	assert.Empty(t, n.evictions)
}

func TestEventsThatFailNeitherBlockNorRepeatAnEviction(t *testing.T) {
	t.Parallel()
	n := startBusyNode(t)
	n.Kube.PrependReactor("create", "events", func(clienttesting.Action) (bool, runtime.Object, error) {
		return true, nil, errors.New("the quota for Events is used up")
	})
	n.roundsUntil(n.isEmptied)
	assert.Equal(t, []string{"web cordoned=true"}, n.evictions)
	assert.Contains(t, n.Logged(), "the quota for Events is used up")
}
