package faults

import (
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/platform"
	"github.com/headroom-oracle/headroom/oracle/internal/platform/truenas"
)

// plainDisks is TrueNAS, except that a disk takes exactly its size. The world can then count in whole GiB.
type plainDisks struct{ truenas.Platform }

func (p plainDisks) Interpret(cfg model.HostConfig, view model.HostView, orders []platform.Order) platform.Host {
	node := p.Platform.Interpret(cfg, view, orders)
	node.Rules = plainDiskRules{node.Rules}
	return node
}

type plainDiskRules struct{ platform.Rules }

func (r plainDiskRules) DiskCost(disk model.Disk) platform.DiskCost {
	return platform.DiskCost{Reserved: disk.Size, Spaces: r.Rules.DiskCost(disk).Spaces}
}
