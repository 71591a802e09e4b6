package talossim_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/headroom-oracle/headroom/internal/sim/talossim"
)

func worker(createdOn, runs string) talossim.Machine {
	return talossim.Machine{CreatedOn: createdOn, Runs: runs, CPUs: 4, MemoryMiB: 8192, DisksGiB: []int{40}}
}

func TestTalosRefusesInItsOwnWords(t *testing.T) {
	const nodeDocument = "{apiVersion: v1alpha1, kind: KubeNodeConfig, labels: {a: b}}"
	for _, c := range []struct{ version, patch, want string }{
		{"1.14.0", "machine: {kubelet: {extraConfig: {providerID: a}}}", "kubelet config is already set in v1alpha1 config (.machine.kubelet)"},
		{"1.14.0", "machine: {nodeLabels: {a: b}}", ".machine.nodeLabels is already set in v1alpha1 config"},
		{"1.13.9", nodeDocument, `"KubeNodeConfig" "v1alpha1": not registered`},
		{"1.13.9", "machine: {nodeLabels: {a: {$patch: delete}}}", "lookup failed"},
		{"1.13.9", "machine: {nodeTaints: {a: Never}}", `invalid taint effect: "Never"`},
		{"1.13.9", "machine: {kubelet: {extraConfig: {port: 1}}}", `kubelet configuration field "port" can't be overridden`},
		{"1.12.11", "machine: {network: {hostname: a}}", "static hostname is already set in v1alpha1 config"},
		{"1.12.11", "machine: {kubelet: {extraArgs: {v: ['1']}}}", "cannot unmarshal !!seq into string"},
	} {
		_, err := talossim.Boot(worker(c.version, c.version), c.patch)
		assert.ErrorContains(t, err, c.want, c.patch)
	}
}

func TestOneTaintLosesEveryLabelUntilTalosRegistersIt(t *testing.T) {
	const patch = "machine: {nodeLabels: {a: b}, nodeTaints: {c: NoSchedule}, kubelet: {extraArgs: {node-labels: d=e}}}"
	node, err := talossim.Boot(worker("1.13.9", "1.13.9"), patch)
	require.NoError(t, err)
	assert.Equal(t, talossim.Metadata{Labels: map[string]string{"d": "e"}}, node.Metadata)

	node, err = talossim.Boot(worker("1.13.9", "1.14.0"), patch)
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"a": "b", "d": "e"}, node.Labels)
	assert.Equal(t, []corev1.Taint{{Key: "c", Effect: corev1.TaintEffectNoSchedule}}, node.Taints)
}

func TestAnAcceptedConfigCanStillStopTheKubelet(t *testing.T) {
	for patch, want := range map[string]string{
		"machine: {kubelet: {extraArgs: {node-labels: node-role.kubernetes.io/worker=}}}":    "--node-labels",
		"machine: {kubelet: {extraArgs: {register-with-taints: 'a:NoExecute,a:NoExecute'}}}": "must be unique",
		"machine: {kubelet: {extraConfig: {reservedSystemCPUs: '4'}}}":                       "online-cpus",
		"machine: {kubelet: {extraConfig: {kubeReserved: {memory: 9Gi}}}}":                   "above its capacity",
	} {
		node, err := talossim.Boot(worker("1.13.9", "1.13.9"), patch)
		require.NoError(t, err)
		assert.Contains(t, node.Failure, want)
	}
}

func TestFixedNamesAndAddressesAreSeen(t *testing.T) {
	machine := worker("1.13.9", "1.13.9")
	machine.KernelArgs = []string{"ip=192.0.2.1:::255.255.255.0:one:eth0:off"}
	node, err := talossim.Boot(machine,
		"machine: {network: {interfaces: [{interface: eth1, addresses: [192.0.2.2/24]}]}}",
		"{apiVersion: v1alpha1, kind: LinkConfig, name: eth2, addresses: [{address: 192.0.2.3/24}]}")
	require.NoError(t, err)
	assert.Equal(t, "one", node.Hostname)
	assert.Equal(t, []string{"192.0.2.1", "192.0.2.2/24", "192.0.2.3/24"}, node.Addresses)
}
