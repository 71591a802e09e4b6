package debt

import (
	"maps"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/share"
)

// LimitNotice says since what calendar time a cluster has been over its limit.
type LimitNotice struct {
	Since time.Time
	// Limit is the one that was last in force. It is nil if that is not known.
	Limit model.Room
}

// limitCauses has one cause for each cluster that is over its limit. It is due lead after that began.
func (s *Scene) limitCauses() (causes []share.Cause) {
	for _, cluster := range slices.Sorted(maps.Keys(s.LimitNotices)) {
		over := s.OverLimit(cluster)
		if len(over) == 0 {
			continue
		}
		need := s.needFrom(s.LimitNotices[cluster].Since.Add(s.Policy.Lead))
		need.Creditors, need.InPart = []share.Creditor{{Name: "its own limit", Lacks: over}}, true
		counts := countsTowardsLimit(cluster)
		causes = append(causes, share.Cause{
			Reason: model.ReasonLimit, Needs: []share.Need{need}, Role: s.roleIf(model.ReasonLimit, counts), Helps: counts,
		})
	}
	return causes
}

// OverLimit is how far a cluster's machines are over its limit at every moment of the horizon.
// So none is drained for a limit that is about to rise.
func (s *Scene) OverLimit(cluster string) model.Room {
	isOver := len(s.Horizon[0].Entitlement(cluster, s.Occupancy.Use).OverLimit()) > 0
	if !isOver || !s.IsWilling(cluster, model.ReasonLimit) {
		return nil
	}
	var machines model.Room
	counts := countsTowardsLimit(cluster)
	for _, occupant := range s.Occupancy.Occupants {
		if counts(occupant) {
			machines.Add(occupant.Size)
		}
	}
	over := machines
	for _, moment := range s.Horizon {
		over = over.AtMost(moment.Entitlement(cluster, map[string]model.Room{cluster: machines}).OverLimit())
	}
	return over
}

// countsTowardsLimit leaves out reservations and stranded machines. They refuse growth, and must not cost their own cluster a node.
func countsTowardsLimit(cluster string) func(*share.Occupant) bool {
	return func(occupant *share.Occupant) bool {
		return occupant.Cluster == cluster && occupant.IsWorker() && occupant.Line != model.LineHeld && !occupant.Stranded
	}
}
