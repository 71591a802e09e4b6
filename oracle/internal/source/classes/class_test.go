package classes_test

import (
	"strings"
	"testing"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/omni/client/api/omni/specs"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

func provisioned(data string) *specs.MachineClassSpec {
	return &specs.MachineClassSpec{AutoProvision: &specs.MachineClassSpec_Provision{ProviderId: "truenas", ProviderData: data}}
}

func TestShape(t *testing.T) {
	defaults := model.Shape{CPUs: 2, Memory: 4 * model.GiB, Disks: []model.Disk{{Size: 40 * model.GiB}}}
	for data, want := range map[string]model.Shape{
		"boot_method: UEFI":                         defaults,
		`{"cpus": 0, "memory": 4096.0, "pool": ""}`: defaults,
		`
cpus: 8
memory: 16384
disk_size: 100
pool: tank
dataset_prefix: k8s/prod
additional_disks:
  - {size: 10, pool: fast}
  - {size: 20, dataset_prefix: data/cold}
storage_disk_size: 5`: {CPUs: 8, Memory: 16 * model.GiB, Disks: []model.Disk{
			{Pool: "tank", Prefix: "k8s/prod", Size: 100 * model.GiB},
			{Pool: "tank", Prefix: "k8s/prod", Size: 5 * model.GiB},
			{Pool: "fast", Prefix: "k8s/prod", Size: 10 * model.GiB},
			{Pool: "tank", Prefix: "data/cold", Size: 20 * model.GiB},
		}},
	} {
		class := model.Class{Name: "c", ProviderID: "truenas", Shape: want, DataDisk: strings.Contains(data, "storage_disk_size")}
		assert.Equal(t, class, onTrueNAS.FromSpec("c", provisioned(data)).Class)
	}
}

func TestProblems(t *testing.T) {
	for data, want := range map[string]string{
		"memory: 4Gi":                       "without a unit",
		`memory: "4096"`:                    "without a unit or quotes",
		"memory: 8":                         "use 1024 to 16777216 (MiB)",
		"memory: 9223372036854775807":       "memory: 9223372036854775807",
		"memory: 99999999999999999999999":   "cannot be read",
		"memory: 2048\nmemory: 4096":        "cannot be read",
		"cpus: -1":                          "cpus: -1",
		"cpus: 513":                         "use 1 to 255",
		"min_memory: 8192":                  "use 1024 to 4096",
		"disk_size: 19":                     "use 20 to",
		"storage_disk_size: 4":              "storage_disk_size: 4",
		"additional_disks: [{pool: a}]":     "additional_disks[0].size: 0",
		"pool: tank/vms":                    "dataset_prefix",
		"pool: my pool":                     "not a name",
		"dataset_prefix: /a":                "slash",
		"dataset_prefix: a/../b":            "between the slashes",
		"- a list":                          "cannot be read",
		"pool: &a [*a]":                     "cannot be read",
		"a: " + strings.Repeat("[", 100000): "cannot be read",
		strings.Repeat("#", 1<<20+1):        "larger than",
		"storage_disk_size: 5\nadditional_disks: [" + strings.Repeat("{size: 5},", 16) + "]": "17 extra disks",
	} {
		class := onTrueNAS.FromSpec("c", provisioned(data))
		assert.Contains(t, class.Problem, want, "%.60q", data)
		assert.Zero(t, class.Shape)
		assert.Equal(t, "truenas", class.ProviderID)
	}
	assert.Contains(t, onTrueNAS.FromSpec("c", &specs.MachineClassSpec{}).Problem, "neither")
	assert.Contains(t, onTrueNAS.FromSpec("c", &specs.MachineClassSpec{AutoProvision: &specs.MachineClassSpec_Provision{}}).Problem, "no providerid")
	assert.Contains(t, onTrueNAS.FromSpec("c", &specs.MachineClassSpec{MatchLabels: []string{"a in b"}}).Problem, "no selector")
}

// Each of these has sizes that are in order, so what Omni wants of it is still charged.
func TestSettingsThatKeepAVMFromBeingBuilt(t *testing.T) {
	for data, want := range map[string]string{
		"boot_method: BIOS":                `"BIOS", which TrueNAS refuses: use UEFI`,
		"boot_method: uefi":                "use UEFI",
		"boot_method: [UEFI]":              "cannot be read",
		"architecture: arm64":              "use amd64",
		"architecture: x86_64":             "use amd64",
		"cpus: 256":                        "use 1 to 255",
		"dataset_prefix: 2026-01-31":       "put it in quotes",
		`encrypted: "true"`:                "true or false",
		"encrypted: 1":                     "true or false",
		"extensions: siderolabs/zfs":       "as lists",
		`extensions: [""]`:                 "extensions[0]",
		"extensions: [a/b, a b]":           "extensions[1]",
		"extensions: [../a]":               "extensions[0]",
		"network_interface: br 0":          "network_interface",
		"network_interface: {name: br0}":   "cannot be read",
		"advertised_subnets: 10.0.0.1":     "like 10.0.0.0/24",
		"advertised_subnets: [10.0.0.0/8]": "cannot be read",
		"additional_nics: [br1]":           "cannot be read",
		"additional_nics: [{mtu: 9000}]":   "no additional_nics[0].network_interface",

		"additional_nics: [{network_interface: a, mtu: 9217}]":                "use 576 to 9216",
		"additional_nics: [{network_interface: a, type: virtio}]":             "use VIRTIO or E1000",
		"additional_nics: [{network_interface: a, dhcp: auto}]":               "true or false",
		"additional_nics: [{network_interface: a/b}]":                         "additional_nics[0].network_interface",
		"network_interface: a\nadditional_nics: [{network_interface: a}]":     `"a" twice`,
		"additional_nics: [" + strings.Repeat("{},", 17) + "]":                "17 additional_nics",
		"additional_disks: [{size: 5, filesystem: zfs}]":                      "use xfs or ext4",
		"additional_disks: [{size: 5, encrypted: maybe}]":                     "true or false",
		"additional_disks: [{size: 5, name: my disk}]":                        "additional_disks[0].name",
		"additional_disks: [{size: 5, dataset_prefix: data/}]":                "slash",
		"additional_disks: [{size: 5, name: data-2}, {size: 5}]":              `same volume name, "data-2"`,
		"storage_disk_size: 5\nadditional_disks: [{size: 5, name: longhorn}]": "storage_disk_size and additional_disks[0]",
	} {
		data += "\nmemory: 8192"
		class := onTrueNAS.FromSpec("c", provisioned(data))
		assert.Contains(t, class.Problem, want, data)
		assert.Zero(t, class.Shape, data)
		assert.Equal(t, 8*model.GiB, class.Intended.Memory, data)
		requested, err := onTrueNAS.Default.ReadRequest(data)
		require.NoError(t, err, data)
		assert.Equal(t, class.Intended, requested, data)
	}
}

func TestEverySettingInOrder(t *testing.T) {
	class := onTrueNAS.FromSpec("c", provisioned(`
boot_method: UEFI_CSM
architecture: amd64
dataset_prefix: "2026-01-31"
encrypted: true
extensions: [siderolabs/nfs-utils]
network_interface: br0
additional_nics: [{network_interface: vlan.7, type: E1000, mtu: 9216, dhcp: false}]
advertised_subnets: "10.0.0.0/24, fd00::/64,"
storage_disk_size: 5
additional_disks: [{size: 5, name: data-1, filesystem: ext4}, {size: 5}]`))
	assert.Empty(t, class.Problem)
	assert.Empty(t, class.Warnings)
	assert.Equal(t, []string{"br0", "vlan.7"}, class.Interfaces)
}

func TestWarnings(t *testing.T) {
	for data, want := range map[string]string{
		"":                                      "defaults apply",
		"extensions: [siderolabs/zfs, me/mine]": `lacks "me/mine"`,
		"additional_nics: [{network_interface: a, MTU: 9000}]": `"MTU" in additional_nics[0]`,
		"min_memory: 2048": "charged 4 GiB, not 2 GiB",
		"Memory: 8192":     `ignores "Memory" in providerdata: the nearest key it knows is "memory"`,
		"additional_disks: [{size: 5, pol: fast}]": `"pol" in additional_disks[0]`,
	} {
		class := onTrueNAS.FromSpec("c", provisioned(data))
		assert.Empty(t, class.Problem)
		assert.Equal(t, 4*model.GiB, class.Shape.Memory)
		require.Len(t, class.Warnings, 1)
		assert.Contains(t, class.Warnings[0], want)
	}
}

func TestRequestUnderTheMinimumsIsStillSized(t *testing.T) {
	shape, err := onTrueNAS.Default.ReadRequest("memory: 512\ndisk_size: 10")
	require.NoError(t, err)
	assert.Equal(t, model.Shape{CPUs: 2, Memory: 512 * model.MiB, Disks: []model.Disk{{Size: 10 * model.GiB}}}, shape)

	_, err = onTrueNAS.Default.ReadRequest("memory: 9223372036854775807")
	assert.ErrorContains(t, err, "the provider refuses")
}

func TestMatches(t *testing.T) {
	class := onTrueNAS.FromSpec("c", &specs.MachineClassSpec{MatchLabels: []string{"gpu, site = lab", "cores >= 16"}})
	require.True(t, class.ReadyMade)
	labels := func(pairs ...string) (out resource.Labels) {
		for i := 0; i < len(pairs); i += 2 {
			out.Set(pairs[i], pairs[i+1])
		}
		return out
	}
	assert.True(t, class.Matches(labels("gpu", "", "site", "lab")))
	assert.True(t, class.Matches(labels("cores", "128")))
	assert.False(t, class.Matches(labels("gpu", "", "site", "home", "cores", "8")))
	assert.False(t, class.Matches(labels("cores", "128", omni.LabelNoManualAllocation, "")))
	assert.False(t, onTrueNAS.FromSpec("c", provisioned("")).Matches(labels("cores", "128")))
}
