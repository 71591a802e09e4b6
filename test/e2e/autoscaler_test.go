package e2e

import (
	"context"
	"errors"
	"io"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/cosi-project/runtime/pkg/safe"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"github.com/siderolabs/omni/client/pkg/template/operations"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/headroom-oracle/headroom/internal/omniconn"
	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
	"github.com/headroom-oracle/headroom/internal/sim/providersim"
	"github.com/headroom-oracle/headroom/test/harness"
)

// halves is a workload of which two pods fill a worker, and wholes one of which one does.
func halves(name string, replicas int) harness.Workload {
	return harness.Workload{Name: name, Replicas: replicas, Memory: "3Gi"}
}

func wholes(name string, replicas int) harness.Workload {
	return harness.Workload{Name: name, Replicas: replicas, Memory: "6Gi"}
}

func setsOf(nodes ...*corev1.Node) (sets []string) {
	for _, node := range nodes {
		sets = append(sets, path.Base(node.Spec.ProviderID))
	}
	slices.Sort(sets)
	return slices.Compact(sets)
}

func TestAutoscalerGrowsIntoTheRoomThereIs(t *testing.T) {
	withEachAutoscaler(t, func(t *testing.T, start autoscaler) {
		site := harness.StartSite(t, 64)
		kube := site.StartKube("batch")
		release := site.LeaveRoomFor("worker", 2)
		a := startAdapter(t, site, "batch", workers, adapterOptions{})
		start(t, kube, a)

		kube.Run(halves("job", 10))
		node := kube.AwaitRunning("job", 4)[0]
		site.AwaitSets(2)
		assert.Contains(t, a.awaitMax("workers", 2).GetDebug(), "free for guests")
		for name, predicted := range a.template(t, "workers").Status.Allocatable {
			actual := node.Status.Allocatable[name]
			assert.LessOrEqual(t, predicted.Cmp(actual), 0, "%s is overstated", name)
			assert.InEpsilon(t, actual.AsApproximateFloat64(), predicted.AsApproximateFloat64(), 0.05, name)
		}

		release()
		kube.AwaitRunning("job", 10)
		site.AwaitSets(5)
		site.RequireNoOverbooking()
	})
}

func TestAutoscalerGivesBackTheVeryNodesThatEmpty(t *testing.T) {
	withEachAutoscaler(t, func(t *testing.T, start autoscaler) {
		site := harness.StartSite(t, 64)
		kube := site.StartKube("batch")
		a := startAdapter(t, site, "batch", workers, adapterOptions{})
		start(t, kube, a)
		// The oldest machine stays, which is the one that Omni would take from a shared set.
		kube.Run(wholes("long", 1))
		staying := setsOf(kube.AwaitRunning("long", 1)...)
		kube.Run(wholes("short", 2))
		leaving := setsOf(kube.AwaitRunning("short", 2)...)

		kube.Run(wholes("short", 0))
		assert.Equal(t, staying, site.AwaitSets(1))
		assert.Equal(t, leaving, site.LostSets())

		kube.Run(wholes("long", 0))
		site.AwaitNothingLeft(1)
		site.AwaitFits("worker", 6)
		assert.Zero(t, a.target("workers"))
	})
}

func TestAutoscalersRaceForTheLastRoom(t *testing.T) {
	withEachAutoscaler(t, func(t *testing.T, start autoscaler) {
		site := harness.StartSite(t, 64)
		batch, dev := site.StartKube("batch"), site.StartKube("dev")
		site.LeaveRoomFor("worker", 3)
		release := site.LeaveRoomFor("worker", 0)
		for name, kube := range map[string]*harness.Kube{"batch": batch, "dev": dev} {
			start(t, kube, startAdapter(t, site, name, workers, adapterOptions{}))
			kube.Run(wholes("job", 2))
		}
		release()
		harness.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, 3, len(batch.Pods(c, "job"))+len(dev.Pods(c, "job"))) })
		assert.Len(t, site.NAS.VMs(), 2+3)
		assert.Zero(t, site.Fits(t, "worker"))
		site.RequireNoOverbooking()
	})
}

func addGPUMachine(t *testing.T, site *harness.Site) {
	site.Omni.AddMachine(omnisim.Machine{Hardware: omnisim.Hardware{CPUs: 8, MemoryMiB: 32 << 10, DiskGiB: 200}, Labels: map[string]string{"gpus": "1"}})
	require.NoError(t, site.Omni.AddClass(omnisim.Class{Name: "gpu", MatchLabels: []string{"gpus = 1"}}))
}

func TestAutoscalerPicksTheGroupAndFallsOver(t *testing.T) {
	withEachAutoscaler(t, func(t *testing.T, start autoscaler) {
		site := harness.StartSite(t, 256)
		site.AddClass("compute", 10, 6)
		site.AddClass("memory", 4, 20)
		site.AddClass("large", 16, 24)
		addGPUMachine(t, site)
		kube := site.StartKube("dev")
		a := startAdapter(t, site, "dev", `{name: compute, class: compute, max: 4}, {name: memory, class: memory, max: 4}, {name: large, class: large, max: 4},
  {name: gpu, class: gpu, max: 4, resources: {nvidia.com/gpu: 1}, labels: {role: gpu}, taints: ["gpu=yes:NoSchedule"]}, {name: broken, extends: nothing, max: 4}`, adapterOptions{})
		start(t, kube, a, "--expander=price")

		kube.Run(harness.Workload{Name: "build", Replicas: 1, CPU: "8", Memory: "4Gi"})
		assert.Equal(t, "compute", kube.AwaitRunning("build", 1)[0].Labels[typeLabel])
		kube.Run(harness.Workload{Name: "database", Replicas: 1, CPU: "2", Memory: "16Gi"})
		assert.Equal(t, "memory", kube.AwaitRunning("database", 1)[0].Labels[typeLabel])
		kube.Run(harness.Workload{Name: "train", Replicas: 1, GPUs: 1, Spec: "nodeSelector: {role: gpu}, tolerations: [{key: gpu, operator: Exists}]"})
		assert.Equal(t, "gpu", kube.AwaitRunning("train", 1)[0].Labels[typeLabel])
		a.awaitMax("gpu", 1)

		site.Provider.Fail(providersim.StepUploadISO, func(id string) bool { return strings.Contains(id, "compute") }, errors.New("the bridge is down"))
		kube.Run(harness.Workload{Name: "rebuild", Replicas: 1, CPU: "8", Memory: "4Gi"})
		assert.Equal(t, "large", kube.AwaitRunning("rebuild", 1)[0].Labels[typeLabel])
		assert.NotEmpty(t, site.Provider.Failures())
		site.AwaitSets(4)
		assert.Empty(t, site.LostSets())
	})
}

// crash is a write to Omni at which a program is killed.
type crash struct {
	verb omnisim.Verb
	kind resource.Type
	// lands says whether the write still takes effect.
	lands bool
}

// crashAt kills and restarts a program at each of the writes in turn, and returns a count of those still to come.
func crashAt(site *harness.Site, program *harness.Process, crashes ...crash) (left func() int) {
	var mu sync.Mutex
	site.Omni.SetWriteHook(func(_ context.Context, write omnisim.Write) error {
		mu.Lock()
		defer mu.Unlock()
		if len(crashes) == 0 || write.Verb != crashes[0].verb || write.Type != crashes[0].kind {
			return nil
		}
		program.Restart()
		lands := crashes[0].lands
		if crashes = crashes[1:]; lands {
			return nil
		}
		return errors.New("the caller is gone")
	})
	return func() int {
		mu.Lock()
		defer mu.Unlock()
		return len(crashes)
	}
}

func addExtensions(t *testing.T, site *harness.Site, cluster, set string, names ...string) {
	list := omni.NewExtensionsConfiguration("schematic-" + set)
	list.Metadata().Labels().Set(omni.LabelCluster, cluster)
	list.Metadata().Labels().Set(omni.LabelMachineSet, set)
	list.TypedSpec().Value.Extensions = names
	require.NoError(t, site.Omni.State().Create(t.Context(), list))
}

func TestAutoscalerAdapterSurvivesKillsAndAnAbsentOracle(t *testing.T) {
	withEachAutoscaler(t, func(t *testing.T, start autoscaler) {
		site := harness.StartSite(t, 128)
		kube := site.StartKube("batch")
		site.AddSet(omnisim.Set{ID: "batch-workers", Cluster: "batch", Class: "worker"})
		addExtensions(t, site, "batch", "batch-workers", "siderolabs/iscsi-tools")
		free := site.Fits(t, "worker")
		a := startAdapter(t, site, "batch", "{name: workers, extends: batch-workers, max: 10}", adapterOptions{})
		start(t, kube, a)
		kube.Run(wholes("bystander", 1))
		bystander := setsOf(kube.AwaitRunning("bystander", 1)...)

		left := crashAt(site, a.Process,
			crash{omnisim.Create, omni.ConfigPatchType, false}, crash{omnisim.Create, omni.ConfigPatchType, true},
			crash{omnisim.Create, omni.ExtensionsConfigurationType, true},
			crash{omnisim.Create, omni.MachineSetType, false}, crash{omnisim.Create, omni.MachineSetType, true},
			crash{omnisim.Teardown, omni.MachineSetType, false}, crash{omnisim.Teardown, omni.MachineSetType, true})
		kube.Run(wholes("job", 1))
		kube.AwaitRunning("job", 1)
		assert.Equal(t, 2, left(), "every step of create was cut")

		site.Oracle.Kill()
		kube.Run(wholes("job", 0))
		assert.Equal(t, bystander, site.AwaitSets(1), "scale-down goes on without the oracle")
		assert.Zero(t, left(), "every step of remove was cut")
		assert.Contains(t, a.awaitMax("workers", 1).GetDebug(), "the oracle")
		assert.NotContains(t, site.LostSets(), bystander[0])

		site.Oracle.Restart()
		site.AwaitFits("worker", free-1)
		kube.Run(wholes("bystander", 0))
		site.AwaitNothingLeft(1)
		site.RequireNoOverbooking()
	})
}

const clusterTemplate = `kind: Cluster
name: lab
kubernetes: {version: v1.34.1}
talos: {version: v1.13.5}
---
kind: ControlPlane
machineClass: {name: tiny, size: 1}
---
kind: Workers
machineClass: {name: worker, size: 1}
systemExtensions: [siderolabs/iscsi-tools]
patches:
  - {name: storage, inline: {machine: {nodeLabels: {storage: iscsi}}}}
`

func TestAutoscalerLivesWithTemplateSync(t *testing.T) {
	withEachAutoscaler(t, func(t *testing.T, start autoscaler) {
		site := harness.StartSite(t, 64)
		kube := site.StartKube("lab")
		conn, err := omniconn.Dial(omniconn.Config{Endpoint: site.Omni.Endpoint(), ServiceAccountKey: site.Omni.Key(omnisim.Operator)}, omniconn.Operator)
		require.NoError(t, err)
		defer conn.Close()
		sync := func() {
			require.NoError(t, operations.SyncTemplate(t.Context(), strings.NewReader(clusterTemplate), io.Discard, conn.State(), operations.SyncOptions{}, nil))
		}
		sync()
		_, err = site.Omni.AwaitNodes(t.Context(), "lab-workers", 1)
		require.NoError(t, err)
		start(t, kube, startAdapter(t, site, "lab", "{name: more, extends: lab-workers, max: 3}", adapterOptions{}))

		job := wholes("job", 3)
		job.Spec = "nodeSelector: {storage: iscsi}"
		kube.Run(job)
		site.AwaitSets(2)
		sync()
		kube.AwaitRunning("job", 3)
		sync()
		for _, set := range site.AwaitSets(2) {
			extensions, err := safe.StateGetByID[*omni.ExtensionsConfiguration](t.Context(), site.Omni.State(), "schematic-"+set)
			require.NoError(t, err)
			assert.Equal(t, []string{"siderolabs/iscsi-tools"}, extensions.TypedSpec().Value.Extensions)
		}
		assert.Len(t, site.Ours(t, omni.ConfigPatchType), 4)
		assert.Empty(t, site.LostSets())

		job.Replicas = 0
		kube.Run(job)
		site.AwaitNothingLeft(2)
		assert.NotContains(t, site.LostSets(), "lab-workers")
		for _, write := range site.Omni.Writes() {
			assert.False(t, write.ID == "lab-workers" && write.Verb != omnisim.Create, "the base set is untouched")
		}
	})
}
