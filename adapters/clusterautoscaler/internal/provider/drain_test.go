package provider

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/fleettest"
)

var (
	podsResource  = corev1.SchemeGroupVersion.WithResource("pods")
	nodesResource = corev1.SchemeGroupVersion.WithResource("nodes")
)

// busyNode is a machine with the pod web, in a Kubernetes that has the eviction API.
type busyNode struct {
	fixture
	machine fleet.Machine
	// onEviction runs when the pod is evicted. Its error refuses the eviction.
	onEviction func() error
	// evictions says how things stood at each.
	evictions []string
}

func startBusyNode(t *testing.T) *busyNode {
	site := fleettest.New(t, false)
	n := &busyNode{onEviction: func() error { return nil }}
	n.fixture = fixture{Site: site, t: t, provider: New(site.Cluster, site.Kube, []Group{smallGroup("workers", 0, 10)}, site.Log)}
	// The fleet's own Tidy would uncordon a node whose drain the fleet did not start.
	site.Cluster.ReclaimWith(nil)
	site.Kube.Resources = []*metav1.APIResourceList{{
		GroupVersion: "v1", APIResources: []metav1.APIResource{{Name: "pods/eviction", Kind: "Eviction", Group: "policy", Version: "v1"}},
	}}
	site.Kube.PrependReactor("create", "pods", n.evict)
	site.Run()
	set, _ := n.addNode("workers")
	n.machine, _ = n.Cluster.Machine(set)
	n.addPod("web", nil)
	return n
}

func (n *busyNode) evict(action clienttesting.Action) (bool, runtime.Object, error) {
	pod := action.(clienttesting.CreateAction).GetObject().(*policyv1.Eviction).Name
	n.evictions = append(n.evictions, fmt.Sprintf("%s cordoned=%t stays=%t", pod, n.node().Spec.Unschedulable, n.stays()))
	if err := n.onEviction(); err != nil {
		return true, nil, err
	}
	return true, nil, n.Kube.Tracker().Delete(podsResource, "default", pod)
}

// The helpers below go to the tracker, since the fake client is locked during an eviction.

func (n *busyNode) addPod(name string, annotations map[string]string) {
	assert.NoError(n.t, n.Kube.Tracker().Add(&corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: "default", Annotations: annotations},
		Spec:       corev1.PodSpec{NodeName: n.machine.NodeName},
	}))
}

func (n *busyNode) node() *corev1.Node {
	object, err := n.Kube.Tracker().Get(nodesResource, "", n.machine.NodeName)
	require.NoError(n.t, err)
	return object.(*corev1.Node)
}

func (n *busyNode) changeNode(change func(*corev1.Node)) error {
	node := n.node()
	change(node)
	return n.Kube.Tracker().Update(nodesResource, node, "")
}

func (n *busyNode) stays() bool { return slices.Contains(n.Staying(), n.machine.Name) }

var doNotDisrupt = map[string]string{"karpenter.sh/do-not-disrupt": "true"}

func markNode(node *corev1.Node) { node.Annotations = doNotDisrupt }

func TestADrainCordonsThenEvictsThenRemoves(t *testing.T) {
	t.Parallel()
	n := startBusyNode(t)
	require.NoError(t, n.provider.Evict(t.Context(), n.machine))
	assert.Equal(t, []string{"web cordoned=true stays=true"}, n.evictions)
	assert.False(t, n.stays())
}

func TestADrainThatCannotFinishKeepsItsMachine(t *testing.T) {
	t.Parallel()
	during := func(event func(*busyNode) error) func(*busyNode) {
		return func(n *busyNode) { n.onEviction = func() error { return event(n) } }
	}
	for name, c := range map[string]struct {
		arrange   func(*busyNode)
		reason    string
		evictions int
	}{
		"a marked pod":       {func(n *busyNode) { n.addPod("backup", doNotDisrupt) }, "pod default/backup is marked", 0},
		"a marked node":      {func(n *busyNode) { require.NoError(n.t, n.changeNode(markNode)) }, "its node is marked", 0},
		"no eviction API":    {func(n *busyNode) { n.Kube.Resources[0].APIResources = nil }, "eviction API", 0},
		"a refused eviction": {during(func(*busyNode) error { return errors.New("a webhook refuses") }), "a webhook refuses", 1},
		"marked meanwhile":   {during(func(n *busyNode) error { return n.changeNode(markNode) }), "its node is marked", 1},
		"uncordoned meanwhile": {during(func(n *busyNode) error {
			return n.changeNode(func(node *corev1.Node) { node.Spec.Unschedulable = false })
		}), "uncordoned", 1},
		"a new pod meanwhile": {during(func(n *busyNode) error {
			n.addPod("late", nil)
			return nil
		}), "has new pods", 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := startBusyNode(t)
			c.arrange(n)
			require.ErrorContains(t, n.provider.Evict(t.Context(), n.machine), c.reason)
			assert.Len(t, n.evictions, c.evictions)
			assert.True(t, n.stays())
		})
	}
}

func TestTidyLiftsOnlyTheCordonOfADrain(t *testing.T) {
	t.Parallel()
	for _, cordonedByUser := range []bool{false, true} {
		n := startBusyNode(t)
		require.NoError(t, n.changeNode(func(node *corev1.Node) { node.Spec.Unschedulable = cordonedByUser }))
		n.addPod("backup", doNotDisrupt)
		require.Error(t, n.provider.Evict(t.Context(), n.machine))
		require.True(t, n.node().Spec.Unschedulable, "no pod may land there in a pause")

		require.NoError(t, n.provider.Tidy(t.Context()))
		assert.Equal(t, cordonedByUser, n.node().Spec.Unschedulable)
	}
}
