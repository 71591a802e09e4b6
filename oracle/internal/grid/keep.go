package grid

import (
	"cmp"
	"slices"
	"sort"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// Wish is a number of whole machines that somebody would start.
type Wish struct {
	*Need
	// Owner is the caller's number for whose they are. Size is the room of each, for the host as a whole.
	Owner int
	Size  model.Room
	Count int
}

func (w Wish) withCount(count int) Wish {
	w.Count = count
	return w
}

// Wishes finds the whole machines of some batches that go into a room, and returns what is left of that room.
// A shape may differ from a guarantee's class in vCPUs and disks, so only memory and devices decide.
func (g *Grid) Wishes(owner int, room model.Room, batches []model.Batch) (wishes []Wish, left model.Room) {
	for _, batch := range batches {
		count := min(batch.Count, room.Fits(batch.Size.Only(model.LimitMemory, model.LimitDevice)))
		if count > 0 && batch.Shape.Memory > 0 {
			wishes = append(wishes, Wish{Need: g.NeedOf(batch.Shape), Owner: owner, Size: batch.Size, Count: count})
			room = room.Beyond(batch.Size.Times(count))
		}
	}
	return wishes, room
}

// SortHardestFirst puts first the machines that have the fewest nodes to choose from, and of those the largest.
func SortHardestFirst(wishes []Wish) {
	slices.SortStableFunc(wishes, func(a, b Wish) int {
		return cmp.Or(cmp.Compare(len(a.Spots), len(b.Spots)), cmp.Compare(b.Shape.Memory, a.Shape.Memory))
	})
}

// Kept is room that is kept for machines that do not exist yet. The zero Kept keeps nothing.
type Kept struct {
	// Fixed is kept on certain nodes, whether or not it is free yet.
	Fixed Cells
	// Movable are the machines that fit. They have no nodes of their own: Fill finds them some each time, in this order.
	Movable []Wish
	// All is Fixed, and the room where Fill puts the movable machines now.
	All Cells
}

// Keep finds room for wishes in what is free beside fixed, which it adds to.
//
// A machine that fits nowhere is kept on each node where it would fit once the yielding cells were free too.
// So whatever is freed for it stays free. hopeless is the room of those for which there is no such node.
func (g *Grid) Keep(free, fixed Cells, wishes []Wish, yielding func() Cells) (kept Kept, hopeless model.Room) {
	SortHardestFirst(wishes)
	left := free.Minus(fixed)
	var lacking []Wish
	for _, wish := range wishes {
		_, placed := Fill(left, wish.Need, wish.Count)
		if placed > 0 {
			kept.Movable = append(kept.Movable, wish.withCount(placed))
		}
		if placed < wish.Count && len(wish.Spots) > 0 {
			lacking = append(lacking, wish.withCount(wish.Count-placed))
		}
	}
	if len(lacking) > 0 {
		atBest := free.Minus(fixed)
		atBest.AddAll(yielding())
		for _, wish := range lacking {
			hopeful := slices.DeleteFunc(slices.Clone(wish.Spots), func(spot Spot) bool { return RoomAt(atBest, spot) == 0 })
			if len(hopeful) == 0 {
				hopeless.Add(wish.Size.Times(wish.Count))
			}
			takes := g.union(hopeful)
			fixed.Add(takes, wish.Count)
			left.Subtract(takes, wish.Count)
		}
	}
	kept.Fixed, kept.All = fixed, free.Minus(left)
	return kept, hopeless
}

// movableFit says that each movable machine finds room. It uses up the cells.
func (k Kept) movableFit(cells Cells) bool {
	for _, wish := range k.Movable {
		if _, placed := Fill(cells, wish.Need, wish.Count); placed < wish.Count {
			return false
		}
	}
	return true
}

// spares says that the movable machines still fit in some cells, beside count others at a spot.
func (k Kept) spares(cells Cells, spot Spot, count int) bool {
	if RoomAt(cells, spot) < count {
		return false
	}
	after := slices.Clone(cells)
	after.Subtract(spot.Takes, count)
	return k.movableFit(after)
}

// Harm is what one more machine at a spot would do to the kept room. The least comes first.
type Harm int

// The kinds of Harm.
const (
	Harmless Harm = iota
	TakesFixedRoom
	DisplacesAMachine
)

// HarmAt judges a spot that has room in what is free.
func (k Kept) HarmAt(free Cells, spot Spot) Harm {
	switch {
	case k.spares(free.Minus(k.Fixed), spot, 1):
		return Harmless
	case k.spares(free, spot, 1):
		return TakesFixedRoom
	default:
		return DisplacesAMachine
	}
}

// Count is how many machines fit and leave the kept room whole.
func (k Kept) Count(free Cells, need *Need) int {
	left := free.Minus(k.All)
	_, count := Fill(left, need, model.NoBound)
	switch {
	case k.All == nil || count >= model.MaxLive:
		return count
	case need.Placing == Balanced:
		return k.sparedByHypervisor(free, need, count)
	}

	// More fit where a kept machine could as well start on another node.
	unfixed := left
	unfixed.AddAll(k.All)
	unfixed.SubtractAll(k.Fixed)
	for _, spot := range need.Spots {
		if k.spares(unfixed, spot, 1) {
			more := 1 + sort.Search(RoomAt(unfixed, spot)-1, func(i int) bool { return !k.spares(unfixed, spot, i+2) })
			unfixed.Subtract(spot.Takes, more)
			count += more
		}
	}
	return count
}

// sparedByHypervisor lowers a count for a hypervisor that knows nothing of kept room, and starts each VM on its emptiest node.
// A VM that landed in kept room would be drained, and then granted again.
func (k Kept) sparedByHypervisor(free Cells, need *Need, count int) int {
	landings := Spread(slices.Clone(free), need, count, nil)
	return sort.Search(len(landings), func(last int) bool {
		unfixed := free.Minus(k.Fixed)
		for _, spot := range landings[:last+1] {
			if RoomAt(unfixed, spot) == 0 {
				return true
			}
			unfixed.Subtract(spot.Takes, 1)
		}
		return !k.movableFit(unfixed)
	})
}
