package e2e

import (
	"maps"
	"testing"

	"github.com/cosi-project/runtime/pkg/safe"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
	"github.com/headroom-oracle/headroom/test/harness"
)

// The base's taint makes NodeRestriction refuse Talos's update, and its flag replaces registerWithTaints.
const basePatchOf113 = `
machine:
  nodeLabels: {example.org/rack: a}
  nodeTaints: {example.org/old: "yes:NoSchedule"}
  kubelet:
    extraArgs: {register-with-taints: "example.org/slow=yes:PreferNoSchedule"}
  network:
    interfaces: [{interface: eth0, addresses: [192.0.2.10/24]}]
`

const basePatchOf114 = `
apiVersion: v1alpha1
kind: KubeNodeConfig
labels: {example.org/rack: a}
taints: {example.org/slow: "yes:PreferNoSchedule"}
---
apiVersion: v1alpha1
kind: KubeletConfig
config: {maxPods: 200, reservedSystemCPUs: "0"}
---
apiVersion: v1alpha1
kind: LinkConfig
name: eth0
addresses: [{address: 192.0.2.10/24}]
`

func TestANodeIsWhatItsTemplatePromised(t *testing.T) {
	for version, base := range map[string]struct{ patch, rack string }{"1.13.9": {basePatchOf113, ""}, "1.14.0": {basePatchOf114, "a"}} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			site := harness.StartSite(t, 64)
			kube := site.StartAPIServerOn("batch", version)
			addHugePagesClass(t, site)
			require.NoError(t, site.Omni.AddPatch(omnisim.Patch{ID: "400-base", Cluster: "batch", Set: "batch-base", Data: base.patch}))
			site.AddSet(omnisim.Set{ID: "batch-base", Cluster: "batch", Class: "huge"})
			group := `{name: db, extends: batch-base, max: 1, labels: {example.org/role: db}, taints: ["example.org/only=db:NoSchedule"]}`
			a := startAdapter(t, site, "batch", group, adapterOptions{})
			a.awaitMax("db", 1)
			template := a.template(t, "db")

			require.NoError(t, a.grow("db", 1))
			set := site.AwaitSets(1)[0]
			var machine omnisim.Node
			var node *corev1.Node
			harness.Eventually(t, func(c *assert.CollectT) {
				for _, candidate := range site.Omni.Nodes() {
					if candidate.Set == set {
						machine = candidate
					}
				}
				require.NotEmpty(c, machine.Name, "the machine has joined")
				var err error
				node, err = kube.CoreV1().Nodes().Get(t.Context(), machine.Name, metav1.GetOptions{})
				require.NoError(c, err)
				promised := maps.Clone(template.Labels)
				promised[corev1.LabelHostname] = machine.Name
				assert.Equal(c, promised, node.Labels)
			})

			assert.Equal(t, "omni://batch/"+set, node.Spec.ProviderID)
			assert.Equal(t, "db", node.Labels["example.org/role"])
			assert.Equal(t, base.rack, node.Labels["example.org/rack"])
			assert.Len(t, node.Spec.Taints, 2)
			assert.ElementsMatch(t, template.Spec.Taints, node.Spec.Taints)
			assert.Empty(t, machine.Kubelet.Addresses)
			require.Contains(t, node.Status.Allocatable, corev1.ResourceName("hugepages-1Gi"))
			for name, actual := range node.Status.Allocatable {
				predicted := template.Status.Allocatable[name]
				assert.LessOrEqual(t, predicted.Cmp(actual), 0, "%s is overstated", name)
				assert.InEpsilon(t, actual.AsApproximateFloat64(), predicted.AsApproximateFloat64(), 0.05, name)
			}
		})
	}
}

// addHugePagesClass adds the class huge, which sets 2 GiB of its 8 aside.
func addHugePagesClass(t *testing.T, site *harness.Site) {
	site.AddClass("huge", 4, 8)
	require.NoError(t, safe.StateModify(t.Context(), site.Omni.State(), omni.NewMachineClass("huge"), func(class *omni.MachineClass) error {
		class.TypedSpec().Value.AutoProvision.KernelArgs = []string{"hugepagesz=1G", "hugepages=2"}
		return nil
	}))
}

// The second disk's size comes from the oracle, which reads it in the provider's dialect.
func TestATemplateFindsEphemeralOnASecondDisk(t *testing.T) {
	t.Parallel()
	site := harness.StartSite(t, 64)
	site.AddCluster("batch")
	require.NoError(t, site.Omni.SetProviderConnected("proxmox", true))
	require.NoError(t, site.Omni.AddClass(omnisim.Class{
		Name: "pve", Provider: "proxmox", ProviderData: "{cores: 4, sockets: 1, memory: 8192, disk_size: 16, additional_disks: [{disk_size: 300}]}",
	}))
	site.Configure("  - {name: pve, providerID: proxmox, declared: {provider: proxmox, cores: 16, memory: 48Gi, disk: 1000Gi}}\n")
	site.Oracle.Restart()
	const patch = "{apiVersion: v1alpha1, kind: VolumeConfig, name: EPHEMERAL, provisioning: {diskSelector: {match: '!system_disk'}, grow: true}}"
	require.NoError(t, site.Omni.AddPatch(omnisim.Patch{ID: "400-base", Cluster: "batch", Set: "batch-base", Data: patch}))
	site.AddSet(omnisim.Set{ID: "batch-base", Cluster: "batch", Class: "pve"})
	a := startAdapter(t, site, "batch", "{name: pve, extends: batch-base, max: 1}", adapterOptions{})
	a.awaitMax("pve", 1)

	// XFS keeps 64 MiB of the disk, and the kubelet a tenth and 256 MiB.
	const actual = ((300<<10-64)*9/10 - 256) << 20
	predicted := a.template(t, "pve").Status.Allocatable.StorageEphemeral().Value()
	assert.LessOrEqual(t, predicted, int64(actual))
	assert.InEpsilon(t, actual, predicted, 0.05)
}
