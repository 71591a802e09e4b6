package share

import (
	"cmp"
	"iter"
	"slices"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// ForSuccessor is why room is kept for a replacement. Nobody ever owes for that.
const ForSuccessor model.Reason = "successor"

// Kept is room that is kept for somebody, whether or not it is free yet.
type Kept struct {
	Creditor
	Reason model.Reason
}

// KeptFrom yields the room that a cluster must leave alone, unless it stays within its own guarantee:
// the unused guarantees of others, what higher priorities wait for, the room of replacements, and the host's claims.
func (t Table) KeptFrom(cluster string) iter.Seq[Kept] {
	asker := t.Of(cluster)
	return func(yield func(Kept) bool) {
		for i := range t.Rows {
			other := &t.Rows[i]
			if other.Cluster == cluster {
				continue
			}
			if len(other.Unused) > 0 && !yield(Kept{Creditor{other.Cluster, other.Unused, other.Batches}, model.ReasonGuarantee}) {
				return
			}
			if room := other.Replacing(); len(room) > 0 && !yield(Kept{Creditor{other.Cluster, room, other.Successor.Batches}, ForSuccessor}) {
				return
			}
			if other.goesBefore(asker) && !yield(Kept{Creditor{other.Cluster, other.Pressing, other.Demand.Batches}, model.ReasonPriority}) {
				return
			}
		}
		for _, claim := range t.claims {
			if !yield(Kept{Creditor{Name: claim.Name, Lacks: claim.Lacks}, model.ReasonHost}) {
				return
			}
		}
	}
}

// WishedFrom is KeptFrom, with the machines that each would start next as its Batches. They decide on which nodes room is kept.
func (t Table) WishedFrom(cluster string, census model.Census) iter.Seq[Kept] {
	return func(yield func(Kept) bool) {
		for kept := range t.KeptFrom(cluster) {
			if kept.Reason == model.ReasonGuarantee {
				kept.Batches = t.Of(kept.Name).Wishes(census)
			}
			if !yield(kept) {
				return
			}
		}
	}
}

// SumKeptFrom adds up KeptFrom.
func (t Table) SumKeptFrom(cluster string) (total model.Room) {
	for kept := range t.KeptFrom(cluster) {
		total.Add(kept.Lacks)
	}
	return total
}

// goesBefore says that e has a pressing demand, which the asker must leave room for.
// Equals that both wait keep nothing from each other, or neither could start.
func (e *Entitlement) goesBefore(asker Entitlement) bool {
	if len(e.Pressing) == 0 {
		return false
	}
	return e.Priority > asker.Priority || (e.Priority == asker.Priority && len(asker.Pressing) == 0)
}

// Outranks says that the cluster's pods wait, and that some cluster gives way to it.
func (q Quota) Outranks() bool { return q.Demand != nil && q.Demand.Outranks }

// press fills in Pressing, the highest priority first. It counts only whole machines for which there
// could be room, so that a demand which cannot be met keeps no free room from anybody.
func (t Table) press(free model.Room) {
	var waiting []*Entitlement
	for i := range t.Rows {
		row := &t.Rows[i]
		free = free.Minus(row.Unused).Minus(row.Replacing())
		if row.Outranks() {
			waiting = append(waiting, row)
		}
	}
	for _, claim := range t.claims {
		free = free.Minus(claim.Lacks)
	}
	slices.SortStableFunc(waiting, func(a, b *Entitlement) int { return cmp.Compare(b.Priority, a.Priority) })
	for _, row := range waiting {
		withinReach := free.Plus(row.Unused).Plus(t.yieldedTo(row.Priority))
		isWithinReach := func(room model.Room) bool { return len(room.Beyond(withinReach)) == 0 }
		served := wholeMachines([]Creditor{{Lacks: row.Waiting(), Batches: row.Demand.Batches}}, isWithinReach)
		row.Pressing = served.Beyond(row.Unused)
		free = free.Minus(row.Pressing)
	}
}

// yieldedTo is the most that the clusters below a priority would give back.
func (t Table) yieldedTo(priority int) (total model.Room) {
	for _, row := range t.Rows {
		if row.Priority >= priority || row.Unmeasured {
			continue
		}
		smallFirst := wholeWithin(row.Borrowed(), slices.All(row.Yields))
		largeFirst := wholeWithin(row.Borrowed(), slices.Backward(row.Yields))
		total.Add(smallFirst.AtLeast(largeFirst))
	}
	return total
}

// wholeWithin is the room of the machines that go into a bound, if they are taken in the given order.
func wholeWithin(bound model.Room, batches iter.Seq2[int, model.Batch]) (taken model.Room) {
	for _, batch := range batches {
		count := min(batch.Count, bound.Beyond(taken).Fits(batch.Size))
		taken = taken.Plus(batch.Size.Times(count))
	}
	return taken
}
