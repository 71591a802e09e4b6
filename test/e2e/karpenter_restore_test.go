package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/headroom-oracle/headroom/test/harness"
)

const withoutLease = "--disable-leader-election"

// awaitInitialized returns the claims once there are so many, and Karpenter has finished starting them.
func (k karpenter) awaitInitialized(t *testing.T, count int) (claims []unstructured.Unstructured) {
	t.Helper()
	harness.Eventually(t, func(c *assert.CollectT) {
		claims = k.claims(c)
		require.Len(c, claims, count)
		for _, claim := range claims {
			assert.Regexp(c, "^True", condition(claim, "Initialized"))
		}
	})
	return claims
}

// restore creates an object from a backup. It gets a new UID, and keeps its status if the backup has one.
func restore(t *testing.T, kube *harness.Kube, backup unstructured.Unstructured) {
	object := backup.DeepCopy()
	object.SetUID("")
	object.SetResourceVersion("")
	require.NoError(t, kube.Client.Create(t.Context(), object))
	if status, saved := backup.Object["status"]; saved {
		object.Object["status"] = status
		require.NoError(t, kube.Client.Status().Update(t.Context(), object))
	}
}

// requireStandsStill gives an adapter on the wrong Kubernetes a reason to grow, and time to act.
// It must say why it does not, and change nothing on either side.
func requireStandsStill(t *testing.T, site *harness.Site, kube *harness.Kube, cluster string) {
	kube.Run(harness.Workload{Name: "pending", Replicas: 1, Spec: "nodeSelector: {node.kubernetes.io/instance-type: tiny}"})
	objects, sets := versions(t, kube), site.Ours(t, omni.MachineSetType)
	k := runKarpenter(t, site, kube, kube.Kubeconfig, cluster, "--", withoutLease)

	reason := "is no machine of Omni's cluster " + cluster
	k.AwaitOutput(reason)
	harness.Eventually(t, func(c *assert.CollectT) {
		assert.Contains(c, condition(kube.List(c, "karpenter.headroom.dev/v1alpha1", "OmniNodeClass")[0], "Valid"), reason)
	})
	// Karpenter looks for empty nodes every 10 seconds, and removes one 15 seconds later.
	time.Sleep(30 * time.Second)
	assert.Equal(t, objects, versions(t, kube))
	assert.Equal(t, sets, site.Ours(t, omni.MachineSetType))
	assert.Empty(t, site.LostSets())
}

const workersAndTiny = "classes: [{name: worker}, {name: tiny}]"

func TestKarpenterOnARestoredCopyLeavesProductionAlone(t *testing.T) {
	t.Parallel()
	site := harness.StartSite(t, 64)
	production, rehearsal := site.StartKube("prod"), site.StartKube("rehearsal")
	k := startKarpenter(t, site, production, "prod", workersAndTiny)
	production.Run(wholes("job", 1))
	backup := slices.Concat(k.awaitInitialized(t, 1), production.List(t, "v1", "Node"))
	production.Run(wholes("job", 2))
	production.AwaitRunning("job", 2)

	// In the copy, one of production's machines looks empty and the other has no claim.
	installKarpenter(t, rehearsal, workersAndTiny)
	for _, object := range backup {
		restore(t, rehearsal, object)
	}
	requireStandsStill(t, site, rehearsal, "prod")
	assert.Len(t, production.Pods(t, "job"), 2)
}

func TestKarpenterWithAnotherClustersKubeconfigChangesNeither(t *testing.T) {
	t.Parallel()
	site := harness.StartSite(t, 64)
	site.AddCluster("batch")
	dev := site.StartKube("dev")
	k := startKarpenter(t, site, dev, "dev", workersAndTiny)
	dev.Run(wholes("job", 1))
	k.awaitInitialized(t, 1)
	k.Kill()
	dev.Run(wholes("job", 0))

	requireStandsStill(t, site, dev, "batch")
	nodeClass := dev.List(t, "karpenter.headroom.dev/v1alpha1", "OmniNodeClass")[0]
	assert.Regexp(t, "^True", condition(nodeClass, "Ready"), "dev's own adapter relies on it")
}

func TestKarpenterStopsWhenAForeignControlPlaneAppears(t *testing.T) {
	t.Parallel()
	site := harness.StartSite(t, 64)
	kube := site.StartKube("dev")
	k := startKarpenter(t, site, kube, "dev", justWorkers, "--", withoutLease)
	k.AwaitOutput("the cluster is confirmed")
	require.NoError(t, kube.Client.Create(t.Context(), &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "rehearsal", Labels: map[string]string{"node-role.kubernetes.io/control-plane": ""}},
		Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionFalse}}},
	}))
	k.AwaitOutput("the adapter stops, because control plane rehearsal is no machine")
	assert.Equal(t, 1, k.Terminate())
}

// restoredInPlace is a cluster with two nodes, whose pods a budget protects.
type restoredInPlace struct {
	karpenter
	site *harness.Site
	// lost is a claim that the backup lacks. It has the other without its status.
	lost unstructured.Unstructured
	// requireUntouched wants every machine and pod as before the restore.
	requireUntouched func()
}

// restoreInPlace gives the claims new UIDs. The Nodes go on naming the old ones as their owners, unless disown is set.
func restoreInPlace(t *testing.T, disown bool) restoredInPlace {
	site := harness.StartSite(t, 64)
	kube := site.StartKube("dev")
	k := startKarpenter(t, site, kube, "dev", justWorkers, "--", withoutLease)
	kube.CollectGarbage()
	kube.Run(wholes("job", 2))
	kube.AwaitRunning("job", 2)
	claims, sets, pods := k.awaitInitialized(t, 2), site.AwaitSets(2), kube.Pods(t, "job")
	kube.Apply(`
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: job}
spec: {maxUnavailable: 0, selector: {matchLabels: {app: job}}}`)
	requireUntouched := func() {
		t.Helper()
		require.Equal(t, sets, site.Ours(t, omni.MachineSetType))
		require.Empty(t, site.LostSets())
		require.Equal(t, pods, kube.Pods(t, "job"))
	}

	k.Kill()
	if disown {
		noOwners := client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"ownerReferences": null}}`))
		for _, node := range kube.List(t, "v1", "Node") {
			require.NoError(t, kube.Client.Patch(t.Context(), &node, noOwners))
		}
	}
	lost, saved := claims[0], claims[1]
	forget(t, kube, lost)
	forget(t, kube, saved)
	delete(saved.Object, "status")
	restore(t, kube, saved)
	k.Restart()
	return restoredInPlace{karpenter: k, site: site, lost: lost, requireUntouched: requireUntouched}
}

func TestKarpenterDrainsTheNodesOfLostOwnersWithinABudget(t *testing.T) {
	t.Parallel()
	k := restoreInPlace(t, false)
	harness.Eventually(t, func(c *assert.CollectT) {
		for _, pod := range k.kube.Pods(c, "job") {
			node, err := k.kube.CoreV1().Nodes().Get(t.Context(), pod.Spec.NodeName, metav1.GetOptions{})
			require.NoError(c, err)
			assert.NotNil(c, node.DeletionTimestamp)
		}
		assert.GreaterOrEqual(c, strings.Count(k.kube.Events(c, "FailedDraining"), "Failed to drain"), 2)
	})
	k.requireUntouched()

	k.kube.Run(wholes("job", 0))
	k.site.AwaitNothingLeft(1)
}

func TestKarpenterAfterARestoreInPlaceKeepsToABudget(t *testing.T) {
	t.Parallel()
	k := restoreInPlace(t, true)
	site, kube, lost, requireUntouched := k.site, k.kube, k.lost, k.requireUntouched
	k.AwaitOutput("it has no NodeClaim")
	restored := k.awaitInitialized(t, 1)[0]
	requireUntouched()

	// Karpenter deletes a claim that seems never to have registered, and would not drain its node.
	const overdue = `{"status": {"conditions": [
		{"type": "Launched", "status": "True", "reason": "Launched", "message": "", "lastTransitionTime": %[1]q},
		{"type": "Registered", "status": "False", "reason": "MultipleNodesFound", "message": "", "lastTransitionTime": %[1]q}]}}`
	patch := fmt.Appendf(nil, overdue, time.Now().Add(-time.Hour).Format(time.RFC3339))
	require.NoError(t, kube.Client.Status().Patch(t.Context(), &restored, client.RawPatch(types.MergePatchType, patch)))
	harness.Eventually(t, func(c *assert.CollectT) { assert.NotEmpty(c, kube.Events(c, "FailedDraining")) })
	requireUntouched()

	// This is how the manual ends an orphan.
	orphan, _, _ := unstructured.NestedString(lost.Object, "status", "nodeName")
	require.NoError(t, kube.CoreV1().Nodes().Delete(t.Context(), orphan, metav1.DeleteOptions{}))
	kube.Run(wholes("job", 0))
	site.AwaitNothingLeft(1)
}
