package faults

import (
	"cmp"
	"slices"
	"time"

	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
)

// This file judges what a debt costs: no pod is evicted early, for a passing figure, or twice.

// shortestDebt is what the manual gives as the default of timeouts.debt.
const shortestDebt = time.Minute

// spell is the time in which one machine has been owed.
type spell struct {
	// since is when it was first asked for. It is zero once that debt has been called off.
	since time.Time
	// reason is that of the oracle's last word, and lastNamed has when it last gave each reason.
	reason    string
	lastNamed map[string]time.Time
	// last is the machine's last eviction, or zero.
	last eviction
}

// eviction is the end of one pod, in the drain that began with a cordon.
type eviction struct {
	at, cordon time.Time
	reason     string
}

func (w *world) noteOwed(machine, reason string) {
	if w.spells[machine] == nil {
		w.spells[machine] = &spell{lastNamed: map[string]time.Time{}}
	}
	s := w.spells[machine]
	s.since, s.reason = cmp.Or(s.since, time.Now()), reason
	s.lastNamed[reason] = time.Now()
}

// hasCause says that some reason on which an adapter may still act is true.
func (w *world) hasCause(a *adapter, s *spell, pressing bool) bool {
	return slices.ContainsFunc(everyReason, func(reason string) bool {
		return time.Since(s.lastNamed[reason]) <= longestSilence && w.wasJustTrue(cause{a.name, reason, pressing})
	})
}

// noteCalledOff makes the next debt that names a machine last anew.
func (w *world) noteCalledOff(machine string) {
	if s := w.spells[machine]; s != nil {
		s.since = time.Time{}
	}
}

// judgeCordon wants a debt that the cluster has agreed to pay. Every drain begins with one.
func (w *world) judgeCordon(a *adapter, n *node) {
	switch s := w.spells[n.set]; {
	case !w.hasEveryReason():
	case s == nil:
		w.fail("%s was cordoned, and is not owed for a reason that %s has opted in to", n.name, a.name)
	case w.isSameDebt(a, s.last, s.reason, time.Now()):
		w.fail("%s is drained twice for one debt: it lost a pod at %s, and was then uncordoned", n.name, s.last.at.Sub(midnight))
	}
}

// judgeHandover wants a true cause for a machine that goes without a pod to evict.
func (w *world) judgeHandover(a *adapter, n *node) {
	w.noteCauses()
	if s := w.spells[n.set]; s != nil && !s.last.cordon.Equal(n.cordonedAt) && !w.hasCause(a, s, false) {
		w.fail("%s was handed over for the reason %s, which has no true cause", n.set, s.reason)
	}
}

func (w *world) judgeLossOf(a *adapter, n *node, p pod) {
	s := w.spells[n.set]
	if s == nil || !p.ends.IsZero() {
		return
	}
	w.noteCauses()
	w.count("evictions for "+s.reason, p.name)
	// A drain that has begun to evict goes on, even if the deadline moves away.
	isFirst, last := !s.last.cordon.Equal(n.cordonedAt), w.evictions[replicaOf(p)]
	s.last = eviction{time.Now(), n.cordonedAt, s.reason}
	w.evictions[replicaOf(p)] = s.last
	switch {
	case isFirst && time.Since(s.since) < shortestDebt:
		w.fail("pod %s was evicted for a figure that may pass: %s has been owed for only %s", p.name, n.set, time.Since(s.since))
	case isFirst && !w.hasCause(a, s, false):
		w.fail("pod %s was evicted for the reason %s, which has no true cause", p.name, s.reason)
	case isFirst && !w.hasCause(a, s, true):
		w.fail("pod %s was evicted too early: nothing is due for the reason %s within %s", p.name, s.reason, handoverTime)
	case w.isSameDebt(a, last, s.reason, n.cordonedAt):
		w.fail("pod %s was evicted twice for one debt, the first time at %s", p.name, last.at.Sub(midnight))
	}
}

// isSameDebt says that a later cordon has the reason of an eviction, and that nothing in between could make a new debt.
// No restart and no gap makes one.
func (w *world) isSameDebt(debtor *adapter, earlier eviction, reason string, cordon time.Time) bool {
	news := slices.Clone(w.news)
	for _, change := range w.changes() {
		news = append(news, change.Add(-lead), change)
	}
	// Demand makes no debt for a limit, and one to the host only by standing before a claim.
	someClaimMemory := slices.ContainsFunc(w.claims, func(c *claim) bool { return c.gib > 0 })
	demandCounts := reason == forGuarantee || reason == forPriority || reason == forHost && someClaimMemory
	for _, a := range w.adapters {
		if a != debtor && demandCounts {
			news = append(news, a.askedForMore...)
		}
	}
	isInBetween := func(at time.Time) bool {
		return at.After(earlier.cordon) && earlier.at.Sub(at) <= newsTime && !at.After(cordon)
	}
	return earlier.reason == reason && !slices.ContainsFunc(news, isInBetween)
}

// judgeChoice wants the oracle to keep to a machine whose handover it has seen begin.
// Only an empty machine may take the place of a cordoned one, and none that of one which is losing its pods.
func (w *world) judgeChoice(a *adapter) {
	sets := w.oracle.seen[omni.MachineSetType]
	for _, begun := range a.ownMachines() {
		stage := stageOf(sets[begun])
		if stage == "" || a.owed[begun] || isKept(sets[begun]) || !w.machines[begun].vm {
			continue
		}
		for _, named := range a.ownMachines() {
			isAlike := w.machines[named].class == w.machines[begun].class
			isUntouched := stageOf(sets[named]) == "" && !isKept(sets[named])
			if a.owed[named] && isAlike && isUntouched && (a.reportedPods[named] > 0 || stage == "evicting") {
				w.fail("the choice does not hold still: %s is %s, and %s is asked for in its place", begun, stage, named)
			}
		}
	}
}
