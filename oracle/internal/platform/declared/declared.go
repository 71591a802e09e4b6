// Package declared holds the rules of a host that cannot be read, and whose size is written in the configuration.
// It has no gates, a disk takes its size, and Omni's requests stand in for its VMs.
package declared

import (
	"fmt"
	"time"

	"github.com/headroom-oracle/headroom/internal/providerdata"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/platform"
)

// Platform implements platform.Platform. The zero Platform has the rules, and can read no provider data.
type Platform struct {
	// Fields say where the host's provider has a machine's size, and the units what it counts in.
	Fields               providerdata.Fields
	MemoryUnit, DiskUnit model.Bytes
}

// ReadClass implements platform.Platform.
func (p Platform) ReadClass(providerData string) model.Class {
	shape, err := p.ReadRequest(providerData)
	if err != nil {
		return model.Class{Problem: err.Error()}
	}
	return model.Class{Shape: shape}
}

// ReadRequest implements platform.Platform.
func (p Platform) ReadRequest(providerData string) (model.Shape, error) {
	sizes, err := p.Fields.Read(providerData)
	if err != nil {
		return model.Shape{}, err
	}
	shape := model.Shape{CPUs: sizes.CPUs, Memory: p.MemoryUnit.Times(sizes.Memory)}
	for _, size := range sizes.Disks {
		shape.Disks = append(shape.Disks, model.Disk{Size: p.DiskUnit.Times(size)})
	}
	return shape, nil
}

// Node implements platform.Platform. The view's datasets are its pools.
func (Platform) Node(cfg model.HostConfig, view model.NodeView, orders []platform.Order) platform.Node {
	node := platform.Node{Rules: rules{host: cfg.Name, pools: view.Datasets}}
	for _, pool := range view.Datasets {
		node.Pools = append(node.Pools, platform.Pool{Name: pool.Name, Used: pool.Used, Available: pool.Available})
	}
	for _, order := range orders {
		// The pool's size never changes, so a machine's disks are charged for as long as it is.
		progress := platform.Progress{Unbuilt: order.Shape.Disks}
		if providerHasBuiltIt := order.UUID != "" && order.State != model.MachineDropped; providerHasBuiltIt {
			shape := order.Shape
			progress.VM = &model.VM{Name: order.Name, State: model.VMRunning, CPUs: shape.CPUs, Memory: shape.Memory, MinMemory: shape.MinMemory}
		}
		node.Progress = append(node.Progress, progress)
	}
	return node
}

type rules struct {
	host  string
	pools []model.Dataset
}

func (r rules) DiskCost(disk model.Disk) platform.DiskCost {
	cost := platform.DiskCost{Reserved: disk.Size}
	for _, pool := range r.pools {
		if pool.Name == disk.Pool {
			cost.Spaces = []platform.Space{{Name: pool.Name, Available: pool.Available, Limits: true}}
		}
	}
	return cost
}

func (r rules) Obstacles(shape model.Shape, _ []string) platform.Obstacles {
	for _, disk := range shape.Disks {
		if len(r.DiskCost(disk).Spaces) > 0 {
			continue
		}
		var names []string
		for _, pool := range r.pools {
			names = append(names, pool.Name)
		}
		return platform.Obstacles{Disk: fmt.Sprintf("host %s has no pool %q: set the class's pool, or the host's defaultPool, to one of %s",
			r.host, disk.Pool, model.Listed(names))}
	}
	return platform.Obstacles{}
}

func (rules) MemoryGate(model.Shape, platform.MemoryLoad) model.Bound { return model.Unbounded() }

func (rules) Warnings(model.Budget, time.Time) (aboutMemory, aboutDisks []string) { return nil, nil }
