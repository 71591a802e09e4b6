package identity

import (
	"errors"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/headroom-oracle/headroom/internal/kubeview"
)

// machines is an Omni, with each machine under its UUID.
type machines map[string]struct{ cluster, nodeName string }

func (machines) Current() error { return nil }

func (all machines) Machine(uuid string) (string, bool) {
	machine, known := all[uuid]
	return machine.cluster, known
}

func (all machines) CountNamed(nodeName, cluster string) (here, elsewhere int) {
	for _, machine := range all {
		if machine.nodeName == nodeName && machine.cluster == cluster {
			here++
		} else if machine.nodeName == nodeName {
			elsewhere++
		}
	}
	return here, elsewhere
}

// prodBesideItsCopy is an Omni with cluster prod and a restored copy of it. Both have a cp-1.
func prodBesideItsCopy() machines {
	return machines{
		"a1": {"prod", "cp-1"}, "a2": {"prod", "worker"}, "a3": {"prod", "prod-cp"},
		"b1": {"copy", "cp-1"}, "b2": {"copy", "copy-cp"},
		"spare": {},
	}
}

func TestWhoseNodesTheseAre(t *testing.T) {
	const ready, notReady, silent = corev1.ConditionTrue, corev1.ConditionFalse, corev1.ConditionUnknown
	worker := func(name, uuid string, status corev1.ConditionStatus) *corev1.Node {
		return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: corev1.NodeStatus{
			NodeInfo: corev1.NodeSystemInfo{SystemUUID: uuid}, Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: status}},
		}}
	}
	control := func(name, uuid string, status corev1.ConditionStatus) *corev1.Node {
		node := worker(name, uuid, status)
		node.Labels = map[string]string{LabelControlPlane: ""}
		return node
	}
	prod := members{cluster: "prod", omni: prodBesideItsCopy()}
	for name, c := range map[string]struct {
		nodes   []*corev1.Node
		refusal string
	}{
		"its own":                             {[]*corev1.Node{control("cp-1", "A1", ready), worker("joined by hand", "c1", ready)}, ""},
		"its own, with a blank UUID":          {[]*corev1.Node{control("prod-cp", "0000-0000", ready)}, ""},
		"its own, with a departed one":        {[]*corev1.Node{control("cp-1", "a1", ready), control("old", "c1", silent)}, ""},
		"its own, with a spare's UUID":        {[]*corev1.Node{control("prod-cp", "spare", ready)}, ""},
		"its own, blank and named alike":      {[]*corev1.Node{control("cp-1", "", ready), worker("worker", "a2", ready)}, ""},
		"anyone's, blank and named alike":     {[]*corev1.Node{control("cp-1", "", ready)}, "no Ready node"},
		"a copy that is just starting":        {[]*corev1.Node{control("prod-cp", "a3", ready), control("copy-cp", "b2", notReady)}, "restored copy"},
		"a copy with the same names":          {[]*corev1.Node{control("cp-1", "b1", ready), worker("worker", "a2", ready)}, "restored copy"},
		"a copy whose old nodes are silent":   {[]*corev1.Node{worker("worker", "a2", silent)}, "no Ready node"},
		"outside Omni, with one of our names": {[]*corev1.Node{worker("worker", "c1", ready)}, "no Ready node"},
		"empty":                               {nil, "no Ready node"},
	} {
		if err := prod.check(c.nodes); c.refusal == "" {
			assert.NoError(t, err, name)
		} else {
			assert.ErrorContains(t, err, c.refusal, name)
		}
	}

	prod.trustNames = true
	assert.NoError(t, prod.check([]*corev1.Node{control("cp-1", "", ready)}))
	assert.NoError(t, prod.check([]*corev1.Node{control("prod-cp", "unknown to Omni", ready)}))
	assert.ErrorIs(t, prod.check([]*corev1.Node{control("copy-cp", "b2", ready)}), ErrForeignControlPlane)
}

func TestWhoseControlPlanesTheAutoscalerShows(t *testing.T) {
	shows := func(names ...string) error {
		prod := New("prod", prodBesideItsCopy(), nil, false)
		for _, name := range names {
			prod.NoteControlPlane(name)
		}
		return prod.Doubt()
	}
	assert.NoError(t, shows())
	assert.NoError(t, shows("prod-cp", "departed"))
	assert.ErrorContains(t, shows("outside Omni"), "outside Omni")
	assert.ErrorContains(t, shows("prod-cp", "copy-cp"), "copy-cp")
}

// prodWithKubernetes has one Ready Node of prod's, whose Lease was renewed at the given time.
func prodWithKubernetes(t *testing.T, renewed time.Time) (*Check, *fake.Clientset) {
	kube := fake.NewSimpleClientset(leaseOfProd(renewed), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "prod-cp"}, Status: corev1.NodeStatus{
		NodeInfo:   corev1.NodeSystemInfo{SystemUUID: "a3"},
		Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
	}})
	// Without the right to watch, each look sees at once what the test has changed.
	kube.PrependWatchReactor("*", clienttesting.DefaultWatchReactor(nil, apierrors.NewForbidden(corev1.Resource("any"), "", nil)))
	view := kubeview.New(kube, slog.New(slog.DiscardHandler))
	var running sync.WaitGroup
	running.Go(func() { view.Run(t.Context()) })
	t.Cleanup(running.Wait)
	require.NoError(t, view.Gap(t.Context()))
	return New("prod", prodBesideItsCopy(), view, false), kube
}

func leaseOfProd(renewed time.Time) *coordinationv1.Lease {
	return &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Name: "prod-cp", Namespace: corev1.NamespaceNodeLease},
		Spec:       coordinationv1.LeaseSpec{RenewTime: &metav1.MicroTime{Time: renewed}},
	}
}

func failLists(kube *fake.Clientset, resource string, err error) {
	kube.PrependReactor("list", resource, func(clienttesting.Action) (bool, runtime.Object, error) { return true, nil, err })
}

func look(t *testing.T, c *Check) error {
	c.look(t.Context())
	return c.Doubt()
}

func TestRestoredNodesAloneConfirmNoCluster(t *testing.T) {
	live, _ := prodWithKubernetes(t, time.Now())
	assert.NoError(t, look(t, live))

	backedUp := time.Now().Add(-time.Hour)
	prod, kube := prodWithKubernetes(t, backedUp)
	for range 2 {
		require.ErrorContains(t, look(t, prod), "renews its Lease")
	}
	leases := kube.CoordinationV1().Leases(corev1.NamespaceNodeLease)
	_, err := leases.Update(t.Context(), leaseOfProd(backedUp.Add(10*time.Second)), metav1.UpdateOptions{})
	require.NoError(t, err)
	for range 2 {
		assert.NoError(t, look(t, prod), "a kubelet with a slow clock")
	}

	withoutRights, kube := prodWithKubernetes(t, backedUp)
	failLists(kube, "leases", apierrors.NewForbidden(coordinationv1.Resource("leases"), "", nil))
	assert.NoError(t, look(t, withoutRights))
}

func TestTheLastVerdictStandsWhileKubernetesIsAway(t *testing.T) {
	prod, kube := prodWithKubernetes(t, time.Now())
	require.NoError(t, look(t, prod))
	failLists(kube, "nodes", errors.New("away"))
	// Omni no longer has the machines of the last list.
	prod.members.omni = machines{}
	assert.NoError(t, look(t, prod))
}

func TestAControlPlaneThatOnlyTheAutoscalerHasIsForeign(t *testing.T) {
	prod, kube := prodWithKubernetes(t, time.Now())
	require.NoError(t, kube.Tracker().Add(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "departed"}}))
	require.NoError(t, look(t, prod))
	prod.NoteControlPlane("prod-cp")
	prod.NoteControlPlane("departed")
	require.NoError(t, kube.CoreV1().Nodes().Delete(t.Context(), "departed", metav1.DeleteOptions{}))
	require.NoError(t, look(t, prod))
	prod.NoteControlPlane("rehearsal-cp")
	assert.ErrorContains(t, prod.Doubt(), "rehearsal-cp")
}
