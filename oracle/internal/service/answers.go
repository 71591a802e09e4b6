package service

import (
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
)

// Capacity answers for every class and host.
func (s *Service) Capacity(_ string) (capacity ledger.Capacity) {
	s.read(func(now time.Time) { capacity = s.ledger.Capacity(now) })
	return capacity
}

// Class answers for one class.
func (s *Service) Class(name, _ string) (fit ledger.Fit, err error) {
	s.read(func(now time.Time) { fit, err = s.ledger.Class(name, now) })
	return fit, err
}

// Fit answers for a shape that is no class. host may be empty if there is one.
func (s *Service) Fit(host string, shape ledger.Shape, _ string) (fit ledger.Fit, err error) {
	s.read(func(now time.Time) { fit, err = s.ledger.Shape(host, shape, now) })
	return fit, err
}

// Machines lists everything that is charged.
func (s *Service) Machines() (machines []ledger.Machine) {
	s.read(func(time.Time) { machines = s.ledger.Machines() })
	return machines
}

// Ready returns nil once every source has been read.
func (s *Service) Ready() (err error) {
	s.read(func(now time.Time) { err = s.ledger.Unread(now) })
	return err
}
