package ledger

import (
	"maps"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/book"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/share"
)

// talliesBesideKept has, for each moment of the horizon, the charges and all the room that a new reservation should leave whole.
// That includes the rest of its own cluster's guarantee.
func (n OnHost) talliesBesideKept(r model.Reservation, now time.Time) (tallies []book.Tally) {
	for _, moment := range n.Horizon(now) {
		tally := n.TallyAt(moment)
		entitlements, own := EntitlementsOn(tally, moment, r.Cluster)
		after := moment.Entitlement(r.Cluster, map[string]model.Room{r.Cluster: own.Use.Plus(n.Book.SizeOf(r.Shape).Times(r.Count))})
		census := maps.Clone(tally.Census())
		census[model.ClusterClass{Cluster: r.Cluster, Class: r.Class}] += r.Count
		rest := share.Creditor{Lacks: after.Unused, Batches: after.Wishes(census)}
		tallies = append(tallies, n.keepForOthers(tally, entitlements, r.Cluster, rest))
	}
	return tallies
}

// fitUnpinned lowers a fit for a writer that leaves the nodes to the provider, which may put every machine on the fullest.
func (s *State) fitUnpinned(fit model.Fit, cluster string, now time.Time) model.Fit {
	n, isOnHost := s.OnHost(fit.Host)
	if !isOnHost || n.Book.Grid() == nil || fit.Fits == 0 {
		return fit
	}
	limits := n.Book.Tally().Unpinned().Limits(fit.Shape)
	tallyAt := func(moment share.Moment) book.Tally { return n.TallyAt(moment).Unpinned() }
	if bound, inForce := n.shareBoundOn(tallyAt, n.Horizon(now), fit.Shape, cluster); inForce {
		limits = append(limits, model.Limited{Limit: model.LimitShare, Bound: bound})
	}
	if unpinned := withLimits(fit, limits...); unpinned.Fits < fit.Fits {
		unpinned.Reason += "; an adapter of this release would pin each VM to a node with room: upgrade it"
		return unpinned
	}
	return fit
}

// judgeOnItsNodes asks for each part of a hold again on the node where it is, since a renewal does not move it.
func (s *State) judgeOnItsNodes(r model.Reservation, request model.Request, now time.Time) error {
	for _, charge := range s.catalog.chargesOf(&r) {
		if charge.Node == "" {
			continue
		}
		rest := r
		rest.Nodes = slices.DeleteFunc(slices.Clone(r.Nodes), func(node string) bool { return node == charge.Node })
		rest.Count = len(rest.Nodes)
		without := &Ledger{State: s}
		if without.Withdraw(r.ID); rest.Count > 0 {
			without.next().record(rest)
		}
		charge.Shape.Node = charge.Node
		if err := without.checkRoomForHold(request, charge.Host, charge.Shape, charge.Count, now); err != nil {
			return err
		}
	}
	return nil
}
