package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/headroom-oracle/headroom/test/harness"
)

// evening is a host on which batch's eight machines fit only if dev gives up one of its two.
type evening struct {
	*harness.Site
	t     *testing.T
	dev   *harness.Kube
	batch *adapter
	// debtor is dev's adapter.
	debtor *harness.Process
	// older and newer are dev's sets.
	older, newer string
}

// rules are the files of the rights that the two adapters run with.
type rules struct{ autoscaler, karpenter string }

var (
	shippedRules = rules{
		autoscaler: "../../deploy/charts/headroom-cluster-autoscaler/rules/adapter.yaml",
		karpenter:  "../../deploy/charts/headroom-karpenter/rules/karpenter.yaml",
	}
	releasedRules = rules{
		autoscaler: "testdata/77075ef/cluster-autoscaler-rules.yaml",
		karpenter:  "testdata/77075ef/karpenter-rules.yaml",
	}
)

// withEachAdapter pins two dev nodes. annotations are for the pod on the newer one.
func withEachAdapter(t *testing.T, annotations string, scenario func(evening)) {
	withEachAdapterUnder(t, shippedRules, annotations, func(e evening) {
		scenario(e)
		assert.NotContains(e.t, e.debtor.Output(), "may not watch")
	})
}

// offer is what dev's adapter may add: the groups of Cluster Autoscaler, and the same as Karpenter's node class.
type offer struct{ groups, nodeClass string }

// debtors start dev's adapter with its autoscaler, by their names. Cluster Autoscaler is the real one if there is one.
func debtors(rights rules, machines offer) map[string]func(evening) *harness.Process {
	startAutoscaler := autoscaler(startStandIn)
	if os.Getenv("CLUSTER_AUTOSCALER_BIN") != "" {
		startAutoscaler = startRealAutoscaler
	}
	return map[string]func(evening) *harness.Process{
		"Cluster Autoscaler": func(e evening) *harness.Process {
			access := fmt.Sprintf("kubeconfig: %q", e.dev.UserWithRulesIn(rights.autoscaler))
			a := startAdapter(e.t, e.Site, "dev", machines.groups, adapterOptions{cluster: access})
			e.t.Cleanup(func() { assert.NotContains(e.t, a.Output(), "is forbidden") })
			startAutoscaler(e.t, e.dev, a)
			return a.Process
		},
		"Karpenter": func(e evening) *harness.Process {
			installKarpenter(e.t, e.dev, machines.nodeClass)
			return runKarpenter(e.t, e.Site, e.dev, e.dev.UserWithRulesIn(rights.karpenter), "dev").Process
		},
	}
}

func withEachAdapterUnder(t *testing.T, rights rules, annotations string, scenario func(evening)) {
	t.Parallel()
	for name, start := range debtors(rights, offer{groups: workers, nodeClass: justWorkers}) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := evening{Site: harness.StartSite(t, 64), t: t}
			e.AddClass("etl", 2, 4)
			e.AddCluster("batch")
			e.batch = startAdapter(t, e.Site, "batch", "{name: etl, class: etl, max: 10}", adapterOptions{})
			e.dev = e.StartKube("dev")
			e.debtor = start(e)
			e.dev.Run(wholes("web", 1))
			e.older = setsOf(e.dev.AwaitRunning("web", 1)...)[0]
			forgotten := wholes("forgotten", 1)
			forgotten.Annotations = annotations
			e.dev.Run(forgotten)
			e.newer = setsOf(e.dev.AwaitRunning("forgotten", 1)...)[0]
			scenario(e)
		})
	}
}

// fall rewrites the oracle's file, so that batch's shift starts in a few seconds.
func (e evening) fall(reclaim bool) { e.fallIn(20*time.Second, reclaim) }

// fallIn gives notice now of a shift that starts after lead.
func (e evening) fallIn(lead time.Duration, reclaim bool) {
	from := time.Now().UTC().Add(lead)
	e.Configure(fmt.Sprintf(`timezone: UTC
lead: %s
clusters:
  batch: {shifts: [{from: %q, to: %q, guarantee: {etl: 8}, warm: {etl: 8}}]}
  dev: {reclaim: %t, guarantee: {worker: 1}}`, lead, from.Format(time.TimeOnly), from.Add(time.Hour).Format(time.TimeOnly), reclaim))
}

func (e evening) awaitEvent(kind, text string) {
	harness.Eventually(e.t, func(c *assert.CollectT) { assert.Contains(c, harness.Get(c, e.RESTURL+"/v1/events?kind="+kind), text) })
}

func (e evening) awaitBatch(count int) {
	harness.Eventually(e.t, func(c *assert.CollectT) { assert.Len(c, e.batch.instances(c, "etl"), count) })
	assert.EqualValues(e.t, count, e.batch.group(e.t, "etl").GetMinSize(), "the autoscaler leaves warm machines alone")
}

func (e evening) podOf(workload string) corev1.Pod { return e.dev.Pods(e.t, workload)[0] }

func (e evening) requireUntouched() {
	e.awaitBatch(7)
	assert.Empty(e.t, e.LostSets())
	harness.Eventually(e.t, func(c *assert.CollectT) {
		cordoned, err := e.dev.CoreV1().Nodes().List(e.t.Context(), metav1.ListOptions{FieldSelector: "spec.unschedulable=true"})
		require.NoError(c, err)
		assert.Empty(c, cordoned.Items)
	})
	e.dev.AwaitRunning("web", 1)
	e.dev.AwaitRunning("forgotten", 1)
	pods, err := e.dev.CoreV1().Pods("").List(e.t.Context(), metav1.ListOptions{})
	require.NoError(e.t, err)
	assert.Len(e.t, pods.Items, 2)
}

func TestHandoverGivesNoticeAndThenDrainsAPinnedNode(t *testing.T) {
	withEachAdapter(t, "", func(e evening) {
		pod := e.podOf("forgotten")
		e.fallIn(time.Hour, true)
		harness.Eventually(e.t, func(c *assert.CollectT) {
			assert.Regexp(c, `this pod is evicted in (4\d|50)m`, e.dev.Events(c, "HeadroomHandoverNotice"))
		})
		e.awaitBatch(7)
		assert.True(e.t, e.dev.AwaitRunning("forgotten", 1)[0].Spec.Unschedulable)
		assert.Equal(e.t, pod.UID, e.podOf("forgotten").UID)

		e.fall(true)
		e.awaitBatch(8)
		assert.Regexp(e.t, `^Evicted from node .*batch.*\n$`, e.dev.Events(e.t, "HeadroomHandover"))
		assert.Equal(e.t, []string{e.newer}, e.LostSets())
		e.awaitEvent("machine-reclaimed", e.newer)

		harness.Eventually(e.t, func(c *assert.CollectT) {
			assert.Contains(c, e.dev.Events(c, "NoHeadroom"), "Class worker has room for 0")
		})
		e.awaitEvent("growth-refused", "cluster dev")
		e.AwaitSets(1 + 8)
		e.RequireNoOverbooking()
	})
}

func TestHandoverWorksWithTheRightsOfARelease(t *testing.T) {
	withEachAdapterUnder(t, releasedRules, "", func(e evening) {
		e.fall(true)
		e.awaitBatch(8)
		assert.Equal(e.t, []string{e.newer}, e.LostSets())
		harness.Eventually(e.t, func(c *assert.CollectT) { assert.NotEmpty(c, e.dev.Events(c, "NoHeadroom")) })
	})
}

// A deleted NodeClaim could not be called back, so under Karpenter this shows that the claim goes last.
func TestHandoverIsCalledOffInTheMiddleOfADrain(t *testing.T) {
	withEachAdapter(t, "", func(e evening) {
		pods, slow := e.dev.CoreV1().Pods("default"), e.dev.Pods(e.t, "forgotten")[0]
		setFinalizers := func(list string) {
			_, err := pods.Patch(e.t.Context(), slow.Name, types.MergePatchType, []byte(`{"metadata": {"finalizers": `+list+`}}`), metav1.PatchOptions{})
			require.NoError(e.t, err)
		}
		setFinalizers(`["example.com/slow"]`)
		e.fall(true)
		harness.Eventually(e.t, func(c *assert.CollectT) {
			pod, err := pods.Get(e.t.Context(), slow.Name, metav1.GetOptions{})
			require.NoError(c, err)
			assert.NotNil(c, pod.DeletionTimestamp)
		})

		// The batch machines that have started leave dev no room for another.
		e.awaitBatch(7)
		e.Configure("")
		harness.Eventually(e.t, func(c *assert.CollectT) {
			node, err := e.dev.CoreV1().Nodes().Get(e.t.Context(), slow.Spec.NodeName, metav1.GetOptions{})
			require.NoError(c, err)
			assert.False(c, node.Spec.Unschedulable)
		})
		setFinalizers("null")
		harness.Eventually(e.t, func(c *assert.CollectT) {
			running := e.dev.Pods(c, "forgotten")
			require.Len(c, running, 1)
			assert.NotEqual(c, slow.UID, running[0].UID)
			assert.Equal(c, slow.Spec.NodeName, running[0].Spec.NodeName)
		})
		assert.Empty(e.t, e.LostSets())
	})
}

func TestHandoverSparesAMarkedNodeAndTakesAnother(t *testing.T) {
	withEachAdapter(t, `cluster-autoscaler.kubernetes.io/safe-to-evict: "false"`, func(e evening) {
		e.fall(true)
		e.awaitBatch(8)
		assert.Equal(e.t, []string{e.older}, e.LostSets())
	})
}

func TestHandoverForcesNoDisruptionBudget(t *testing.T) {
	withEachAdapter(t, "", func(e evening) {
		e.dev.Apply("---\n{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: all}, spec: {maxUnavailable: 0, selector: {}}}")
		e.fall(true)
		e.awaitEvent("handover-missed", "disruption budget")
		harness.Eventually(e.t, func(c *assert.CollectT) {
			calledOff := e.dev.Events(c, "HeadroomHandoverCalledOff")
			assert.GreaterOrEqual(c, strings.Count(calledOff, "disruption budget default/all allows no eviction"), 2, "both nodes are tried")
		})
		e.requireUntouched()
	})
}

func TestHandoverRemovesNothingWithoutReclaim(t *testing.T) {
	withEachAdapter(t, "", func(e evening) {
		e.fall(false)
		e.awaitEvent("handover-missed", "set reclaim")
		e.requireUntouched()
	})
}

func TestHandoverThatIsCutShortUncordonsItsNode(t *testing.T) {
	t.Parallel()
	site := harness.StartSite(t, 64)
	kube := site.StartKube("dev")
	site.AddCluster("batch")
	a := startAdapter(t, site, "dev", workers, adapterOptions{cluster: fmt.Sprintf("kubeconfig: %q", kube.Kubeconfig)})
	require.NoError(t, a.grow("workers", 1))
	kube.Apply("---\n{apiVersion: v1, kind: Pod, metadata: {name: slow, finalizers: [example.com/slow]}, spec: {containers: [{name: main, image: none}]}}")
	awaitCordoned := func(want bool) {
		harness.Eventually(t, func(c *assert.CollectT) {
			pod, err := kube.CoreV1().Pods("default").Get(t.Context(), "slow", metav1.GetOptions{})
			require.NoError(c, err)
			node, err := kube.CoreV1().Nodes().Get(t.Context(), pod.Spec.NodeName, metav1.GetOptions{})
			require.NoError(c, err)
			assert.Equal(c, want, node.Spec.Unschedulable)
		})
	}
	awaitCordoned(false)
	const owing = "clusters: {dev: {reclaim: true}, batch: {guarantee: {worker: 5}}}"

	site.Configure(owing)
	awaitCordoned(true)
	site.Configure("")
	awaitCordoned(false)

	site.Configure(owing)
	awaitCordoned(true)
	a.Kill()
	site.Configure("")
	site.AwaitFits("worker", 4)
	a.Restart()
	awaitCordoned(false)

	// A node that is marked during its drain stays.
	site.Configure(owing)
	awaitCordoned(true)
	pods := kube.CoreV1().Pods("default")
	pod, err := pods.Get(t.Context(), "slow", metav1.GetOptions{})
	require.NoError(t, err)
	_, err = kube.CoreV1().Nodes().Patch(t.Context(), pod.Spec.NodeName, types.MergePatchType,
		[]byte(`{"metadata": {"annotations": {"karpenter.sh/do-not-disrupt": "true"}}}`), metav1.PatchOptions{})
	require.NoError(t, err)
	_, err = pods.Patch(t.Context(), "slow", types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`), metav1.PatchOptions{})
	require.NoError(t, err)
	a.AwaitOutput("its node is marked")
	assert.Empty(t, site.LostSets())
}
