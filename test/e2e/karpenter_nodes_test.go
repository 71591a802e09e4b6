package e2e

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
	"github.com/headroom-oracle/headroom/test/harness"
)

func (k karpenter) awaitWarning(t *testing.T, text string) {
	t.Helper()
	harness.Eventually(t, func(c *assert.CollectT) {
		nodeClass := k.kube.List(c, "karpenter.headroom.dev/v1alpha1", "OmniNodeClass")[0]
		assert.Contains(c, condition(nodeClass, "AsConfigured"), text)
		assert.Regexp(c, "^True", condition(nodeClass, "Ready"))
	})
}

func TestKarpenterKeepsTheUsersLabelsAndOffersHugePages(t *testing.T) {
	t.Parallel()
	site := harness.StartSite(t, 64)
	kube := site.StartKube("dev")
	site.AddSet(omnisim.Set{ID: "dev-workers", Cluster: "dev", Class: "worker"})
	for id, data := range map[string]string{
		"pages": hugePagesPatch,
		"place": "machine: {nodeLabels: {topology.kubernetes.io/zone: cellar, rack: left, node.kubernetes.io/instance-type: mine}}",
		"named": "machine: {network: {hostname: only-one}}",
	} {
		require.NoError(t, site.Omni.AddPatch(omnisim.Patch{ID: id, Cluster: "dev", Set: "dev-workers", Data: data}))
	}
	k := startKarpenter(t, site, kube, "dev", justWorkers+", extends: dev-workers")
	k.awaitWarning(t, "sets the label node.kubernetes.io/instance-type")
	k.awaitWarning(t, "config patch named")

	kube.Run(harness.Workload{Name: "store", Replicas: 1, HugePages: "2Gi"})
	node := kube.AwaitRunning("store", 1)[0]
	assert.Subset(t, node.Labels, map[string]string{corev1.LabelTopologyZone: "cellar", "rack": "left", typeLabel: "worker"})
	assert.NotRegexp(t, "cellar|rack", ownPatchOf(t, site, setsOf(node)[0]))
	assert.NotContains(t, k.claims(t)[0].GetLabels(), "rack")

	labels := "  template:\n    metadata: {labels: {topology.kubernetes.io/zone: cellar, topology.kubernetes.io/region: home}}\n"
	kube.Apply(strings.NewReplacer("  template:\n", labels, "metadata: {name: default}", "metadata: {name: home}").Replace(nodePool("")))
	kube.Run(harness.Workload{Name: "web", Replicas: 1, Spec: "nodeSelector: {topology.kubernetes.io/zone: cellar, topology.kubernetes.io/region: home}"})
	kube.AwaitRunning("web", 1)

	patchStatus(t, kube, node.Name, `{"allocatable": {"memory": "3Gi"}}`)
	k.awaitWarning(t, "Node "+node.Name+" of class worker offered 3.000 GiB of memory")
}

func TestTheManualsKarpenterExampleKeepsTheGPUMachineForGPUPods(t *testing.T) {
	t.Parallel()
	page := harness.ReadFile(t, filepath.Join(harness.Root(), "docs/karpenter.md"))
	example := regexp.MustCompile("(?s)```yaml\n(apiVersion:.*?)```").FindStringSubmatch(page)
	require.NotNil(t, example)
	site := harness.StartSite(t, 64)
	addGPUMachine(t, site)
	kube := site.StartKube("dev")
	site.AddSet(omnisim.Set{ID: "dev-workers", Cluster: "dev", Class: "worker"})
	release := site.LeaveRoomFor("tiny", 0)
	k := startKarpenter(t, site, kube, "dev", justWorkers)
	kube.Apply(example[1])

	kube.Run(harness.Workload{Name: "web", Replicas: 1})
	harness.Eventually(t, func(c *assert.CollectT) { assert.NotEmpty(c, kube.Events(c, "NoHeadroom")) })
	assert.Empty(t, k.claims(t), "the host is full, and only the GPU machine is free")

	kube.Run(harness.Workload{Name: "train", Replicas: 1, GPUs: 1, Spec: "tolerations: [{key: nvidia.com/gpu, operator: Exists}]"})
	assert.Equal(t, "gpu", kube.AwaitRunning("train", 1)[0].Labels[typeLabel])
	release()
	assert.Equal(t, "worker-1c-1g", kube.AwaitRunning("web", 1)[0].Labels[typeLabel])
}
