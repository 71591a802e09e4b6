package ledger

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/headroom-oracle/headroom/oracle/internal/book"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/share"
)

// mostNamedKeepers is how many of those for whom room is kept a reason names.
const mostNamedKeepers = 5

func (n OnHost) shareBound(horizon []share.Moment, fit model.Fit, asker string) (_ model.Bound, inForce bool) {
	return n.shareBoundOn(n.TallyAt, horizon, fit.Shape, asker)
}

// shareBoundOn is what the asker's own limit, and the room that is kept from it, allow at every moment of a horizon.
// tallyAt gives the host's charges at each moment.
func (n OnHost) shareBoundOn(tallyAt func(share.Moment) book.Tally, horizon []share.Moment, shape model.Shape, asker string) (_ model.Bound, inForce bool) {
	if !slices.ContainsFunc(horizon, share.Moment.HasTerms) {
		return model.Bound{}, false
	}
	size := n.Book.SizeOf(shape)
	var (
		tightest model.Bound
		ownNow   model.Room
	)
	for i, moment := range horizon {
		tally := tallyAt(moment)
		entitlements, own := EntitlementsOn(tally, moment, asker)
		if i == 0 {
			tightest, ownNow = limitBound(own, size), own.Unused
		}
		for _, left := range n.keepForOthers(tally, entitlements, asker).Limits(shape) {
			// Taking what one is guaranteed, now or then, is no borrowing. Without this,
			// two clusters that are both short would each keep the free room from the other.
			about := left.Limit
			if about == model.LimitNodes {
				about = model.LimitMemory
			}
			each := size.Only(about)
			fits := max(left.Fits, ownNow.Fits(each), own.Unused.Fits(each))
			tightest = model.Tightest(tightest, model.Bound{Fits: fits, Reason: func() string {
				kept := describeKept(entitlements, asker, about)
				if moment.FloorRise > 0 && left.Limit == model.LimitMemory {
					kept = strings.TrimSuffix(fmt.Sprintf("the ARC floor is %s and %s", moment.Floor, kept), " and ")
				}
				if kept == "" {
					return left.Reason()
				}
				return n.state.fromMoment(i, moment, kept+"; beside that, "+left.Reason())
			}})
		}
	}
	return tightest, true
}

// EntitlementsOn returns everybody's entitlements, and the asker's own. Where it is in doubt whether room is
// still in use, it counts as kept for the others, and as used by the asker.
func EntitlementsOn(tally book.Tally, moment share.Moment, asker string) (_ share.Table, own share.Entitlement) {
	return share.Entitlements(moment, tally.CertainUse(), tally.FreeSoon), moment.Entitlement(asker, tally.Use())
}

// fromMoment dates a reason that is about a later moment of a horizon.
func (s *State) fromMoment(index int, moment share.Moment, reason string) string {
	if index == 0 {
		return reason
	}
	return fmt.Sprintf("from %s, %s", s.cfg.Clock(moment.From), reason)
}

func limitBound(own share.Entitlement, size model.Room) model.Bound {
	return model.Bound{Fits: own.FitsUnderLimit(size), Reason: func() string {
		limit, use := own.Limit.Amount(), own.Use.Amount()
		return fmt.Sprintf("cluster %s is limited to %s and %d vCPUs on this host, and uses %s and %d",
			own.Cluster, limit.Memory, limit.CPUs, use.Memory, use.CPUs)
	}}
}

// keepForOthers charges the room that is kept from the asker. On a host with nodes, it also keeps any room in own.
func (n OnHost) keepForOthers(tally book.Tally, entitlements share.Table, asker string, own ...share.Creditor) book.Tally {
	if n.Book.Grid() == nil {
		return tally.Keeping(roomsOf(entitlements.KeptFrom(asker), nil))
	}
	hasBorrowed := func(cluster string) bool { return len(entitlements.Of(cluster).Borrowed()) > 0 }
	return tally.KeepingOnNodes(roomsOf(entitlements.WishedFrom(asker, tally.Census()), own), hasBorrowed)
}

func roomsOf(kept iter.Seq[share.Kept], more []share.Creditor) iter.Seq2[model.Room, []model.Batch] {
	return func(yield func(model.Room, []model.Batch) bool) {
		for each := range kept {
			if !yield(each.Lacks, each.Batches) {
				return
			}
		}
		for _, each := range more {
			if !yield(each.Lacks, each.Batches) {
				return
			}
		}
	}
}

// describeKept says for whom one resource is kept. It is empty if none of it is.
func describeKept(entitlements share.Table, asker string, limit model.Limit) string {
	whom := map[model.Reason]string{
		model.ReasonGuarantee: "cluster ", model.ReasonPriority: "the waiting pods of cluster ", share.ForSuccessor: "a replacement in cluster ",
	}
	var parts []string
	for kept := range entitlements.KeptFrom(asker) {
		room := kept.Lacks.Only(limit)
		if len(room) == 0 {
			continue
		}
		if len(parts) == mostNamedKeepers {
			return strings.Join(parts, " and ") + " and more for others"
		}
		parts = append(parts, room.String()+" is kept for "+whom[kept.Reason]+kept.Name)
	}
	return strings.Join(parts, " and ")
}

// FitsAssuming implements Commons.
func (n OnHost) FitsAssuming(occupancy share.Occupancy, horizon []share.Moment, fit model.Fit, asker string) int {
	assumed := n.Book.Tally().Assuming(occupancy.Freed, occupancy.Use)
	tallyAt := func(moment share.Moment) book.Tally { return assumed.WithFloorRaisedBy(moment.Rise()) }
	fits := model.NoBound
	for _, limit := range tallyAt(horizon[0]).Limits(fit.Shape) {
		fits = min(fits, limit.Fits)
	}
	if bound, inForce := n.shareBoundOn(tallyAt, horizon, fit.Shape, asker); inForce {
		fits = min(fits, bound.Fits)
	}
	return fits
}
