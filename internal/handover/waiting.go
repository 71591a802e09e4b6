package handover

import (
	"slices"
	"time"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/headroom-oracle/headroom/internal/fleet"
)

// This file judges the drains that have cordoned their nodes, and wait for their first eviction.

func blockedCondition(machine string) string { return "blocked " + machine }

const heldCondition = "held for another node"

// waitingDrains returns the owed machines whose drains are between the cordon and the first eviction.
func (h *Handover) waitingDrains(now situation) []fleet.Machine {
	return filter(now.machines, func(m fleet.Machine) bool {
		d := h.drains[m.Name]
		return d != nil && d.isWaiting() && now.isOwed(m)
	})
}

func (d *drain) isWaiting() bool { return d.cordoned && !d.evicting }

// timeObstacles keeps the time for which each drain has been blocked, also between two reviews.
func (h *Handover) timeObstacles(now situation) {
	for name, d := range h.drains {
		switch {
		case !d.obstacle.blocks():
		case now.debts[name].owed:
			h.timers.Held(blockedCondition(name))
		default:
			h.timers.Pause(blockedCondition(name))
		}
	}
	if h.holding {
		h.timers.Held(heldCondition)
	}
}

// judgeObstacles ends the drains that have been blocked for too long.
//
// An obstacle may lift by the deadline, but the machine that is asked for next needs notice too.
// So each gets half of what is left: a drain ends once it has been blocked for as long as the notice still lasts.
func (h *Handover) judgeObstacles(now situation, running workloads) {
	inUse := h.budgetsInUse(now, running)
	for _, m := range h.waitingDrains(now) {
		d, seen := h.drains[m.Name], running.on(m.NodeName)
		// What another drain has taken from a budget comes back.
		seen.budgets = filter(seen.budgets, func(budget *policyv1.PodDisruptionBudget) bool { return !inUse[budget.UID] })
		d.obstacle = seen.obstacle(h.failures.isWaryOf(m.Name))
		patience := max(h.waits.BudgetWait, now.debts[m.Name].notice)
		if d.obstacle.blocks() && h.timers.Held(blockedCondition(m.Name)) >= patience {
			d.failed = d.obstacle
		}
	}
}

// firstInTurn returns the machines whose evictions begin now.
// Nodes that share a budget go one after another, so that each sees what the budget allows after the last.
func (h *Handover) firstInTurn(now situation, running workloads) map[string]bool {
	var (
		ready      []fleet.Machine
		anyBlocked bool
	)
	for _, m := range h.waitingDrains(now) {
		switch owed := now.debts[m.Name]; {
		case h.drains[m.Name].obstacle.blocks():
			anyBlocked = anyBlocked || owed.notice == 0
		case owed.pressing:
			ready = append(ready, m)
		}
	}
	// A blocked node may yet be replaced by another, to which the evicted pods would have moved.
	// So the others wait until the oracle has named that one, but not for one blocked node after another.
	mayChange := anyBlocked || time.Since(h.lastKept) < h.waits.CallOff
	h.holding = mayChange && len(ready) > 0
	if h.holding && h.timers.Held(heldCondition) < 2*h.waits.BudgetWait {
		return nil
	}
	first, inUse := map[string]bool{}, h.budgetsInUse(now, running)
	for _, m := range ready {
		budgets := running.on(m.NodeName).budgetsInPlay()
		if slices.ContainsFunc(budgets, func(budget *policyv1.PodDisruptionBudget) bool { return inUse[budget.UID] }) {
			continue
		}
		first[m.Name] = true
		for _, budget := range budgets {
			inUse[budget.UID] = true
		}
	}
	return first
}

// budgetsInUse returns the budgets that the evictions of a drain, or of the autoscaler, still draw on.
func (h *Handover) budgetsInUse(now situation, running workloads) map[types.UID]bool {
	inUse := map[types.UID]bool{}
	for _, m := range now.machines {
		if d := h.drains[m.Name]; d != nil && d.evicting || now.leavesSoon(m) && now.isOwed(m) {
			for _, budget := range running.on(m.NodeName).budgetsInPlay() {
				inUse[budget.UID] = true
			}
		}
	}
	return inUse
}
