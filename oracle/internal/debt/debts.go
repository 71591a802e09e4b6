package debt

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/share"
)

// mostNamed is how many creditors the purpose of a debt names.
const mostNamed = 5

// Debts lists one debt for each cluster that gives way to a need. now is the real time of the scene.
func (s *Scene) Debts(now time.Time) (debts []model.Debt) {
	for _, owed := range s.Owed() {
		byCluster := map[string][]*share.Occupant{}
		for _, occupant := range slices.SortedFunc(slices.Values(owed.Occupants), share.NewestFirst) {
			byCluster[occupant.Cluster] = append(byCluster[occupant.Cluster], occupant)
		}
		for _, cluster := range slices.Sorted(maps.Keys(byCluster)) {
			debts = append(debts, s.debtOf(cluster, byCluster[cluster], owed, now))
		}
	}
	return debts
}

func (s *Scene) debtOf(cluster string, occupants []*share.Occupant, owed share.Owed, now time.Time) model.Debt {
	debt := model.Debt{
		Host: s.Host, Cluster: cluster, Reason: owed.Reason, Enforced: s.IsWilling(cluster, owed.Reason),
		By: owed.From, Overdue: owed.Overdue,
		Amount: share.SizeOf(occupants).Amount(), Machines: share.MachinesOf(occupants), Staying: s.staying(cluster),
	}
	if !owed.Overdue {
		debt.Remaining = s.Policy.Calendar.Until(owed.From, now)
	}
	var purposes []string
	for _, creditor := range owed.Creditors {
		switch isCluster := owed.Reason == model.ReasonGuarantee || owed.Reason == model.ReasonPriority; {
		case !isCluster:
			purposes = append(purposes, creditor.Name)
		case creditor.Name != cluster:
			debt.Creditors = append(debt.Creditors, creditor.Name)
			purposes = append(purposes, s.purposeOf(creditor.Name, owed))
			debt.By = s.notBeforeDemand(debt.By, creditor.Name)
		}
	}
	if len(purposes) > mostNamed {
		purposes = append(purposes[:mostNamed], "others")
	}
	debt.Purpose = strings.Join(purposes, " and ")
	if debt.Purpose == "" {
		debt.Purpose = "the rest of its own guarantee"
	}
	return debt
}

func (s *Scene) purposeOf(creditor string, owed share.Owed) string {
	if owed.Reason == model.ReasonPriority {
		return "the waiting pods of cluster " + creditor + ", which has a higher priority"
	}
	for _, moment := range s.Horizon {
		if moment.From.Equal(owed.From) && moment.Entitlement(creditor, nil).Claimed {
			return "a claim of cluster " + creditor
		}
	}
	return "the guarantee of cluster " + creditor
}

// notBeforeDemand moves a due time on to when a lender's pods began to wait, since it needed nothing before.
func (s *Scene) notBeforeDemand(due time.Time, creditor string) time.Time {
	since := s.Demands[creditor].Since
	if s.Policy.Clusters[creditor].Lend && !since.IsZero() && s.Policy.Calendar.Time(since).After(due) {
		return s.Policy.Calendar.Time(since)
	}
	return due
}

// staying lists the machines that a cluster's adapter keeps.
func (s *Scene) staying(cluster string) (machines []model.Machine) {
	for _, occupant := range s.Occupancy.Occupants {
		if occupant.Cluster == cluster && occupant.Stays != "" {
			machines = append(machines, *occupant.Machine)
		}
	}
	return machines
}
