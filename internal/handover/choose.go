package handover

import (
	"cmp"
	"fmt"

	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/omniconn"
)

// mark says why a machine must stay. An empty reason takes the mark off.
type mark struct{ machine, why string }

// choice is what to do about the machines that are owed.
type choice struct {
	// marks holds those that have changed.
	marks   []mark
	toDrain []fleet.Machine
}

// choose says which of the owed machines must stay, and which get a drain. It changes nothing.
// It judges no disruption budget, since some lift only after the cordon.
func choose(now situation, running workloads, drains map[string]*drain, failed *failures) choice {
	var chosen choice
	// Once one node is cordoned, all must be, or its pods could move to a node that goes next.
	mayCordon := now.awaitedRemoval() == "" || len(drains) > 0
	for _, m := range now.machines {
		if now.leavesSoon(m) || !now.needsJudging(m) {
			continue
		}
		why := ""
		if now.stalled[m.Name] {
			why = fmt.Sprintf("its autoscaler has been removing it for over %s: see what blocks that drain", drainTimeout)
		} else if drains[m.Name] == nil {
			why = cmp.Or(now.autoscaler.Keeps[m.Name], m.Pinned, protection(m, now.debts[m.Name], running), failed.reason(m.Name))
		}
		if why != m.Annotations[omniconn.AnnotationKeep] {
			chosen.marks = append(chosen.marks, mark{machine: m.Name, why: why})
		}
		// A drain that began before a restart goes on, or its node would stay cordoned with no end in sight.
		if why == "" && drains[m.Name] == nil && now.isOwed(m) && (mayCordon || stageOf(m) != "") {
			chosen.toDrain = append(chosen.toDrain, m)
		}
	}
	return chosen
}

// protection says which do-not-disrupt mark keeps a machine, or is empty.
// A marked pod that may end within the notice does not, unless the machine has had that chance.
func protection(m fleet.Machine, owed debt, running workloads) string {
	seen := running.on(m.NodeName)
	switch {
	case seen.node == nil:
		return ""
	case owed.notice > 0 && !isMarkedToStay(m):
		return doNotDisrupt(seen.node, filter(seen.pods, runsUntilStopped))
	}
	return doNotDisrupt(seen.node, seen.pods)
}
