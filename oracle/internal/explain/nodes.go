package explain

import (
	"fmt"
	"slices"

	"github.com/headroom-oracle/headroom/oracle/internal/debt"
	"github.com/headroom-oracle/headroom/oracle/internal/grid"
	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/share"
)

// shortfallOnNodes is what is missing on the nodes where the wanted machines, and those that are kept for others, come nearest to fitting.
// It prefers nodes on which a person could free that. It is nil unless the host is counted node by node.
func (q question) shortfallOnNodes(occupancy share.Occupancy, moment share.Moment) model.Room {
	host, isHost := q.commons.(ledger.OnHost)
	if !isHost || host.Book.Grid() == nil {
		return nil
	}
	tally, size := host.TallyAt(moment), host.SizeOf(q.fit)
	wanted := share.Creditor{Lacks: size.Times(q.count), Batches: []model.Batch{{Shape: q.fit.Shape, Size: size, Count: q.count}}}
	need := share.Need{Free: tally.FreeOnNodes(), Creditors: []share.Creditor{wanted}}
	entitlements, own := ledger.EntitlementsOn(tally, moment, q.asker)
	if isBorrowing := wanted.Lacks.Memory() > own.Unused.Memory(); isBorrowing {
		for kept := range entitlements.WishedFrom(q.asker, tally.Census()) {
			need.Creditors, need.Free = append(need.Creditors, kept.Creditor), need.Free.Minus(kept.Lacks.OnNodes())
		}
	}
	scene := debt.Scene{Grid: host.Book.Grid()}
	anywhere := func(model.Room) bool { return true }
	return scene.OnNodes(need, share.CanFree(occupancy, host.Horizon(q.now), q.mayGo(moment.From)), anywhere).Shortfall().OnNodes()
}

// whyNotOnNodes names a guarantee that the nodes could not hold in whole machines, even without any cluster's workers.
func (n *hostForecast) whyNotOnNodes(moment share.Moment, guarantees []share.Entitlement) string {
	g := n.Book.Grid()
	if g == nil {
		return ""
	}
	free := slices.Clone(n.cellsForClusters)
	free.SubtractAll(g.CellsOf(moment.Rise()))
	var wishes []grid.Wish
	for i, entitled := range guarantees {
		whole, _ := g.Wishes(i, entitled.Unused, entitled.Batches)
		wishes = append(wishes, whole...)
	}
	grid.SortHardestFirst(wishes)
	for _, wish := range wishes {
		if _, placed := grid.Fill(free, wish.Need, wish.Count); placed < wish.Count {
			return fmt.Sprintf("the nodes of host %s have no room for %d of the machines that cluster %s is guaranteed: lower a guarantee, or free a node",
				n.Host(), wish.Count-placed, guarantees[wish.Owner].Cluster)
		}
	}
	return ""
}
