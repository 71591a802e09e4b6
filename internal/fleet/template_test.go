package fleet

import (
	"strings"
	"testing"

	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

func predict(t *testing.T, patches ...string) (Template, []int64) {
	var k kubelet
	for _, patch := range patches {
		require.NoError(t, k.apply(patch))
	}
	template, err := k.template(Size{CPUs: 2, Memory: 4 * gibibyte, Disk: 40 * gibibyte})
	require.NoError(t, err)
	left := template.Allocatable()
	return template, []int64{left.Cpu().MilliValue(), left.Memory().Value() / mebibyte, left.StorageEphemeral().Value() / mebibyte, left.Pods().Value()}
}

func TestAllocatableFollowsThePatches(t *testing.T) {
	for patch, want := range map[string][]int64{
		"": {1950, 3389, 33927, 110},
		"machine: {kubelet: {extraConfig: {systemReserved: {cpu: 1}, maxPods: 250}}}":             {1000, 3773, 34183, 250},
		"machine: {kubelet: {extraArgs: {kube-reserved: 'cpu=500m,memory=1Gi', max-pods: '20'}}}": {1450, 2365, 33927, 20},
		"machine: {kubelet: {extraConfig: {evictionHard: {memory.available: 10%}}}}":              {1950, 3101, 33927, 110},
		"machine: {kubelet: {extraConfig: {kubeReserved: {memory: 9Gi}}}}":                        {1950, 0, 33927, 110},
		"machine: {sysctls: {vm.nr_hugepages: '1024'}}":                                           {1950, 1341, 33927, 110},
		"machine: {}\n---\n{kind: VolumeConfig, name: EPHEMERAL, provisioning: {maxSize: 10GiB}}": {1950, 3389, 8775, 110},
	} {
		_, got := predict(t, patch)
		assert.Equal(t, want, got, patch)
	}
}

func TestLabelsAndTaintsAreLayered(t *testing.T) {
	own, err := ownPatch("omni://a/b", map[string]string{"on": "true", "size": "10"}, []corev1.Taint{{Key: "a", Effect: corev1.TaintEffectNoExecute}})
	require.NoError(t, err)
	require.NoError(t, omni.ValidateConfigPatch(own))
	template, _ := predict(t,
		"machine: {nodeLabels: {gone: x, size: 1}, nodeTaints: {b: 'c:NoSchedule'}, kubelet: {extraArgs: {node-labels: 'early=yes'}}}",
		"machine: {nodeLabels: {gone: {$patch: delete}}, kubelet: {extraConfig: {registerWithTaints: [{key: b, value: c, effect: NoSchedule}]}}}", string(own))
	assert.Equal(t, map[string]string{"on": "true", "size": "10", "early": "yes"}, template.Labels)
	assert.Equal(t, []corev1.Taint{{Key: "b", Value: "c", Effect: "NoSchedule"}, {Key: "a", Effect: "NoExecute"}}, template.Taints)
}

func TestSetIDsFitEveryPlaceThatTheyGo(t *testing.T) {
	for _, cluster := range []string{"a", strings.Repeat("a", maxCluster-1), strings.Repeat("a", maxCluster)} {
		require.NoError(t, CheckClusterName(cluster))
		for _, group := range []string{"", "GPU_nodes.", strings.Repeat("x", 63)} {
			name := (&Cluster{name: cluster}).NewName(group)
			assert.LessOrEqual(t, len(name), maxSetID)
			assert.Regexp(t, "^"+cluster+"-[a-z0-9-]*[a-z0-9]$", name)
			assert.Regexp(t, ourRequest, name+"-abc123")
		}
	}
	assert.Error(t, CheckClusterName("Prod"))
	assert.NotEqual(t, LabelValue("a b"), LabelValue("a  b"))
}
