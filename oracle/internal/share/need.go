package share

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// Need is room that some creditors must have from one calendar time on.
type Need struct {
	From      time.Time
	Creditors []Creditor
}

// Creditor is somebody who lacks room.
type Creditor struct {
	Name  string
	Lacks model.Room
	// Batches are the machines that it would start in that room. They let it be served in part.
	// Without them, it is served in full or not at all.
	Batches []model.Batch
}

// Shortfall is what must be freed for every creditor to be served in full.
func (n Need) Shortfall(free model.Room) model.Room {
	var lacking model.Room
	for _, creditor := range n.Creditors {
		lacking.Add(creditor.Lacks)
	}
	return lacking.Beyond(free)
}

// worthFreeing is the whole shortfall, if that can be freed. Otherwise it is what makes room for as many of the
// creditors' machines as can be served, the smallest first. So no node is drained for room in which nothing could start.
func (n Need) worthFreeing(free model.Room, canFree func(model.Room) bool) model.Room {
	if whole := n.Shortfall(free); canFree(whole) {
		return whole
	}
	type wish struct {
		model.Batch
		creditor int
	}
	var wishes []wish
	stillLacks := make([]model.Room, len(n.Creditors))
	for i, creditor := range n.Creditors {
		stillLacks[i] = creditor.Lacks
		for _, batch := range creditor.Batches {
			if batch.Buildable {
				wishes = append(wishes, wish{batch, i})
			}
		}
	}
	slices.SortStableFunc(wishes, func(a, b wish) int { return cmp.Compare(a.Shape.Memory, b.Shape.Memory) })

	var served model.Room
	for _, w := range wishes {
		roomFor := func(count int) model.Room { return w.Size.Times(count).AtMost(stillLacks[w.creditor]) }
		oneMoreIsTooMany := func(count int) bool { return !canFree(served.Plus(roomFor(count + 1)).Beyond(free)) }
		granted := roomFor(sort.Search(w.Count, oneMoreIsTooMany))
		served = served.Plus(granted)
		stillLacks[w.creditor] = stillLacks[w.creditor].Beyond(granted)
	}
	return served.Beyond(free)
}
