package service

import (
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

const omniSource = "Omni"

func hostSource(name string) string { return "host " + name }

// ObserveHost takes a read of the named host.
func (s *Service) ObserveHost(name string, view model.HostView) {
	s.update(func(time.Time) {
		if s.ledger.ObserveHost(name, view) {
			s.recovered(hostSource(name))
		}
		s.announce()
	})
}

// PlannedDisks lists the disks that a host's classes and reservations would have.
func (s *Service) PlannedDisks(host string) []model.Disk { return s.read().state.PlannedDisks(host) }

// FailHost records why the named host cannot be read.
func (s *Service) FailHost(name string, err error) {
	s.update(func(time.Time) {
		s.ledger.FailHost(name, err.Error())
		s.failed(hostSource(name), err)
	})
}

// ObserveOmni takes a view of Omni.
func (s *Service) ObserveOmni(view model.OmniView) {
	var awaitingRead []string
	s.update(func(now time.Time) {
		s.note(s.ledger.ObserveOmni(view, now)...)
		s.recovered(omniSource)
		s.announce()
		awaitingRead = s.ledger.HostsAwaitingRead()
	})
	for _, name := range awaitingRead {
		s.opts.RefreshHost(name)
	}
}

// FailOmni records why Omni cannot be read.
func (s *Service) FailOmni(err error) {
	s.update(func(time.Time) {
		s.ledger.FailOmni(err.Error())
		s.failed(omniSource, err)
	})
}

func (s *Service) failed(source string, err error) {
	if s.failing[source] != err.Error() {
		s.failing[source] = err.Error()
		s.opts.Log.Warn("a source cannot be read; trying again", "source", source, "error", err)
		s.announce()
	}
}

func (s *Service) recovered(source string) {
	if _, was := s.failing[source]; was {
		delete(s.failing, source)
		s.opts.Log.Info("a source is back", "source", source)
	}
}
