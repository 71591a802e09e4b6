package omnisim_test

import (
	"testing"
	"time"

	"github.com/cosi-project/runtime/pkg/safe"
	"github.com/siderolabs/omni/client/pkg/omni/resources/infra"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/timestamppb"
	corev1 "k8s.io/api/core/v1"

	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
)

func TestAReadyMadeMachineJoinsWithItsPatchesAndIsAvailableAgainAfterwards(t *testing.T) {
	f := start(t)
	events := make(chan omnisim.NodeEvent, 16)
	defer f.OnNode(func(event omnisim.NodeEvent) { events <- event })()
	for _, patch := range []omnisim.Patch{
		{ID: "900-cluster", Cluster: "prod", Data: "machine: {nodeLabels: {a: cluster, b: cluster}, kubelet: {extraConfig: {registerWithTaints: [{key: a, effect: NoSchedule}]}}}"},
		{ID: "400-set", Cluster: "prod", Set: workers, Data: "machine: {nodeLabels: {b: set}, kubelet: {extraConfig: {providerID: first}}}"},
		{ID: "401-set", Cluster: "prod", Set: workers, Data: "machine: {kubelet: {extraArgs: {node-labels: 'c=1,d=2'}, extraConfig: {providerID: last, registerWithTaints: [{key: b, value: x, effect: NoExecute}]}}}"},
		{ID: "other-set", Cluster: "prod", Set: "prod-other", Data: "machine: {nodeLabels: {wrong: set}}"},
		{ID: "no-cluster", Set: workers, Data: "machine: {nodeLabels: {wrong: cluster}}"},
	} {
		require.NoError(t, f.AddPatch(patch))
	}
	f.AddMachine(omnisim.Machine{UUID: "0-unlabelled"})
	uuid := f.addMetal()
	require.NoError(t, f.operator.Create(f.ctx, newSet(workers, "metal")))

	joined := receive(f, events)
	assert.Equal(t, omnisim.Joined, joined.Change)
	assert.Equal(t, uuid, joined.Node.UUID)
	assert.Equal(t, "8", joined.Node.MachineLabels[omni.MachineStatusLabelCores])
	assert.Equal(t, "last", joined.Node.Kubelet.ProviderID)
	assert.Equal(t, map[string]string{"a": "cluster", "b": "set", "c": "1", "d": "2"}, joined.Node.Kubelet.Labels)
	assert.Equal(t, []corev1.Taint{{Key: "a", Effect: "NoSchedule"}, {Key: "b", Value: "x", Effect: "NoExecute"}}, joined.Node.Kubelet.Taints)
	identity, err := safe.StateGetByID[*omni.ClusterMachineIdentity](f.ctx, f.operator, uuid)
	require.NoError(t, err)
	assert.Equal(t, joined.Node.Name, identity.TypedSpec().Value.Nodename)
	f.awaitLabel(uuid, omni.LabelCluster)

	require.NoError(t, f.Disconnect(uuid))
	assert.Equal(t, omnisim.Disconnected, receive(f, events).Change)
	require.NoError(t, f.Reconnect(uuid))
	assert.Equal(t, omnisim.Reconnected, receive(f, events).Change)
	require.NoError(t, f.RemoveSet(workers))
	assert.Equal(t, omnisim.Left, receive(f, events).Change)
	f.awaitLabel(uuid, omni.MachineStatusLabelAvailable)
	assert.Equal(t, []omnisim.Loss{{Fate: omnisim.Wiped, UUID: uuid, Set: workers}}, f.Losses())
}

func TestShrinkingPicksADisconnectedMachineBeforeTheOldest(t *testing.T) {
	f := start(t)
	require.NoError(t, f.AddSet(omnisim.Set{Cluster: "prod", Class: "metal", Count: 3}))
	var byAge []string
	for count := range 3 {
		byAge = append(byAge, f.addMetal())
		f.await(workers, count+1)
	}
	require.NoError(t, f.Disconnect(byAge[2]))
	f.awaitLabel(byAge[2], omni.MachineStatusLabelDisconnected)
	require.NoError(t, f.ScaleSet(workers, 1))
	f.await(workers, 2)
	require.NoError(t, f.Reconnect(byAge[2]))
	assert.Equal(t, byAge[1], f.await(workers, 1)[0].UUID)
}

func TestABlockedMachineIsAdoptedButNoNode(t *testing.T) {
	f := start(t)
	f.BlockJoins(func(node omnisim.Node) bool { return node.Set == workers })
	uuid := f.addMetal()
	require.NoError(t, f.AddSet(omnisim.Set{Cluster: "prod", Class: "metal", Count: 1}))
	require.Eventually(t, f.exists(omni.NewClusterMachineStatus(uuid)), patience, tick)
	assert.Never(t, f.exists(omni.NewClusterMachineIdentity(uuid)), glance, tick)
	f.BlockJoins(nil)
	f.await(workers, 1)

	events := make(chan omnisim.NodeEvent, 1)
	defer f.OnNode(func(event omnisim.NodeEvent) { events <- event })()
	assert.Equal(t, uuid, receive(f, events).Node.UUID, "a late subscriber learns of present nodes")
}

func TestAProviderIsConnectedUntilItsHeartbeatIsOld(t *testing.T) {
	f := start(t)
	require.NoError(t, f.State().Create(f.ctx, infra.NewProviderStatus("other")))
	beat := func(at time.Time) {
		require.NoError(t, safe.StateModify(f.ctx, f.State(), infra.NewProviderHealthStatus("other"), func(r *infra.ProviderHealthStatus) error {
			r.TypedSpec().Value.LastHeartbeatTimestamp = timestamppb.New(at)
			return nil
		}))
	}
	beat(time.Now())
	require.NoError(t, f.AwaitProvider(f.ctx, "other"))
	beat(time.Now().Add(-30500 * time.Millisecond))
	assert.Eventually(t, func() bool {
		status, err := safe.StateGetByID[*omni.InfraProviderCombinedStatus](f.ctx, f.State(), "other")
		return err == nil && !status.TypedSpec().Value.Health.Connected
	}, patience, tick)
}
