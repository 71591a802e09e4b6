package ledger

import (
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/share"
)

// Needs lists the reasons for which room on the node must be given back, in the order of their times.
// There is one reason so far: a guarantee that is not in use, now or at a change within the lead time.
// Another reason belongs here, as a function beside guaranteeNeed.
func (n Node) Needs(occupancy share.Occupancy, horizon []share.Moment, now time.Time) []share.Need {
	smallest := n.smallestMachine()
	needs := make([]share.Need, len(horizon))
	for i, moment := range horizon {
		needs[i] = n.guaranteeNeed(share.Entitlements(moment.Quotas, occupancy.At(moment.From).Use), smallest, now)
		needs[i].From = moment.From
	}
	return needs
}

// guaranteeNeed has the clusters that could start a machine in the unused part of their guarantee.
// Nothing is owed to a cluster that could not use it.
func (n Node) guaranteeNeed(entitlements share.Table, smallest model.Room, now time.Time) (need share.Need) {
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
			need.Creditors = append(need.Creditors, share.Creditor{Name: entitled.Cluster, Lacks: lacks, Batches: entitled.Batches})
		}
	}
	return need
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
