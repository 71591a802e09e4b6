package book

import (
	"maps"
	"slices"

	"github.com/headroom-oracle/headroom/oracle/internal/grid"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// nodeSums add up the charges in a grid's columns. The zero nodeSums is for a host without one.
type nodeSums struct {
	vms, pending, held grid.Cells
	// floating are the machines whose node the hypervisor has yet to choose, by the keys of their shapes.
	floating map[string]grid.Wish
	// floated is what those take, if each goes to the node with the most room. guesses lists their spots.
	floated grid.Cells
	guesses map[string][]grid.Spot
	census  model.Census
}

func newNodeSums(g *grid.Grid) nodeSums {
	if g == nil {
		return nodeSums{}
	}
	return nodeSums{vms: g.NewCells(), pending: g.NewCells(), held: g.NewCells(), floating: map[string]grid.Wish{}, census: model.Census{}}
}

func (s nodeSums) clone() nodeSums {
	s.vms, s.pending, s.held, s.floating = slices.Clone(s.vms), slices.Clone(s.pending), slices.Clone(s.held), maps.Clone(s.floating)
	s.census = maps.Clone(s.census)
	return s
}

// footing is where each machine of a charge stands.
type footing struct {
	// takes is charged, and frees is what its removal would give back.
	takes, frees grid.Takes
	// floating is set in their place if the hypervisor will choose a node with room.
	floating *grid.Need
}

// footingOf charges a machine whose node is not known on every node that might get it.
func (b *Book) footingOf(charge *Charge) (f footing) {
	if node := b.grid.Node(charge.Node); node != nil {
		f.takes, f.frees = b.grid.TakesOn(node, charge.Shape, charge.unbuilt)
		return f
	}
	need := b.grid.NeedOf(charge.Shape)
	if need.Placing == grid.Balanced {
		return footing{floating: need}
	}
	return footing{takes: need.Anywhere, frees: need.Anywhere}
}

// addOnNodes also names the node of a charge that only one could get.
func (b *Book) addOnNodes(s *nodeSums, charge *Charge) footing {
	if charge.Node == "" {
		if candidates := b.grid.NeedOf(charge.Shape).Candidates; len(candidates) == 1 {
			charge.Node = candidates[0].Node.Name
		}
	}
	f := b.footingOf(charge)
	if node := b.grid.Node(charge.Node); node != nil {
		charge.plainMemory = model.Bytes(f.takes.Of(node.MemoryColumn))
	}
	s.add(charge, f)
	return f
}

// noteYielding adds a VM to the book's workers or to its leaving machines, if it is one of those.
func (b *Book) noteYielding(charge *Charge, f footing) {
	switch {
	case charge.Line != model.LineVMs:
	case charge.IsLeaving():
		b.leaving.Add(f.frees, charge.Count)
	case charge.IsWorker():
		if b.workers[charge.Cluster] == nil {
			b.workers[charge.Cluster] = b.grid.NewCells()
		}
		b.workers[charge.Cluster].Add(f.frees, charge.Count)
	}
}

func (s *nodeSums) add(charge *Charge, f footing) {
	if charge.IsWorker() && !charge.IsLeaving() {
		s.census[model.ClusterClass{Cluster: charge.Cluster, Class: charge.Class}] += charge.Count
	}
	switch {
	case f.floating != nil:
		key := charge.Shape.Key("")
		s.floating[key] = grid.Wish{Need: f.floating, Count: s.floating[key].Count + charge.Count}
	case charge.Line == model.LineVMs:
		s.vms.Add(f.takes, charge.Count)
	case charge.Line == model.LinePending:
		s.pending.Add(f.takes, charge.Count)
	default:
		s.held.Add(f.takes, charge.Count)
	}
}

// freeOf is what the charges leave of a capacity.
func (s nodeSums) freeOf(capacity grid.Cells) grid.Cells {
	free := slices.Clone(capacity)
	for _, taken := range []grid.Cells{s.vms, s.pending, s.held, s.floated} {
		free.SubtractAll(taken)
	}
	return free
}

// float guesses the nodes of the floating machines, once all others are added. One that fits nowhere is charged on every node.
func (b *Book) float(s *nodeSums) {
	s.floated, s.guesses = nil, nil
	if len(s.floating) == 0 {
		return
	}
	free := s.freeOf(b.capacity)
	s.floated, s.guesses = b.grid.NewCells(), map[string][]grid.Spot{}
	var wishes []grid.Wish
	for _, key := range slices.Sorted(maps.Keys(s.floating)) {
		wishes = append(wishes, s.floating[key])
	}
	grid.SortHardestFirst(wishes)
	for _, wish := range wishes {
		spots := grid.Spread(free, wish.Need, min(wish.Count, model.MaxLive), nil)
		for _, spot := range spots {
			s.floated.Add(spot.Takes, 1)
		}
		s.floated.Add(wish.Anywhere, wish.Count-len(spots))
		free.Subtract(wish.Anywhere, wish.Count-len(spots))
		s.guesses[wish.Shape.Key("")] = spots
	}
}

// Sizer returns a function that gives the room of one more machine of a charge, on its node too. It is for one pass over the machines.
func (b *Book) Sizer() func(*Charge) model.Room {
	if b.grid == nil {
		var (
			last *Charge
			size model.Room
		)
		return func(charge *Charge) model.Room {
			if charge != last {
				last, size = charge, b.SizeOfEach(charge)
			}
			return size
		}
	}
	guesses := maps.Clone(b.total.nodes.guesses)
	return func(charge *Charge) model.Room {
		f := b.footingOf(charge)
		if f.floating != nil {
			f.frees = f.floating.Anywhere
			if key := charge.Shape.Key(""); len(guesses[key]) > 0 {
				f.frees, guesses[key] = guesses[key][0].Takes, guesses[key][1:]
			}
		}
		return slices.Concat(b.SizeOfEach(charge), b.grid.RoomOf(f.frees))
	}
}

// ChargedInCase is what is charged on nodes for the ordered machines that have yet to land on one, as FreeOnNodes counts it.
// The sum for the whole host has each of them once. A hold never lands, and so is not among them.
func (b *Book) ChargedInCase() model.Room {
	if b.grid == nil {
		return nil
	}
	var onNodes, inAll model.Room
	sizeOf := b.Sizer()
	for charge := range b.Charges() {
		if charge.Node != "" {
			continue
		}
		for range min(charge.Count, model.MaxCount) {
			if size := sizeOf(charge); charge.Line != model.LineVMs && charge.Ends.IsZero() && !charge.IsLeaving() {
				onNodes.Add(size.OnNodes())
				inAll.Add(b.SizeOfEach(charge))
			}
		}
	}
	if len(onNodes) == 0 {
		return nil
	}
	without := b.Tally()
	without.refund = onNodes
	return without.FreeOnNodes().Minus(inAll).Beyond(b.Tally().FreeOnNodes())
}

// IsStranded says that a machine is on a node that is out, so that its removal would free nothing that could be used.
func (b *Book) IsStranded(charge *Charge) bool {
	if b.grid == nil {
		return false
	}
	node := b.grid.Node(charge.Node)
	return node != nil && node.Problem != ""
}
