package handover_test

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	clienttesting "k8s.io/client-go/testing"

	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/fleettest"
	"github.com/headroom-oracle/headroom/internal/handover"
)

var (
	nodesResource = corev1.SchemeGroupVersion.WithResource("nodes")
	podsResource  = corev1.SchemeGroupVersion.WithResource("pods")
	doNotDisrupt  = map[string]string{"karpenter.sh/do-not-disrupt": "true"}
	errBudget     = apierrors.NewTooManyRequests("the budget allows no eviction", 10)
)

// busyNode is an owed machine with the pod web.
type busyNode struct {
	*fleettest.Site
	t             *testing.T
	set, nodeName string
	autoscaler    handover.Autoscaler
	// onEviction runs when a pod is evicted. Its error refuses the eviction.
	onEviction func() error
	// evictions says how things stood at each.
	evictions []string
	emptied   []fleet.Machine
}

func startBusyNode(t *testing.T, prepare ...func(*fleettest.Site)) *busyNode {
	n := &busyNode{Site: fleettest.New(t, false), t: t, onEviction: func() error { return nil }}
	n.OnEviction(func(pod string) error {
		n.evictions = append(n.evictions, fmt.Sprintf("%s cordoned=%t", pod, n.cordoned()))
		return n.onEviction()
	})
	for _, p := range prepare {
		p(n.Site)
	}
	n.Run()
	n.set = n.addMachine()
	n.nodeName = n.AwaitNode(n.set).Name
	n.AddPod("web", n.nodeName, nil)
	n.awaitView(1)
	n.SetOwed(n.set)
	return n
}

func (n *busyNode) addMachine() string {
	set := n.Cluster.Names.New("workers")
	_, err := n.Cluster.Creator.Create(n.t.Context(), fleet.Spec{Group: "workers", Class: "small"}, set)
	require.NoError(n.t, err)
	return set
}

func (n *busyNode) round() {
	n.emptied = append(n.emptied, n.Cluster.Handover.Round(n.t.Context(), n.autoscaler)...)
}

func (n *busyNode) roundsUntil(done func() bool) {
	n.t.Helper()
	n.Await(func(c *assert.CollectT) {
		n.round()
		assert.True(c, done())
	})
}

// aFewRounds is for showing that something does not happen. Every wait of the fixture is shorter.
func (n *busyNode) aFewRounds() {
	for range 20 {
		n.round()
		time.Sleep(time.Millisecond)
	}
}

func (n *busyNode) stage() string {
	m, _ := n.Cluster.Machines.Get(n.set)
	return m.Annotations["headroom.dev/handover"]
}

// noteStage does what an earlier run of the adapter would have done.
func (n *busyNode) noteStage(stage string) {
	require.NoError(n.t, n.Cluster.Sets.Annotate(n.t.Context(), n.set, "headroom.dev/handover", stage))
	n.Await(func(c *assert.CollectT) { assert.Equal(c, stage, n.stage()) })
}

// awaitView waits until the adapter's view shows the node as it is, with so many pods.
func (n *busyNode) awaitView(pods int) {
	n.Await(func(c *assert.CollectT) {
		seenPods, _ := n.Cluster.Kube.PodsOn(n.t.Context(), n.nodeName)
		assert.Len(c, seenPods, pods)
		seen, _ := n.Cluster.Kube.Node(n.t.Context(), n.nodeName)
		assert.Equal(c, n.node(), seen)
	})
}

func (n *busyNode) wasAsked(verb, resource string) bool {
	return slices.ContainsFunc(n.Kube.Actions(), func(a clienttesting.Action) bool { return a.Matches(verb, resource) })
}

func (n *busyNode) isEmptied() bool { return len(n.emptied) > 0 }

func (n *busyNode) staysBecause() string {
	m, _ := n.Cluster.Machines.Get(n.set)
	return m.Annotations["headroom.dev/keep"]
}

func (n *busyNode) isMarkedToStay() bool { return n.staysBecause() != "" }

// node goes to the tracker, since the fake client is locked during an eviction.
func (n *busyNode) node() *corev1.Node {
	object, err := n.Kube.Tracker().Get(nodesResource, "", n.nodeName)
	require.NoError(n.t, err)
	return object.(*corev1.Node)
}

func (n *busyNode) cordoned() bool { return n.node().Spec.Unschedulable }

func (n *busyNode) changeNode(change func(*corev1.Node)) error {
	node := n.node()
	change(node)
	return n.Kube.Tracker().Update(nodesResource, node, "")
}

func cordonEarlier(node *corev1.Node) {
	node.Labels = map[string]string{"headroom.dev/draining": "true"}
	node.Spec.Unschedulable = true
}

func markNode(node *corev1.Node) { node.Annotations = doNotDisrupt }

func forbidWatches(site *fleettest.Site) {
	site.Kube.PrependWatchReactor("*", clienttesting.DefaultWatchReactor(nil, apierrors.NewForbidden(corev1.Resource("any"), "", nil)))
}

func TestAHandoverCordonsThenEvictsThenOffersTheMachine(t *testing.T) {
	t.Parallel()
	for name, rights := range map[string]func(*fleettest.Site){"watching": func(*fleettest.Site) {}, "only listing": forbidWatches} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := startBusyNode(t, rights)
			n.roundsUntil(n.isEmptied)
			assert.Equal(t, []string{"web cordoned=true"}, n.evictions)
			assert.Equal(t, n.set, n.emptied[0].Name)
			assert.True(t, n.emptied[0].Joined)
		})
	}
}

func TestPodsAreListedOnceHoweverOftenTheyAreJudged(t *testing.T) {
	t.Parallel()
	n := startBusyNode(t)
	require.NoError(t, n.changeNode(markNode))
	n.awaitView(1)
	n.roundsUntil(n.isMarkedToStay)
	require.NoError(t, n.changeNode(func(node *corev1.Node) { node.Annotations = nil }))
	n.roundsUntil(n.isEmptied)

	var lists []string
	for _, action := range n.Kube.Actions() {
		if action.Matches("list", "pods") {
			nodeName, _ := action.(clienttesting.ListAction).GetListRestrictions().Fields.RequiresExactMatch("spec.nodeName")
			lists = append(lists, "pods on "+cmp.Or(nodeName, "all nodes"))
		}
	}
	assert.Equal(t, []string{"pods on all nodes", "pods on " + n.nodeName, "pods on " + n.nodeName}, lists,
		"the informer's list, the look before the eviction, and the last look")
}

func TestAMachineThatCannotBeEmptiedStaysAndIsUncordoned(t *testing.T) {
	t.Parallel()
	during := func(event func(*busyNode) error) func(*busyNode) {
		return func(n *busyNode) { n.onEviction = func() error { return event(n) } }
	}
	keep := func(n *busyNode) { n.autoscaler.Keeps = map[string]string{n.set: "its group needs it"} }
	for name, c := range map[string]struct {
		arrange   func(*busyNode)
		reason    string
		evictions int
	}{
		"a marked pod":           {func(n *busyNode) { n.AddPod("backup", n.nodeName, doNotDisrupt) }, "pod default/backup is marked", 0},
		"a marked node":          {func(n *busyNode) { require.NoError(n.t, n.changeNode(markNode)) }, "its node is marked", 0},
		"kept by its autoscaler": {keep, "its group needs it", 0},
		"a refused eviction":     {during(func(*busyNode) error { return errors.New("a webhook refuses") }), "a webhook refuses", 2},
		"marked meanwhile":       {during(func(n *busyNode) error { return n.changeNode(markNode) }), "its node is marked", 1},
		"kept meanwhile": {during(func(n *busyNode) error {
			keep(n)
			return nil
		}), "its group needs it", 1},
		"uncordoned meanwhile": {during(func(n *busyNode) error {
			return n.changeNode(func(node *corev1.Node) { node.Spec.Unschedulable = false })
		}), "uncordoned", 1},
		"a new pod meanwhile": {during(func(n *busyNode) error {
			n.AddPod("late", n.nodeName, nil)
			return nil
		}), "has new pods", 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := startBusyNode(t)
			c.arrange(n)
			n.roundsUntil(n.isMarkedToStay)
			assert.Contains(t, n.staysBecause(), c.reason)
			assert.Len(t, n.evictions, c.evictions)
			assert.Empty(t, n.emptied)
			assert.False(t, n.cordoned())
		})
	}
}

func TestAMachineThatIsNeverRemovedIsGivenUp(t *testing.T) {
	t.Parallel()
	n := startBusyNode(t)
	n.roundsUntil(n.isMarkedToStay)
	assert.Contains(t, n.staysBecause(), "could not be removed")
	assert.Len(t, n.emptied, 2)
	assert.False(t, n.cordoned())
}

func TestACallOffLiftsOnlyTheCordonOfADrain(t *testing.T) {
	t.Parallel()
	for _, cordonedByUser := range []bool{false, true} {
		n := startBusyNode(t)
		require.NoError(t, n.changeNode(func(node *corev1.Node) { node.Spec.Unschedulable = cordonedByUser }))
		n.onEviction = func() error { return errBudget }
		n.roundsUntil(func() bool { return len(n.evictions) > 0 })
		n.roundsUntil(func() bool { return n.stage() == "evicting" })

		n.SetOwed()
		n.roundsUntil(func() bool { return n.stage() == "" })
		assert.Equal(t, cordonedByUser, n.cordoned())
	}
}

func TestANodeStaysCordonedWhileItsAutoscalerRemovesIt(t *testing.T) {
	t.Parallel()
	n := startBusyNode(t)
	n.roundsUntil(n.isEmptied)
	n.autoscaler.Removes = map[string]bool{n.set: true}
	n.SetOwed()
	n.aFewRounds()
	require.True(t, n.cordoned())
	n.autoscaler.Removes = nil
	n.round()
	assert.False(t, n.cordoned())
}

func TestALockedClusterGetsItsNodeBack(t *testing.T) {
	t.Parallel()
	n := startBusyNode(t)
	n.onEviction = func() error { return errBudget }
	n.roundsUntil(n.cordoned)
	require.NoError(t, n.Omni.LockCluster("dev", true))
	n.roundsUntil(func() bool { return !n.cordoned() })
	assert.Empty(t, n.emptied)
}

func TestNoDrainStartsWhileTheAutoscalerRemovesAnotherMachine(t *testing.T) {
	t.Parallel()
	n := startBusyNode(t)
	other := n.addMachine()
	n.autoscaler.Removes = map[string]bool{other: true}
	n.roundsUntil(func() bool { return strings.Contains(n.Logged(), "until "+other+" has left") })
	assert.False(t, n.cordoned())

	n.autoscaler.Removes = nil
	n.roundsUntil(n.isEmptied)
}

// Release 77075ef marks its cordons in the same way.
func TestTheCordonOfAnEarlierRunIsKeptOrLifted(t *testing.T) {
	t.Parallel()
	t.Run("still owed", func(t *testing.T) {
		t.Parallel()
		n := startBusyNode(t)
		require.NoError(t, n.changeNode(cordonEarlier))
		n.roundsUntil(n.isEmptied)
		assert.Equal(t, []string{"web cordoned=true"}, n.evictions)
		assert.False(t, n.wasAsked("patch", "nodes"))
	})
	t.Run("still owed while the autoscaler removes another machine", func(t *testing.T) {
		t.Parallel()
		n := startBusyNode(t)
		require.NoError(t, n.changeNode(cordonEarlier))
		n.noteStage("evicting")
		n.autoscaler.Removes = map[string]bool{n.addMachine(): true}
		n.roundsUntil(n.isEmptied)
	})
	t.Run("evicting, with a deadline that has moved", func(t *testing.T) {
		t.Parallel()
		n := startBusyNode(t)
		require.NoError(t, n.changeNode(cordonEarlier))
		n.noteStage("evicting")
		n.SetOwedIn(time.Hour, n.set)
		n.roundsUntil(n.isEmptied)
		assert.Equal(t, []string{"web cordoned=true"}, n.evictions)
	})
	t.Run("undone but for its stage, and owed anew", func(t *testing.T) {
		t.Parallel()
		n := startBusyNode(t)
		n.noteStage("evicting")
		n.SetOwedIn(time.Hour, n.set)
		n.roundsUntil(func() bool { return n.stage() == "cordoned" })
		n.aFewRounds()
		assert.Empty(t, n.evictions)
	})
	t.Run("uncordoned by someone since", func(t *testing.T) {
		t.Parallel()
		n := startBusyNode(t)
		require.NoError(t, n.changeNode(func(node *corev1.Node) { node.Labels = map[string]string{"headroom.dev/draining": "true"} }))
		n.roundsUntil(n.isMarkedToStay)
		assert.Contains(t, n.staysBecause(), "uncordoned")
		assert.Empty(t, n.evictions)
		assert.NotContains(t, n.node().Labels, "headroom.dev/draining")
	})
	t.Run("no longer owed", func(t *testing.T) {
		t.Parallel()
		n := startBusyNode(t)
		require.NoError(t, n.changeNode(cordonEarlier))
		n.noteStage("evicting")
		n.SetOwed()
		n.roundsUntil(func() bool { return !n.cordoned() && n.stage() == "" })
		assert.NotContains(t, n.node().Labels, "headroom.dev/draining")
		assert.Empty(t, n.evictions)
	})
}

// podWatches lets a test break the watch of pods, or make it fall behind.
type podWatches struct {
	mu      sync.Mutex
	open    watch.Interface
	refusal error
	// hidden names a pod of which the watch says nothing.
	hidden string
}

func (p *podWatches) install(site *fleettest.Site) {
	site.Kube.PrependWatchReactor("pods", func(clienttesting.Action) (bool, watch.Interface, error) {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.refusal != nil {
			return true, nil, p.refusal
		}
		var err error
		p.open, err = site.Kube.Tracker().Watch(podsResource, "")
		return true, watch.Filter(p.open, func(e watch.Event) (watch.Event, bool) { return e, e.Object.(*corev1.Pod).Name != p.hidden }), err
	})
}

func (p *podWatches) refuse(refusal error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refusal = refusal
	p.open.Stop()
}

func TestABrokenWatchStartsNothingAndUndoesNothing(t *testing.T) {
	t.Parallel()
	var watches podWatches
	n := startBusyNode(t, watches.install)
	writesInGap := func() (verbs []string) {
		watches.refuse(errors.New("connection refused"))
		n.Await(func(c *assert.CollectT) { assert.Error(c, n.Cluster.Kube.Gap(t.Context())) })
		n.Kube.ClearActions()
		for range 50 {
			n.round()
			time.Sleep(2 * time.Millisecond)
		}
		for _, action := range n.Kube.Actions() {
			if verb := action.GetVerb(); verb == "patch" || verb == "create" {
				verbs = append(verbs, verb)
			}
		}
		watches.refuse(nil)
		return verbs
	}
	assert.Empty(t, writesInGap(), "before the cordon")
	n.roundsUntil(n.cordoned)
	assert.Empty(t, writesInGap(), "after the cordon")
	n.roundsUntil(n.isEmptied)
	assert.Equal(t, []string{"web cordoned=true"}, n.evictions)
}

func TestAPodThatTheViewLacksKeepsItsNode(t *testing.T) {
	t.Parallel()
	watches := podWatches{hidden: "unseen"}
	n := startBusyNode(t, watches.install)
	n.roundsUntil(func() bool { return len(n.evictions) > 0 })
	n.AddPod("unseen", n.nodeName, nil)
	n.Kube.ClearActions()
	n.roundsUntil(func() bool { return n.wasAsked("list", "pods") })
	assert.Empty(t, n.emptied)
}

func TestAMarkThatTheViewLacksStopsEveryEviction(t *testing.T) {
	t.Parallel()
	watches := podWatches{hidden: "unseen"}
	n := startBusyNode(t, watches.install)
	n.AddPod("unseen", n.nodeName, doNotDisrupt)
	n.roundsUntil(n.isMarkedToStay)
	assert.Contains(t, n.staysBecause(), "pod default/unseen is marked")
	assert.Empty(t, n.evictions)
}

func TestWhatChangesLateInARoundKeepsAnEmptyMachine(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(n *busyNode){
		"nothing changes":         func(*busyNode) {},
		"a pod has started on it": func(n *busyNode) { n.AddPod("late", n.nodeName, doNotDisrupt) },
		"it is no longer owed":    func(n *busyNode) { n.SetOwed() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := startBusyNode(t)
			require.NoError(t, n.Kube.Tracker().Delete(podsResource, "default", "web"))
			// A drain that is resumed finds the node empty in its first round.
			require.NoError(t, n.changeNode(cordonEarlier))
			n.noteStage("evicting")
			n.awaitView(0)
			// The second read of the Node is the last look.
			reads := 0
			n.Kube.PrependReactor("get", "nodes", func(clienttesting.Action) (bool, runtime.Object, error) {
				if reads++; reads == 2 {
					change(n)
				}
				return false, nil, nil
			})
			n.round()
			assert.Equal(t, 2, reads)
			assert.Equal(t, name == "nothing changes", n.isEmptied())
		})
	}
}

func TestTheViewShowsWhatMayOutlastADrain(t *testing.T) {
	t.Parallel()
	n := startBusyNode(t)
	pod, err := n.Kube.CoreV1().Pods("default").Get(t.Context(), "web", metav1.GetOptions{})
	require.NoError(t, err)
	pod.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	pod.Spec.TerminationGracePeriodSeconds = new(int64(3600))
	require.NoError(t, n.Kube.Tracker().Update(podsResource, pod, "default"))
	n.Await(func(c *assert.CollectT) {
		seen, _ := n.Cluster.Kube.PodsOn(t.Context(), n.nodeName)
		require.Len(c, seen, 1)
		assert.Equal(c, pod.Spec.Tolerations, seen[0].Spec.Tolerations)
		assert.Equal(c, pod.Spec.TerminationGracePeriodSeconds, seen[0].Spec.TerminationGracePeriodSeconds)
	})
}

func TestLonghornsBudgetKeepsANodeWhoseInstanceManagerIsDown(t *testing.T) {
	t.Parallel()
	n := startBusyNode(t)
	require.NoError(t, n.Kube.Tracker().Delete(podsResource, "default", "web"))
	require.NoError(t, n.Kube.Tracker().Add(&policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: "longhorn-system", Name: "instance-manager"},
		Spec: policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{
			MatchLabels: map[string]string{"longhorn.io/component": "instance-manager", "longhorn.io/node": n.nodeName},
		}},
	}))
	n.awaitView(0)
	n.Await(func(c *assert.CollectT) {
		seen, _ := n.Cluster.Kube.Budgets(t.Context())
		assert.Len(c, seen, 1)
	})
	n.roundsUntil(func() bool { return n.isEmptied() || n.isMarkedToStay() })
	assert.Empty(t, n.emptied)
	assert.Contains(t, n.staysBecause(), "Longhorn still needs its node")
}
