package faults

import (
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// This file judges why machines are owed: each debt has a true cause of its reason, and its cluster has opted in to that.
// Where the truth is in doubt, it counts as a cause. So a failure here is never a matter of opinion.

const (
	// handoverTime is the operator's timeouts.handover. It is shorter than the lead, so that a notice has time to run.
	handoverTime = 2 * time.Minute
	// newsTime is how long a change may take to reach the oracle, and from there an adapter.
	newsTime = maxAge + longestSilence
	// shortHold is how soon the manual wants a hold to end, for a priority to wait for its room.
	shortHold = 5 * time.Minute
)

// cause names a reason for which one cluster could owe.
type cause struct {
	debtor, reason string
	// pressing says that it is due within the time of a handover, and not only within the lead.
	pressing bool
}

// grant is room that an adapter was promised. It is charged until it ends, even if the adapter never hears of it.
type grant struct {
	machine, cluster string
	size             size
	until            time.Time
}

// noteCauses records which causes are true now.
func (w *world) noteCauses() {
	if !w.hasEveryReason() {
		return
	}
	now := time.Now()
	note := func(debtor, reason string, due time.Time) {
		w.lastTrue[cause{debtor, reason, false}] = now
		if due.Sub(now) <= handoverTime {
			w.lastTrue[cause{debtor, reason, true}] = now
		}
	}
	for _, moment := range w.momentsAhead() {
		free, lacking, claims := w.leastFree(moment).plus(w.passingUse()), w.lacking(moment), w.unmetClaims(moment)
		for _, debtor := range clusterNames {
			if isShort(lacking, free) {
				note(debtor, forGuarantee, moment)
			}
			if w.isUnderFloor(moment) || isShort(claims, free.minus(lacking)) {
				note(debtor, forHost, moment)
			}
			if isShort(w.demandAbove(debtor), free.plus(w.passingHolds(moment)).minus(lacking).minus(claims)) {
				note(debtor, forPriority, now)
			}
		}
	}
	for _, debtor := range clusterNames {
		// No oracle can know that a machine has gone before its watch shows that.
		machines := w.machinesOf(debtor).plus(w.unusedGrants(debtor)).atLeast(w.shownMachines(debtor, anyName))
		if w.isWithinLimit(debtor, machines) {
			continue
		}
		if !w.wasJustTrue(cause{debtor, forLimit, false}) {
			w.overLimitSince[debtor] = w.lastNoted
		}
		note(debtor, forLimit, w.overLimitSince[debtor].Add(lead))
	}
	w.lastNoted = now
}

func (w *world) wasJustTrue(c cause) bool { return time.Since(w.lastTrue[c]) <= newsTime }

// isShort says that some resource is needed, and that less of it is there.
func isShort(needed, there size) bool { return !there.atLeast(size{}).covers(needed) }

// changes lists the times at which some terms change.
func (w *world) changes() []time.Time {
	changes := []time.Time{midnight.Add(w.floorShift.from), midnight.Add(w.floorShift.to)}
	for _, t := range w.terms {
		changes = append(changes, midnight.Add(t.from), midnight.Add(t.to))
	}
	for _, c := range w.claims {
		changes = append(changes, c.from, c.until)
	}
	return changes
}

// momentsAhead is now, and each change within the lead.
func (w *world) momentsAhead() []time.Time {
	now := time.Now()
	return append(slices.DeleteFunc(w.changes(), func(change time.Time) bool { return change.Before(now) || change.Sub(now) > lead }), now)
}

// unusedGrants is the room that a cluster has been promised for machines which Omni does not have.
func (w *world) unusedGrants(cluster string) (total size) {
	w.grants = slices.DeleteFunc(w.grants, func(g grant) bool { return w.set(g.machine) != nil || time.Now().After(g.until) })
	for _, g := range w.grants {
		if g.cluster == cluster {
			total = total.plus(g.size)
		}
	}
	return total
}

// leastFree is the room that is surely free at a moment. Machines that are leaving count as gone, and nothing counts twice.
func (w *world) leastFree(moment time.Time) size {
	_, claims := w.keptForClaims(moment)
	free := w.capacity.minus(claims).minus(size{memory: w.mostOutsideNow() + w.floorShift.riseAt(moment)})
	for _, cluster := range clusterNames {
		free = free.minus(w.useAt(cluster, moment)).minus(w.unusedGrants(cluster))
	}
	return free
}

// passingHolds is the borrowed room of the holds that stand at a moment, and end too soon for a priority to drain anything.
func (w *world) passingHolds(moment time.Time) (total size) {
	soon := time.Now().Add(shortHold)
	for _, cluster := range clusterNames {
		borrowedAt := func(at time.Time) size {
			return w.useAt(cluster, at).minus(w.guaranteed(cluster, moment)).atLeast(size{})
		}
		total = total.plus(borrowedAt(moment).minus(borrowedAt(soon)).atLeast(size{}))
	}
	return total
}

// lackOf is the unused part of a cluster's guarantee that is in force at a moment.
func (w *world) lackOf(cluster string, moment time.Time) size {
	use := w.useAt(cluster, moment)
	unused := w.guaranteed(cluster, moment).minus(use).atLeast(size{})
	if !w.manners[cluster].lends {
		return unused
	}
	return unused.atMost(w.adapterOf(cluster).standingDemand().atLeast(w.neverLent(cluster, moment).minus(use)))
}

func (w *world) lacking(moment time.Time) (total size) {
	for _, cluster := range clusterNames {
		total = total.plus(w.lackOf(cluster, moment))
	}
	return total
}

// isUnderFloor counts only started VMs and measured use. A raised floor is no passing figure, so it needs no patience itself.
func (w *world) isUnderFloor(moment time.Time) bool {
	taken := w.lasting(memoryUse.total)
	if rise := w.floorShift.riseAt(moment); rise > 0 {
		taken = w.lastShown().ordered + w.lasting(memoryUse.outside) + rise
	}
	return taken > w.capacity[memory]
}

// demandAbove is that of the clusters with a higher priority.
func (w *world) demandAbove(debtor string) (total size) {
	for _, a := range w.adapters {
		if w.manners[a.name].priority > w.manners[debtor].priority {
			total = total.plus(a.standingDemand())
		}
	}
	return total
}

// judgeReasons takes what the oracle, on fresh views, is about to tell an adapter.
func (w *world) judgeReasons(a *adapter, debts []model.Debt) {
	w.noteCauses()
	own := w.manners[a.name]
	for _, debt := range debts {
		reason := string(debt.Reason)
		isNoHigher := func(creditor string) bool { return w.manners[creditor].priority <= own.priority }
		// The other reasons may rest for a moment on room that is charged twice. They are judged once they cost something.
		needsRealUse := reason == forHost || reason == forLimit
		switch {
		case !own.optsInTo(reason) && (debt.Enforced || reason != forGuarantee):
			w.fail("%s owes for the reason %s, and has not opted in to it", a.name, reason)
		case reason == forPriority && slices.ContainsFunc(debt.Creditors, isNoHigher):
			w.fail("%s owes to %v, whose priority is no higher", a.name, debt.Creditors)
		case needsRealUse && !w.wasJustTrue(cause{a.name, reason, false}):
			w.fail("a debt for the reason %s has no true cause: %s owes for %s", reason, a.name, debt.Purpose)
		case reason == forLimit && debt.By.Before(w.overLimitSince[a.name].Add(lead)):
			w.fail("a limit gives too little notice: %s has been over it since %s, and owes by %s",
				a.name, w.overLimitSince[a.name].Sub(midnight), debt.By.Sub(midnight))
		}
		for _, m := range debt.Machines {
			if debt.Enforced {
				w.noteOwed(m.Set, reason)
			}
		}
	}
	w.judgeChoice(a)
}
