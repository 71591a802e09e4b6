package provider

import (
	"fmt"
	"slices"
	"sort"
	"testing"

	"github.com/siderolabs/omni/client/pkg/constants"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/v1alpha1"
	"github.com/headroom-oracle/headroom/internal/seeded"
	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
	"github.com/headroom-oracle/headroom/internal/sim/talossim"
)

const (
	heavyReserves = `machine: {kubelet: {extraConfig: {kubeReserved: {cpu: 700m, memory: 1500Mi}, evictionHard: {memory.available: 5%}}}}`
	hugePages     = `machine: {sysctls: {vm.nr_hugepages: "3072"}}`
)

// judge knows what Talos and the kubelet leave for pods. It shares no arithmetic with the adapter.
type judge struct{ patches []string }

// spare is what a VM has left once the pods run, in thousandths of a CPU, bytes and pods. It is negative if they do not fit.
func (j judge) spare(t require.TestingT, cpus, memoryMiB int, pods []*corev1.Pod) (milliCPUs, memory, slots int64) {
	machine := talossim.Machine{
		CreatedOn: constants.DefaultTalosVersion, Runs: constants.DefaultTalosVersion, CPUs: cpus, MemoryMiB: memoryMiB, DisksGiB: []int{40},
	}
	node, err := talossim.Boot(machine, j.patches...)
	require.NoError(t, err)
	milliCPUs, memory, slots = node.Allocatable.Cpu().MilliValue(), node.Allocatable.Memory().Value(), node.Allocatable.Pods().Value()
	for _, pod := range pods {
		requests := pod.Spec.Containers[0].Resources.Requests
		milliCPUs, memory, slots = milliCPUs-requests.Cpu().MilliValue(), memory-requests.Memory().Value(), slots-1
	}
	return milliCPUs, memory, slots
}

// check requires that a VM holds the pods, and is at most one vCPU and 20% of memory, or 1 GiB, above what they need.
func (j judge) check(t require.TestingT, vm v1alpha1.InstanceType, pods []*corev1.Pod) {
	cpus, memoryMiB := int(vm.CPUs), int(vm.Memory.Value()>>20)
	milliCPUs, memory, slots := j.spare(t, cpus, memoryMiB, pods)
	require.GreaterOrEqual(t, min(milliCPUs, memory, slots), int64(0), "%s must hold its pods", vm.Name)
	require.LessOrEqual(t, milliCPUs, int64(1000), "%s has too many vCPUs", vm.Name)
	neededMiB := sort.Search(memoryMiB, func(smaller int) bool {
		_, memory, _ := j.spare(t, cpus, smaller, pods)
		return memory >= 0
	})
	require.LessOrEqual(t, memoryMiB, neededMiB+max(neededMiB/5, 1024), "%s has too much memory for the %d MiB that are needed", vm.Name, neededMiB)
	require.GreaterOrEqual(t, memoryMiB, 1024, "the provider refuses less")
}

func podsUpTo(milliCPUs, memoryMiB int) *rapid.Generator[*corev1.Pod] {
	return rapid.Custom(func(t *rapid.T) *corev1.Pod {
		return newPod(fmt.Sprint(rapid.IntRange(0, milliCPUs).Draw(t, "cpu"), "m"), fmt.Sprint(rapid.IntRange(1, memoryMiB).Draw(t, "memory"), "Mi"))
	})
}

func TestEveryVMIsCutToItsPods(t *testing.T) {
	t.Parallel()
	for name, patches := range map[string][]string{"plain": nil, "reserves and huge pages": {heavyReserves, hugePages}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := startSized(t, largeHost)
			f.addPatches(patches...)
			seeded.Check(t, func(t *rapid.T) {
				daemons := rapid.SliceOfN(podsUpTo(500, 800), 0, 3).Draw(t, "daemons")
				for _, daemon := range daemons {
					set := f.addDaemonSet(daemon)
					t.Cleanup(func() { require.NoError(t, f.kube.Delete(f.t.Context(), set)) })
				}
				anyPod := rapid.OneOf(podsUpTo(1000, 2048), podsUpTo(8000, 32<<10), podsUpTo(125_000, 780<<10))
				plans, left := f.schedule(t, rapid.SliceOfN(anyPod, 1, 8).Draw(t, "pods")...)
				require.Zero(t, left, "every pod is under the ceiling")
				for _, p := range plans {
					judge{patches}.check(t, p.cut, slices.Concat(p.Pods, daemons))
					// Consolidation replaces a node if a type that holds its pods is cheaper.
					price := f.provider.offers(f.nodeClass(), nil).Offer(p.cut, true).Offerings[0].Price
					require.LessOrEqual(t, price, p.InstanceTypeOptions.OrderByPrice(p.Requirements)[0].Offerings[0].Price)
				}
			})
		})
	}
}

// addPatches adds cluster-wide patches, and waits until each has changed the prediction.
func (f fixture) addPatches(patches ...string) {
	memory := func() int64 {
		allocatable := f.provider.offers(f.nodeClass(), nil).Offer(f.nodeClass().Status.Sized[0].Ceiling, true).Allocatable()
		return allocatable.Memory().Value()
	}
	for i, data := range patches {
		before := memory()
		require.NoError(f.t, f.Omni.AddPatch(omnisim.Patch{ID: fmt.Sprint("400-", i), Cluster: "dev", Data: data}))
		f.Await(func(c *assert.CollectT) { assert.Less(c, memory(), before) })
	}
}
