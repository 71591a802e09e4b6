package e2e

import (
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"testing"

	"github.com/cosi-project/runtime/pkg/state"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
	"github.com/headroom-oracle/headroom/test/harness"
)

const autoscale = "headroom.dev/autoscale"

// oneAdapter is headroom-karpenter for all annotated clusters.
type oneAdapter struct {
	*harness.Process
	t         testing.TB
	file, url string
}

func startOneAdapter(t testing.TB, site *harness.Site, name string, flags ...string) oneAdapter {
	listen := harness.FreeAddress(t)
	a := oneAdapter{t: t, url: "http://" + listen, file: site.AdapterFile(name+".yaml", fmt.Sprintf("clusters: annotated\nlisten: %q", listen))}
	a.Process = harness.Start(t, nil, append([]string{harness.Build(t, "headroom-karpenter"), "--config", a.file}, flags...)...)
	return a
}

// awaitState waits for a cluster's line on the health page.
func (a oneAdapter) awaitState(cluster, state, why string) {
	a.t.Helper()
	harness.Eventually(a.t, func(c *assert.CollectT) {
		assert.Regexp(c, fmt.Sprintf(`(?m)^%s +%s .*%s`, cluster, state, regexp.QuoteMeta(why)), harness.Get(c, a.url+"/healthz"))
	})
}

func TestOneKarpenterAdapterYieldsAndLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	site := harness.StartSite(t, 128)
	kube := site.StartKube("dev")
	site.AddSet(omnisim.Set{ID: "dev-workers", Cluster: "dev", Class: "worker"})
	// No Kubernetes answers for these.
	for cluster, value := range map[string]string{"down": "yes", "typo": "ture", "other": "False"} {
		require.NoError(t, site.Omni.AddCluster(cluster))
		require.NoError(t, site.Omni.AnnotateCluster(cluster, autoscale, value))
	}
	require.NoError(t, site.Omni.AnnotateCluster("dev", autoscale, "True"))
	hasRights := func(c require.TestingT) bool {
		_, err := kube.RbacV1().ClusterRoles().Get(t.Context(), "headroom-one-adapter", metav1.GetOptions{})
		require.True(c, err == nil || apierrors.IsNotFound(err), "%v", err)
		return err == nil
	}

	observer := startOneAdapter(t, site, "observer", "--observe")
	observer.awaitState("dev", "observing", `it would install the CRDs; it would make a default NodePool that extends "dev-workers"`)
	assert.Zero(t, observer.Terminate())
	assert.False(t, slices.ContainsFunc(site.Omni.Writes(), func(w omnisim.Write) bool { return w.Role == omnisim.Operator }))
	assert.False(t, hasRights(t))
	assert.Empty(t, kube.List(t, "apiextensions.k8s.io/v1", "CustomResourceDefinition"))

	a := startOneAdapter(t, site, "all")
	kube.Run(harness.Workload{Name: "web", Replicas: 1, CPU: "2", Memory: "3Gi"})
	home := kube.AwaitRunning("web", 1)[0].Name
	a.awaitState("dev", "serving", "")
	a.awaitState("down", "unreachable", "does not answer through Omni")
	a.awaitState("typo", "refused", `"ture"`)
	page, err := exec.Command(harness.Build(t, "headroom-karpenter"), "health", "--config", a.file).CombinedOutput()
	require.NoError(t, err, "%s", page)
	assert.Regexp(t, `dev +serving`, string(page))
	assert.NotContains(t, string(page), "other")
	harness.Eventually(t, func(c *assert.CollectT) {
		metrics := harness.Get(c, a.url+"/metrics")
		assert.Regexp(c, `headroom_adapter_cluster_state\{cluster="down",reason="its Kubernetes.*",state="unreachable"\} 1`, metrics)
		assert.Contains(c, metrics, `headroom_adapter_created_total{cluster="dev",group="default"} 1`)
	})
	assert.Regexp(t, `msg="launched nodeclaim" cluster=dev`, a.Output(), "Karpenter's own log names the cluster")
	require.NoError(t, site.Omni.RemoveCluster(t.Context(), "down"))

	// This is the manual's way to run one by hand. It takes no lease.
	rival := runKarpenter(t, site, kube, kube.UserWithRules("headroom-karpenter", "karpenter"), "dev", "--", "--disable-leader-election")
	a.awaitState("dev", "yielding", "another headroom-karpenter")
	assert.Zero(t, rival.Terminate())
	a.awaitState("dev", "serving", "")

	second := startOneAdapter(t, site, "second")
	second.awaitState("dev", "yielding", "another adapter for all clusters")
	assert.Zero(t, second.Terminate())

	children := a.Children()
	require.Len(t, children, 1)
	a.Kill()
	harness.Eventually(t, func(c *assert.CollectT) { assert.True(c, children[0].HasEnded()) })
	require.NoError(t, site.Omni.AnnotateCluster("dev", autoscale, ""))
	kube.Run(harness.Workload{Name: "big", Replicas: 1, CPU: "8", Memory: "8Gi"})
	a.Restart()
	a.awaitState("dev", "leaving", "the adapter stays for NodeClaim")
	harness.Eventually(t, func(c *assert.CollectT) { assert.Contains(c, a.Output(), "could not schedule pod") })
	assert.Len(t, site.Ours(t, omni.MachineSetType), 1)
	assert.Equal(t, home, kube.AwaitRunning("web", 1)[0].Name)
	assert.Empty(t, site.LostSets())

	kube.Run(harness.Workload{Name: "web"})
	site.AwaitNothingLeft(1)
	harness.Eventually(t, func(c *assert.CollectT) {
		assert.NotRegexp(c, `(?m)^dev `, harness.Get(c, a.url+"/healthz"))
		assert.False(c, hasRights(c))
		_, err := site.Omni.State().Get(t.Context(), omni.NewConfigPatch("headroom-serves-dev").Metadata())
		assert.True(c, state.IsNotFoundError(err), "%v", err)
	})
	assert.Empty(t, a.Children())
	assert.Empty(t, kube.List(t, "karpenter.sh/v1", "NodeClaim"))
	assert.Len(t, kube.List(t, "v1", "Node"), 1)
	assert.Len(t, site.LostSets(), 1, "the pod that waited got no machine")
	assert.NotContains(t, a.Output(), "is forbidden", "the rights that it grants itself are enough")
	assert.Zero(t, a.Terminate())
}
