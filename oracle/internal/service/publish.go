package service

import (
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/store"
)

// Changes take turns under one lock, and each ends by publishing the ledger's new state.
// Readers take the last one that was published. However long they work on it, they delay no change.

// published never changes.
type published struct {
	state *ledger.State
	// claims include the ended ones that are still remembered.
	claims []store.Claim
	// rejected says why the configuration file is not in force.
	rejected string
	// changed is closed once a later state may give other answers.
	changed chan struct{}
}

// reading is a state, and a time at which nothing in it is overdue.
type reading struct {
	*published
	now time.Time
}

// read takes the lock only if time alone has outdated the state, as when a hold has expired.
func (s *Service) read() reading {
	r := reading{s.published.Load(), s.opts.Now()}
	if !r.state.Due(r.now) {
		return r
	}
	s.update(func(now time.Time) {
		s.publish()
		r = reading{s.published.Load(), now}
	})
	return r
}

// Changed returns a channel that is closed when an answer may have changed.
// Going stale by age does not close it.
func (s *Service) Changed() <-chan struct{} { return s.published.Load().changed }

// update runs change with the ledger to itself, after ending what has expired.
func (s *Service) update(change func(now time.Time)) {
	s.mu.Lock()
	defer s.publishAndUnlock()
	now := s.opts.Now()
	if s.ledger.Due(now) {
		s.announce()
	}
	s.note(s.ledger.Expire(now)...)
	change(now)
}

// note queues changed reservations for the store, and tells watchers.
func (s *Service) note(changed ...model.Reservation) {
	for _, r := range changed {
		s.journal.put(r)
		s.announce()
	}
}

// announce has watchers told when the change under way is published.
func (s *Service) announce() { s.hasNews = true }

func (s *Service) publishFirst() {
	s.published.Store(&published{state: s.ledger.State, claims: s.claims, changed: make(chan struct{})})
}

func (s *Service) publishAndUnlock() {
	defer s.mu.Unlock()
	s.publish()
}

// publish wakes watchers last, so that they find the new state. The caller holds mu.
func (s *Service) publish() {
	before := s.published.Load()
	next := &published{state: s.ledger.State, claims: s.claims, rejected: s.rejected, changed: before.changed}
	if !s.hasNews {
		s.published.Store(next)
		return
	}
	s.hasNews, next.changed = false, make(chan struct{})
	s.published.Store(next)
	close(before.changed)
}
