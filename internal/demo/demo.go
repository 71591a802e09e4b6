// Package demo plays a day on a simulated host, on which two clusters take turns.
// The oracle is the real one; the autoscalers are a few lines that obey it.
package demo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"

	"github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/internal/omniconn"
	"github.com/headroom-oracle/headroom/internal/sim"
	"github.com/headroom-oracle/headroom/internal/sim/nassim"
	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
)

// Policy is the part of the oracle's file that makes the clusters take turns.
const Policy = `timezone: UTC
clusters:
  batch:
    reclaim: true
    guarantee: {etl: 1}
    shifts:
      - {from: "22:00", to: "06:00", guarantee: {etl: 8}, warm: {etl: 8}}
  dev:
    reclaim: true
    guarantee: {medium: 1}
    shifts:
      - {from: "08:00", to: "18:00", guarantee: {medium: 5}}
`

// HostPolicy is the demo's part of a host's section. Its floor leaves room for batch's eight machines at night.
const HostPolicy = "memory: {arcFloor: 24Gi}"

// StartsAt is the time of day at which the demo begins. Nothing changes for the next five hours.
const StartsAt = 13 * time.Hour

// Demo is a 256 GiB host with 200 GiB of running VMs, on which two more of the class worker fit.
type Demo struct {
	*sim.World
	clusters []*cluster
	named    int
}

type cluster struct {
	name, class string
	// busy is how many workers have pods at each hour of the day.
	busy [24]int
	// sets are oldest first.
	sets []string
	// owedFor counts the ticks for which it has had a debt.
	owedFor int
}

// drainTicks is how long a node takes to drain.
const drainTicks = 6

// Start returns once every VM runs.
func Start(ctx context.Context) (*Demo, error) {
	world, err := sim.Start(ctx, sim.Config{Hosts: []sim.HostConfig{{NAS: NAS()}}})
	if err != nil {
		return nil, err
	}
	d := &Demo{World: world, clusters: []*cluster{
		{name: "batch", class: "etl", busy: [24]int{8, 8, 8, 8, 6, 3, 1, 1, 1, 1, 1, 1, 4, 4, 4, 4, 4, 4, 2, 1, 1, 1, 8, 8}},
		// A forgotten pod pins a second node all night.
		{name: "dev", class: "medium", busy: [24]int{2, 2, 2, 2, 2, 2, 2, 2, 4, 5, 5, 5, 5, 5, 5, 5, 5, 5, 3, 2, 2, 2, 2, 2}},
	}}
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

func (d *Demo) populate(ctx context.Context) (err error) {
	for name, hardware := range map[string]omnisim.Hardware{
		"small":  {CPUs: 2, MemoryMiB: 4 << 10, DiskGiB: 40},
		"worker": {CPUs: 4, MemoryMiB: 8 << 10, DiskGiB: 60},
		"medium": {CPUs: 4, MemoryMiB: 12 << 10, DiskGiB: 80},
		"etl":    {CPUs: 4, MemoryMiB: 16 << 10, DiskGiB: 100},
		"big":    {CPUs: 16, MemoryMiB: 64 << 10, DiskGiB: 200},
	} {
		err = errors.Join(err, d.Omni.AddClass(omnisim.Class{Name: name, Provider: d.Hosts[0].ProviderID, Hardware: hardware}))
	}
	wanted := map[string]int{"batch-control-planes": 3, "dev-control-planes": 1}
	for _, c := range d.clusters {
		err = errors.Join(err, d.Omni.AddCluster(c.name),
			d.Omni.AddSet(omnisim.Set{Cluster: c.name, Class: "small", Count: wanted[c.name+"-control-planes"], ControlPlane: true}))
		for range c.busy[StartsAt/time.Hour] {
			set := d.newName(c)
			wanted[set], err = 1, errors.Join(err, d.add(c, set))
		}
	}
	for set, count := range wanted {
		if err == nil {
			_, err = d.Omni.AwaitNodes(ctx, set, count)
		}
	}
	d.Hosts[0].NAS.TouchAll()
	return err
}

func (d *Demo) newName(c *cluster) string {
	d.named++
	return fmt.Sprintf("%s-%s-%d", c.name, c.class, d.named)
}

func (d *Demo) add(c *cluster, set string) error {
	c.sets = append(c.sets, set)
	return d.Omni.AddSet(omnisim.Set{ID: set, Cluster: c.name, Class: c.class, Count: 1})
}

// markAsAdapters gives a set the labels by which the oracle knows that it can be asked for.
func (d *Demo) markAsAdapters(ctx context.Context, set string) error {
	_, err := d.Omni.State().UpdateWithConflicts(ctx, omni.NewMachineSet(set).Metadata(), func(r resource.Resource) error {
		r.Metadata().Labels().Set(omniconn.LabelOwner, "demo")
		r.Metadata().Labels().Set(omni.LabelManagedByMachineSetNodeController, "")
		return nil
	})
	return err
}

// Play scales the clusters until ctx ends. clock gives the time of the oracle's calendar.
func (d *Demo) Play(ctx context.Context, oracle headroomv1.OracleClient, clock func() time.Time) {
	// An oracle with a new store that finds an adapter's sets waits ten seconds for its writes, so the marks come only now.
	for _, c := range d.clusters {
		for _, set := range c.sets {
			_ = d.markAsAdapters(ctx, set) // It fails only once ctx has ended.
		}
	}
	for ticks := time.Tick(200 * time.Millisecond); ctx.Err() == nil; <-ticks {
		for _, c := range d.clusters {
			_ = d.scale(ctx, oracle, c, clock().UTC().Hour()) // A refusal is part of the play, and the next tick tries again.
		}
		d.Hosts[0].NAS.TouchAll()
	}
}

// scale makes at most one change.
func (d *Demo) scale(ctx context.Context, oracle headroomv1.OracleClient, c *cluster, hour int) error {
	reply, err := oracle.GetShare(ctx, &headroomv1.GetShareRequest{Cluster: c.name})
	if err != nil {
		return err
	}
	wanted, leaving := max(c.busy[hour], int(reply.GetShare().GetWarm()[c.class])), -1
	debts := reply.GetShare().GetDebts()
	if c.owedFor++; len(debts) == 0 {
		c.owedFor = 0
	}
	if len(c.sets) > wanted {
		leaving = len(c.sets) - 1
	} else if c.owedFor > drainTicks {
		leaving = slices.Index(c.sets, debts[0].GetMachines()[0].GetSet())
	}
	if leaving >= 0 {
		set := c.sets[leaving]
		c.sets = slices.Delete(c.sets, leaving, leaving+1)
		return d.Omni.RemoveSet(set)
	}
	if len(c.sets) == wanted {
		return nil
	}
	set := d.newName(c)
	if _, err := oracle.Reserve(ctx, &headroomv1.ReserveRequest{Class: c.class, Cluster: c.name, Names: []string{set}}); err != nil {
		return err
	}
	return errors.Join(d.add(c, set), d.markAsAdapters(ctx, set))
}
