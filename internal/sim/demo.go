package sim

import (
	"context"
	"errors"
	"fmt"

	"github.com/headroom-oracle/headroom/internal/sim/nassim"
	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
)

// StartDemo starts a 256 GiB host named nas with 200 GiB of running VMs: 160 GiB provisioned
// through Omni for the clusters batch and dev, and 40 GiB made by hand. With the oracle's
// defaults, two more VMs of the class worker fit and none of the class big.
func StartDemo(ctx context.Context) (*World, error) {
	world, err := Start(ctx, Config{Hosts: []HostConfig{{NAS: demoNAS()}}})
	if err != nil {
		return nil, err
	}
	if err := world.populateDemo(ctx); err != nil {
		world.Close()
		return nil, fmt.Errorf("build the demo's clusters: %w", err)
	}
	return world, nil
}

func demoNAS() nassim.Config {
	config := nassim.Config{
		Memory: 256 * nassim.GiB,
		Cores:  32,
		Pools:  []nassim.Pool{{Name: "tank", Size: 16 * nassim.TiB, Used: 6 * nassim.TiB}},
	}
	for _, vm := range []nassim.VM{
		{Name: "windows_desktop", VCPUs: 8, Memory: 32 * nassim.GiB},
		{Name: "home_assistant", VCPUs: 2, Memory: 8 * nassim.GiB},
	} {
		disk := "tank/vms/" + vm.Name
		vm.State, vm.Autostart, vm.Disks = nassim.Running, true, []string{disk}
		config.VMs = append(config.VMs, vm)
		config.Zvols = append(config.Zvols, nassim.Zvol{Name: disk, Size: 200 * nassim.GiB})
	}
	return config
}

func (w *World) populateDemo(ctx context.Context) error {
	host := w.Hosts[0]
	err := errors.Join(w.Omni.AddCluster("batch"), w.Omni.AddCluster("dev"))
	for name, hardware := range map[string]omnisim.Hardware{
		"small":  {CPUs: 2, MemoryMiB: 4 << 10, DiskGiB: 40},
		"worker": {CPUs: 4, MemoryMiB: 8 << 10, DiskGiB: 60},
		"medium": {CPUs: 4, MemoryMiB: 12 << 10, DiskGiB: 80},
		"etl":    {CPUs: 4, MemoryMiB: 16 << 10, DiskGiB: 100},
		"big":    {CPUs: 16, MemoryMiB: 64 << 10, DiskGiB: 200},
	} {
		err = errors.Join(err, w.Omni.AddClass(omnisim.Class{Name: name, Provider: host.ProviderID, Hardware: hardware}))
	}
	sets := []omnisim.Set{
		{ID: "batch-control-planes", Cluster: "batch", Class: "small", Count: 3, ControlPlane: true},
		{ID: "batch-workers", Cluster: "batch", Class: "worker", Count: 2},
		{ID: "batch-etl", Cluster: "batch", Class: "etl", Count: 5},
		{ID: "dev-control-planes", Cluster: "dev", Class: "small", Count: 1, ControlPlane: true},
		{ID: "dev-workers", Cluster: "dev", Class: "medium", Count: 4},
	}
	for _, set := range sets {
		err = errors.Join(err, w.Omni.AddSet(set))
	}
	if err != nil {
		return err
	}
	for _, set := range sets {
		if _, err := w.Omni.AwaitNodes(ctx, set.ID, set.Count); err != nil {
			return err
		}
	}
	host.NAS.TouchAll()
	return nil
}
