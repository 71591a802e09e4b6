package service

import (
	"maps"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/explain"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// mostWants is how many of one cluster's classes and shapes are looked into.
const mostWants = 5

// Overview is what the page shows of the ledger. It comes from one state, so its figures agree with each other.
type Overview struct {
	Now    time.Time
	Config *model.Config
	// Capacity has no reminders about credentials and adapters, which the page words itself.
	Capacity model.Capacity
	// Owners are by host.
	Owners   map[string]model.MemoryOwners
	Machines []model.Machine
	Stuck    []model.StuckMachine
	Clusters []model.Share
	// Wants are by cluster.
	Wants    map[string][]Want
	Claims   []Claim
	Freezes  []model.Freeze
	Forecast model.Forecast
}

// Want is one class or shape that a cluster's pods wait for, and how many of it fit for that cluster.
type Want struct {
	Count int
	Fit   model.Fit
	// IsIntended says that the terms mean the pods to wait.
	IsIntended bool
}

// Overview counts what fits as for a cluster, if one is named.
func (s *Service) Overview(cluster string) Overview {
	r := s.read()
	overview := Overview{
		Now: r.now, Config: r.state.Config(), Capacity: r.capacity(cluster), Owners: explain.MemoryOwners(r.state),
		Machines: r.state.Machines(), Clusters: s.clustersAt(r), Wants: map[string][]Want{},
		Claims: r.liveClaims(), Freezes: r.state.Freezes(r.now), Forecast: explain.Forecast(r.state, r.now),
	}
	if stuck := s.stuck.Load(); stuck != nil {
		overview.Stuck = *stuck
	}
	for _, share := range overview.Clusters {
		overview.Wants[share.Cluster] = r.wantsOf(share)
	}
	return overview
}

// SetStuck replaces the machines that are known to be stuck. The service keeps the slice.
func (s *Service) SetStuck(machines []model.StuckMachine) { s.stuck.Store(&machines) }

// ExplainDemand says why each class and shape that a cluster's pods wait for does not fit.
func (s *Service) ExplainDemand(cluster string) (explanations []model.Explanation) {
	r := s.read()
	for _, want := range r.wantsOf(r.state.Standings(r.now).Of(cluster)) {
		explanations = append(explanations, explain.Fit(r.state, want.Fit, cluster, want.Count, r.now))
	}
	return explanations
}

// wantsOf counts a class or host that has gone since the report as one of which nothing fits.
func (r reading) wantsOf(share model.Share) (wants []Want) {
	add := func(count int, asked model.Fit, fit model.Fit, err error) {
		if err != nil {
			fit = asked
			fit.LimitedBy, fit.Reason = model.LimitClass, err.Error()
		}
		isIntended := fit.Fits < count && r.state.IsIntended(fit, share.Cluster, r.now)
		wants = append(wants, Want{Count: count, Fit: fit, IsIntended: isIntended})
	}
	classes, shapes := slices.Sorted(maps.Keys(share.Demand.Machines)), share.Demand.Shapes
	for _, class := range classes[:min(len(classes), mostWants)] {
		fit, err := r.state.FitClass(class, share.Cluster, r.now)
		add(share.Demand.Machines[class], model.Fit{Class: class}, fit, err)
	}
	for _, wanted := range shapes[:min(len(shapes), mostWants-len(wants))] {
		fit, err := r.state.FitShape(wanted.Host, wanted.Shape, share.Cluster, r.now)
		add(wanted.Count, model.Fit{Shape: wanted.Shape}, fit, err)
	}
	return wants
}
