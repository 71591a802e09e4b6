package ledger

import (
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
		if wanted.Host == t.host {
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
	t.yields = make(map[string]model.Room, len(policies))
	for cluster := range policies {
		t.yields[cluster] = nil
	}
	note := func(machine *model.Machine, size model.Room) {
		if machine.Removable && !machine.IsLeaving() && policies[machine.Cluster].Reclaim.For(model.ReasonPriority) {
			t.yields[machine.Cluster] = t.yields[machine.Cluster].Plus(size)
		}
	}
	if t.book == nil {
		for _, occupant := range (Stock{t.state}).Occupancy().Occupants {
			note(occupant.Machine, occupant.Size)
		}
		return
	}
	for charge := range t.book.Charges() {
		note(&charge.Machine, t.book.SizeOfEach(charge).Times(charge.Count))
	}
}
