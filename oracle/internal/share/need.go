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
	From time.Time
	// Overdue says that this time has come.
	Overdue   bool
	Creditors []Creditor
	// Free is the room that is there for them already. It is negative where more than all of it is spoken for.
	Free model.Room
	// InPart says that any room helps, however little.
	InPart bool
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
func (n Need) Shortfall() model.Room {
	var lacking model.Room
	for _, creditor := range n.Creditors {
		lacking.Add(creditor.Lacks)
	}
	return lacking.Beyond(n.Free)
}

// IsShort says that there is a shortfall.
func (n Need) IsShort() bool { return len(n.Shortfall()) > 0 }

// compareDue puts the more urgent need first. All that are overdue are equal.
func compareDue(a, b Need) int {
	switch {
	case a.Overdue && b.Overdue:
		return 0
	case a.Overdue:
		return -1
	case b.Overdue:
		return 1
	default:
		return a.From.Compare(b.From)
	}
}

// worthFreeing is the whole shortfall, if that can be freed. Otherwise it is what makes room for as many of the
// creditors' machines as can be served. So no node is drained for room in which nothing could start.
func (n Need) worthFreeing(canFree func(model.Room) bool) model.Room {
	whole := n.Shortfall()
	switch {
	case canFree(whole):
		return whole
	case n.InPart:
		return largestPart(whole, canFree)
	default:
		canServe := func(room model.Room) bool { return canFree(room.Beyond(n.Free)) }
		return wholeMachines(n.Creditors, canServe).Beyond(n.Free)
	}
}

// largestPart finds how much of an amount can be freed, to a thousandth.
func largestPart(whole model.Room, canFree func(model.Room) bool) model.Room {
	const parts = 1000
	partOf := func(count int) model.Room {
		part := slices.Clone(whole)
		for i := range part {
			part[i].Amount = model.Scale(part[i].Amount, int64(count), parts)
		}
		return part.Beyond(nil)
	}
	return partOf(sort.Search(parts, func(count int) bool { return !canFree(partOf(count + 1)) }))
}

// wholeMachines is the room of as many of the creditors' machines as can be served, the smallest first.
func wholeMachines(creditors []Creditor, canServe func(model.Room) bool) (served model.Room) {
	type wish struct {
		model.Batch
		creditor int
	}
	var wishes []wish
	stillLacks := make([]model.Room, len(creditors))
	for i, creditor := range creditors {
		stillLacks[i] = creditor.Lacks
		for _, batch := range creditor.Batches {
			if batch.Buildable {
				wishes = append(wishes, wish{batch, i})
			}
		}
	}
	slices.SortStableFunc(wishes, func(a, b wish) int { return cmp.Compare(a.Size.Memory(), b.Size.Memory()) })

	for _, w := range wishes {
		roomFor := func(count int) model.Room { return w.Size.Times(count).AtMost(stillLacks[w.creditor]) }
		oneMoreIsTooMany := func(count int) bool { return !canServe(served.Plus(roomFor(count + 1))) }
		granted := roomFor(sort.Search(w.Count, oneMoreIsTooMany))
		served = served.Plus(granted)
		stillLacks[w.creditor] = stillLacks[w.creditor].Beyond(granted)
	}
	return served
}
