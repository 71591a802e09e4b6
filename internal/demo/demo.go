// Package demo plays a day on a simulated host, on which two clusters take turns and give room back.
// The oracle is the real one. The clusters and their adapters are make-believe: a few lines that obey it.
package demo

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/headroom-oracle/headroom/internal/sim"
	"github.com/headroom-oracle/headroom/internal/sim/nassim"
	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
)

// Demo is a 256 GiB host with 200 GiB of running VMs, on which two more of the class worker fit.
// Beside it stands one GPU server.
type Demo struct {
	*sim.World
	batch, dev *cluster
	owner      owner
	// played counts the scenes that have begun, over all days.
	played int
}

// Start returns once every machine runs.
func Start(ctx context.Context) (*Demo, error) {
	world, err := sim.Start(ctx, sim.Config{Hosts: []sim.HostConfig{{NAS: NAS()}}})
	if err != nil {
		return nil, err
	}
	d := &Demo{
		World: world,
		batch: &cluster{omni: world.Omni, name: "batch", controlPlanes: 3, needs: needs{"etl": 4, "gpu": 0}},
		dev:   &cluster{omni: world.Omni, name: "dev", controlPlanes: 1, needs: needs{"medium": 5, "gpu": 1}},
		owner: owner{nas: world.Hosts[0].NAS},
	}
	if err := d.populate(ctx); err != nil {
		world.Close()
		return nil, fmt.Errorf("build the demo's clusters: %w", err)
	}
	return d, nil
}

// NAS is the host, with 60 GiB of VMs made by hand.
func NAS() nassim.Config {
	config := nassim.Config{Memory: 256 * nassim.GiB, Cores: 32, RealtimeInterval: time.Second / 4, Pools: []nassim.Pool{{Name: "tank", Size: 16 * nassim.TiB, Used: 6 * nassim.TiB}}}
	for _, vm := range []nassim.VM{{Name: "windows_desktop", VCPUs: 8, Memory: 48 * nassim.GiB}, {Name: "home_assistant", VCPUs: 2, Memory: 12 * nassim.GiB}} {
		disk := "tank/vms/" + vm.Name
		vm.State, vm.Autostart, vm.Disks = nassim.Running, true, []string{disk}
		config.VMs = append(config.VMs, vm)
		config.Zvols = append(config.Zvols, nassim.Zvol{Name: disk, Size: 200 * nassim.GiB})
	}
	return config
}

func (d *Demo) clusters() []*cluster { return []*cluster{d.batch, d.dev} }

func (d *Demo) populate(ctx context.Context) error {
	if err := d.addClasses(); err != nil {
		return err
	}
	for _, c := range d.clusters() {
		if err := c.found(ctx); err != nil {
			return err
		}
	}
	d.owner.nas.TouchAll()
	return nil
}

func (d *Demo) addClasses() (err error) {
	for name, hardware := range map[string]omnisim.Hardware{
		"small":  {CPUs: 2, MemoryMiB: 4 << 10, DiskGiB: 40},
		"worker": {CPUs: 4, MemoryMiB: 8 << 10, DiskGiB: 60},
		"medium": {CPUs: 4, MemoryMiB: 12 << 10, DiskGiB: 80},
		"etl":    {CPUs: 4, MemoryMiB: 16 << 10, DiskGiB: 100},
		"big":    {CPUs: 16, MemoryMiB: 64 << 10, DiskGiB: 200},
	} {
		err = errors.Join(err, d.Omni.AddClass(omnisim.Class{Name: name, Provider: d.Hosts[0].ProviderID, Hardware: hardware}))
	}
	d.Omni.AddMachine(omnisim.Machine{
		UUID: "gpu-server", Labels: map[string]string{"gpu": "yes"},
		Hardware: omnisim.Hardware{CPUs: 16, MemoryMiB: 128 << 10, DiskGiB: 1000},
	})
	return errors.Join(err, d.Omni.AddClass(omnisim.Class{Name: "gpu", MatchLabels: []string{"gpu=yes"}}))
}
