package ledger

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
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
	for class := range demand.Machines {
		if before.Machines[class] == 0 {
			// A debt for this class is not overdue by the time that others have been waited for.
			report.Since = now
		}
	}
	l.judgeReplacement(cluster, &report, before, now)
	s := l.next()
	byCluster := map[string]model.DemandReport{}
	maps.Copy(byCluster, s.demands.byCluster)
	byCluster[cluster] = report
	s.demands.set(byCluster)

	asksTheSame := maps.Equal(before.Machines, report.Machines) && slices.EqualFunc(before.Shapes, report.Shapes, isSameShapeDemand) &&
		maps.EqualFunc(before.Use, report.Use, slices.Equal[model.Room])
	keepsTheSame := isSameReplacement(before.KeptReplacement(), report.KeptReplacement())
	if !keepsTheSame || (!asksTheSame && s.demandCounts(cluster)) {
		s.moveHorizon(now)
	}
	return !asksTheSame || !keepsTheSame || !maps.Equal(before.Pods, report.Pods), nil
}

func isSameShapeDemand(a, b model.ShapeDemand) bool {
	return a.Host == b.Host && a.Count == b.Count && a.Shape.Equal(b.Shape)
}

// Demand is the cluster's report that stands, or the zero value.
func (s *State) Demand(cluster string) model.DemandReport { return s.demands.byCluster[cluster] }

// demandCounts says that a cluster's demand can get it room: it lends its guarantee, or some cluster gives way to it.
func (s *State) demandCounts(cluster string) bool {
	policy := s.cfg.Clusters[cluster]
	return policy.Lend || policy.Priority > s.catalog.lowestYielding
}

// stayingUse is the room of a cluster's workers and reservations that are not leaving, by host.
func (s *State) stayingUse(cluster string) map[string]model.Room {
	use := map[string]model.Room{}
	for n := range s.Hosts() {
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
