package faults

import (
	"fmt"
	"time"

	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"github.com/siderolabs/omni/client/pkg/omni/resources/siderolink"
)

// This file judges the room that is offered: none is promised twice, and none is kept that is free.

// checkPromises holds at every step: the ledger never offers room that is taken or promised, nor any on an old view.
func (w *world) checkPromises() {
	o, left := w.oracle, w.capacity.minus(w.committed()).minus(w.surelyTaken(time.Now()))
	offered, fresh := o.offered()
	age := max(time.Since(o.omniShown), time.Since(o.hostShown))
	switch {
	case !fresh:
	case !left.covers(offered):
		w.fail("room is promised twice: (%s) is offered, and (%s) is left", offered, left)
	case age > maxAge:
		w.fail("room is offered on a view that is too old: %s", age)
	}
}

// machinesOf is the room of a cluster's machines that Omni has and is not removing.
func (w *world) machinesOf(cluster string) (total size) {
	for name, m := range w.machines {
		if m.cluster == cluster && w.stays(name) {
			total = total.plus(m.promised)
		}
	}
	return total
}

// useAt is what a cluster will have at a moment, if nothing but the ends of holds comes between.
func (w *world) useAt(cluster string, moment time.Time) size {
	use := w.machinesOf(cluster)
	for _, m := range w.machines {
		if m.cluster == cluster && m.writing {
			use = use.plus(m.promised)
		}
	}
	for _, h := range w.holds {
		if h.cluster == cluster && h.until.After(moment) {
			use = use.plus(h.size())
		}
	}
	return use
}

// checkGuaranteesKept judges a grant or a renewal that gives a cluster room from one time until another.
// What it borrows must not be guaranteed to others at any time in between.
func (w *world) checkGuaranteesKept(asker string, from, until time.Time) {
	if !w.takesTurns() {
		return
	}
	moments := []time.Time{from}
	for _, cluster := range clusterNames {
		moments = append(moments, midnight.Add(w.terms[cluster].from), midnight.Add(w.terms[cluster].to))
	}
	for _, moment := range moments {
		if !moment.Before(from) && moment.Before(until) {
			w.checkGuaranteesKeptAt(asker, moment)
		}
	}
}

func (w *world) checkGuaranteesKeptAt(asker string, moment time.Time) {
	use := w.useAt(asker, moment)
	own := w.guaranteed(asker, moment).atLeast(w.guaranteed(asker, time.Now()))
	left := w.capacity
	for _, other := range clusterNames {
		if other != asker {
			left = left.minus(w.useAt(other, moment).atLeast(w.neverLent(other, moment)))
		}
	}
	if !left.atLeast(own).covers(use) {
		w.fail("guaranteed room is promised twice: at %s, %s has (%s), and the others leave (%s)", moment.Sub(midnight), asker, use, left)
	}
}

// leak says what is left over or is not on offer, or is empty. It is for a world at rest.
func (w *world) leak() string {
	free := w.capacity
	for _, name := range w.names() {
		if w.machines[name].joined.IsZero() || !w.stays(name) {
			return fmt.Sprintf("machine %s neither joins nor goes", name)
		}
		free = free.minus(w.machines[name].built)
	}
	for _, h := range w.holds {
		free = free.minus(h.size())
	}
	free[memory] -= w.memoryUse().outside() + w.floorShift.riseAt(time.Now())
	least, most := w.keptForClaims(time.Now())
	if offered, _ := w.oracle.offered(); !offered.covers(free.minus(most)) || !free.minus(least).covers(offered) {
		return fmt.Sprintf("room has leaked: (%s) is offered, and (%s) is free", offered, free)
	}
	if w.leftover > longestCalm {
		return "" // The operator has asked for what is left over to stay.
	}
	if patches := w.omni.ids(omni.ConfigPatchType); len(patches) != len(w.machines) {
		return fmt.Sprintf("%d machines have the patches %v", len(w.machines), patches)
	}
	if links := w.omni.ids(siderolink.LinkType); len(links) > 0 {
		return fmt.Sprintf("nobody sweeps the Links %v", links)
	}
	return ""
}
