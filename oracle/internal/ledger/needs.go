package ledger

import (
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/share"
)

// Needs lists what is needed at each moment of a horizon.
func (n Node) Needs(occupancy share.Occupancy, horizon []share.Moment, now time.Time) []share.Need {
	needs := make([]share.Need, len(horizon))
	for i, moment := range horizon {
		needs[i] = n.NeedAt(occupancy, moment, now)
	}
	return needs
}

// NeedAt says for whom room on the node must be given back by one moment.
// There is one reason so far: a guarantee that is not in use. Another reason
// belongs here, as a function beside guaranteeCreditors that adds its own creditors.
func (n Node) NeedAt(occupancy share.Occupancy, moment share.Moment, now time.Time) share.Need {
	entitlements := share.Entitlements(moment.Quotas, occupancy.At(moment.From).Use)
	return share.Need{From: moment.From, Creditors: n.guaranteeCreditors(entitlements, now)}
}

// guaranteeCreditors are the clusters that could start a machine in the unused part of their guarantee.
// Nothing is owed to a cluster that could not use it.
func (n Node) guaranteeCreditors(entitlements share.Table, now time.Time) (creditors []share.Creditor) {
	smallest := n.smallestMachine()
	isTooLittle := func(part model.Part) bool {
		least := smallest.Of(part.Resource)
		return least == 0 || part.Amount < least
	}
	for _, entitled := range entitlements.Rows {
		lacks := entitled.Unused
		if slices.ContainsFunc(lacks, isTooLittle) {
			lacks = slices.DeleteFunc(slices.Clone(lacks), isTooLittle)
		}
		if len(lacks) > 0 && n.couldGrow(entitled, now) {
			creditors = append(creditors, share.Creditor{Name: entitled.Cluster, Lacks: lacks, Batches: entitled.Batches})
		}
	}
	return creditors
}

func (n Node) couldGrow(entitled share.Entitlement, now time.Time) bool {
	canBuildSome := slices.ContainsFunc(entitled.Batches, func(batch model.Batch) bool { return batch.Buildable })
	isFrozen := n.state.frozen(n.Host(), entitled.Cluster, now) != nil
	return canBuildSome && !isFrozen && !n.state.OmniLacks(entitled.Cluster)
}

// smallestMachine is, for each resource, the least that any class of the host takes of it.
func (n Node) smallestMachine() (smallest model.Room) {
	for _, class := range n.state.catalog.classesOn[n.Host()] {
		p := n.state.catalog.placeClass(class.Name)
		if p.host == "" {
			continue
		}
		for _, part := range n.Book.SizeOf(p.shape) {
			least := smallest.Of(part.Resource)
			if part.Amount > 0 && (least == 0 || part.Amount < least) {
				smallest.Add(model.Room{{Resource: part.Resource, Amount: part.Amount - least}})
			}
		}
	}
	return smallest
}
