package faults

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// This file judges debts: paying one leaves the debtor's guarantee whole, and one that can be paid is.

// departure is a machine that went for another reason than a debt.
type departure struct {
	cluster string
	size    size
	at      time.Time
}

// judgeDebts takes what the oracle, on fresh views, is about to tell an adapter.
// The machines that the oracle has been shown must cover the guarantee without those that it names.
func (w *world) judgeDebts(a *adapter, debts []model.Debt) {
	w.logDebts(a, debts)
	a.owed, a.owesInVain = map[string]bool{}, false
	for _, debt := range debts {
		if !debt.Enforced {
			a.owesInVain = true
			continue
		}
		for _, m := range debt.Machines {
			a.owed[m.Set], a.lastOwed[m.Set] = true, time.Now()
		}
	}
	for _, n := range a.home.nodes {
		n.reprieved = n.reprieved || !a.owed[n.set]
	}

	owed := w.shownMachines(a.name, func(name string) bool { return a.owed[name] })
	kept := w.shownMachines(a.name, anyName).minus(owed)
	if guaranteed := w.guaranteed(a.name, time.Now()); owed != (size{}) && !kept.covers(guaranteed) {
		w.fail("a debt cuts into a guarantee: %s owes %v, would keep (%s), and is guaranteed (%s)", a.name, sortedKeys(a.owed), kept, guaranteed)
	}
}

// shownMachines is the room of some of a cluster's machines, as far as the oracle has been shown that they stay.
func (w *world) shownMachines(cluster string, counts func(name string) bool) (total size) {
	for name, set := range w.oracle.seen[omni.MachineSetType] {
		class := w.class(omni.GetMachineAllocation(set.(*omni.MachineSet)).GetName())
		if class != nil && labelOf(set, omni.LabelCluster) == cluster && !tearingDown(set) && counts(name) {
			total = total.plus(sizeOf(class))
		}
	}
	return total
}

func anyName(string) bool { return true }

// judgePayment judges the removal of a drained machine. What has gone lately for other
// reasons still counts, since the news of it may not have reached the oracle and come back.
func (w *world) judgePayment(a *adapter, name string) {
	const longestRoundTrip = maxAge + 2*longestSilence
	kept := w.machinesOf(a.name).minus(w.machines[name].promised)
	for _, gone := range w.departures {
		if gone.cluster == a.name && time.Since(gone.at) < longestRoundTrip {
			kept = kept.plus(gone.size)
		}
	}
	// The adapter may not have heard of a new claim yet.
	if guaranteed := w.guaranteedAsOf(a.name, time.Now(), time.Now().Add(-longestSilence)); !kept.covers(guaranteed) {
		w.fail("a payment cuts into a guarantee: without %s, %s keeps (%s), and is guaranteed (%s)", name, a.name, kept, guaranteed)
	}
}

// shortage is how the guarantees stand now.
type shortage struct {
	// unmet is what the guarantees lack, and usable the whole machines in that.
	free, unmet, usable size
	// borrowed is what each cluster's machines have beyond its guarantee, now and within the notice.
	borrowed map[string]size
}

func (w *world) shortage() shortage {
	now := time.Now()
	s := shortage{free: w.capacity.minus(w.committed()), borrowed: map[string]size{}}
	for cluster, t := range w.terms {
		guaranteed, each := w.guaranteed(cluster, now), sizeOf(w.class(t.at(now).class))
		lacking := guaranteed.minus(w.useAt(cluster, now)).atLeast(size{})
		s.unmet, s.usable = s.unmet.plus(lacking), s.usable.plus(each.times(lacking.holds(each)))
		for _, change := range []time.Time{midnight.Add(t.from), midnight.Add(t.to)} {
			if change.After(now) && change.Sub(now) <= lead {
				guaranteed = guaranteed.atLeast(w.guaranteed(cluster, change))
			}
		}
		s.borrowed[cluster] = w.machinesOf(cluster).minus(guaranteed)
	}
	return s
}

// unpaid says which candidates would pay for a shortage that lasts after some room has come back, or is empty.
func (w *world) unpaid(s shortage, comingBack size, candidates []string) string {
	if s.free.plus(comingBack).covers(s.usable) {
		return ""
	}
	payers, found := w.findPayers(candidates, s.borrowed, s.unmet.minus(s.free))
	if !found {
		return ""
	}
	return fmt.Sprintf("a debt is not paid: guarantees lack (%s), (%s) is free, (%s) is coming back, and the borrowed %v would do",
		s.unmet, s.free, comingBack, payers)
}

// unpaidDebt is for a world at rest, in which every drain has had its time.
func (w *world) unpaidDebt() string { return w.unpaid(w.shortage(), size{}, w.drainable()) }

// checkDebtsSuffice does not wait for rest. Whenever the oracle knows the whole truth, it must ask for machines that pay.
func (w *world) checkDebtsSuffice() {
	o, s := w.oracle, w.shortage()
	offered, fresh := o.offered()
	sawEverySet := maps.Equal(o.seen[omni.MachineSetType], w.omni.kind(omni.MachineSetType).now)
	inTransit := slices.ContainsFunc(w.names(), func(name string) bool { return !w.stays(name) })
	if !fresh || offered != s.free || !sawEverySet || inTransit {
		return
	}
	removable := slices.DeleteFunc(w.names(), func(name string) bool { return isKept(w.set(name)) })
	var askedFor size
	for _, debt := range o.ledger.Debts(o.now()) {
		for _, m := range debt.Machines {
			if slices.Contains(removable, m.Set) {
				askedFor = askedFor.plus(w.machines[m.Set].promised)
			}
		}
	}
	if complaint := w.unpaid(s, askedFor, removable); complaint != "" {
		w.fail("%s", complaint)
	}
}

// drainable lists the machines that nothing protects.
func (w *world) drainable() (names []string) {
	for _, name := range w.names() {
		k := w.adapterOf(w.machines[name].cluster).home
		if n := k.nodes[nodeName(name)]; w.stays(name) && n != nil && !k.protects(n) {
			names = append(names, name)
		}
	}
	return names
}

// findPayers tries every choice of the candidates that takes from no cluster more than it has borrowed.
func (w *world) findPayers(candidates []string, borrowed map[string]size, short size) (payers []string, found bool) {
	if (size{}).covers(short) {
		return nil, true
	}
	for i, name := range candidates {
		m := w.machines[name]
		before := borrowed[m.cluster]
		if !before.covers(m.promised) {
			continue
		}
		borrowed[m.cluster] = before.minus(m.promised)
		payers, found = w.findPayers(candidates[i+1:], borrowed, short.minus(m.promised))
		borrowed[m.cluster] = before
		if found {
			return append(payers, name), true
		}
	}
	return nil, false
}
