package ledger

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/share"
)

// demands are the reports that stand. They are kept only in memory, since adapters repeat them.
type demands struct {
	byCluster map[string]model.DemandReport
	// nextLapse is no later than the first Ends. It is zero if there is no report.
	nextLapse time.Time
}

func (d *demands) someLapseBy(now time.Time) bool {
	return !d.nextLapse.IsZero() && !now.Before(d.nextLapse)
}

func (d *demands) set(byCluster map[string]model.DemandReport) {
	d.byCluster, d.nextLapse = byCluster, time.Time{}
	for _, report := range byCluster {
		d.nextLapse = earliest(d.nextLapse, report.Ends)
	}
}

// lapse drops the reports whose time is up, and says whether there were any.
func (d *demands) lapse(now time.Time) bool {
	if !d.someLapseBy(now) {
		return false
	}
	standing := maps.Clone(d.byCluster)
	maps.DeleteFunc(standing, func(_ string, report model.DemandReport) bool { return !now.Before(report.Ends) })
	d.set(standing)
	return true
}

// age counts time that the monotonic clock has missed.
func (d *demands) age(missed time.Duration) {
	aged := maps.Clone(d.byCluster)
	for cluster, report := range aged {
		report.Ends = report.Ends.Add(-missed)
		aged[cluster] = report
	}
	d.set(aged)
}

// SetDemand replaces a cluster's demand, and says whether an answer may have changed. The error is a *model.Refusal.
func (l *Ledger) SetDemand(cluster string, demand model.Demand, now time.Time) (changed bool, err error) {
	if demand, err = l.checkDemand(cluster, demand, now); err != nil {
		return false, err
	}
	before := l.demands.byCluster[cluster]
	report := model.DemandReport{Demand: demand, Ends: now.Add(model.DemandTTL)}
	if demand.IsWaiting() {
		report.Since, report.Use = cmp.Or(before.Since, now), l.stayingUse(cluster)
	}
	s := l.next()
	byCluster := map[string]model.DemandReport{}
	maps.Copy(byCluster, s.demands.byCluster)
	byCluster[cluster] = report
	s.demands.set(byCluster)

	asksTheSame := maps.Equal(before.Machines, report.Machines) && slices.EqualFunc(before.Shapes, report.Shapes, isSameShapeDemand) &&
		maps.EqualFunc(before.Use, report.Use, slices.Equal[model.Room])
	if !asksTheSame && s.demandCounts(cluster) {
		s.moveHorizon(now)
	}
	return !asksTheSame || !maps.Equal(before.Pods, report.Pods), nil
}

func isSameShapeDemand(a, b model.ShapeDemand) bool {
	return a.Host == b.Host && a.Count == b.Count && a.Shape.Equal(b.Shape)
}

// demandCounts says that a cluster's demand can get it room: it lends its guarantee, or some cluster gives way to it.
func (s *State) demandCounts(cluster string) bool {
	policy := s.cfg.Clusters[cluster]
	return policy.Lend || policy.Priority > s.catalog.lowestYielding
}

// checkDemand returns a copy of the demand with its hosts filled in, and without entries of 0 machines.
func (s *State) checkDemand(cluster string, given model.Demand, now time.Time) (demand model.Demand, err error) {
	_, hasReport := s.demands.byCluster[cluster]
	switch {
	case cluster == "":
		return demand, model.Refuse(model.CodeInvalid, "cluster is missing: name the cluster whose pods wait")
	case len(given.Machines)+len(given.Shapes) > model.MaxDemandEntries:
		return demand, model.Refuse(model.CodeInvalid, "a demand has at most %d classes and shapes: list fewer", model.MaxDemandEntries)
	case len(given.Pods) > model.MaxDemandSets:
		return demand, model.Refuse(model.CodeInvalid, "pods has at most %d sets: list fewer", model.MaxDemandSets)
	case !hasReport && len(s.demands.byCluster) >= model.MaxDemands:
		return demand, model.Refuse(model.CodeTooMany, "%d clusters have reported demand, which is the limit: try again later", model.MaxDemands)
	}
	if err := s.checkCluster(cluster); err != nil {
		return demand, err
	}
	for set, pods := range given.Pods {
		if pods < 0 || len(set) > model.MaxNameLength {
			return demand, model.Refuse(model.CodeInvalid, "pods has %d for set %.40q: give a set's ID and a count of 0 or more", pods, set)
		}
	}
	demand.Pods = maps.Clone(given.Pods)
	if demand.Machines, err = s.checkMachinesWanted(given.Machines, now); err != nil {
		return demand, err
	}
	demand.Shapes, err = s.checkShapesWanted(given.Shapes)
	return demand, err
}

func (s *State) checkMachinesWanted(given map[string]int, now time.Time) (map[string]int, error) {
	for _, class := range slices.Sorted(maps.Keys(given)) {
		if err := checkCountWanted(given[class]); err != nil {
			return nil, err
		}
		if _, exists := s.catalog.classes[class]; !exists && given[class] > 0 {
			return nil, s.refuseUnknownClass(class, now)
		}
	}
	wanted := maps.Clone(given)
	maps.DeleteFunc(wanted, func(_ string, count int) bool { return count == 0 })
	return wanted, nil
}

func (s *State) checkShapesWanted(given []model.ShapeDemand) (wanted []model.ShapeDemand, err error) {
	for _, entry := range given {
		if entry.Host, err = s.checkShape(entry.Host, entry.Shape); err != nil {
			return nil, err
		}
		if err := checkCountWanted(entry.Count); err != nil {
			return nil, err
		}
		if entry.Count > 0 {
			wanted = append(wanted, entry)
		}
	}
	return wanted, nil
}

func checkCountWanted(count int) error {
	if count < 0 || count > model.MaxCount {
		return model.Refuse(model.CodeInvalid, "a demand for %d machines is out of range: give 0 to %d", count, model.MaxCount)
	}
	return nil
}

// stayingUse is the room of a cluster's workers and reservations that are not leaving, by host.
func (s *State) stayingUse(cluster string) map[string]model.Room {
	use := map[string]model.Room{}
	for n := range s.Nodes() {
		if n.Book.Tally().Use()[cluster] == nil {
			continue
		}
		var staying model.Room
		for charge := range n.Book.Charges() {
			if charge.Cluster == cluster && charge.IsWorker() && !charge.IsLeaving() {
				staying.Add(n.Book.SizeOfEach(charge).Times(charge.Count))
			}
		}
		use[n.Host()] = staying
	}
	if len(s.omni.view.ReadyMade) > 0 {
		use[""] = Stock{s}.Occupancy().Use[cluster]
	}
	return use
}

// Waiting returns the state as it would be if a cluster's pods waited for at least so many machines of a fit.
// isAssumed says that this differs from what the cluster has reported, and could get it room.
func (s *State) Waiting(cluster string, fit model.Fit, count int, now time.Time) (_ *State, isAssumed bool) {
	demand := s.demands.byCluster[cluster].Demand
	isReported := demand.Machines[fit.Class] >= count || slices.ContainsFunc(demand.Shapes, func(wanted model.ShapeDemand) bool {
		return wanted.Shape.Memory == fit.Shape.Memory && wanted.Shape.CPUs == fit.Shape.CPUs
	})
	if isReported || !s.demandCounts(cluster) {
		return s, false
	}
	if fit.Class != "" {
		demand.Machines = atLeast(demand.Machines, map[string]int{fit.Class: count})
	} else {
		demand.Shapes = append(slices.Clip(demand.Shapes), model.ShapeDemand{Host: fit.Host, Shape: fit.Shape, Count: count})
	}
	assumed := &Ledger{State: s}
	_, err := assumed.SetDemand(cluster, demand, now)
	return assumed.State, err == nil
}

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
