package declared

import (
	"fmt"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/platform"
	"github.com/headroom-oracle/headroom/oracle/internal/platform/clustered"
)

// lumpRules have a disk take its size from the one pool.
type lumpRules struct {
	clustered.Rules
	host  string
	pools []model.Dataset
}

func (r lumpRules) DiskCost(disk model.Disk) platform.DiskCost {
	cost := platform.DiskCost{Reserved: disk.Size}
	for _, pool := range r.pools {
		if pool.Name == disk.Pool {
			cost.Spaces = []platform.Space{{Name: pool.Name, Available: pool.Available, Limits: true}}
		}
	}
	return cost
}

func (r lumpRules) Obstacles(shape model.Shape, _ []string) platform.Obstacles {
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
