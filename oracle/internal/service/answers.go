package service

import (
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/explain"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// Capacity answers for every class and host, as for a cluster if one is named.
func (s *Service) Capacity(cluster string) model.Capacity {
	capacity := s.read().capacity(cluster)
	capacity.Warnings = slices.Concat(capacity.Warnings, s.reminders())
	return capacity
}

func (r reading) capacity(cluster string) model.Capacity {
	capacity := r.state.Capacity(cluster, r.now)
	if r.rejected != "" {
		capacity.Warnings = append(capacity.Warnings, r.rejected)
	}
	return capacity
}

// Class answers for one class.
func (s *Service) Class(name, cluster string) (model.Fit, error) {
	r := s.read()
	return r.state.FitClass(name, cluster, r.now)
}

// Validity says for how long an answer stays exactly as it is. The zero Validity has passed.
type Validity struct {
	changed <-chan struct{}
	until   time.Time
}

// ClassWithValidity is Class for a caller that keeps the answer.
func (s *Service) ClassWithValidity(name, cluster string) (model.Fit, Validity, error) {
	r := s.read()
	fit, err := r.state.FitClass(name, cluster, r.now)
	return fit, Validity{r.changed, r.state.SameUntil(fit, r.now)}, err
}

// Holds says whether an answer is still what would be said now.
func (s *Service) Holds(v Validity) bool {
	r := s.read()
	return v.changed == r.changed && r.now.Before(v.until)
}

// Fit answers for a shape that is no class. host may be empty if there is one.
func (s *Service) Fit(host string, shape model.Shape, cluster string) (model.Fit, error) {
	r := s.read()
	return r.state.FitShape(host, shape, cluster, r.now)
}

// Explain says why count machines of a class do not fit.
func (s *Service) Explain(class, cluster string, count int) (model.Explanation, error) {
	r := s.read()
	return explain.Class(r.state, class, cluster, count, r.now)
}

// ExplainShape says why one VM of a shape does not fit.
func (s *Service) ExplainShape(host string, shape model.Shape, cluster string) (model.Explanation, error) {
	r := s.read()
	return explain.Shape(r.state, host, shape, cluster, r.now)
}

// Machines lists everything that is charged.
func (s *Service) Machines() []model.Machine { return s.read().state.Machines() }

// Sets lists Omni's MachineSets. Callers must not change it.
func (s *Service) Sets() []model.Set {
	if omni := s.Omni(); omni != nil {
		return omni.Sets
	}
	return nil
}

// Omni is the last view of it, or nil. Callers must not change it.
func (s *Service) Omni() *model.OmniView { return s.read().state.Omni() }

// Now is the service's time.
func (s *Service) Now() time.Time { return s.opts.Now() }

// Config is the configuration in force. Callers must not change it.
func (s *Service) Config() *model.Config { return s.read().state.Config() }

// Shares lists every cluster's standing.
func (s *Service) Shares() []model.Share {
	r := s.read()
	return r.state.Standings(r.now).All()
}

// Share is one cluster's standing.
func (s *Service) Share(cluster string) model.Share {
	r := s.read()
	return r.state.Standings(r.now).Of(cluster)
}

// Forecast is the week ahead.
func (s *Service) Forecast() model.Forecast {
	r := s.read()
	return explain.Forecast(r.state, r.now)
}

// Snapshot is all that the ledger has been told.
func (s *Service) Snapshot() model.Snapshot {
	r := s.read()
	return r.state.Snapshot(r.now)
}

// Ready returns nil once every source has been read, and while the store can be written.
func (s *Service) Ready() error {
	r := s.read()
	return r.state.CheckReady(r.now)
}

// Leading returns nil while no other oracle can have taken over.
func (s *Service) Leading() error {
	if s.opts.Store == nil {
		return nil
	}
	if err := s.opts.Store.Leading(); err != nil {
		return model.Refuse(model.CodeStandby, "%s: try again", err)
	}
	return nil
}
