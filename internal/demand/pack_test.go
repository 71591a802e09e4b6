package demand

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
)

func parse[T any](t *testing.T, text string) *T {
	value := new(T)
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), value))
	return value
}

// node has half as many vCPUs as GiB of memory, and is in zone a.
func node(name string, memoryGiB int64) *corev1.Node {
	size := corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewQuantity(memoryGiB/2, resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(memoryGiB<<30, resource.BinarySI),
		corev1.ResourcePods:   resource.MustParse("110"),
	}
	ready := []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"zone": "a"}},
		Status:     corev1.NodeStatus{Capacity: size, Allocatable: size, Conditions: ready},
	}
}

// pods have the label app=web. spec is more YAML for their spec.
func pods(t *testing.T, count int, memory, spec string) []*corev1.Pod {
	pod := parse[corev1.Pod](t, fmt.Sprintf(`
metadata: {name: web, namespace: default, labels: {app: web}}
spec: {containers: [{name: main, resources: {requests: {memory: %q}}}], %s}
status: {conditions: [{type: PodScheduled, status: "False", reason: Unschedulable}]}`, memory, spec))
	return slices.Repeat([]*corev1.Pod{pod}, count)
}

// needed is the demand where the one option has 8 GiB and no room.
// countEach returns how many machines of each option Pack asks for.
func countEach(cluster Cluster, options []Option, limits Limits) []int {
	counts := make([]int, len(options))
	for _, machine := range Pack(cluster, options, limits) {
		counts[machine.Option]++
	}
	return counts
}

func needed(cluster Cluster) int { return countEach(cluster, []Option{{Node: node("", 8)}}, nil)[0] }

func TestOnlyPodsThatAnAutoscalerServesAreWaiting(t *testing.T) {
	assert.True(t, IsWaiting(pods(t, 1, "1Gi", "")[0]))
	for name, change := range map[string]func(*corev1.Pod){
		"not tried yet": func(p *corev1.Pod) { p.Status.Conditions = nil },
		"nominated":     func(p *corev1.Pod) { p.Status.NominatedNodeName = "a" },
		"gated":         func(p *corev1.Pod) { p.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "quota"}} },
		"deleted":       func(p *corev1.Pod) { p.DeletionTimestamp = new(metav1.Now()) },
		"device claim":  func(p *corev1.Pod) { p.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "gpu"}} },
		"daemon": func(p *corev1.Pod) {
			p.OwnerReferences = []metav1.OwnerReference{{Kind: "DaemonSet", Controller: new(true)}}
		},
	} {
		pod := pods(t, 1, "1Gi", "")[0]
		change(pod)
		assert.False(t, IsWaiting(pod), name)
	}
}

func TestPodsArePackedByTheirOwnRules(t *testing.T) {
	rule := func(kind, app, key string) string {
		return fmt.Sprintf("affinity: {%s: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: %s, labelSelector: {matchLabels: {app: %s}}}]}}", kind, key, app)
	}
	spread := func(key string) string {
		return "topologySpreadConstraints: [{topologyKey: " + key + ", maxSkew: 1, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}]"
	}
	const byName = "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: " +
		"{nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [full]}]}]}}}"
	// One node exists, and a database fills it.
	database := pods(t, 1, "8Gi", "nodeName: full")
	database[0].Labels["app"] = "db"
	for name, c := range map[string]struct {
		memory, spec string
		want         int
	}{
		"two to a node":            {"3Gi", "", 3},
		"too large":                {"9Gi", "", 0},
		"absurdly large":           {"1e30", "", 0},
		"this zone":                {"3Gi", "nodeSelector: {zone: a}", 3},
		"another zone":             {"3Gi", "nodeSelector: {zone: b}", 0},
		"a node by name":           {"3Gi", byName, 0},
		"one to a node":            {"1Gi", rule("podAntiAffinity", "web", corev1.LabelHostname), 5},
		"one to a zone":            {"1Gi", rule("podAntiAffinity", "web", "zone"), 1},
		"not in the db's zone":     {"3Gi", rule("podAntiAffinity", "db", "zone"), 0},
		"in the db's zone":         {"3Gi", rule("podAffinity", "db", "zone"), 3},
		"on the db's node":         {"3Gi", rule("podAffinity", "db", corev1.LabelHostname), 0},
		"all on one node":          {"3Gi", rule("podAffinity", "web", corev1.LabelHostname), 1},
		"spread over the one zone": {"3Gi", spread("zone"), 3},
		"spread over three zones":  {"3Gi", spread("zone, minDomains: 3"), 1},
		"spread over no such key":  {"3Gi", spread("rack"), 0},
	} {
		cluster := Cluster{Waiting: pods(t, 5, c.memory, c.spec), Running: database, Nodes: []*corev1.Node{node("full", 8)}}
		assert.Equal(t, c.want, needed(cluster), name)
	}
}

func TestAHostPortTakesANode(t *testing.T) {
	waiting := pods(t, 3, "1Gi", "")
	waiting[0].Spec.Containers[0].Ports = []corev1.ContainerPort{{HostPort: 80}}
	assert.Equal(t, 3, needed(Cluster{Waiting: waiting}))
	assert.Zero(t, needed(Cluster{Waiting: waiting, Daemons: []corev1.PodTemplateSpec{{Spec: waiting[0].Spec}}}), "a DaemonSet has the port")
}

func TestATaintMustBeTolerated(t *testing.T) {
	tainted := []Option{{Node: node("", 8)}}
	tainted[0].Node.Spec.Taints = []corev1.Taint{{Key: "gpu", Effect: corev1.TaintEffectNoSchedule}}
	assert.Equal(t, []int{0}, countEach(Cluster{Waiting: pods(t, 1, "1Gi", "")}, tainted, nil))
	assert.Equal(t, []int{1}, countEach(Cluster{Waiting: pods(t, 1, "1Gi", "tolerations: [{key: gpu, operator: Exists}]")}, tainted, nil))
}

func TestDaemonSetsTakeTheirPartOfTheNodesThatTheySelect(t *testing.T) {
	withDaemon := func(memory, zone string) int {
		daemon := parse[corev1.PodTemplateSpec](t, "spec: {nodeSelector: {zone: "+zone+"}, containers: [{name: main, resources: {limits: {memory: 3Gi}}}]}")
		return needed(Cluster{Waiting: pods(t, 4, memory, ""), Daemons: []corev1.PodTemplateSpec{*daemon}})
	}
	assert.Equal(t, 4, withDaemon("3Gi", "a"))
	assert.Equal(t, 2, withDaemon("3Gi", "b"))
	assert.Zero(t, withDaemon("6Gi", "a"))
}

func TestDemandStaysTheSameWhileAMachineArrives(t *testing.T) {
	one := []*corev1.Node{node("first", 8)}
	assert.Equal(t, 3, needed(Cluster{Waiting: pods(t, 6, "4Gi", "")}))
	assert.Equal(t, 2, needed(Cluster{Waiting: pods(t, 6, "4Gi", ""), Arriving: []*corev1.Node{node("", 8)}}), "it is ordered")
	assert.Equal(t, 2, needed(Cluster{Waiting: pods(t, 5, "4Gi", ""), Arriving: one, Running: pods(t, 1, "4Gi", "nodeName: first")}), "it is filling")
	assert.Equal(t, 2, needed(Cluster{Waiting: pods(t, 4, "4Gi", ""), Nodes: one, Running: pods(t, 2, "4Gi", "nodeName: first")}), "it is full")
}

func TestAPodThatSeemsToFitOnANodeDoesNotCount(t *testing.T) {
	cluster := Cluster{Waiting: pods(t, 1, "4Gi", ""), Nodes: []*corev1.Node{node("empty", 8)}}
	assert.Zero(t, needed(cluster))
	cluster.Nodes[0].Spec.Unschedulable = true
	assert.Equal(t, 1, needed(cluster))
}

func TestOptionsWithRoomComeFirstAndThenTheLeastWasteful(t *testing.T) {
	for name, c := range map[string]struct {
		pods                 int
		smallFits, largeFits int
		largeSource          string
		want                 []int
	}{
		"none has room":            {pods: 5, want: []int{5, 0}},
		"some fit":                 {pods: 5, smallFits: 2, want: []int{5, 0}},
		"both have the same room":  {pods: 5, smallFits: 2, largeFits: 1, want: []int{5, 0}},
		"another host has room":    {pods: 1, largeFits: 1, largeSource: "other", want: []int{0, 1}},
		"another host has too few": {pods: 5, largeFits: 1, largeSource: "other", want: []int{3, 1}},
	} {
		options := []Option{{Node: node("", 8), Fits: c.smallFits}, {Node: node("", 16), Fits: c.largeFits, Source: c.largeSource}}
		assert.Equal(t, c.want, countEach(Cluster{Waiting: pods(t, c.pods, "7Gi", "")}, options, nil), name)
	}
	options := []Option{{Node: node("", 8)}, {Node: node("", 16)}}
	assert.Equal(t, []int{1, 1}, countEach(Cluster{Waiting: pods(t, 4, "5Gi", "")}, options, nil), "a large one holds three, and a small one the last")
}

func TestDemandEndsAtALimit(t *testing.T) {
	cluster, options := Cluster{Waiting: pods(t, 9, "7Gi", "")}, []Option{{Node: node("", 8), Pool: "workers"}}
	for text, want := range map[string]int{"nodes: 2": 2, "nodes: -1": 0, "memory: 31Gi": 3, "nvidia.com/gpu: 0": 9} {
		limits := Limits{"workers": *parse[corev1.ResourceList](t, text)}
		assert.Equal(t, []int{want}, countEach(cluster, options, limits), text)
		assert.Equal(t, []int{want}, countEach(cluster, options, limits), "the caller's limits are left as they were")
	}
}

func TestAPodCountsOnlyIfANewNodeCouldMountItsVolume(t *testing.T) {
	inZone := func(zone string) *corev1.PersistentVolume {
		return parse[corev1.PersistentVolume](t, "spec: {nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: ["+zone+"]}]}]}}}")
	}
	storage := Storage{
		Volumes: map[string]*corev1.PersistentVolume{"anywhere": {}, "here": inZone("a"), "there": inZone("b")},
		Classes: map[string]*storagev1.StorageClass{
			"eager":  parse[storagev1.StorageClass](t, "volumeBindingMode: Immediate"),
			"lazy":   parse[storagev1.StorageClass](t, "volumeBindingMode: WaitForFirstConsumer"),
			"static": parse[storagev1.StorageClass](t, "volumeBindingMode: WaitForFirstConsumer\nprovisioner: kubernetes.io/no-provisioner"),
			"far":    parse[storagev1.StorageClass](t, "volumeBindingMode: WaitForFirstConsumer\nallowedTopologies: [{matchLabelExpressions: [{key: zone, values: [b]}]}]"),
		},
	}
	waiting := pods(t, 1, "1Gi", "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]")
	assert.Zero(t, needed(Cluster{Waiting: waiting, Storage: storage}), "the claim is missing")
	const bound = "\nstatus: {phase: Bound}"
	for claim, want := range map[string]int{
		"spec: {volumeName: anywhere}" + bound: 1,
		"spec: {volumeName: here}" + bound:     1,
		"spec: {volumeName: there}" + bound:    0,
		"spec: {storageClassName: lazy}":       1,
		"spec: {storageClassName: eager}":      0,
		"spec: {storageClassName: static}":     0,
		"spec: {storageClassName: far}":        0,
		"spec: {storageClassName: unknown}":    0,
	} {
		storage.Claims = map[types.NamespacedName]*corev1.PersistentVolumeClaim{{Namespace: "default", Name: "data"}: parse[corev1.PersistentVolumeClaim](t, claim)}
		assert.Equal(t, want, needed(Cluster{Waiting: waiting, Storage: storage}), claim)
	}
}

func TestVeryManyPodsGiveAReportThatTheOracleTakes(t *testing.T) {
	assert.Equal(t, mostMachines, needed(Cluster{Waiting: pods(t, 2*mostPods, "7Gi", "")}))

	var options []Option
	limits := Limits{}
	for i := range 2 * MostKindsOfMachine {
		options = append(options, Option{Node: node("", 8), Pool: fmt.Sprint(i)})
		limits[fmt.Sprint(i)] = corev1.ResourceList{ResourceNodes: resource.MustParse("1")}
	}
	counts := countEach(Cluster{Waiting: pods(t, 500, "7Gi", "")}, options, limits)
	assert.Len(t, slices.DeleteFunc(counts, func(count int) bool { return count == 0 }), MostKindsOfMachine)
}

func TestADaemonSetOnTheHostsNetworkHasItsPorts(t *testing.T) {
	waiting := pods(t, 1, "1Gi", "")
	waiting[0].Spec.Containers[0].Ports = []corev1.ContainerPort{{HostPort: 80}}
	ingress := parse[corev1.PodTemplateSpec](t, "spec: {hostNetwork: true, containers: [{name: main, ports: [{containerPort: 80}]}]}")
	assert.Zero(t, needed(Cluster{Waiting: waiting, Daemons: []corev1.PodTemplateSpec{*ingress}}))
}
