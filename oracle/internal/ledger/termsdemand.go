package ledger

import (
	"cmp"
	"slices"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/share"
)

// measureDemands turns the demand that can count into room. It leaves out machines that could not be built here.
func (t *Terms) measureDemands() {
	s, someOutrank := t.state, false
	for cluster, report := range s.demands.byCluster {
		if !report.IsWaiting() || !s.demandCounts(cluster) || !s.canGrow(t.host, cluster, s.clock.lastTick) {
			continue
		}
		batches := slices.DeleteFunc(t.batchesWanted(report.Demand), func(batch model.Batch) bool {
			return !batch.Buildable || (t.book != nil && t.book.FitsWhenEmpty(batch.Shape).Fits == 0)
		})
		if len(batches) == 0 {
			continue
		}
		if t.demands == nil {
			t.demands = map[string]*share.Demand{}
		}
		outranks := s.cfg.Clusters[cluster].Priority > s.catalog.lowestYielding
		t.demands[cluster] = &share.Demand{Batches: batches, Use: report.Use[t.host], Outranks: outranks}
		someOutrank = someOutrank || outranks
	}
	if someOutrank {
		t.measureYields()
	}
}

func (t *Terms) batchesWanted(demand model.Demand) []model.Batch {
	batches := t.batches(demand.Machines)
	for _, wanted := range demand.Shapes {
		if t.book != nil && wanted.Host == t.host {
			batch := t.machineLike(t.book.Config().Resolve(wanted.Shape), nil)
			batch.Count = wanted.Count
			batches = append(batches, batch)
		}
	}
	return batches
}

// measureYields has an entry for every cluster with a policy, so that each gets a quota with its priority.
func (t *Terms) measureYields() {
	policies := t.state.cfg.Clusters
	t.yields = make(map[string][]model.Batch, len(policies))
	for cluster := range policies {
		t.yields[cluster] = nil
	}
	if t.book == nil {
		for _, occupant := range (Stock{t.state}).Occupancy().Occupants {
			t.noteYield(occupant.Machine, model.Batch{Size: occupant.Size, Count: 1})
		}
		return
	}
	for charge := range t.book.Charges() {
		t.noteYield(&charge.Machine, model.Batch{Size: t.book.SizeOfEach(charge), Count: charge.Count})
	}
}

// noteYield adds machines to their cluster's yields, if its adapter would remove them for a higher priority.
func (t *Terms) noteYield(machine *model.Machine, batch model.Batch) {
	if !machine.Removable || machine.IsLeaving() || !t.state.cfg.Of(machine.Cluster).Reclaim.For(model.ReasonPriority) {
		return
	}
	yields := t.yields[machine.Cluster]
	if i := slices.IndexFunc(yields, func(other model.Batch) bool { return slices.Equal(other.Size, batch.Size) }); i >= 0 {
		yields[i].Count += batch.Count
		return
	}
	yields = append(yields, batch)
	slices.SortStableFunc(yields, func(a, b model.Batch) int { return cmp.Compare(a.Size.Memory(), b.Size.Memory()) })
	t.yields[machine.Cluster] = yields
}
