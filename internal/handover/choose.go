package handover

import (
	"cmp"
	"slices"

	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/omniconn"
)

// situation is what one round knows of the cluster's machines.
type situation struct {
	machines   []fleet.Machine
	debts      map[string]debt
	autoscaler Autoscaler
}

func (s situation) machine(name string) (fleet.Machine, bool) {
	for _, m := range s.machines {
		if m.Name == name {
			return m, true
		}
	}
	return fleet.Machine{}, false
}

func (s situation) isOwed(m fleet.Machine) bool { return s.debts[m.Name].owed }

// isLeaving says that a machine goes whatever the handover does.
func (s situation) isLeaving(m fleet.Machine) bool { return m.Removing || s.autoscaler.Removes[m.Name] }

// needsJudging also holds for a machine that is no longer owed and has a mark, which must come off in time.
func (s situation) needsJudging(m fleet.Machine) bool { return s.isOwed(m) || isMarkedToStay(m) }

func isMarkedToStay(m fleet.Machine) bool {
	_, marked := m.Annotations[omniconn.AnnotationKeep]
	return marked
}

// mark says why a machine must stay. An empty reason takes the mark off.
type mark struct{ machine, why string }

// choice is what to do about the machines that are owed.
type choice struct {
	// marks holds those that have changed.
	marks   []mark
	toDrain []fleet.Machine
	// waitFor names a machine that the autoscaler is removing and that the oracle still counts on.
	// That one may well pay the debt, so no new drain starts until it has gone.
	waitFor string
}

// choose judges the owed machines. It changes nothing.
func choose(now situation, running workloads, drains map[string]*drain, failures map[string]string) choice {
	var (
		chosen        choice
		due           []fleet.Machine
		drainingNodes []string
	)
	owesAny := slices.ContainsFunc(now.machines, now.isOwed)
	for _, m := range now.machines {
		switch {
		case m.Removing || drains[m.Name] != nil:
			drainingNodes = append(drainingNodes, m.NodeName)
		case now.autoscaler.Removes[m.Name]:
			drainingNodes = append(drainingNodes, m.NodeName)
			if owesAny && !now.isOwed(m) {
				chosen.waitFor = m.Name
			}
		case now.needsJudging(m):
			why := cmp.Or(now.autoscaler.Keeps[m.Name], m.Pinned, running.obstacleOn(m.NodeName), failures[m.Name])
			switch {
			case why != m.Annotations[omniconn.AnnotationKeep]:
				chosen.marks = append(chosen.marks, mark{machine: m.Name, why: why})
			case why != "" || !now.debts[m.Name].due:
			case running.hasDrainBegun(m.NodeName):
				// It had its turn before a restart. To wait again would leave it cordoned with no end in sight.
				chosen.toDrain = append(chosen.toDrain, m)
				drainingNodes = append(drainingNodes, m.NodeName)
			default:
				due = append(due, m)
			}
		}
	}
	if chosen.waitFor == "" {
		chosen.toDrain = append(chosen.toDrain, running.firstInTurn(due, drainingNodes)...)
	}
	return chosen
}
