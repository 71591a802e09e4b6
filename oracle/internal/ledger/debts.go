package ledger

import (
	"maps"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/share"
)

// Debts lists what is owed on every node whose views are fresh, and whose provider could use the room.
func (s *State) Debts(now time.Time) (debts []model.Debt) {
	for n := range s.Nodes() {
		horizon := n.Horizon(now)
		if !slices.ContainsFunc(horizon, share.Moment.HasTerms) {
			continue
		}
		if s.freshness(n.host, now).Stale || s.omni.reportsOffline(n.Book.Config().ProviderID) {
			continue
		}
		occupancy := n.WithoutDoubtful(n.Occupancy())
		needs := n.Needs(occupancy, horizon, now)
		for i, owed := range share.GiveWay(occupancy, horizon, needs, Debtors) {
			isOverdue := i == 0
			debts = append(debts, n.debtsOf(owed, needs[i], isOverdue)...)
		}
	}
	return debts
}

// WithoutDoubtful leaves out the reservations that may well belong on another host. They refuse growth, and must cost nobody a node.
func (n Node) WithoutDoubtful(occupancy share.Occupancy) share.Occupancy {
	hostless := n.state.reservations.hostless
	if hostless.Len() == 0 {
		return occupancy
	}
	return occupancy.Without(func(occupant *share.Occupant) bool {
		_, isHostless := hostless.Get(occupant.Reservation)
		return isHostless
	})
}

// Debtors are the clusters' workers. An adapter removes the machines that it made, and those with least to lose go first.
// Nobody ends a hold because it is owed, so a debt that counted on one would leave the borrowed machines where they are.
var Debtors = share.Choice{
	Role: func(occupant *share.Occupant) share.Role {
		switch {
		case !occupant.IsWorker():
			return share.Exempt
		case occupant.Removable:
			return share.Removable
		default:
			return share.Fixed
		}
	},
	Order: func(a, b *share.Occupant) int { return muchToLose(a) - muchToLose(b) },
}

// muchToLose is 0 for a failed machine, which runs no pod, and 1 for any other.
func muchToLose(occupant *share.Occupant) int {
	if occupant.State == model.MachineFailed {
		return 0
	}
	return 1
}

// debtsOf makes one debt for each cluster that gives way to a need.
func (n Node) debtsOf(owed []*share.Occupant, need share.Need, isOverdue bool) (debts []model.Debt) {
	byCluster := map[string][]*share.Occupant{}
	for _, occupant := range slices.SortedFunc(slices.Values(owed), share.NewestFirst) {
		byCluster[occupant.Cluster] = append(byCluster[occupant.Cluster], occupant)
	}
	for _, cluster := range slices.Sorted(maps.Keys(byCluster)) {
		debt := model.Debt{
			Host: n.Host(), Cluster: cluster, By: need.From, Overdue: isOverdue,
			Amount: share.SizeOf(byCluster[cluster]).Amount(), Machines: share.MachinesOf(byCluster[cluster]),
		}
		for _, creditor := range need.Creditors {
			if creditor.Name != cluster {
				debt.Creditors = append(debt.Creditors, creditor.Name)
			}
		}
		debts = append(debts, debt)
	}
	return debts
}
