package ledger

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/book"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/share"
)

// shareBound is what the asker's own limit and the other clusters' guarantees allow, at every moment of a horizon.
// It is not in force on a node that no terms name. tallyAt gives the node's charges at each moment.
func (n Node) shareBound(horizon []share.Moment, tallyAt func(time.Time) book.Tally, shape model.Shape, asker string) (_ model.Bound, inForce bool) {
	if !slices.ContainsFunc(horizon, share.Moment.HasTerms) {
		return model.Bound{}, false
	}
	size := n.Book.SizeOf(shape)
	var (
		tightest model.Bound
		ownNow   model.Room
	)
	for i, moment := range horizon {
		tally := tallyAt(moment.From)
		entitlements := share.Entitlements(moment.Quotas, tally.CertainUse())
		own := moment.Entitlement(asker, tally.Use())
		if i == 0 {
			tightest, ownNow = limitBound(own, size), own.Unused
		}
		for _, left := range keepForOthers(tally, entitlements, asker).Limits(shape) {
			// Taking what one is guaranteed, now or then, is no borrowing. Without this,
			// two clusters that are both short would each keep the free room from the other.
			each := size.Only(left.Limit)
			fits := max(left.Fits, ownNow.Fits(each), own.Unused.Fits(each))
			tightest = model.Tightest(tightest, model.Bound{Fits: fits, Reason: func() string {
				kept := describeKept(entitlements, asker, left.Limit)
				switch {
				case kept == "":
					return left.Reason()
				case i == 0:
					return fmt.Sprintf("%s; beside that, %s", kept, left.Reason())
				default:
					return fmt.Sprintf("from %s, %s; beside that, %s", n.state.cfg.Clock(moment.From), kept, left.Reason())
				}
			}})
		}
	}
	return tightest, true
}

func limitBound(own share.Entitlement, size model.Room) model.Bound {
	return model.Bound{Fits: own.FitsUnderLimit(size), Reason: func() string {
		limit, use := own.Limit.Amount(), own.Use.Amount()
		return fmt.Sprintf("cluster %s is limited to %s and %d vCPUs on this host, and uses %s and %d",
			own.Cluster, limit.Memory, limit.CPUs, use.Memory, use.CPUs)
	}}
}

// keepForOthers charges the other clusters' unused guarantees.
func keepForOthers(tally book.Tally, entitlements share.Table, asker string) book.Tally {
	return tally.Keeping(func(keep func(model.Room, []model.Batch) bool) {
		for other := range entitlements.KeptFrom(asker) {
			if !keep(other.Unused, other.Batches) {
				return
			}
		}
	})
}

// describeKept says for whom one resource is kept. It is empty if none of it is.
func describeKept(entitlements share.Table, asker string, limit model.Limit) string {
	var parts []string
	for other := range entitlements.KeptFrom(asker) {
		if kept := other.Unused.Only(limit); len(kept) > 0 {
			parts = append(parts, kept.String()+" is kept for cluster "+other.Cluster)
		}
	}
	return strings.Join(parts, " and ")
}

// FitsAssuming counts the machines that would fit under a horizon, if the node came to be occupied like this.
func (n Node) FitsAssuming(occupancy share.Occupancy, horizon []share.Moment, shape model.Shape, asker string) int {
	tally := n.Book.Tally().Assuming(occupancy.Freed, occupancy.Use)
	fits := model.NoBound
	for _, limit := range tally.Limits(shape) {
		fits = min(fits, limit.Fits)
	}
	if bound, inForce := n.shareBound(horizon, func(time.Time) book.Tally { return tally }, shape, asker); inForce {
		fits = min(fits, bound.Fits)
	}
	return fits
}
