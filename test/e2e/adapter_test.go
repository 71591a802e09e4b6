package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/emptypb"
	corev1 "k8s.io/api/core/v1"

	"github.com/headroom-oracle/headroom/internal/externalgrpc"
	"github.com/headroom-oracle/headroom/test/harness"
)

const (
	workers   = "{name: workers, class: worker, max: 10}"
	typeLabel = corev1.LabelInstanceTypeStable
)

var empty = &emptypb.Empty{}

// adapter is headroom-cluster-autoscaler, serving one cluster.
type adapter struct {
	*harness.Process
	externalgrpc.CloudProviderClient
	t                testing.TB
	address, metrics string
}

type adapterOptions struct {
	// top and cluster are more YAML for the file, and for the cluster's entry.
	top, cluster string
	flags, env   []string
}

func startAdapter(t testing.TB, site *harness.Site, cluster, groups string, options adapterOptions) *adapter {
	t.Helper()
	a := &adapter{t: t, address: harness.FreeAddress(t), metrics: harness.FreeAddress(t)}
	file := site.AdapterFile(cluster+".yaml", fmt.Sprintf("metricsListen: %s\nclusters: [{name: %s, listen: %q, groups: [%s], %s}]\n%s",
		a.metrics, cluster, a.address, groups, options.cluster, options.top))
	a.Process = harness.Start(t, options.env, append([]string{harness.Build(t, "headroom-cluster-autoscaler"), "--config", file}, options.flags...)...)
	a.CloudProviderClient = dialAdapter(t, a.address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	a.AwaitOutput("watching Omni")
	return a
}

func dialAdapter(t testing.TB, address string, transport grpc.DialOption) externalgrpc.CloudProviderClient {
	conn, err := grpc.NewClient(address, transport, grpc.WithConnectParams(grpc.ConnectParams{Backoff: backoff.Config{BaseDelay: 1e8, MaxDelay: 1e8, Multiplier: 1}, MinConnectTimeout: 5e9}))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, conn.Close()) })
	return externalgrpc.NewCloudProviderClient(conn)
}

func (a *adapter) group(t require.TestingT, id string) *externalgrpc.Group {
	reply, err := a.NodeGroups(a.t.Context(), empty)
	require.NoError(t, err)
	for _, group := range reply.GetGroups() {
		if group.GetId() == id {
			return group
		}
	}
	require.FailNow(t, "no group "+id)
	return nil
}

func (a *adapter) awaitMax(id string, size int) (group *externalgrpc.Group) {
	a.t.Helper()
	harness.Eventually(a.t, func(c *assert.CollectT) {
		group = a.group(c, id)
		assert.EqualValues(c, size, group.GetMaxSize(), group.GetDebug())
	})
	return group
}

func (a *adapter) target(id string) int {
	reply, err := a.NodeGroupTargetSize(a.t.Context(), &externalgrpc.GroupQuery{Id: id})
	require.NoError(a.t, err)
	return int(reply.GetSize())
}

func (a *adapter) grow(id string, delta int) error {
	_, err := a.NodeGroupIncreaseSize(a.t.Context(), &externalgrpc.Resize{Id: id, Delta: int32(delta)})
	return err
}

func (a *adapter) instances(t require.TestingT, id string) []*externalgrpc.Instance {
	reply, err := a.NodeGroupNodes(a.t.Context(), &externalgrpc.GroupQuery{Id: id})
	require.NoError(t, err)
	return reply.GetInstances()
}

func (a *adapter) delete(id string, nodes ...*externalgrpc.Node) error {
	_, err := a.NodeGroupDeleteNodes(a.t.Context(), &externalgrpc.Deletion{Id: id, Nodes: nodes})
	return err
}

func (a *adapter) template(t require.TestingT, id string) *corev1.Node {
	reply, err := a.NodeGroupTemplateNodeInfo(a.t.Context(), &externalgrpc.GroupQuery{Id: id})
	require.NoError(t, err)
	require.Equal(t, reply.GetNode(), reply.GetLegacyNode())
	node := &corev1.Node{}
	require.NoError(t, node.Unmarshal(reply.GetNode()))
	return node
}

func fakeNode(id string) *externalgrpc.Node {
	return &externalgrpc.Node{Name: id, ProviderId: id, Annotations: map[string]string{"k8s.io/cluster-autoscaler/fake-node-reason": "unregistered"}}
}

// autoscaler starts something that drives an adapter until the test ends.
type autoscaler func(t *testing.T, kube *harness.Kube, a *adapter, flags ...string)

// withEachAutoscaler runs a scenario with the stand-in, and with the real program if there is one.
func withEachAutoscaler(t *testing.T, scenario func(t *testing.T, start autoscaler)) {
	t.Parallel()
	t.Run("stand-in", func(t *testing.T) {
		t.Parallel()
		scenario(t, startStandIn)
	})
	t.Run("real", func(t *testing.T) {
		harness.RealAutoscaler(t)
		t.Parallel()
		scenario(t, startRealAutoscaler)
	})
}

// startRealAutoscaler uses the flags that we ship, with shorter waits. Of two values for a flag, the later counts.
func startRealAutoscaler(t *testing.T, kube *harness.Kube, a *adapter, flags ...string) {
	process := harness.Start(t, nil, slices.Concat([]string{harness.RealAutoscaler(t)}, harness.ShippedAutoscalerFlags(t), []string{
		"--kubeconfig", kube.UserWithRules("headroom-cluster-autoscaler", "autoscaler"), "--namespace=default",
		"--cloud-provider=externalgrpc", "--cloud-config", harness.WriteFile(t, t.TempDir(), "cloud.yaml", "address: "+a.address+"\ngrpc_timeout: 20s"),
		"--address", harness.FreeAddress(t), "--v=1", "--scan-interval=1s",
		"--scale-down-unneeded-time=3s", "--scale-down-delay-after-add=0s", "--scale-down-delay-after-failure=1s",
		"--unremovable-node-recheck-timeout=1s", "--node-delete-delay-after-taint=0s",
		"--initial-node-group-backoff-duration=4s", "--max-node-group-backoff-duration=5s",
	}, flags)...)
	t.Cleanup(func() { assert.NotContains(t, process.Output(), "is forbidden", "the RBAC that we ship is enough") })
}
