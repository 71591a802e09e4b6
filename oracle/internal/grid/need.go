package grid

import (
	"fmt"
	"slices"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/platform"
)

// Placing says who chooses a machine's node.
type Placing int

const (
	// Chosen means that Headroom does, or that only one node could get the machine.
	Chosen Placing = iota
	// Balanced means that the hypervisor does, and takes one that has room.
	Balanced
	// Blind means that any node may get it, however full that is. So each of them must have room.
	Blind
)

// Spot is one way to place a machine.
type Spot struct {
	// Node is nil for the spot that stands for all the nodes of a blind placing.
	Node  *Node
	Takes Takes
}

// Need is what one machine of a shape would take.
type Need struct {
	Shape   model.Shape
	Placing Placing
	// Candidates are the nodes that could build it, whether or not they can be used now.
	Candidates []Spot
	// Spots are the ways to place one more. If there is none, Obstacle says why, and Limit to what that belongs.
	Spots    []Spot
	Obstacle string
	Limit    model.Limit
	// Anywhere is the charge of a machine that any candidate might get.
	Anywhere Takes

	// byLimit has the Spots again for each limit, with only their takes of that.
	byLimit map[model.Limit][]Spot
}

// Knowing returns the same grid, with the needs of these shapes worked out ahead.
func (g *Grid) Knowing(shapes []model.Shape) *Grid {
	next := *g
	next.known = make(map[string]*Need, len(g.known))
	for _, shape := range shapes {
		if key := shape.Key(""); next.known[key] == nil {
			next.known[key] = g.NeedOf(shape)
		}
	}
	return &next
}

// NeedOf takes a shape whose pools are filled in. The caller must not change the result.
func (g *Grid) NeedOf(shape model.Shape) *Need {
	if need := g.known[shape.Key("")]; need != nil {
		return need
	}
	need := &Need{Shape: shape}
	var (
		unchecked []Spot
		// deadEnd is a node that lacks a device, and that the hypervisor may choose all the same.
		deadEnd *Node
	)
	for i := range g.Nodes {
		node := &g.Nodes[i]
		landing := g.landOn(node, shape)
		spot := Spot{node, g.withDisks(g.withoutDisks(node, shape), node, landing.Disks)}
		isPassedOver := landing.Limit == model.LimitClass
		switch {
		case landing.Obstacle == "":
			need.Candidates = append(need.Candidates, spot)
		case need.Obstacle == "", need.Limit == model.LimitClass && !isPassedOver:
			need.Obstacle, need.Limit = landing.Obstacle, landing.Limit
		}
		if !isPassedOver {
			unchecked = append(unchecked, spot)
		}
		if landing.Limit == model.LimitDevice && !g.pins && !node.Balanced {
			deadEnd = node
		}
	}
	if len(need.Candidates) == 0 {
		// Omni may order it all the same, and an obstacle may be ours and not the provider's.
		need.Anywhere = g.union(unchecked)
		return need
	}
	need.Anywhere, need.Placing = g.union(need.Candidates), g.placingAmong(need.Candidates)
	g.findSpots(need)
	if deadEnd != nil {
		need.Spots, need.Limit = nil, model.LimitDevice
		need.Obstacle = fmt.Sprintf("any node may get the VM, and %s lacks a device that it needs: have the class choose only nodes that have it", deadEnd.Name)
	}
	return need
}

func (g *Grid) placingAmong(candidates []Spot) Placing {
	switch {
	case g.pins || len(candidates) == 1:
		return Chosen
	case slices.ContainsFunc(candidates, func(spot Spot) bool { return !spot.Node.Balanced }):
		return Blind
	default:
		return Balanced
	}
}

func (g *Grid) findSpots(need *Need) {
	need.Spots = slices.DeleteFunc(slices.Clone(need.Candidates), func(spot Spot) bool { return spot.Node.Problem != "" })
	need.Obstacle, need.Limit = "", ""
	switch first := need.Candidates[0].Node; {
	case len(need.Spots) == 0:
		need.Obstacle, need.Limit = fmt.Sprintf("no node that could build it can be used: %s %s", first.Name, first.Problem), model.LimitNodes
	case need.Placing == Blind:
		need.Spots = []Spot{{Takes: g.union(need.Spots)}}
	}
	need.byLimit = map[model.Limit][]Spot{}
	for _, limit := range []model.Limit{model.LimitMemory, model.LimitCPU, model.LimitDisk, model.LimitDevice} {
		isOther := func(take Take) bool { return g.columns[take.Column].Limit != limit }
		for _, spot := range need.Spots {
			need.byLimit[limit] = append(need.byLimit[limit], Spot{spot.Node, slices.DeleteFunc(slices.Clone(spot.Takes), isOther)})
		}
	}
}

// SpotsBy are the Spots with only their takes of one limit. The caller must not change them.
func (n *Need) SpotsBy(limit model.Limit) []Spot { return n.byLimit[limit] }

// Unpinned is the need of a machine whose writer leaves the node to the provider.
func (g *Grid) Unpinned(need *Need) *Need {
	if !g.pins || need.Shape.Node != "" || len(need.Spots) == 0 {
		return need
	}
	blind := *need
	blind.Placing = Blind
	g.findSpots(&blind)
	for i := range g.Nodes {
		node := &g.Nodes[i]
		if node.Problem == "" && !slices.ContainsFunc(need.Spots, func(spot Spot) bool { return spot.Node == node }) {
			blind.Spots, blind.Limit = nil, model.LimitNodes
			blind.Obstacle = fmt.Sprintf("the provider may choose node %s, which cannot build it", node.Name)
		}
	}
	return &blind
}

// landOn adds to the platform's obstacles those that every hypervisor has.
func (g *Grid) landOn(node *Node, shape model.Shape) platform.Landing {
	landing := g.land(shape, node.NodeView)
	if landing.Limit == model.LimitClass {
		return landing
	}
	// A node that is out may not say what it has.
	if node.Problem != "" {
		return platform.Landing{Disks: landing.Disks}
	}
	if shape.CPUs > node.Cores {
		landing.Limit = model.LimitCPU
		landing.Obstacle = fmt.Sprintf("each VM needs %d vCPUs and node %s has only %d logical cores", shape.CPUs, node.Name, node.Cores)
	}
	for _, device := range shape.Devices {
		if node.Devices[device] == 0 && landing.Obstacle == "" {
			landing.Limit = model.LimitDevice
			landing.Obstacle = fmt.Sprintf("no node that the class may use has the device %.80q: check its name, and where it is mapped", device)
		}
	}
	return landing
}

func (g *Grid) withoutDisks(node *Node, shape model.Shape) Takes {
	guestColumn := node.MemoryColumn
	if shape.HugePages {
		guestColumn = node.HugePagesColumn
	}
	takes := make(Takes, 0, 4).plus(node.MemoryColumn, int64(g.overhead)).plus(guestColumn, int64(shape.Memory)).plus(node.CPUColumn, shape.CPUs)
	for _, device := range shape.Devices {
		if column, has := node.DeviceColumns[device]; has {
			takes = takes.plus(column, 1)
		}
	}
	return takes
}

// withDisks adds disks that name their storages. It may change takes.
func (*Grid) withDisks(takes Takes, node *Node, disks []model.Disk) Takes {
	for _, disk := range disks {
		if storage := node.storages[disk.Pool]; storage != nil {
			for _, peer := range storage.Peers {
				takes = takes.plus(peer.Column, int64(disk.Size))
			}
		}
	}
	return takes
}

// TakesOn is for a machine whose node is known. Of its disks, only the unbuilt ones are still to be taken.
// frees is what its removal would give back, which includes the others.
func (g *Grid) TakesOn(node *Node, shape model.Shape, unbuilt []model.Disk) (takes, frees Takes) {
	takes = g.withoutDisks(node, shape)
	if len(unbuilt) > 0 {
		rest := model.Shape{Memory: shape.Memory, Disks: unbuilt, Siting: model.Siting{Template: shape.Template}}
		takes = g.withDisks(takes, node, g.land(rest, node.NodeView).Disks)
	}
	built := shape.Disks[:len(shape.Disks)-len(unbuilt)]
	if len(built) == 0 {
		return takes, takes
	}
	return takes, g.withDisks(slices.Clone(takes), node, built)
}
