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

// CountBy is how many machines would fit if only one limit mattered. It leaves free as it is.
func CountBy(limit model.Limit, free Cells, need *Need) (count int) {
	// Nodes share nothing but storage.
	isShared := limit == model.LimitDisk
	if isShared {
		free = slices.Clone(free)
	}
	for _, spot := range need.byLimit[limit] {
		here := RoomAt(free, spot)
		if isShared {
			free.Subtract(spot.Takes, here)
		}
		count = min(count+here, model.NoBound)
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
