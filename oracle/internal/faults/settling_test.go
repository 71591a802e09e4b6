package faults

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// This file judges the end of a story with every reason: under steady demand, all comes right and then stays still.

const (
	// stillTime is long enough for a shortage to be noticed, and to cost a pod.
	stillTime = patience + shortestDebt + longestSilence
	// longestSettling allows for one debt to lead to another, with a notice for each.
	longestSettling = 30 * time.Minute
)

// settleDown ends the faults, and leaves the demand as it is.
func (w *world) settleDown() {
	w.calm = true
	for _, a := range w.adapters {
		a.stall = gap{}
	}
	steadyFrom := w.lastChange()
	stillSince, complaint := steadyFrom, ""
	for time.Since(stillSince) < stillTime && w.broken == "" {
		before := w.commotion()
		w.restAndAutoscale()
		switch unsettled := cmp.Or(w.leak(), w.unsettled()); {
		case time.Now().Before(steadyFrom):
		case unsettled != "":
			stillSince, complaint = time.Now(), unsettled
		case w.commotion() != before:
			stillSince, complaint = time.Now(), "machines still come and go"
		}
		if stillSince.Sub(steadyFrom) > longestSettling {
			w.fail("steady demand does not settle: %s", complaint)
		}
	}
}

// lastChange is when the last shift, claim, hold or outsider starts or ends, of those that do so soon.
func (w *world) lastChange() time.Time {
	changes := append(w.changes(), time.Now())
	for _, o := range w.outsiders {
		changes = append(changes, o.until)
	}
	for _, h := range w.holds {
		changes = append(changes, h.until)
	}
	isFarOff := func(change time.Time) bool { return time.Until(change) > time.Hour }
	return slices.MaxFunc(slices.DeleteFunc(changes, isFarOff), time.Time.Compare)
}

// commotion counts all that must stop once the world has settled.
func (w *world) commotion() int {
	return w.counts["machines"] + w.counts["removals"] + w.counts["cordons"] + w.counts["evictions"]
}

// restAndAutoscale lets the lowest priority ask first, which is the worst order for room that was freed for another.
func (w *world) restAndAutoscale() {
	w.rest()
	if !w.oracle.asleep() {
		w.oracle.upkeepClaims()
	}
	lowestFirst := func(a, b *adapter) int { return cmp.Compare(w.manners[a.name].priority, w.manners[b.name].priority) }
	for _, a := range slices.SortedStableFunc(slices.Values(w.adapters), lowestFirst) {
		a.autoscale()
		w.pass(time.Microsecond)
	}
	w.noteCauses()
}

// unsettled says what borrowed or free room could still put right, or is empty.
func (w *world) unsettled() string {
	complaint := cmp.Or(w.unhelpedHost(), w.unservedGuarantees(), w.unservedClaims())
	for _, a := range w.adapters {
		complaint = cmp.Or(complaint, w.unenforcedLimit(a), w.needlessWait(a))
	}
	return complaint
}

// payersFor finds borrowed machines that free some room, in the clusters that give way for a reason and pass a test.
func (w *world) payersFor(reason string, short size, isAsked func(cluster string) bool) (payers []string, found bool) {
	borrowed := map[string]size{}
	for _, cluster := range clusterNames {
		if w.manners[cluster].optsInTo(reason) && isAsked(cluster) {
			borrowed[cluster] = w.machinesOf(cluster).minus(w.guaranteed(cluster, time.Now()))
		}
	}
	return w.findPayers(w.drainable(), borrowed, short)
}

// anyMachine is freed by whichever machine goes.
var anyMachine = size{memory: 1}

func (w *world) unhelpedHost() string {
	short := w.memoryUse().total() + w.floorShift.riseAt(time.Now()) - w.capacity[memory]
	if payers, found := w.payersFor(forHost, anyMachine, anyName); short > 0 && found {
		return fmt.Sprintf("the host is %d GiB short, and the borrowed %v would help", short, payers)
	}
	return ""
}

func (w *world) unenforcedLimit(a *adapter) string {
	payers, found := w.payersFor(forLimit, anyMachine, func(cluster string) bool { return cluster == a.name })
	if found && !w.isWithinLimit(a.name, w.machinesOf(a.name)) {
		return fmt.Sprintf("%s is over its limit, and could do without %v", a.name, payers)
	}
	return ""
}

func (w *world) unservedGuarantees() string {
	now := time.Now()
	var (
		usable                         size
		someOweInVain, willingPayFirst bool
	)
	for _, a := range w.adapters {
		each := w.machineOf(a.name)
		lacked := w.lackOf(a.name, now).holds(each)
		usable = usable.plus(each.times(lacked))
		someOweInVain = someOweInVain || a.owesInVain
		willingPayFirst = willingPayFirst || lacked > 0 && (w.manners[a.name].lends || w.claimed(a.name, now, now) > 0)
	}
	// The manual lets the debt for a plain guarantee fall on a cluster that never pays, and does not pass it on to the others.
	if someOweInVain && !willingPayFirst {
		return ""
	}
	free := w.leastFree(now)
	if offered, _ := w.oracle.offered(); !isShort(usable, offered) {
		return ""
	}
	if payers, found := w.payersFor(forGuarantee, w.lacking(now).minus(free), anyName); found {
		return fmt.Sprintf("guarantees lack (%s), (%s) is free, and the borrowed %v would do", w.lacking(now), free, payers)
	}
	return ""
}

func (w *world) unservedClaims() string {
	now := time.Now()
	claimed := w.unmetClaims(now)
	short := claimed.plus(w.lacking(now)).minus(w.leastFree(now))
	if payers, found := w.payersFor(forHost, size{memory: short[memory]}, anyName); found && claimed[memory] > 0 {
		return fmt.Sprintf("claims for %d GiB are not met, and the free room with the borrowed %v would do", claimed[memory], payers)
	}
	return ""
}

// needlessWait wants a machine for waiting pods wherever room is idle, lent or not, or is borrowed by a lower priority.
func (w *world) needlessWait(a *adapter) string {
	now, each := time.Now(), w.machineOf(a.name)
	if a.demand() == 0 || !w.isWithinLimit(a.name, w.useAt(a.name, now).plus(each)) {
		return ""
	}
	kept := w.lacking(now).minus(w.lackOf(a.name, now)).plus(w.unmetClaims(now))
	isLower := func(cluster string) bool { return w.manners[cluster].priority < w.manners[a.name].priority }
	switch payers, found := w.payersFor(forPriority, each.minus(w.leastFree(now).minus(kept)), isLower); {
	case !found:
		return ""
	case len(payers) == 0:
		return fmt.Sprintf("pods of %s wait beside idle room", a.name)
	default:
		return fmt.Sprintf("pods of %s wait beside %v, which a lower priority has borrowed", a.name, payers)
	}
}
