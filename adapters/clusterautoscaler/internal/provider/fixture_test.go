package provider

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/headroom-oracle/headroom/internal/externalgrpc"
	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/fleettest"
)

type fixture struct {
	*fleettest.Site
	t        *testing.T
	provider *Provider
}

func start(t *testing.T, groups ...Group) fixture {
	site := fleettest.New(t, false)
	f := fixture{Site: site, t: t, provider: New(site.Cluster, groups)}
	site.Run()
	return f
}

func smallGroup(name string, least, most int) Group {
	return Group{Spec: fleet.Spec{Group: name, Class: "small"}, Min: least, Max: most}
}

func (f fixture) increase(group string, delta int) error {
	_, err := f.provider.NodeGroupIncreaseSize(f.t.Context(), &externalgrpc.Resize{Id: group, Delta: int32(delta)})
	return err
}

// addMachine grows a group by one, and returns the new machine's set.
func (f fixture) addMachine(group string) string {
	before := f.Staying()
	require.NoError(f.t, f.increase(group, 1))
	added := slices.DeleteFunc(f.Staying(), func(set string) bool { return slices.Contains(before, set) })
	require.Len(f.t, added, 1)
	return added[0]
}

// addNode is addMachine that waits for the Node, and returns it as the autoscaler would send it.
func (f fixture) addNode(group string) (set string, node *externalgrpc.Node) {
	set = f.addMachine(group)
	joined := f.AwaitNode(set)
	return set, &externalgrpc.Node{Name: joined.Name, ProviderId: joined.Spec.ProviderID}
}

// madeUpNode is what the autoscaler sends for an instance in which it finds no Node.
func madeUpNode(id string) *externalgrpc.Node {
	return &externalgrpc.Node{Name: id, ProviderId: id, Annotations: map[string]string{"k8s.io/cluster-autoscaler/fake-node-reason": "unregistered"}}
}

func idOf(set string) string { return "omni://dev/" + set }

// delete taints the Nodes that exist, as the autoscaler does first.
func (f fixture) delete(group string, nodes ...*externalgrpc.Node) error {
	taint := []byte(`{"spec": {"taints": [{"key": "ToBeDeletedByClusterAutoscaler", "effect": "NoSchedule"}]}}`)
	for _, node := range nodes {
		_, err := f.Kube.CoreV1().Nodes().Patch(f.t.Context(), node.GetName(), types.MergePatchType, taint, metav1.PatchOptions{})
		require.True(f.t, err == nil || apierrors.IsNotFound(err), err)
	}
	return f.deleteUntainted(group, nodes...)
}

func (f fixture) deleteUntainted(group string, nodes ...*externalgrpc.Node) error {
	_, err := f.provider.NodeGroupDeleteNodes(f.t.Context(), &externalgrpc.Deletion{Id: group, Nodes: nodes})
	return err
}

// states maps each instance to its state, followed by its error if it has one.
func (f fixture) states(group string) map[string]string {
	reply, err := f.provider.NodeGroupNodes(f.t.Context(), &externalgrpc.GroupQuery{Id: group})
	require.NoError(f.t, err)
	states := map[string]string{}
	for _, instance := range reply.GetInstances() {
		state := instance.GetStatus().GetState().String()
		if failure := instance.GetStatus().GetError(); failure != nil {
			state += fmt.Sprintf(" %s (class %d): %s", failure.GetCode(), failure.GetClass(), failure.GetMessage())
		}
		states[instance.GetId()] = state
	}
	return states
}

// sizes are what the autoscaler is told of a group.
type sizes struct{ min, target, max int32 }

func (f fixture) sizes(group string) sizes {
	target, err := f.provider.NodeGroupTargetSize(f.t.Context(), &externalgrpc.GroupQuery{Id: group})
	require.NoError(f.t, err)
	reply, err := f.provider.NodeGroups(f.t.Context(), nil)
	require.NoError(f.t, err)
	i := slices.IndexFunc(reply.GetGroups(), func(g *externalgrpc.Group) bool { return g.GetId() == group })
	require.GreaterOrEqual(f.t, i, 0)
	return sizes{min: reply.GetGroups()[i].GetMinSize(), target: target.GetSize(), max: reply.GetGroups()[i].GetMaxSize()}
}
