package provider

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/v1alpha1"
	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/fleettest"
)

func quantity(text string) *resource.Quantity { return new(resource.MustParse(text)) }

func TestPodsOfOddProportionsGetSuchMachines(t *testing.T) {
	t.Parallel()
	f := startSized(t, homelab)
	assert.Equal(t, "small-9c-5g", f.launchFor(newPod("8", "4Gi")).Labels[corev1.LabelInstanceTypeStable])
	assert.Subset(t, f.launchFor(newPod("2", "16Gi")).Labels, map[string]string{
		corev1.LabelInstanceTypeStable: "small-3c-18g", v1alpha1.LabelCPU: "3", v1alpha1.LabelMemory: "18432", v1alpha1.LabelCategory: "memory",
	})
	assert.Contains(t, f.Oracle.Requests()[1].GetClass(), "dev-3c-18432m-", "the room is reserved for the cut")
}

func TestABurstIsSplitWhileALargePodGetsTheWholeHost(t *testing.T) {
	t.Parallel()
	f := startSized(t, homelab)
	f.addDaemonSet(newPod("100m", "100Mi"))
	burst := newPods(24, "1", "1Gi")
	thirds := []string{"8 on small-9c-9g", "8 on small-9c-9g", "8 on small-9c-9g"}
	assert.Equal(t, thirds, f.machinesFor(burst...))
	assert.ElementsMatch(t, append(thirds, "1 on small-31c-104g"), f.machinesFor(slices.Concat(burst, newPods(1, "30", "100Gi"))...))

	f.setSized(v1alpha1.SizedTerm{MaxCPUs: 30})
	assert.Equal(t, []string{"24 on small-25c-26g"}, f.machinesFor(burst...), "the user's own ceiling may be filled")
}

func TestOnANearlyFullHostAllThatIsFreeIsOffered(t *testing.T) {
	t.Parallel()
	f := startSized(t, homelab)
	f.SetHost(homelab, fleettest.Amount{CPUs: 7, GiB: 11})
	assert.Equal(t, []string{"1 on small-7c-11g"}, f.machinesFor(newPod("6500m", "10Gi")))
	assert.Equal(t, []string{"1 left"}, f.machinesFor(newPod("1", "11Gi")))
	assert.ElementsMatch(t, []string{"10 on small-2c-11g", "2 on small-1c-3g"}, f.machinesFor(newPods(12, "100m", "1Gi")...))
}

func TestCutsKeepWithinAPoolsLimits(t *testing.T) {
	t.Parallel()
	f := startSized(t, homelab)
	f.changePool(func(spec *karpv1.NodePoolSpec) {
		spec.Limits = karpv1.Limits{corev1.ResourceCPU: *quantity("7"), corev1.ResourceMemory: *quantity("21Gi")}
	})
	assert.Equal(t, []string{"1 on small-7c-21g"}, f.machinesFor(newPod("6", "19Gi")))
	assert.Equal(t, []string{"1 left"}, f.machinesFor(newPod("7", "1Gi")))
}

func TestCutsMeetAPoolsRequirements(t *testing.T) {
	t.Parallel()
	f := startSized(t, homelab)
	for _, c := range []struct {
		key, rule string
		pods      []*corev1.Pod
		want      string
	}{
		{v1alpha1.LabelCPU, "Lt 8", newPods(1, "6", "1Gi"), "1 on small-7c-2g"},
		{v1alpha1.LabelCPU, "Lt 8", newPods(1, "7", "1Gi"), "1 left"},
		{v1alpha1.LabelCPU, "Gt 18", newPods(3, "1", "1Gi"), "3 on small-19c-4g"},
		{v1alpha1.LabelCPU, "In 5 11", newPods(1, "1", "1Gi"), "1 on small-5c-2g"},
		{v1alpha1.LabelMemory, "In 5000", newPods(1, "1", "1Gi"), "1 on small-2c-5000m"},
		{v1alpha1.LabelMemory, "Lt 15000", newPods(1, "1", "13Gi"), "1 on small-2c-14g"},
		{v1alpha1.LabelCategory, "In general", newPods(1, "4", "1Gi"), "1 on small-5c-15g"},
		{corev1.LabelInstanceTypeStable, "In small-5c-7g", newPods(2, "1", "1Gi"), "2 on small-5c-7g"},
		{corev1.LabelInstanceTypeStable, "NotIn small-5c-2g", newPods(1, "4", "1Gi"), "1 on small-6c-2g"},
	} {
		words := strings.Fields(c.rule)
		f.changePool(func(spec *karpv1.NodePoolSpec) {
			spec.Template.Spec.Requirements = []karpv1.NodeSelectorRequirementWithMinValues{
				{Key: c.key, Operator: corev1.NodeSelectorOperator(words[0]), Values: words[1:]},
			}
		})
		assert.Equal(t, []string{c.want}, f.machinesFor(c.pods...), "%s %s", c.key, c.rule)
	}
}

func TestCutsMeetAPodsSelector(t *testing.T) {
	t.Parallel()
	f := startSized(t, homelab)
	for want, selector := range map[string]map[string]string{
		"1 on small-7c-2g": {v1alpha1.LabelCPU: "7"},
		"1 on small-4c-8g": {corev1.LabelInstanceTypeStable: "small-4c-8g"},
		"1 on small-5c-9g": {corev1.LabelInstanceTypeStable: "small-5c-9g"},
	} {
		pod := newPod("1", "1Gi")
		pod.Spec.NodeSelector = selector
		require.NoError(t, f.kube.Create(t.Context(), pod))
		assert.Equal(t, []string{want}, f.machinesFor(pod))
	}
	assert.Equal(t, []string{"1 on small-4c-7g"}, f.machinesFor(newPod("3", "6Gi")), "other pods are not bound by those selectors")
}

func TestACutHasRoomForADaemonThatRunsOnlyOnItsSize(t *testing.T) {
	t.Parallel()
	f := startSized(t, homelab)
	daemon := newPod("0", "1Gi")
	daemon.Spec.NodeSelector = map[string]string{v1alpha1.LabelCPU: "5"}
	f.addDaemonSet(daemon)
	assert.Equal(t, []string{"1 on small-5c-10g"}, f.machinesFor(newPod("4", "8Gi")))
}

func TestACutNodeOutlastsALowerCeilingAndASmallerHost(t *testing.T) {
	t.Parallel()
	f := startSized(t, homelab)
	claim := f.launchFor(newPod("8", "4Gi"))
	price := f.instanceTypes()["small-9c-5g"].Offerings[0].Price
	for name, change := range map[string]func(){
		"a lower ceiling": func() { f.setSized(v1alpha1.SizedTerm{MaxCPUs: 2, MaxMemory: quantity("2Gi")}) },
		"a smaller host":  func() { f.SetHost(fleettest.Amount{CPUs: 4, GiB: 4}, fleettest.Amount{}) },
		"an unread host":  func() { f.SetHost(fleettest.Amount{}, fleettest.Amount{}) },
	} {
		change()
		f.updateStatus()
		assert.Empty(t, f.driftOf(claim), name)
		require.Contains(t, f.instanceTypes(), "small-9c-5g", name)
		offering := f.instanceTypes()["small-9c-5g"].Offerings[0]
		assert.InDelta(t, price, offering.Price, 0, name)
		assert.False(t, offering.Available, name)
	}
	f.SetHost(homelab, homelab)
	f.setSized(v1alpha1.SizedTerm{Lineage: v1alpha1.Lineage{Generation: 2}})
	assert.Equal(t, "NodeClassChanged", f.driftOf(claim))
}

func TestMovingFromShapesToSizedDriftsNoNode(t *testing.T) {
	t.Parallel()
	f := startSized(t, homelab)
	f.setSpec(v1alpha1.Spec{Shapes: []v1alpha1.ShapeTerm{{Base: "small", CPUs: []int64{5}, Memory: []resource.Quantity{*quantity("7000Mi")}}}})
	claim := f.launchFor(newPod("1", "1Gi"))
	f.setSized(v1alpha1.SizedTerm{})
	assert.Empty(t, f.driftOf(claim))
	assert.Contains(t, f.instanceTypes(), "small-5c-7000m")
}

func TestALongBaseStillHasItsSizeInItsName(t *testing.T) {
	t.Parallel()
	f := startSized(t, homelab)
	base := strings.Repeat("long-", 12) + "one"
	f.AddClass(base, 2, 4)
	f.Await(func(c *assert.CollectT) {
		f.setSpec(v1alpha1.Spec{Sized: []v1alpha1.SizedTerm{{Base: base}}})
		assert.NotEmpty(c, f.nodeClass().Status.Sized)
	})
	claim := f.launchFor(newPod("10", "10000Mi"))
	name := claim.Labels[corev1.LabelInstanceTypeStable]
	assert.Regexp(t, `^long-.{43}-11c-11g$`, name)
	assert.Contains(t, f.instanceTypes(), name)
	assert.Empty(t, f.driftOf(claim))
}

func TestALargeHostCostsLittle(t *testing.T) {
	t.Parallel()
	f := startSized(t, largeHost)
	status := f.nodeClass().Status
	assert.Equal(t, "small-128c-896g", status.Sized[0].Ceiling.Name)
	encoded, err := json.Marshal(status)
	require.NoError(t, err)
	assert.Less(t, len(encoded), 2000)

	f.SetHost(largeHost, fleettest.Amount{CPUs: 77, GiB: 333})
	assert.Less(t, len(f.instanceTypes()), 400)
	// Each message of the oracle ends the answers, so only a list between two messages counts.
	f.Await(func(c *assert.CollectT) {
		askedBefore, _ := f.Oracle.Traffic()
		f.instanceTypes()
		asked, _ := f.Oracle.Traffic()
		assert.Less(c, asked-askedBefore, 100)
	})
}

func TestACeilingThatCannotWorkIsNamed(t *testing.T) {
	t.Parallel()
	f := startSized(t, homelab)
	problem := func() string { return f.nodeClass().StatusConditions().Get(v1alpha1.ConditionValid).Message }
	f.setSized(v1alpha1.SizedTerm{MaxCPUs: 200, MaxMemory: quantity("9Ei")})
	assert.Empty(t, problem())
	assert.Equal(t, "small-32c-112g", f.nodeClass().Status.Sized[0].Ceiling.Name, "the host is the lower ceiling")
	f.setSized(v1alpha1.SizedTerm{MaxMemory: quantity("64")})
	assert.Contains(t, problem(), "maxMemory of small is 64, and a VM has at least 1Gi")
	f.setSpec(v1alpha1.Spec{Sized: []v1alpha1.SizedTerm{{Base: "smal"}}})
	assert.Contains(t, problem(), `there is no class "smal"`)
}

func TestDemandIsForTheCutMachine(t *testing.T) {
	t.Parallel()
	f := startSized(t, homelab)
	f.SetHost(homelab, fleettest.Amount{})
	f.AddWaitingPod("database", "16Gi", 0)
	shapes := f.reportDemand().GetShapes()
	require.Len(t, shapes, 1)
	assert.Equal(t, []int64{1, 1, 18 << 30}, []int64{int64(shapes[0].GetCount()), shapes[0].GetShape().GetCpus(), shapes[0].GetShape().GetMemory()})

	f.SetHost(homelab, fleettest.Amount{CPUs: 1, GiB: 18})
	f.launchFor(newPod("0", "16Gi"))
	f.SetHost(homelab, fleettest.Amount{})
	assert.Empty(t, f.reportDemand().GetShapes(), "that room was enough, and the machine is on its way")
}

func TestAPodIsToldWhetherItIsAboveTheCeilingOrWaitsForRoom(t *testing.T) {
	t.Parallel()
	f := startSized(t, homelab)
	f.setSized(v1alpha1.SizedTerm{MaxCPUs: 8, MaxMemory: quantity("32Gi")})
	f.SetHost(homelab, fleettest.Amount{CPUs: 8, GiB: 12})
	f.addDaemonSet(newPod("450m", "2Gi"))
	for name, memory := range map[string]string{"fits": "1Gi", "waits": "10Gi", "huge": "30Gi"} {
		f.AddWaitingPod(name, memory, 0)
	}
	told := map[string]string{}
	f.OnEvent(func(event *corev1.Event) { told[event.InvolvedObject.Name] = event.Reason + ": " + event.Message })
	f.provider.explainWaiting(t.Context())
	assert.Equal(t, map[string]string{
		"waits": "NoHeadroom: No machine of class small can be added: the host is full.",
		"huge": "AboveCeiling: The pod is above the ceiling. It asks for 0 CPUs and 30 GiB, and the largest VM of class small (8 vCPUs, 32 GiB) " +
			"leaves 7.5 CPUs and 28.5 GiB beside Talos and the DaemonSets. " +
			"Lower the pod's requests, or raise maxCPUs or maxMemory in OmniNodeClass default as far as host nas allows.",
	}, told)
}

func TestAWarmMachineHasTheSizeOfItsClass(t *testing.T) {
	t.Parallel()
	f := startSized(t, homelab)
	f.AddClass("odd", 5, 7)
	f.Await(func(c *assert.CollectT) {
		f.setSpec(v1alpha1.Spec{Sized: []v1alpha1.SizedTerm{{Base: "odd"}}})
		assert.NotEmpty(c, f.nodeClass().Status.Sized)
	})
	f.SetWarm("odd", 1)
	f.keepWarm()
	require.Len(t, f.claims(), 1)
	claim := f.claims()[0]
	metav1.SetMetaDataLabel(&claim.ObjectMeta, corev1.LabelInstanceTypeStable, f.typeFor(&claim))
	assert.Equal(t, "odd-5c-7g", claim.Labels[corev1.LabelInstanceTypeStable])
	claim.Status.ProviderID = "omni://dev/warm"
	require.NoError(t, f.kube.Update(t.Context(), &claim))
	assert.Equal(t, []string{claim.Name}, f.keepWarm())
	assert.Len(t, f.claims(), 1)
}

func TestAFailurePausesAllSizesOfItsBase(t *testing.T) {
	t.Parallel()
	f := startSized(t, homelab)
	plans, _ := f.schedule(t, newPod("4", "1Gi"))
	f.provider.failing.start(plans[0].cut, time.Hour, "the bridge is down")
	assert.Equal(t, []string{"1 left"}, f.machinesFor(newPod("4", "1Gi")))
}

func TestAnObserverNamesTheCut(t *testing.T) {
	t.Parallel()
	f := startWith(t, fleettest.New(t, true))
	f.SetHost(homelab, homelab)
	f.setSized(v1alpha1.SizedTerm{})
	f.addPool("default", func(*karpv1.NodePool) {})
	plans, _ := f.schedule(t, newPod("8", "4Gi"))
	_, err := f.provider.Create(t.Context(), plans[0].claim)
	require.ErrorIs(t, err, fleet.ErrObserving)
	assert.Contains(t, f.Logged(), "class=dev-9c-5120m-")
	assert.Empty(t, f.Omni.Writes())
}
