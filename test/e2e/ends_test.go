package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/headroom-oracle/headroom/internal/externalgrpc"
	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
	"github.com/headroom-oracle/headroom/test/harness"
)

func stallAll(how omnisim.Stall) func(omnisim.Node) omnisim.Stall {
	return func(omnisim.Node) omnisim.Stall { return how }
}

// withKubeconfig gives an adapter the rights that its chart does.
func withKubeconfig(kube *harness.Kube) string {
	return fmt.Sprintf("kubeconfig: %q", kube.UserWithRules("headroom-cluster-autoscaler", "adapter"))
}

func TestAdapterRemovesAMachineThatIsStuckInstalling(t *testing.T) {
	t.Parallel()
	site, a := startBatch(t, adapterOptions{top: "timeouts: {join: 3s, leftover: 1s, disconnect: 1s}"})
	site.Omni.StallJoins(stallAll(omnisim.Installing))
	require.NoError(t, a.grow("workers", 1))
	a.AwaitOutput("Omni has not reset it")
	site.AwaitNothingLeft(1)
	site.AwaitFits("worker", 6)
}

func TestAdapterRemovesMachinesThatHaveNoNode(t *testing.T) {
	t.Parallel()
	site := harness.StartSite(t, 64)
	kube := site.StartKube("batch")
	a := startAdapter(t, site, "batch", workers, adapterOptions{cluster: withKubeconfig(kube), top: "timeouts: {join: 8s, leftover: 1s}"})
	healthy, _ := join(t, site, a)
	deleted, _ := join(t, site, a)
	emptied, _ := join(t, site, a)
	harness.Eventually(t, func(c *assert.CollectT) {
		assert.NoError(c, kube.CoreV1().Nodes().Delete(t.Context(), deleted.Name, metav1.DeleteOptions{}))
	})
	require.NoError(t, site.Omni.ScaleSet(emptied.Set, 0))
	site.Omni.StallJoins(stallAll(omnisim.Unregistered))
	require.NoError(t, a.grow("workers", 1))

	assert.Equal(t, []string{healthy.Set}, site.AwaitSets(1))
	assert.NotContains(t, site.LostSets(), healthy.Set)
}

func TestAdapterWithoutKubernetesLetsItsAutoscalerRemoveANodelessMachine(t *testing.T) {
	t.Parallel()
	site, a := startBatch(t, adapterOptions{top: "timeouts: {leftover: 1s}"})
	machine, node := join(t, site, a)
	nodeless := fakeNode(node.GetProviderId())
	show := func(node *externalgrpc.Node) {
		_, err := a.NodeGroupForNode(t.Context(), &externalgrpc.NodeQuery{Node: node})
		require.NoError(t, err)
	}
	staysThough := func(why string, shown ...*externalgrpc.Node) {
		for range 3 {
			for _, node := range shown {
				show(node)
			}
			assert.ErrorContains(t, a.delete("workers", nodeless), "has joined", why)
			time.Sleep(600 * time.Millisecond)
		}
	}
	control := &externalgrpc.Node{Name: site.Omni.Nodes()[0].Name}
	staysThough("Omni says that its Node is Ready", control)
	require.NoError(t, site.Omni.LoseNode(machine.UUID))
	staysThough("this autoscaler may be another cluster's")
	staysThough("its Node has just been shown", control, node)
	harness.Eventually(t, func(c *assert.CollectT) {
		show(control)
		assert.NoError(c, a.delete("workers", nodeless))
	})
	site.AwaitNothingLeft(1)
}

func TestAdapterReportsWhatItCannotEnd(t *testing.T) {
	t.Parallel()
	site, a := startBatch(t, adapterOptions{top: "timeouts: {join: 2s, removal: 2s, leftover: 1s}"})
	silent, _ := join(t, site, a)
	leaving, node := join(t, site, a)
	require.NoError(t, site.Omni.Disconnect(silent.UUID))
	site.Provider.Stop()
	require.NoError(t, a.delete("workers", node))

	harness.Eventually(t, func(c *assert.CollectT) {
		assert.Regexp(c, silent.Set+".*has not been ready", a.Output())
		assert.Regexp(c, leaving.Set+".*removal has not ended", a.Output())
		assert.Regexp(c, `headroom_adapter_machines\{.*state="stuck"\} 2`, harness.Get(c, "http://"+a.metrics+"/metrics"))
	})
	assert.NotContains(t, site.LostSets(), silent.Set)
}

func TestAdapterDoesNotCountAnOutageAgainstAMachine(t *testing.T) {
	t.Parallel()
	site, a := startBatch(t, adapterOptions{top: "timeouts: {join: 8s, leftover: 1h}"})
	site.Omni.StallJoins(stallAll(omnisim.Installing))
	require.NoError(t, a.grow("workers", 1))
	site.Omni.Down()
	time.Sleep(9 * time.Second)
	assert.Nil(t, a.instances(t, "workers")[0].GetStatus().GetError())
	require.NoError(t, site.Omni.Up())
	harness.Eventually(t, func(c *assert.CollectT) {
		assert.Equal(c, "NeverJoined", a.instances(c, "workers")[0].GetStatus().GetError().GetCode())
	})
}

func TestAdapterReportsARefusedConfigAtOnce(t *testing.T) {
	t.Parallel()
	site, a := startBatch(t, adapterOptions{})
	site.Omni.SetDelays(omnisim.Delays{Boot: time.Hour})
	require.NoError(t, a.grow("workers", 1))
	// Omni accepts this patch, and Talos does not.
	const patch = "machine: {kubelet: {extraConfig: {port: 1}}}"
	require.NoError(t, site.Omni.AddPatch(omnisim.Patch{ID: "999-broken", Cluster: "batch", Set: site.AwaitSets(1)[0], Data: patch}))
	site.Omni.SetDelays(omnisim.Delays{})

	harness.Eventually(t, func(c *assert.CollectT) {
		words := site.ConfigError(c)
		require.NotEmpty(c, words)
		assert.Contains(c, a.instances(c, "workers")[0].GetStatus().GetError().GetMessage(), "Talos refused its config: "+words)
		assert.Contains(c, a.Output(), "Talos refused its config")
		assert.Contains(c, harness.Get(c, site.RESTURL+"/v1/events?kind=machine-stuck"), "Talos refused its config")
	})
}
