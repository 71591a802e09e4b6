package handover

import (
	"slices"

	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/omniconn"
)

// This file keeps drains from being undone by a restart of the oracle.
//
// A new oracle has heard no demand yet, and must see a shortage last before it asks for anything.
// To uncordon meanwhile would fill the nodes again, and their pods would be evicted twice.

func awaitingCondition(machine string) string { return "awaits the oracle " + machine }

// awaitOracle keeps a debt from being over, if the oracle may have restarted while pods were being evicted.
// By default that lasts three minutes from its last return: the host's usual patience, and a minute to measure the host.
func (h *Handover) awaitOracle(now situation) {
	// The oracle may well have restarted together with this adapter.
	isFirstRound := h.awaiting == nil
	anyEvicts := slices.ContainsFunc(now.machines, h.isEvicting)
	awaited := h.awaiting
	h.awaiting = map[string]bool{}
	for _, m := range now.machines {
		told := now.debts[m.Name]
		switch hasBegun := h.drains[m.Name] != nil || stageOf(m) != ""; {
		case told.owed || !hasBegun:
		case told.unknown || isFirstRound:
			h.awaiting[m.Name] = awaited[m.Name] || anyEvicts
		case awaited[m.Name]:
			h.awaiting[m.Name] = h.timers.Held(awaitingCondition(m.Name)) < h.waits.DrainPatience+h.waits.Debt
		}
		told.over = told.over && !h.awaiting[m.Name]
		now.debts[m.Name] = told
	}
}

// isEvicting also knows of the evictions that an earlier run began.
func (h *Handover) isEvicting(m fleet.Machine) bool {
	d := h.drains[m.Name]
	return d != nil && d.evicting || stageOf(m) == omniconn.HandoverEvicting
}
