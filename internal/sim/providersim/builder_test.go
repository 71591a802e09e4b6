package providersim_test

import (
	"fmt"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/sim/nassim"
	"github.com/headroom-oracle/headroom/internal/sim/providersim"
)

const GiB = nassim.GiB

func builder(t *testing.T, cfg nassim.Config) providersim.Builder {
	t.Helper()
	nas, err := nassim.Start(cfg)
	require.NoError(t, err)
	t.Cleanup(nas.Close)
	return providersim.Builder{DefaultPool: "tank", NAS: nas}
}

func TestDefaultsAndIdentity(t *testing.T) {
	b := builder(t, nassim.Config{})
	require.NoError(t, b.Build("dev--workers.a-", ""))

	vm := b.NAS.VMs()[0]
	require.Equal(t, nassim.VM{
		ID: 1, Name: "omni_truenas_dev_workers_a", Description: "Managed by Omni infra provider (request-id: dev--workers.a-)",
		UUID: vm.UUID, Memory: 4 * GiB, VCPUs: 2, Cores: 1, Threads: 1, Autostart: true,
		Disks: []string{"tank/omni-vms/dev--workers.a-"}, State: nassim.Running, Touched: vm.Touched,
	}, vm)
	require.EqualValues(t, 7, uuid.MustParse(vm.UUID).Version())
	zvol := b.NAS.Zvols()[0]
	require.EqualValues(t, 40*GiB, zvol.Size)
	require.False(t, zvol.Sparse)
	require.Equal(t, map[string]string{"org.omni:managed": "true", "org.omni:provider": "truenas", "org.omni:request-id": "dev--workers.a-"}, zvol.Properties)
	require.Empty(t, b.NAS.Refusals())
}

func TestExtraDisksAndRemoval(t *testing.T) {
	b := builder(t, nassim.Config{Pools: []nassim.Pool{{Name: "tank", Size: 500 * GiB}, {Name: "fast", Size: 500 * GiB}}})
	require.NoError(t, b.Build("other", ""))
	require.NoError(t, b.Build("r", `{"dataset_prefix": "k8s", "storage_disk_size": 10, "additional_disks": [{"size": 5, "pool": "fast", "encrypted": true}]}`))
	require.Equal(t, []string{"tank/k8s/omni-vms/r", "tank/k8s/omni-vms/r-disk-1", "fast/k8s/omni-vms/r-disk-2"}, b.NAS.VMs()[1].Disks)
	require.NotEmpty(t, b.NAS.Zvols()[0].Properties["org.omni:passphrase"])

	require.NoError(t, b.Remove("r"))
	require.Len(t, b.NAS.VMs(), 1)
	require.Len(t, b.NAS.Zvols(), 1)
}

func TestRefusalsThatBuildNothing(t *testing.T) {
	b := builder(t, nassim.Config{
		Memory:   32 * GiB,
		Pools:    []nassim.Pool{{Name: "tank", Size: 100 * GiB}},
		Datasets: []nassim.Dataset{{Name: "tank/small", Quota: 45 * GiB}},
		VMs:      []nassim.VM{{Name: "guest", Memory: 24 * GiB, State: nassim.Running}},
	})
	for data, text := range map[string]string{
		"disk_size: 60\nstorage_disk_size: 41": `pool "tank" has 100 GiB free but needs 101 GiB`,
		"memory: 26215\nmin_memory: 1024":      "MachineClass exceeds host RAM",
		"memory: 7373":                         "committed to RUNNING guests",
		"disk_size: 81":                        "failed to create zvol",
		"dataset_prefix: small":                "more than 80%",
		"dataset_prefix: two/levels":           "Parent dataset (tank/two) does not exist",
		"pool: nope":                           `pool "nope" not found`,
		"disk_size: 19":                        "invalid MachineClass config: disk_size",
		"min_memory: 8192":                     "invalid MachineClass config: min_memory",
		"dataset_prefix: a//b":                 "Invalid dataset name",
		"network_interface: br 0":              "invalid MachineClass config",
		"encrypted: maybe":                     "failed to unmarshal",
		"memory: 4Gi":                          "failed to unmarshal",
	} {
		require.ErrorContains(t, b.Build("r", data), text, data)
	}
	require.Empty(t, b.NAS.Zvols())
	require.NoError(t, b.Build("r", "memory: 7372"), "90% of the 8192 MiB left")
}

func TestARealHostAdmits13DefaultVMs(t *testing.T) {
	b := builder(t, nassim.Config{Memory: 66513752064, VMs: []nassim.VM{{Name: "desktop", Memory: 8 * GiB, State: nassim.Running}}})
	for i := range 13 {
		require.NoError(t, b.Build(fmt.Sprint("r", i), ""))
	}
	require.ErrorContains(t, b.Build("r13", ""), "TrueNAS host has 1992 MiB free")
	b.NAS.TouchAll()
	require.True(t, b.NAS.RanOutOfMemory(), "the provider's own checks do not protect the host")
}

func TestDiskIsSpentBeforeRAMAndARetryOnlyStarts(t *testing.T) {
	b := builder(t, nassim.Config{Memory: 32 * GiB})
	b.NAS.SetAppMemory(27 * GiB)
	require.ErrorContains(t, b.Build("r", ""), "TrueNAS host out of memory")
	require.Len(t, b.NAS.Zvols(), 1)
	require.Equal(t, nassim.Stopped, b.NAS.VMs()[0].State)

	b.NAS.SetAppMemory(0)
	require.NoError(t, b.NAS.CreateVM(nassim.VM{Name: "guest", Memory: 28 * GiB, State: nassim.Running}))
	require.ErrorContains(t, b.Build("new", ""), "committed to RUNNING guests")
	require.NoError(t, b.Build("r", ""), "the pre-checks are skipped")
}

func TestAForeignVMIsNeitherAdoptedNorRemoved(t *testing.T) {
	b := builder(t, nassim.Config{VMs: []nassim.VM{{Name: "omni_truenas_r", Memory: GiB}}})
	require.ErrorContains(t, b.Build("r", ""), "refusing to adopt")
	require.NoError(t, b.Remove("r"))
	require.Len(t, b.NAS.VMs(), 1)
}

func TestTrueNASRefusesBIOSAfterTheRootDiskIsMade(t *testing.T) {
	b := builder(t, nassim.Config{})
	require.ErrorContains(t, b.Build("r", "boot_method: BIOS"), "'UEFI_CSM' or 'UEFI'")
	require.Len(t, b.NAS.Zvols(), 1)
	require.Empty(t, b.NAS.VMs())
}
