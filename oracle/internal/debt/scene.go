// Package debt says who owes what, and why.
//
// Each reason to owe is one function here, which turns a [Scene] into a [share.Cause]: somebody's needs, and who can be asked.
// [share.GiveWay] then picks the machines for all of them.
package debt

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/grid"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/share"
)

// Scene is one host, or all the ready-made machines, at one time.
type Scene struct {
	// Host is empty for the ready-made machines.
	Host   string
	Policy *model.Policy
	// At is the calendar time, and Horizon the terms from then on.
	At        time.Time
	Horizon   []share.Moment
	Occupancy share.Occupancy

	// Smallest is, for each resource, the least that any machine takes of it.
	Smallest model.Room
	// CanGrow is false for a cluster that is frozen, or is not in Omni.
	CanGrow func(cluster string) bool
	// CanUse says whether a cluster could start a machine in an occupant's place. If it is nil, any could.
	CanUse func(cluster string, occupant *share.Occupant) bool
	// Demands are by cluster.
	Demands map[string]model.DemandReport
	// LimitNotices has an entry for each cluster that owes for its limit.
	LimitNotices map[string]LimitNotice
	// Memories has one entry for each node.
	Memories []Memory
	// Passing is taken by a rise outside Omni that has not lasted the patience, or is charged
	// on a node only in case an ordered machine lands there. No machine is owed for that.
	Passing model.Room
	// Grid and Census are nil unless the host is counted node by node.
	Grid   *grid.Grid
	Census model.Census
	// Awaited are the nodes that have just gone out. Nothing is owed for a machine that one of them could build.
	Awaited []string
	// AskAgain counts on the machines that their adapters keep for now.
	AskAgain bool
}

// Owed says which occupants must go, for what, and by when.
func (s *Scene) Owed() []share.Owed {
	needs := make([]share.Need, len(s.Horizon))
	for i, moment := range s.Horizon {
		needs[i] = s.GuaranteeNeed(moment)
	}
	return s.OwedFor(needs)
}

// OwedFor is Owed for a caller that has the GuaranteeNeed of each moment already.
func (s *Scene) OwedFor(guaranteeNeeds []share.Need) []share.Owed {
	// Of causes that are due together, those come first whose machines would go in any case.
	causes := slices.Concat(s.limitCauses(), s.memoryCauses(), []share.Cause{s.guaranteeCause(guaranteeNeeds), s.claimsCause()}, s.priorityCauses())
	return share.GiveWay(s.Occupancy, s.Horizon, causes, s.leastToLose)
}

// HasOtherCause says that something but a guarantee may be owed.
func (s *Scene) HasOtherCause() bool {
	causes := slices.Concat(s.limitCauses(), s.memoryCauses(), []share.Cause{s.claimsCause()}, s.priorityCauses())
	return slices.ContainsFunc(causes, share.Cause.IsShort)
}

// IsWilling says that a cluster has opted in to give way here for a reason.
func (s *Scene) IsWilling(cluster string, reason model.Reason) bool {
	return s.Policy.Of(cluster).Reclaim.On(s.Host, reason)
}

// roleFor says who can be asked for a reason. An adapter removes the machines that it made.
// Nobody ends a hold because it is owed, so a debt that counted on one would leave the borrowed machines where they are.
func (s *Scene) roleFor(reason model.Reason, occupant *share.Occupant) share.Role {
	isWilling := s.IsWilling(occupant.Cluster, reason)
	isRemovable := occupant.Removable || (s.AskAgain && occupant.Stays != "")
	switch {
	case !occupant.IsWorker():
		return share.Exempt
	case !isWilling && reason != model.ReasonGuarantee:
		// Only a guarantee makes a debt for a cluster that has not opted in.
		return share.Exempt
	case !isRemovable:
		return share.Fixed
	case !isWilling:
		return share.Unwilling
	default:
		return share.Removable
	}
}

// roleIf is roleFor for the occupants that pass a test, and exempts the others.
func (s *Scene) roleIf(reason model.Reason, isAsked func(*share.Occupant) bool) func(*share.Occupant) share.Role {
	return func(occupant *share.Occupant) share.Role {
		if !isAsked(occupant) {
			return share.Exempt
		}
		return s.roleFor(reason, occupant)
	}
}

// servesAll says that each of some clusters could use an occupant's room.
func (s *Scene) servesAll(creditors []share.Creditor, occupant *share.Occupant) bool {
	return s.CanUse == nil || !slices.ContainsFunc(creditors, func(creditor share.Creditor) bool {
		wantsIt := len(creditor.Lacks.AtMost(occupant.Size)) > 0
		return wantsIt && !s.CanUse(creditor.Name, occupant)
	})
}

// leastToLose orders the machines that could pay. A handover that has begun goes on, so that the choice holds still.
func (s *Scene) leastToLose(a, b *share.Occupant) int {
	lossA, lossB := s.lossOf(a), s.lossOf(b)
	return cmp.Or(cmp.Compare(lossA.rank, lossB.rank), cmp.Compare(lossA.priority, lossB.priority), cmp.Compare(lossA.pods, lossB.pods))
}

// loss is what it would cost to take a machine.
type loss struct{ rank, priority, pods int }

// The ranks of a loss.
const (
	rankEvicting = iota
	rankFailed
	rankEmpty
	rankCordoned
	rankBusy
)

func (s *Scene) lossOf(occupant *share.Occupant) loss {
	pods := math.MaxInt
	if counted := s.Demands[occupant.Cluster].Pods; len(counted) > 0 {
		pods = counted[occupant.Set]
	}
	switch {
	case occupant.Handover == model.HandoverEvicting:
		return loss{rank: rankEvicting}
	case occupant.State == model.MachineFailed:
		return loss{rank: rankFailed}
	case pods == 0:
		return loss{rank: rankEmpty}
	case occupant.Handover == model.HandoverCordoned:
		return loss{rank: rankCordoned}
	default:
		return loss{rankBusy, s.Policy.Clusters[occupant.Cluster].Priority, pods}
	}
}

// at returns the host as it will be at a moment, without the holds that have ended and under that moment's ARC floor.
func (s *Scene) at(moment share.Moment) share.Occupancy {
	then := s.Occupancy.At(moment.From)
	then.Free = then.Free.Minus(moment.Rise())
	return then
}

// needFrom starts a need that is due at a calendar time.
func (s *Scene) needFrom(due time.Time) share.Need {
	return share.Need{From: due, Overdue: !due.After(s.At)}
}
