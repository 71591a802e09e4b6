package e2e

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
	"github.com/headroom-oracle/headroom/internal/sim/providersim"
	"github.com/headroom-oracle/headroom/test/harness"
)

const (
	justWorkers = "classes: [{name: worker}]"
	manyShapes  = "shapes: [{base: worker, cpus: [2, 4, 10], memory: [6Gi, 12Gi, 20Gi]}]"
)

type karpenter struct {
	*harness.Process
	kube    *harness.Kube
	metrics string
}

func nodeClass(name, spec string) string {
	return fmt.Sprintf("{apiVersion: karpenter.headroom.dev/v1alpha1, kind: OmniNodeClass, metadata: {name: %s}, spec: {%s}}", name, spec)
}

func nodePool(requirements string) string {
	return `
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: default}
spec:
  disruption: {consolidateAfter: 2s, budgets: [{nodes: 100%}]}
  template:
    spec:
      nodeClassRef: {group: karpenter.headroom.dev, kind: OmniNodeClass, name: default}
      requirements: [` + requirements + "]"
}

// startKarpenter runs the real program under the RBAC that we ship.
func startKarpenter(t *testing.T, site *harness.Site, kube *harness.Kube, cluster, spec string, flags ...string) karpenter {
	installKarpenter(t, kube, spec)
	return runKarpenter(t, site, kube, kube.UserWithRules("headroom-karpenter", "karpenter"), cluster, flags...)
}

// installKarpenter adds the CRDs, and a NodePool with its OmniNodeClass.
func installKarpenter(t *testing.T, kube *harness.Kube, spec string) {
	binary := harness.Build(t, "headroom-karpenter")
	output, err := exec.Command(binary, "crds", "--apply", "--kubeconfig", kube.UserWithRules("headroom-karpenter", "crds")).CombinedOutput()
	require.NoError(t, err, "%s", output)
	kube.Apply(nodePool(""))
	kube.Apply("---\n" + nodeClass("default", spec))
}

func runKarpenter(t *testing.T, site *harness.Site, kube *harness.Kube, kubeconfig, cluster string, flags ...string) karpenter {
	k := karpenter{kube: kube, metrics: harness.FreeAddress(t)}
	file := site.AdapterFile(cluster+".yaml", "cluster: "+cluster)
	k.Process = harness.Start(t,
		[]string{"METRICS_PORT=" + harness.Port(k.metrics), "HEALTH_PROBE_PORT=" + harness.Port(harness.FreeAddress(t)), "LEADER_ELECTION_NAMESPACE=default"},
		append([]string{harness.Build(t, "headroom-karpenter"), "--config", file, "--kubeconfig", kubeconfig}, flags...)...)
	t.Cleanup(func() { assert.NotContains(t, k.Output(), "is forbidden", "the RBAC that we ship is enough") })
	return k
}

// versions maps each object that Karpenter's controllers would write to its resource version.
func versions(t require.TestingT, kube *harness.Kube) map[string]string {
	found := map[string]string{}
	for kind, apiVersion := range map[string]string{"Node": "v1", "NodePool": "karpenter.sh/v1", "NodeClaim": "karpenter.sh/v1"} {
		for _, object := range kube.List(t, apiVersion, kind) {
			found[kind+"/"+object.GetName()] = object.GetResourceVersion()
		}
	}
	return found
}

// forget takes a claim out of Kubernetes without any of the steps of a deletion, as a restore does.
func forget(t *testing.T, kube *harness.Kube, claim unstructured.Unstructured) {
	claim = *claim.DeepCopy()
	require.NoError(t, kube.Client.Patch(t.Context(), &claim, client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`))))
	require.NoError(t, kube.Client.Delete(t.Context(), &claim))
}

func (k karpenter) claims(t require.TestingT) []unstructured.Unstructured {
	return k.kube.List(t, "karpenter.sh/v1", "NodeClaim")
}

// condition returns "Status: message", or nothing.
func condition(object unstructured.Unstructured, kind string) string {
	conditions, _, _ := unstructured.NestedSlice(object.Object, "status", "conditions")
	for _, entry := range conditions {
		if c := entry.(map[string]any); c["type"] == kind {
			return fmt.Sprint(c["status"], ": ", c["message"])
		}
	}
	return ""
}

func TestKarpenterBuildsTheCheapestShapeThatHoldsEachPod(t *testing.T) {
	t.Parallel()
	site := harness.StartSite(t, 128)
	addGPUMachine(t, site)
	kube := site.StartKube("dev")
	k := startKarpenter(t, site, kube, "dev", manyShapes+", classes: [{name: gpu, resources: {nvidia.com/gpu: 1}}]")
	// Otherwise consolidation would join the pods on one node.
	const stay = `karpenter.sh/do-not-disrupt: "true"`

	kube.Run(harness.Workload{Name: "build", Replicas: 1, CPU: "8", Memory: "4Gi", Annotations: stay})
	assert.Subset(t, kube.AwaitRunning("build", 1)[0].Labels, map[string]string{
		typeLabel: "worker-10c-6g", "topology.kubernetes.io/zone": "nas", "karpenter.sh/capacity-type": "on-demand",
		"karpenter.headroom.dev/instance-category": "compute", "karpenter.headroom.dev/instance-family": "worker",
		"karpenter.headroom.dev/instance-generation": "1", "karpenter.headroom.dev/instance-cpu": "10", "karpenter.headroom.dev/instance-memory": "6144",
	})
	kube.Run(harness.Workload{Name: "database", Replicas: 1, CPU: "2", Memory: "16Gi", Annotations: stay})
	node := kube.AwaitRunning("database", 1)[0]
	assert.Equal(t, "worker-4c-20g", node.Labels[typeLabel])
	assert.EqualValues(t, 4, node.Status.Capacity.Cpu().Value(), "the VM is what its type says")
	kube.Run(harness.Workload{Name: "train", Replicas: 1, GPUs: 1, Annotations: stay})
	assert.Equal(t, "gpu", kube.AwaitRunning("train", 1)[0].Labels[typeLabel])
	assert.Len(t, site.Ours(t, omni.MachineClassType), 2)
	assert.Contains(t, harness.Get(t, "http://"+k.metrics+"/metrics/headroom"), "headroom_adapter_created_total")

	for _, name := range []string{"build", "database", "train"} {
		kube.Run(harness.Workload{Name: name})
	}
	site.AwaitNothingLeft(1)
	site.AwaitFits("gpu", 1)
	site.RequireNoOverbooking()
	assert.Zero(t, k.Terminate())
}

func TestKarpenterHonoursRequirementsAndFallsOver(t *testing.T) {
	t.Parallel()
	site := harness.StartSite(t, 128)
	kube := site.StartKube("dev")
	startKarpenter(t, site, kube, "dev", "shapes: [{base: worker, cpus: [2, 4, 8, 16], memoryPerCPU: [1Gi, 4Gi, 8Gi], generation: 3}]")
	kube.Apply(nodePool(`
        {key: karpenter.headroom.dev/instance-cpu, operator: Gt, values: ["2"]},
        {key: karpenter.headroom.dev/instance-memory, operator: Lt, values: ["40000"]},
        {key: karpenter.headroom.dev/instance-category, operator: NotIn, values: [compute]},
        {key: karpenter.headroom.dev/instance-generation, operator: In, values: ["3"]},
        {key: node.kubernetes.io/instance-type, operator: Exists, minValues: 2}`))
	var first atomic.Value
	site.Provider.Fail(providersim.StepUploadISO, func(id string) bool {
		first.CompareAndSwap(nil, id)
		return first.Load() == id
	}, errors.New("the bridge is down"))

	kube.Run(harness.Workload{Name: "web", Replicas: 1})
	assert.Equal(t, "worker-4c-32g", kube.AwaitRunning("web", 1)[0].Labels[typeLabel], "the next after worker-4c-16g, which failed")
	assert.Contains(t, kube.Events(t, "ProvisioningFailed"), "the bridge is down")
	site.AwaitSets(1)
}

func TestKarpenterFillsANearlyFullHostWithoutChurn(t *testing.T) {
	t.Parallel()
	site := harness.StartSite(t, 64)
	kube := site.StartKube("dev")
	site.LeaveRoomFor("worker", 3)
	k := startKarpenter(t, site, kube, "dev", manyShapes)
	kube.Run(harness.Workload{Name: "job", Replicas: 50, Memory: "1Gi"})
	harness.Eventually(t, func(c *assert.CollectT) {
		assert.Less(c, site.Fits(c, "tiny"), 3, "not even the smallest shape fits")
		assert.Greater(c, len(kube.Pods(c, "job")), 15)
		for _, claim := range k.claims(c) {
			assert.Contains(c, condition(claim, "Initialized"), "True")
		}
	})

	created := func() int { return strings.Count(k.Output(), "created nodeclaim") }
	before := created()
	require.Positive(t, before)
	time.Sleep(25 * time.Second) // Karpenter looks at pending pods every 10 seconds.
	assert.Equal(t, before, created())
	assert.Empty(t, site.LostSets())
	site.RequireNoOverbooking()
}

func TestKarpenterConsolidatesAndDrifts(t *testing.T) {
	t.Parallel()
	site := harness.StartSite(t, 64)
	site.AddClass("small", 2, 4)
	kube := site.StartKube("dev")
	k := startKarpenter(t, site, kube, "dev", "classes: [{name: worker}, {name: small}]")
	kube.Run(harness.Workload{Name: "web", Replicas: 1})
	kube.Run(wholes("job", 2))
	kube.AwaitRunning("job", 2)

	kube.Run(wholes("job", 0))
	harness.Eventually(t, func(c *assert.CollectT) {
		claims := k.claims(c)
		require.Len(c, claims, 1)
		assert.Equal(c, "small", claims[0].GetLabels()[typeLabel])
	})
	before := setsOf(kube.AwaitRunning("web", 1)...)
	site.AwaitFits("small", 10)

	release := site.LeaveRoomFor("tiny", 0)
	site.AddClass("small", 2, 5)
	harness.Eventually(t, func(c *assert.CollectT) {
		assert.Contains(c, condition(k.claims(c)[0], "Drifted"), "MachineClassChanged")
	})
	harness.Eventually(t, func(c *assert.CollectT) { assert.NotEmpty(c, kube.Events(c, "DisruptionBlocked")) })
	assert.Equal(t, before, site.AwaitSets(1), "on a full host the old node stays")
	release()
	harness.Eventually(t, func(c *assert.CollectT) { assert.Contains(c, site.LostSets(), before[0]) })
	assert.Greater(t, kube.AwaitRunning("web", 1)[0].Status.Capacity.Memory().Value(), int64(4<<30))
	site.RequireNoOverbooking()
}

func TestKarpenterRacesClusterAutoscaler(t *testing.T) {
	withEachAutoscaler(t, func(t *testing.T, start autoscaler) {
		site := harness.StartSite(t, 64)
		batch, dev := site.StartKube("batch"), site.StartKube("dev")
		start(t, batch, startAdapter(t, site, "batch", workers, adapterOptions{}))
		startKarpenter(t, site, dev, "dev", justWorkers)
		batch.Run(wholes("first", 1))
		dev.Run(wholes("first", 1))
		batch.AwaitRunning("first", 1)
		dev.AwaitRunning("first", 1)

		batch.Run(wholes("job", 3))
		dev.Run(wholes("job", 3))
		harness.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, 3, len(batch.Pods(c, "job"))+len(dev.Pods(c, "job"))) })
		assert.Len(t, site.NAS.VMs(), 2+5)
		site.RequireNoOverbooking()
	})
}

func TestKarpenterSurvivesKillsAndOutages(t *testing.T) {
	t.Parallel()
	site := harness.StartSite(t, 128)
	kube := site.StartKube("dev")
	k := startKarpenter(t, site, kube, "dev", "shapes: [{base: worker, cpus: [2], memory: [8Gi]}]", "--", "--disable-leader-election")
	left := crashAt(site, k.Process, crash{omnisim.Create, omni.MachineClassType, true}, crash{omnisim.Create, omni.ConfigPatchType, true},
		crash{omnisim.Create, omni.MachineSetType, false}, crash{omnisim.Create, omni.MachineSetType, true})
	kube.Run(wholes("bystander", 1))
	bystander := setsOf(kube.AwaitRunning("bystander", 1)...)
	assert.Zero(t, left())
	assert.Equal(t, bystander, site.AwaitSets(1))
	kube.Run(wholes("job", 1))
	kube.AwaitRunning("job", 1)

	site.Omni.Down()
	site.Oracle.Kill()
	k.Restart()
	harness.Eventually(t, func(c *assert.CollectT) {
		assert.Contains(c, condition(kube.List(c, "karpenter.headroom.dev/v1alpha1", "OmniNodeClass")[0], "Valid"), "is unreachable")
	})
	require.NoError(t, site.Omni.Up())
	kube.Run(wholes("job", 0))
	assert.Equal(t, bystander, site.AwaitSets(1), "an empty node goes while the oracle is away")
	harness.Eventually(t, func(c *assert.CollectT) { require.Len(c, k.claims(c), 1) })
	claim := k.claims(t)[0]
	assert.Empty(t, condition(claim, "Drifted"))
	assert.NotContains(t, site.LostSets(), bystander[0])

	k.Kill()
	kube.Run(wholes("bystander", 0))
	forget(t, kube, claim)
	k.Restart()
	k.AwaitOutput("it has no NodeClaim")
	assert.NotContains(t, site.LostSets(), bystander[0], "an orphan with a Node is only reported")
	node, _, _ := unstructured.NestedString(claim.Object, "status", "nodeName")
	require.NoError(t, kube.CoreV1().Nodes().Delete(t.Context(), node, metav1.DeleteOptions{}))
	site.AwaitNothingLeft(1)
}

func TestKarpenterObservesAndThenExplainsNodeClasses(t *testing.T) {
	t.Parallel()
	site := harness.StartSite(t, 64)
	require.NoError(t, site.Omni.AddClass(omnisim.Class{
		Name: "labelled", Provider: site.ProviderID, Hardware: omnisim.Hardware{CPUs: 2, MemoryMiB: 4096, DiskGiB: 40}, Labels: map[string]string{"tier": "a"},
	}))
	kube := site.StartKube("dev")
	installKarpenter(t, kube, "classes: [{matchLabels: {tier: a}}]")
	for spec, cause := range map[string]string{
		"": "give at least one of sized, classes and shapes", "classes: [{family: a}]": "either name or matchLabels",
		"shapes: [{base: worker, cpus: [2]}]": "give memory", "shapes: [{base: worker, cpus: [0], memory: [1Gi]}]": "greater than or equal to 1",
	} {
		assert.ErrorContains(t, kube.TryApply("---\n"+nodeClass("refused", spec)), cause)
	}
	wanted := map[string][3]string{
		"missing": {"classes: [{name: nothing}]", "False", `no class "nothing"`},
		"huge":    {"shapes: [{base: worker, cpus: [2, 64], memory: [4Gi]}]", "True", "worker-64c-4g is too large for host nas"},
		"no-unit": {"shapes: [{base: worker, cpus: [2], memory: [4096]}]", "False", "needs a unit"},
		"base":    {justWorkers + ", extends: dev-control-planes", "True", "is a control plane"},
	}
	for name, want := range wanted {
		kube.Apply("---\n" + nodeClass(name, want[0]))
	}
	kube.Run(harness.Workload{Name: "web", Replicas: 1})

	// The observer has an administrator's rights, and no controller has ever set a status here.
	before := versions(t, kube)
	observer := runKarpenter(t, site, kube, kube.Kubeconfig, "dev", "--observe")
	observer.AwaitOutput(`msg="would add machines" cluster=dev group=default class=labelled wanted=1 fit=1`)
	for _, want := range wanted {
		observer.AwaitOutput(strings.ReplaceAll(want[2], `"`, `\"`))
	}
	assert.Empty(t, site.Omni.Writes())
	assert.Equal(t, before, versions(t, kube))
	for _, object := range kube.List(t, "karpenter.headroom.dev/v1alpha1", "OmniNodeClass") {
		assert.NotContains(t, object.Object, "status", object.GetName())
	}
	leases, err := kube.CoordinationV1().Leases(metav1.NamespaceDefault).List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	assert.Empty(t, leases.Items)

	runKarpenter(t, site, kube, kube.UserWithRules("headroom-karpenter", "karpenter"), "dev")
	harness.Eventually(t, func(c *assert.CollectT) {
		for _, object := range kube.List(c, "karpenter.headroom.dev/v1alpha1", "OmniNodeClass") {
			if want, ok := wanted[object.GetName()]; ok {
				assert.Regexp(c, "^"+want[1], condition(object, "Ready"), object.GetName())
				assert.Contains(c, condition(object, "Valid"), want[2])
			}
		}
	})
	assert.Equal(t, "labelled", kube.AwaitRunning("web", 1)[0].Labels[typeLabel], "an adapter that acts works beside the observer")
	assert.NotContains(t, observer.Output(), "a write to Kubernetes was not sent", "the observer does not even try")
}
