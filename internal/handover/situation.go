package handover

import (
	"slices"

	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/omniconn"
)

// situation is what one round knows of the cluster's machines.
type situation struct {
	machines   []fleet.Machine
	debts      map[string]debt
	autoscaler Autoscaler
	// stalled holds the machines that the autoscaler has been removing for longer than a drain may take.
	stalled map[string]bool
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

// leavesSoon says that a machine is leaving, and that others may wait for that.
func (s situation) leavesSoon(m fleet.Machine) bool { return s.isLeaving(m) && !s.stalled[m.Name] }

// awaitedRemoval names a machine that the autoscaler is removing and that the oracle still counts on, or is empty.
// That one may well pay the debt, so no other is given up until it has gone or has stalled.
func (s situation) awaitedRemoval() string {
	if !slices.ContainsFunc(s.machines, s.isOwed) {
		return ""
	}
	for _, m := range s.machines {
		if s.leavesSoon(m) && !m.Removing && !s.isOwed(m) {
			return m.Name
		}
	}
	return ""
}

// owesNothing says that every debt is known to be over.
func (s situation) owesNothing() bool {
	return !slices.ContainsFunc(s.machines, func(m fleet.Machine) bool { return !s.debts[m.Name].over })
}

// needsJudging also holds for a machine that is no longer owed and has a mark, which must come off in time.
func (s situation) needsJudging(m fleet.Machine) bool { return s.isOwed(m) || isMarkedToStay(m) }

func isMarkedToStay(m fleet.Machine) bool {
	_, marked := m.Annotations[omniconn.AnnotationKeep]
	return marked
}
