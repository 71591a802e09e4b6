package book

import (
	"maps"
	"slices"

	"github.com/headroom-oracle/headroom/oracle/internal/grid"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/platform"
)

// sums add up charges. The Free of their Lines is not kept.
type sums struct {
	// memory includes each VM's overhead.
	memory model.Lines[model.Bytes]
	cpus   model.Lines[int64]
	load   platform.MemoryLoad
	// spaces holds what is still to be taken from each platform.Space.
	spaces map[string]spaceLoad
	// use is each cluster's workers and reservations.
	use map[string]model.Room
	// leavingDisks is the part of each cluster's use that the disks of its leaving machines take.
	leavingDisks map[string]model.Room
	// leaving is the room of the machines that are on their way out.
	leaving model.Room
	nodes   nodeSums
}

type spaceLoad struct {
	// The vms line is what existing disks may still grow.
	model.Lines[model.Bytes]
	// slack is the most that an unbuilt disk must leave over, if it is created last.
	slack model.Bytes
}

func newSums(growth map[string]platform.Growth, g *grid.Grid) sums {
	s := sums{spaces: map[string]spaceLoad{}, use: map[string]model.Room{}, leavingDisks: map[string]model.Room{}, nodes: newNodeSums(g)}
	for space, grows := range growth {
		s.spaces[space] = spaceLoad{Lines: model.Lines[model.Bytes]{VMs: grows.Amount}}
	}
	return s
}

// clone returns sums that can be added to without changing s.
func (s sums) clone() sums {
	s.spaces, s.use, s.leavingDisks = maps.Clone(s.spaces), maps.Clone(s.use), maps.Clone(s.leavingDisks)
	s.nodes = s.nodes.clone()
	return s
}

func (s *sums) add(charge *Charge, costOf diskCosts) {
	count, size := int64(charge.Count), charge.size.Times(charge.Count)
	s.memory.Add(charge.Line, size.Memory())
	s.cpus.Add(charge.Line, size.Of(model.ResourceCPU))
	s.load.Configured = model.Sum(s.load.Configured, charge.Shape.Memory.Times(count))
	if !charge.started {
		s.load.Unstarted = model.Sum(s.load.Unstarted, size.Memory())
		s.noteWaiting(charge.Shape)
	}
	if charge.IsWorker() {
		s.use[charge.Cluster] = s.use[charge.Cluster].Plus(size)
	}
	if charge.IsLeaving() {
		s.leaving = s.leaving.Plus(size)
	}
	if hasDisks := len(charge.unbuilt) < len(charge.Shape.Disks); hasDisks && charge.IsWorker() && charge.IsLeaving() {
		s.leavingDisks[charge.Cluster] = s.leavingDisks[charge.Cluster].Plus(size.Only(model.LimitDisk))
	}
	diskLine := model.LinePending
	if charge.Line == model.LineHeld {
		diskLine = model.LineHeld
	}
	for _, disk := range charge.unbuilt {
		cost := costOf(disk)
		s.addDisks(cost, diskLine, cost.Reserved.Times(count))
	}
}

// noteWaiting notes that a machine of this shape has yet to start.
func (s *sums) noteWaiting(shape model.Shape) {
	hasSameMemory := func(other model.Shape) bool {
		return other.Memory == shape.Memory && other.MinMemory == shape.MinMemory
	}
	if !slices.ContainsFunc(s.load.Waiting, hasSameMemory) {
		s.load.Waiting = append(slices.Clip(s.load.Waiting), shape)
	}
}

// addDisks charges an amount for unbuilt disks that each have this cost.
func (s *sums) addDisks(cost platform.DiskCost, line model.Line, amount model.Bytes) {
	for _, space := range cost.Spaces {
		load := s.spaces[space.Name]
		load.Add(line, amount)
		load.slack = max(load.slack, cost.Slack)
		s.spaces[space.Name] = load
	}
}
