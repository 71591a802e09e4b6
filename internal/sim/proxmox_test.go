package sim_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/headroom-oracle/headroom/internal/sim"
	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
	"github.com/headroom-oracle/headroom/internal/sim/pvesim"
	"github.com/headroom-oracle/headroom/internal/sim/pvesim/provider"
)

// startProxmox returns a world without a NAS, and with the class vm of 3 x 2 vCPUs.
func startProxmox(t *testing.T, cluster pvesim.Config) (*sim.World, *sim.Proxmox) {
	t.Helper()
	world := start(t, sim.Config{Proxmox: []sim.ProxmoxConfig{{Cluster: cluster, Provider: provider.Config{RetryInterval: tick}}}})
	const data = "{cores: 3, sockets: 2, memory: 4096, disk_size: 30, storage_selector: name == 'local-lvm'}"
	require.NoError(t, world.Omni.AddClass(omnisim.Class{Name: "vm", Provider: "proxmox", ProviderData: data}))
	return world, world.Proxmox[0]
}

func addVMs(t *testing.T, world *sim.World, count int) {
	t.Helper()
	require.NoError(t, world.Omni.AddSet(omnisim.Set{Cluster: "prod", Class: "vm", Count: count}))
}

func TestASetBecomesNodesOnProxmox(t *testing.T) {
	world, pve := startProxmox(t, pvesim.Config{Nodes: []pvesim.Node{{Name: "a"}, {Name: "b"}, {Name: "c"}}})
	require.Empty(t, world.Hosts)
	addVMs(t, world, 3)

	var places []string
	for _, node := range await(t, world, workers, 3) {
		vm, ok := pve.Cluster.GuestNamed(node.Request)
		require.True(t, ok)
		require.Equal(t, vm.UUID, node.UUID)
		require.Equal(t, omnisim.Hardware{CPUs: 6, MemoryMiB: 4096, DiskGiB: 30}, node.Hardware)
		places = append(places, vm.Node)
	}
	require.ElementsMatch(t, []string{"a", "b", "c"}, places)

	require.NoError(t, world.Omni.ScaleSet(workers, 0))
	require.Eventually(t, func() bool { return len(pve.Cluster.Guests()) == 0 }, patience, tick)
	require.Empty(t, pve.Cluster.Refusals())
	require.Empty(t, pve.Provider.Failures())
}

func TestAFailedProxmoxTaskIsNeverReissued(t *testing.T) {
	world, pve := startProxmox(t, pvesim.Config{Nodes: []pvesim.Node{{Name: "a", CPUs: 4}}})
	addVMs(t, world, 1)
	require.Eventually(t, func() bool { return len(pve.Provider.Failures()) > 2 }, patience, tick)
	require.ErrorIs(t, pve.Provider.Failures()[0].Err, provider.ErrTaskFailed)
	require.Len(t, pve.Cluster.Refusals(), 1)
	vm := pve.Cluster.Guests()[0]
	require.True(t, vm.OnBoot && !vm.Running)

	require.NoError(t, world.Omni.ScaleSet(workers, 0))
	require.Eventually(t, func() bool { return len(pve.Cluster.Guests()) == 0 }, patience, tick)
}

func TestAProxmoxVMIsLockedWhileItIsMade(t *testing.T) {
	world, pve := startProxmox(t, pvesim.Config{})
	resume := pve.Provider.Pause(provider.StepUnlockVM)
	addVMs(t, world, 1)
	require.Eventually(t, func() bool { return len(pve.Provider.Paused(provider.StepUnlockVM)) == 1 }, patience, tick)
	require.Equal(t, pvesim.LockCreate, pve.Cluster.Guests()[0].Lock)
	resume()
	await(t, world, workers, 1)
}

func TestOracleConfigNamesProxmox(t *testing.T) {
	world, pve := startProxmox(t, pvesim.Config{})
	dir := t.TempDir()
	path, err := world.WriteOracleConfig(dir, sim.OracleConfig{PollInterval: 2 * time.Second})
	require.NoError(t, err)
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	var config struct{ Hosts []map[string]any }
	require.NoError(t, yaml.Unmarshal(text, &config))
	require.Equal(t, []map[string]any{{"name": "pve", "providerID": "proxmox", "proxmox": map[string]any{
		"url": pve.Cluster.URL(), "tokenFile": "pve-proxmox.token", "caFile": "pve-ca.pem", "pollInterval": "2s",
	}}}, config.Hosts)
	token, err := os.ReadFile(filepath.Join(dir, "pve-proxmox.token"))
	require.NoError(t, err)
	require.Equal(t, pve.Cluster.Token(), string(token))
}
