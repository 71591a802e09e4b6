package e2e

import (
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/cosi-project/runtime/pkg/resource/protobuf"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	yamlv4 "go.yaml.in/yaml/v4"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/headroom-oracle/headroom/internal/externalgrpc"
	"github.com/headroom-oracle/headroom/internal/sim"
	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
	"github.com/headroom-oracle/headroom/test/harness"
)

// Each folder of testdata is a release. Its -omni and -kubernetes files are what that release's adapters wrote,
// on the site that restoreMachine sets up. They are never edited.

// nodeNameField is rewritten, since the restored machine boots under a new name.
var nodeNameField = regexp.MustCompile(`nodeName: .*`)

func withEachRelease(t *testing.T, check func(t *testing.T, read func(file string) string)) {
	t.Parallel()
	releases, err := filepath.Glob("testdata/*/karpenter-omni.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, releases)
	for _, marker := range releases {
		dir := filepath.Dir(marker)
		t.Run(filepath.Base(dir), func(t *testing.T) {
			t.Parallel()
			check(t, func(file string) string {
				return harness.ReadFile(t, filepath.Join(dir, file))
			})
		})
	}
}

// restoreMachine gives a cluster the set that the release extended, and the machine that it made from that.
func restoreMachine(t *testing.T, site *harness.Site, cluster, documents string) omnisim.Node {
	base := cluster + "-workers"
	extensions := omni.NewExtensionsConfiguration("base")
	extensions.Metadata().Labels().Set(omni.LabelCluster, cluster)
	extensions.Metadata().Labels().Set(omni.LabelMachineSet, base)
	extensions.TypedSpec().Value.Extensions = []string{"siderolabs/iscsi-tools"}
	require.NoError(t, site.Omni.AddSet(omnisim.Set{Cluster: cluster, Class: "worker"}))
	require.NoError(t, site.Omni.AddPatch(omnisim.Patch{ID: "tuning", Cluster: cluster, Set: base, Data: "machine: {nodeLabels: {example.org/rack: a}}"}))
	require.NoError(t, site.Omni.State().Create(t.Context(), extensions))

	for document := range strings.SplitSeq(documents, "\n---\n") {
		var stored protobuf.YAMLResource
		require.NoError(t, yamlv4.Unmarshal([]byte(document), &stored))
		stored.Resource().Metadata().SetVersion(resource.VersionUndefined)
		require.NoError(t, site.Omni.State().Create(t.Context(), stored.Resource()))
	}
	nodes, err := site.Omni.AwaitNodes(t.Context(), site.AwaitSets(1)[0], 1)
	require.NoError(t, err)
	return nodes[0]
}

// requireLeftAsItWas waits for longer than any sweep.
func requireLeftAsItWas(t *testing.T, site *harness.Site) {
	time.Sleep(6 * time.Second)
	for _, write := range site.Omni.Writes() {
		require.Equal(t, []string{string(omnisim.Update), omni.MachineSetType}, []string{string(write.Verb), write.Type}, "only a set's marks may change")
	}
}

func TestAdapterTakesOverWhatAReleaseMade(t *testing.T) {
	withEachRelease(t, func(t *testing.T, read func(string) string) {
		site := harness.StartSite(t, 64)
		site.AddCluster("batch")
		machine := restoreMachine(t, site, "batch", read("cluster-autoscaler-omni.yaml"))
		labels := labelsOfSet(t, site, machine.Set)
		require.NoError(t, site.Omni.UpdateInUI("batch"))

		const group = `{name: workers, extends: batch-workers, max: 8, labels: {role: build}, taints: ["role=build:NoSchedule"]}`
		a := startAdapter(t, site, "batch", group, adapterOptions{})
		requireLeftAsItWas(t, site)
		harness.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, labels, labelsOfSet(c, site, machine.Set)) })
		node := &externalgrpc.Node{Name: machine.Name, ProviderId: machine.Kubelet.ProviderID}
		assert.Equal(t, "workers", a.groupOf(t, node).GetId())
		assert.Equal(t, externalgrpc.InstanceStatus_RUNNING, a.instances(t, "workers")[0].GetStatus().GetState())
		require.NoError(t, a.delete("workers", node))
		site.AwaitNothingLeft(1)
	})
}

func TestKarpenterTakesOverWhatAReleaseMade(t *testing.T) {
	withEachRelease(t, func(t *testing.T, read func(string) string) {
		site := harness.StartSite(t, 64)
		kube := site.StartKube("dev")
		machine := restoreMachine(t, site, "dev", read("karpenter-omni.yaml"))
		output, err := exec.Command(harness.Build(t, "headroom-karpenter"), "crds", "--apply", "--kubeconfig", kube.Kubeconfig).CombinedOutput()
		require.NoError(t, err, "%s", output)
		var claim *unstructured.Unstructured
		for document := range strings.SplitSeq(read("karpenter-kubernetes.yaml"), "\n---\n") {
			claim = restoreObject(t, kube, nodeNameField.ReplaceAllString(document, "nodeName: "+machine.Name))
		}
		register(t, kube, machine.Name, claim.GetLabels())
		kube.Run(harness.Workload{Name: "web", Replicas: 1})
		kube.AwaitRunning("web", 1)

		k := startKarpenter(t, site, kube, "dev", "extends: dev-workers, shapes: [{base: worker, cpus: [2], memory: [6Gi]}], classes: [{name: worker}]")
		harness.Eventually(t, func(c *assert.CollectT) { assert.NotEmpty(c, condition(k.claims(c)[0], "Consolidatable")) })
		requireLeftAsItWas(t, site)
		assert.Empty(t, condition(k.claims(t)[0], "Drifted"))

		kube.Run(harness.Workload{Name: "web"})
		site.AwaitNothingLeft(1)
	})
}

// restoreObject stores a custom resource with its status, and checks that today's CRD has kept every field.
func restoreObject(t *testing.T, kube *harness.Kube, document string) *unstructured.Unstructured {
	stored := &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal([]byte(document), &stored.Object))
	stored.SetResourceVersion("")
	object := stored.DeepCopy()
	harness.Eventually(t, func(c *assert.CollectT) { assert.NoError(c, kube.Client.Create(t.Context(), object)) })
	object.Object["status"] = stored.DeepCopy().Object["status"]
	require.NoError(t, kube.Client.Status().Update(t.Context(), object))
	assert.Subset(t, object.Object["spec"], stored.Object["spec"])
	assert.Subset(t, object.Object["status"], stored.Object["status"])
	return object
}

// register leaves a Node as Karpenter does once it has its claim.
func register(t *testing.T, kube *harness.Kube, name string, labels map[string]string) {
	harness.Eventually(t, func(c *assert.CollectT) {
		node, err := kube.CoreV1().Nodes().Get(t.Context(), name, metav1.GetOptions{})
		require.NoError(c, err)
		require.Contains(c, node.Labels, "example.org/rack")
		maps.Copy(node.Labels, labels)
		node.Labels["karpenter.sh/registered"], node.Labels["karpenter.sh/initialized"] = "true", "true"
		node.Finalizers, node.Spec.Taints = []string{"karpenter.sh/termination"}, []corev1.Taint{}
		_, err = kube.CoreV1().Nodes().Update(t.Context(), node, metav1.UpdateOptions{})
		assert.NoError(c, err)
	})
}

func TestAdaptersReadTheFilesOfARelease(t *testing.T) {
	withEachRelease(t, func(t *testing.T, read func(string) string) {
		simulated, err := omnisim.Start(omnisim.Config{})
		require.NoError(t, err)
		t.Cleanup(simulated.Close)
		dir := t.TempDir()
		harness.WriteFile(t, dir, sim.OperatorKeyFile, simulated.Key(omnisim.Operator))
		harness.WriteFile(t, dir, "scaler.token", strings.Repeat("x", 32))
		for _, name := range []string{"cluster-autoscaler", "karpenter"} {
			// That release's --check needed no network, so it must pass while nothing answers.
			nobody := strings.NewReplacer("127.0.0.1:7481", harness.FreeAddress(t), "127.0.0.1:8099", harness.FreeAddress(t))
			result := runCheck(t, "headroom-"+name, harness.WriteFile(t, dir, name+".yaml", nobody.Replace(read(name+".yaml"))))
			result.require(0, "NOT CHECKED +omni", "INCOMPLETE")
		}
	})
}
