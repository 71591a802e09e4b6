package debt

import (
	"maps"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/share"
)

// passingHold is how soon a hold must end for a priority to wait for its room.
const passingHold = 5 * time.Minute

// outlook is one moment's entitlements and free room.
type outlook struct {
	share.Table
	free model.Room
}

// priorityCauses are for the clusters whose pods wait: first within their guarantees, and then beyond them. They are due at once.
func (s *Scene) priorityCauses() (causes []share.Cause) {
	if !slices.ContainsFunc(s.Horizon[0].Quotas, share.Quota.Outranks) {
		return nil
	}
	var outlooks []outlook
	for _, moment := range s.Horizon {
		then := s.withoutPassing(s.at(moment))
		outlooks = append(outlooks, outlook{share.Entitlements(moment, then.Use, func() model.Room { return then.Free }), then.Free})
	}
	byPriority := map[int][]string{}
	for _, entitled := range outlooks[0].Rows {
		if !entitled.Outranks() || !s.CanGrow(entitled.Cluster) {
			continue
		}
		if len(entitled.WaitingWithinGuarantee()) > 0 {
			causes = append(causes, s.priorityCause(entitled.Priority, s.needWithinGuarantee(entitled, outlooks[0])))
		}
		if len(entitled.Pressing) > 0 {
			byPriority[entitled.Priority] = append(byPriority[entitled.Priority], entitled.Cluster)
		}
	}
	for _, priority := range slices.Backward(slices.Sorted(maps.Keys(byPriority))) {
		causes = append(causes, s.priorityCause(priority, s.priorityNeed(byPriority[priority], outlooks)))
	}
	return causes
}

func (s *Scene) priorityCause(priority int, need share.Need) share.Cause {
	isLower := func(occupant *share.Occupant) bool {
		return s.Policy.Clusters[occupant.Cluster].Priority < priority && s.servesAll(need.Creditors, occupant)
	}
	cause := share.Cause{Reason: model.ReasonPriority, Needs: []share.Need{need}, Role: s.roleIf(model.ReasonPriority, isLower)}
	s.placeAll(cause.Needs, cause.Role)
	return cause
}

// withoutPassing frees what may be gone before a drain could end: short holds, and a rise in the host's own use that has not lasted.
func (s *Scene) withoutPassing(then share.Occupancy) share.Occupancy {
	then = then.At(s.At.Add(passingHold))
	then.Free = s.afterPassing(then.Free)
	return then
}

// needWithinGuarantee is usually met by the debts for that guarantee. It is not if the borrower gives way only to a priority.
// A cluster may take its guarantee from any free room, so only others who wait for theirs stand in its way.
func (s *Scene) needWithinGuarantee(entitled share.Entitlement, now outlook) share.Need {
	need := share.Need{
		From: s.Policy.Calendar.Time(s.Demands[entitled.Cluster].Since), Overdue: true, Free: now.free,
		Creditors: []share.Creditor{{Name: entitled.Cluster, Lacks: entitled.WaitingWithinGuarantee(), Batches: entitled.Demand.Batches}},
	}
	for _, other := range now.Rows {
		if other.Cluster != entitled.Cluster {
			need.Free = need.Free.Minus(other.WaitingWithinGuarantee())
		}
	}
	return need
}

// priorityNeed is that of some clusters of one priority. A machine is granted only if it fits at every
// moment of the horizon, so the need takes the least that any moment allows.
func (s *Scene) priorityNeed(clusters []string, outlooks []outlook) share.Need {
	need := share.Need{Overdue: true}
	for _, cluster := range clusters {
		now := outlooks[0].Of(cluster)
		lacks := now.Waiting()
		for _, then := range outlooks {
			entitled := then.Of(cluster)
			lacks = lacks.AtMost(entitled.Unused.Plus(entitled.Pressing))
		}
		need.Creditors = append(need.Creditors, share.Creditor{Name: cluster, Lacks: lacks, Batches: now.Demand.Batches})
		if since := s.Policy.Calendar.Time(s.Demands[cluster].Since); since.After(need.From) {
			need.From = since
		}
	}
	for i, then := range outlooks {
		left := then.free
		var others []share.Creditor
		for kept := range then.WishedFrom(clusters[0], s.Census) {
			if isTheirOwn := kept.Reason != model.ReasonHost && slices.Contains(clusters, kept.Name); !isTheirOwn {
				left, others = left.Minus(kept.Lacks), append(others, kept.Creditor)
			}
		}
		onNodes, _ := s.keptOnNodes(left, others)
		left = left.Minus(onNodes)
		if i == 0 {
			need.Free = left
		}
		need.Free = lesser(need.Free, left)
	}
	return need
}

// lesser returns the smaller of two rooms in each resource. Unlike AtMost, it takes negative amounts.
func lesser(a, b model.Room) model.Room { return a.Minus(a.Minus(b).Beyond(nil)) }
