package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/cosi-project/runtime/pkg/safe"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/headroom-oracle/headroom/internal/externalgrpc"
	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
	"github.com/headroom-oracle/headroom/test/harness"
)

const (
	outdatedWorkers = "workers:outdated"
	hugePagesPatch  = `machine: {sysctls: {vm.nr_hugepages: "1024"}}`
)

// patchStatus changes what a Node reports, as its kubelet would.
func patchStatus(t *testing.T, kube *harness.Kube, node, status string) {
	patch := []byte(`{"status": ` + status + `}`)
	_, err := kube.CoreV1().Nodes().Patch(t.Context(), node, types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status")
	require.NoError(t, err)
}

// ownPatchOf returns the patch that the adapter wrote for a set.
func ownPatchOf(t *testing.T, site *harness.Site, set string) string {
	patch, err := safe.StateGetByID[*omni.ConfigPatch](t.Context(), site.Omni.State(), "900-"+set)
	require.NoError(t, err)
	data, err := patch.TypedSpec().Value.GetUncompressedData()
	require.NoError(t, err)
	defer data.Free()
	return string(data.Data())
}

// forgetOrigin makes a set look as the first release wrote it.
func forgetOrigin(t *testing.T, site *harness.Site, set string) {
	_, err := site.Omni.State().UpdateWithConflicts(t.Context(), omni.NewMachineSet(set).Metadata(), func(r resource.Resource) error {
		r.Metadata().Annotations().Delete("headroom.dev/origin")
		r.Metadata().Annotations().Delete("headroom.dev/group-settings")
		return nil
	})
	require.NoError(t, err)
}

func (a *adapter) groupOf(t require.TestingT, node *externalgrpc.Node) *externalgrpc.Group {
	reply, err := a.NodeGroupForNode(a.t.Context(), &externalgrpc.NodeQuery{Node: node})
	require.NoError(t, err)
	return reply.GetGroup()
}

func (a *adapter) awaitGroupOf(node *externalgrpc.Node, id string) {
	a.t.Helper()
	harness.Eventually(a.t, func(c *assert.CollectT) { assert.Equal(c, id, a.groupOf(c, node).GetId()) })
}

func TestAutoscalerRemovesANodeThatOnlyDaemonSetsUse(t *testing.T) {
	withEachAutoscaler(t, func(t *testing.T, start autoscaler) {
		site := harness.StartSite(t, 64)
		site.AddClass("small", 2, 4)
		kube := site.StartKube("batch")
		start(t, kube, startAdapter(t, site, "batch", "{name: small, class: small, max: 1}", adapterOptions{}))
		kube.Run(harness.Workload{Name: "web", Replicas: 1})
		kube.RunDaemon("agent", "1900Mi", kube.AwaitRunning("web", 1)[0].Name)

		kube.Run(harness.Workload{Name: "web"})
		site.AwaitNothingLeft(1)
	})
}

func TestAutoscalerGrowsByTheNewSizeOfAnEnlargedClass(t *testing.T) {
	withEachAutoscaler(t, func(t *testing.T, start autoscaler) {
		site := harness.StartSite(t, 64)
		kube := site.StartKube("batch")
		// With its default of ten years, the autoscaler never forgets the old node by itself.
		start(t, kube, startAdapter(t, site, "batch", workers, adapterOptions{}), "--node-info-cache-expire-time=87600h")
		kube.Run(wholes("old", 1))
		old := kube.AwaitRunning("old", 1)[0]
		longAgo := time.Now().Add(-time.Hour).Format(time.RFC3339)
		patchStatus(t, kube, old.Name, fmt.Sprintf(`{"conditions": [{"type": "Ready", "lastTransitionTime": %q}]}`, longAgo))
		// By the time it has bought another node, the autoscaler has taken the old one as its model.
		kube.Run(wholes("passing", 1))
		passing := setsOf(kube.AwaitRunning("passing", 1)...)

		site.AddClass("worker", 4, 16)
		kube.Run(harness.Workload{Name: "large", Replicas: 1, Memory: "12Gi"})
		kube.AwaitRunning("large", 1)
		assert.Empty(t, site.LostSets())

		kube.Run(wholes("passing", 0))
		assert.Contains(t, site.AwaitSets(2), setsOf(old)[0], "an outdated node stays while it is needed")
		assert.Equal(t, passing, site.LostSets())
	})
}

func TestAutoscalerBuysAMachineForHugePagesInTheUsersZone(t *testing.T) {
	withEachAutoscaler(t, func(t *testing.T, start autoscaler) {
		site := harness.StartSite(t, 64)
		kube := site.StartKube("batch")
		for id, data := range map[string]string{
			"pages": hugePagesPatch,
			"place": "machine: {nodeLabels: {topology.kubernetes.io/zone: cellar, rack: left}}",
		} {
			require.NoError(t, site.Omni.AddPatch(omnisim.Patch{ID: id, Cluster: "batch", Data: data}))
		}
		start(t, kube, startAdapter(t, site, "batch", workers, adapterOptions{}))

		kube.Run(harness.Workload{Name: "store", Replicas: 1, HugePages: "2Gi", Spec: "nodeSelector: {topology.kubernetes.io/zone: cellar, rack: left}"})
		patch := ownPatchOf(t, site, setsOf(kube.AwaitRunning("store", 1)...)[0])
		assert.Contains(t, patch, "headroom.dev/group")
		assert.NotRegexp(t, "cellar|rack|zone", patch, "a copy of an inherited label would hide later edits")
	})
}

func TestAdapterKeepsMinAndMaxAcrossOutdatedMachines(t *testing.T) {
	t.Parallel()
	site := harness.StartSite(t, 128)
	site.AddCluster("batch")
	a := startAdapter(t, site, "batch", "{name: workers, class: worker, min: 2, max: 3}", adapterOptions{})
	_, first := join(t, site, a)
	released, second := join(t, site, a)
	forgetOrigin(t, site, released.Set)
	site.AddClass("worker", 4, 16)
	a.Restart()
	a.awaitGroupOf(first, outdatedWorkers)
	a.awaitGroupOf(second, outdatedWorkers)

	assert.Zero(t, a.awaitMax("workers", 1).GetMinSize())
	assert.EqualValues(t, 2, a.awaitMax(outdatedWorkers, 2).GetMinSize())
	assert.Len(t, a.instances(t, outdatedWorkers), 2)
	assert.ErrorContains(t, a.grow(outdatedWorkers, 1), "can only shrink")
	assert.ErrorContains(t, a.grow("workers", 2), "max of 3")

	_, third := join(t, site, a)
	assert.Equal(t, []int{1, 2}, []int{a.target("workers"), a.target(outdatedWorkers)})
	assert.EqualValues(t, 0, a.groupOf(t, third).GetMinSize(), "either part may give up a machine")
	assert.EqualValues(t, 1, a.groupOf(t, first).GetMinSize())
	require.NoError(t, a.delete("workers", first), "its drain may have begun under the other ID")
	assert.ErrorContains(t, a.delete("workers", third), "has a min of 2")

	site.AddClass("worker", 4, 8)
	a.awaitGroupOf(second, "workers")
	a.awaitGroupOf(third, outdatedWorkers)

	join(t, site, a)
	site.Configure("clusters: {batch: {warm: {worker: 3}}}")
	harness.Eventually(t, func(c *assert.CollectT) { assert.EqualValues(c, 1, a.groupOf(c, third).GetMinSize()) })
	assert.ErrorContains(t, a.delete("workers", second), "3 machines warm")
}

func TestAdapterCountsEditedPatchesAndLabelsAsOutdated(t *testing.T) {
	t.Parallel()
	site := harness.StartSite(t, 64)
	site.AddCluster("batch")
	site.AddSet(omnisim.Set{ID: "batch-workers", Cluster: "batch", Class: "worker"})
	addPatch := func(id, set string) {
		require.NoError(t, site.Omni.AddPatch(omnisim.Patch{ID: id, Cluster: "batch", Set: set, Data: "machine: {nodeLabels: {" + id + ": set}}"}))
	}
	addPatch("first", "batch-workers")
	a := startAdapter(t, site, "batch", "{name: workers, extends: batch-workers, max: 9}", adapterOptions{})
	released, unrecorded := join(t, site, a)
	forgetOrigin(t, site, released.Set)
	_, recorded := join(t, site, a)
	a.Kill()

	addPatch("everywhere", "")
	a = startAdapter(t, site, "batch", "{name: workers, extends: batch-workers, max: 9, labels: {role: web}}", adapterOptions{})
	a.awaitGroupOf(recorded, outdatedWorkers)
	_, current := join(t, site, a)
	assert.Equal(t, "workers", a.groupOf(t, unrecorded).GetId(), "neither an upgrade nor a cluster-wide patch outdates a machine")

	addPatch("second", "batch-workers")
	a.awaitGroupOf(unrecorded, outdatedWorkers)
	a.awaitGroupOf(current, outdatedWorkers)
}

func TestAdapterBelievesANodeThatHasLess(t *testing.T) {
	t.Parallel()
	site := harness.StartSite(t, 128)
	kube := site.StartKube("batch")
	access := "kubeconfig: " + kube.UserWithRules("headroom-cluster-autoscaler", "adapter")
	a := startAdapter(t, site, "batch", workers, adapterOptions{cluster: access})
	promised := func(t require.TestingT) int64 { return a.template(t, "workers").Status.Allocatable.Memory().Value() }
	shrink := func(node *externalgrpc.Node, memory string) {
		patchStatus(t, kube, node.GetName(), fmt.Sprintf(`{"allocatable": {"memory": %q}}`, memory))
	}

	// The first three are smaller still, and each is unlike a new machine in one way.
	site.AddClass("worker", 4, 7)
	harness.Eventually(t, func(c *assert.CollectT) { assert.Less(c, promised(c), int64(6656<<20)) })
	_, ofOldClass := join(t, site, a)
	site.AddClass("worker", 4, 8)
	harness.Eventually(t, func(c *assert.CollectT) { assert.Greater(c, promised(c), int64(7<<30)) })
	released, unrecorded := join(t, site, a)
	forgetOrigin(t, site, released.Set)
	tuned, patched := join(t, site, a)
	require.NoError(t, site.Omni.AddPatch(omnisim.Patch{ID: "tuning", Cluster: "batch", Set: tuned.Set, Data: hugePagesPatch}))
	_, alike := join(t, site, a)
	for _, node := range []*externalgrpc.Node{ofOldClass, unrecorded, patched} {
		shrink(node, "1Gi")
	}
	shrink(alike, "5Gi")
	harness.Eventually(t, func(c *assert.CollectT) { assert.EqualValues(c, 5<<30, promised(c)) })

	require.NoError(t, setToBeDeleted(t.Context(), kube, alike.GetName(), true))
	require.NoError(t, a.delete("workers", alike))
	site.AwaitSets(3)
	for range 2 {
		_, err := a.Refresh(t.Context(), empty)
		require.NoError(t, err)
	}
	assert.EqualValues(t, 5<<30, promised(t), "or the same machine would be bought again")
	warning := "Node " + alike.GetName() + " of class worker offered 5.000 GiB of " + string(corev1.ResourceMemory)
	assert.Contains(t, a.group(t, "workers").GetDebug(), warning)
	a.AwaitOutput(warning)
	assert.Equal(t, 1, strings.Count(a.Output(), warning))

	require.NoError(t, site.Omni.AddPatch(omnisim.Patch{ID: "mended", Cluster: "batch", Data: "machine: {nodeLabels: {mended: now}}"}))
	harness.Eventually(t, func(c *assert.CollectT) { assert.Greater(c, promised(c), int64(7<<30)) })
}
