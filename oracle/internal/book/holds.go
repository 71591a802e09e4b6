package book

import (
	"iter"
	"maps"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/persistent"
)

// hold is the charge of one reservation, or the sum of those that are alike.
type hold struct {
	Charge
	// kind is the same for holds that differ only in their count.
	kind string
}

// Holds yields the charges of reservations and claims. The caller must not change them.
func (b *Book) Holds() iter.Seq[*Charge] {
	return func(yield func(*Charge) bool) {
		for held := range b.holds.Values() {
			if !yield(&held.Charge) {
				return
			}
		}
	}
}

// WithHolds drops the holds of some reservations or claims, each by its HoldKey, and then adds others. A charge's Name is their ID.
func (b *Book) WithHolds(drop []string, add []Charge) *Book {
	holds, alike := b.holds.Draft(), b.alike.Draft()
	count := func(changed hold, by int) {
		sum, _ := alike.Get(changed.kind)
		changed.Count = sum.Count + by
		if changed.Count > 0 {
			alike.Set(changed.kind, changed)
		} else {
			alike.Delete(changed.kind)
		}
	}
	for _, id := range drop {
		if old, isHeld := holds.Get(id); isHeld {
			holds.Delete(id)
			count(old, -old.Count)
		}
	}
	added := make([]*hold, len(add))
	for i, charge := range add {
		charge.unbuilt = charge.Shape.Disks
		added[i] = &hold{charge, charge.Shape.Key(charge.Cluster) + " on " + charge.Node}
		holds.Set(HoldKey(charge.Name, charge.Node), *added[i])
		count(*added[i], charge.Count)
	}

	next := *b
	next.holds, next.alike = holds.Done(), alike.Done()
	if len(drop) > 0 {
		// Sums saturate and margins are maxima, so a hold can be added to them but not taken out.
		next.total = next.sumWith(next.alike.Values())
		return &next
	}
	next.total = b.total.clone()
	for _, held := range added {
		next.addHold(&next.total, held)
	}
	next.float(&next.total.nodes)
	return &next
}

// WithoutHolds drops every hold.
func (b *Book) WithoutHolds() *Book {
	next := *b
	next.holds, next.alike, next.total = persistent.Map[hold]{}, persistent.Map[hold]{}, b.withoutHolds
	return &next
}

// sumWith adds holds to the sum of the VMs and orders.
func (b *Book) sumWith(holds iter.Seq[*hold]) sums {
	total := b.withoutHolds.clone()
	for held := range holds {
		b.addHold(&total, held)
	}
	b.float(&total.nodes)
	return total
}

func (b *Book) addHold(total *sums, held *hold) {
	if held.Count <= 0 {
		return
	}
	charge := held.Charge
	charge.size = b.SizeOf(charge.Shape)
	total.add(&charge, b.host.DiskCost)
	if b.grid != nil {
		b.addOnNodes(&total.nodes, &charge)
	}
}

// TallyAfter is the tally without the holds that have ended. It is told when each ends.
func (b *Book) TallyAfter(hasEnded func(end time.Time) bool) Tally {
	staying := map[string]*hold{}
	for sum := range b.alike.Values() {
		staying[sum.kind] = new(*sum)
	}
	for held := range b.holds.Values() {
		if !held.Ends.IsZero() && hasEnded(held.Ends) {
			staying[held.kind].Count -= held.Count
		}
	}
	return Tally{book: b, sums: b.sumWith(maps.Values(staying))}
}
