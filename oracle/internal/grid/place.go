package grid

import (
	"cmp"
	"slices"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// RoomAt is how many machines one spot has room for.
func RoomAt(free Cells, spot Spot) int {
	count := model.NoBound
	for _, take := range spot.Takes {
		count = min(count, model.HowMany(free[take.Column], take.Amount))
	}
	return count
}

// Count is how many machines fit, if only one limit mattered, or with none if all do. It leaves free as it is.
func (g *Grid) Count(free Cells, need *Need, only model.Limit) (count int) {
	left := slices.Clone(free)
	for _, spot := range need.Spots {
		here := model.NoBound
		for _, take := range spot.Takes {
			if only == "" || g.columns[take.Column].Limit == only {
				here = min(here, model.HowMany(left[take.Column], take.Amount))
			}
		}
		if here > 0 {
			left.Subtract(spot.Takes, here)
			count = min(count+here, model.NoBound)
		}
	}
	return count
}

// Fill takes room for up to count machines, from the first spots that have it, and says how many it put on each.
//
// That order makes room that is kept hold still: whoever takes only from what is left over does not move it.
func Fill(free Cells, need *Need, count int) (onEach []int, placed int) {
	onEach = make([]int, len(need.Spots))
	for i, spot := range need.Spots {
		if placed == count {
			break
		}
		onEach[i] = min(count-placed, RoomAt(free, spot))
		free.Subtract(spot.Takes, onEach[i])
		placed += onEach[i]
	}
	return onEach, placed
}

// Spread takes room for up to count machines, one at a time, and returns their spots.
// Each goes to the node with the least crowd, and of equals to the one with the most room. It adds to crowds, which may be nil.
func Spread(free Cells, need *Need, count int, crowds map[string]int) (chosen []Spot) {
	crowdOf := func(spot Spot) int {
		if spot.Node == nil {
			return 0
		}
		return crowds[spot.Node.Name]
	}
	for range count {
		var best *Spot
		for i := range need.Spots {
			spot := &need.Spots[i]
			if RoomAt(free, *spot) == 0 {
				continue
			}
			if best == nil || cmp.Or(cmp.Compare(crowdOf(*spot), crowdOf(*best)), cmp.Compare(memoryAt(free, *best), memoryAt(free, *spot))) < 0 {
				best = spot
			}
		}
		if best == nil {
			break
		}
		free.Subtract(best.Takes, 1)
		if chosen = append(chosen, *best); crowds != nil && best.Node != nil {
			crowds[best.Node.Name]++
		}
	}
	return chosen
}

func memoryAt(free Cells, spot Spot) int64 {
	if spot.Node == nil {
		return 0
	}
	return free[spot.Node.MemoryColumn]
}

// Wish is a number of whole machines that somebody would start.
type Wish struct {
	*Need
	// Owner is the caller's number for whose they are. Size is the room of each, for the host as a whole.
	Owner int
	Size  model.Room
	Count int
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
