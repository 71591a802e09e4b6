package handover

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/internal/fleet"
)

const reviewCondition = "debt check"

// noteNews asks for a review in this round if a machine has just become owed, so that its notice is not cut short.
func (h *Handover) noteNews(now situation) {
	for _, m := range now.machines {
		if now.isOwed(m) && h.timers.IsNew("noticed "+m.Name) {
			h.reviewDue = true
		}
	}
	if slices.ContainsFunc(now.machines, now.needsJudging) && h.timers.Lasted(reviewCondition, h.waits.DebtCheck) {
		h.reviewDue = true
	}
}

// review judges the owed machines by all that runs in the cluster. It marks those that must stay, and starts a drain for the rest.
// It returns the machines whose evictions begin now. It stays due until it could read Kubernetes.
func (h *Handover) review(ctx context.Context, now situation) (inTurn map[string]bool, err error) {
	if h.kube == nil {
		h.reviewDue = false
		return nil, errors.New("the cluster owes machines, and the adapter cannot drain them: give it a kubeconfig, or inCluster")
	}
	running, err := readWorkloads(ctx, h.kube)
	if err != nil {
		return nil, err
	}
	h.reviewDue = false
	h.failures.forgetLifted(now.machines, running)
	chosen := choose(now, running, h.drains, &h.failures)
	err = h.updateMarks(ctx, chosen.marks)
	for _, m := range chosen.toDrain {
		h.startDrain(ctx, m, now.debts[m.Name])
	}
	h.judgeObstacles(now, running)
	return h.firstInTurn(now, running), err
}

func (h *Handover) startDrain(ctx context.Context, m fleet.Machine, owed debt) {
	if h.cluster.Fleet().Observing() {
		if owed.lasted {
			h.log.InfoContext(ctx, "would hand over a machine", "machine", m.Name, "node", m.NodeName, "for", owed.purpose)
			restartDebt(&h.timers, m.Name)
		}
		return
	}
	h.log.InfoContext(ctx, "handing over a machine", "machine", m.Name, "node", m.NodeName, "for", owed.purpose, "notice", owed.notice.Round(time.Second))
	h.uncordoner.expectCordon(m.Name)
	h.drains[m.Name] = &drain{
		kube: h.kube, machines: h.cluster.Machines, sets: h.cluster.Sets, events: &h.events,
		patience: h.waits.DrainPatience, replaces: m.Name == h.replacement.Machine,
	}
}

// timeRemovals returns the machines whose removal by the autoscaler has stalled. A budget can block its drain for ever.
func (h *Handover) timeRemovals(machines []fleet.Machine, autoscaler Autoscaler) (stalled map[string]bool) {
	stalled = map[string]bool{}
	for _, m := range machines {
		if autoscaler.Removes[m.Name] && !m.Removing {
			stalled[m.Name] = h.timers.Held("being removed "+m.Name) >= drainTimeout
		}
	}
	return stalled
}

// awaitRemoval keeps every debt from lasting while the autoscaler removes a machine that may pay it.
// The oracle then has Waits.Debt to notice that the machine has gone.
func (h *Handover) awaitRemoval(now situation) error {
	awaited := now.awaitedRemoval()
	if awaited == "" {
		return nil
	}
	for name, owed := range now.debts {
		restartDebt(&h.timers, name)
		owed.lasted, owed.pressing = false, false
		now.debts[name] = owed
	}
	return fmt.Errorf("no machine is handed over until %s has left, for up to %s", awaited, drainTimeout)
}
