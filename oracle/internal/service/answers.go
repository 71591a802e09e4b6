package service

import (
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
)

// Capacity answers for every class and host, as for a cluster if one is named.
func (s *Service) Capacity(cluster string) (capacity ledger.Capacity) {
	s.read(func(now time.Time) {
		capacity = s.ledger.Capacity(cluster, now)
		if s.rejected != "" {
			capacity.Warnings = append(capacity.Warnings, s.rejected)
		}
	})
	return capacity
}

// Class answers for one class.
func (s *Service) Class(name, cluster string) (fit ledger.Fit, err error) {
	s.read(func(now time.Time) { fit, err = s.ledger.Class(name, cluster, now) })
	return fit, err
}

// Validity says for how long an answer stays exactly as it is. The zero Validity has passed.
type Validity struct {
	changed <-chan struct{}
	until   time.Time
}

// ClassWithValidity is Class for a caller that keeps the answer.
func (s *Service) ClassWithValidity(name, cluster string) (fit ledger.Fit, v Validity, err error) {
	s.read(func(now time.Time) {
		fit, err = s.ledger.Class(name, cluster, now)
		v = Validity{s.changed, s.ledger.SameUntil(fit, now)}
	})
	return fit, v, err
}

// Holds says whether an answer is still what would be said now.
func (s *Service) Holds(v Validity) (holds bool) {
	s.read(func(now time.Time) { holds = v.changed == s.changed && now.Before(v.until) })
	return holds
}

// Fit answers for a shape that is no class. host may be empty if there is one.
func (s *Service) Fit(host string, shape ledger.Shape, cluster string) (fit ledger.Fit, err error) {
	s.read(func(now time.Time) { fit, err = s.ledger.Shape(host, shape, cluster, now) })
	return fit, err
}

// Explain says why count machines of a class do not fit.
func (s *Service) Explain(class, cluster string, count int) (e ledger.Explanation, err error) {
	s.read(func(now time.Time) { e, err = s.ledger.Explain(class, cluster, count, now) })
	return e, err
}

// ExplainShape says why one VM of a shape does not fit.
func (s *Service) ExplainShape(host string, shape ledger.Shape, cluster string) (e ledger.Explanation, err error) {
	s.read(func(now time.Time) { e, err = s.ledger.ExplainShape(host, shape, cluster, now) })
	return e, err
}

// Machines lists everything that is charged.
func (s *Service) Machines() (machines []ledger.Machine) {
	s.read(func(time.Time) { machines = s.ledger.Machines() })
	return machines
}

// Shares lists every cluster's standing.
func (s *Service) Shares() (shares []ledger.Share) {
	s.read(func(now time.Time) { shares = s.ledger.Shares(now) })
	return shares
}

// Share is one cluster's standing.
func (s *Service) Share(cluster string) (share ledger.Share) {
	s.read(func(now time.Time) { share = s.ledger.Share(cluster, now) })
	return share
}

// Forecast is the week ahead.
func (s *Service) Forecast() (forecast ledger.Forecast) {
	s.read(func(now time.Time) { forecast = s.ledger.Forecast(now) })
	return forecast
}

// Snapshot is all that the ledger has been told.
func (s *Service) Snapshot() (snapshot ledger.Snapshot) {
	s.read(func(now time.Time) { snapshot = s.ledger.Snapshot(now) })
	return snapshot
}

// Ready returns nil once every source has been read, and while the store can be written.
func (s *Service) Ready() (err error) {
	s.read(func(now time.Time) {
		if failure := s.ledger.storeFailure; failure != nil {
			err = storeRefusal(failure)
			return
		}
		err = s.ledger.Unread(now)
	})
	return err
}

// Leading returns nil while no other oracle can have taken over.
func (s *Service) Leading() error {
	if s.opts.Store == nil {
		return nil
	}
	if err := s.opts.Store.Leading(); err != nil {
		return ledger.Refuse(ledger.CodeStandby, "%s: try again", err)
	}
	return nil
}
