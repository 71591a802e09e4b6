// Package service joins the ledger with the clock and the store, and makes it
// safe to share. Answers come from memory; a change is stored before it is told.
// Every error that a call returns is a *ledger.Refusal.
package service

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"go.opentelemetry.io/otel/metric"

	"github.com/headroom-oracle/headroom/oracle/internal/history"
	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
	"github.com/headroom-oracle/headroom/oracle/internal/store"
)

// Store keeps reservations across restarts.
type Store interface {
	history.Store
	CreatedAt() time.Time
	Leading() error
	Check(ctx context.Context) error
	Rehearse(ctx context.Context) error
	Freezes(ctx context.Context) ([]ledger.Freeze, error)
	SaveFreezes(ctx context.Context, freezes []ledger.Freeze) error
	Charged(ctx context.Context) ([]ledger.Reservation, error)
	Apply(ctx context.Context, batch store.Batch) error
	Get(ctx context.Context, id string) (ledger.Reservation, bool, error)
	ByKey(ctx context.Context, owner, key string) (ledger.Reservation, bool, error)
	Ended(ctx context.Context, state ledger.State, cluster string, limit int) ([]ledger.Reservation, error)
	Prune(ctx context.Context, endedBefore time.Time) error
}

// Options are all required.
type Options struct {
	Config ledger.Config
	Store  Store
	Now    func() time.Time
	Meter  metric.Meter
	Log    *slog.Logger
	// RefreshHost asks for a read of the host that begins after the call, and
	// Rebootstrap for new watches of Omni. Neither may block.
	RefreshHost func(name string)
	Rebootstrap func()
	// Notify gets each new event, and must not block.
	Notify func(history.Event)
}

// Service is the oracle behind REST and gRPC.
type Service struct {
	opts     Options
	counters counters
	keys     keyLocks
	history  *history.Log
	// freezing makes a change of the freezes and its write one step.
	freezing sync.Mutex

	// mu guards the fields below it.
	mu      sync.RWMutex
	ledger  storedLedger
	journal journal
	changed chan struct{}
	// failing holds the last failure of each source, so that it is logged once.
	failing map[string]string
	// rejected says why the configuration file is not in force.
	rejected string

	stop    context.CancelFunc
	workers sync.WaitGroup
}

// Start loads the store and begins the upkeep. Nothing fits until the sources
// have been observed.
func Start(ctx context.Context, opts Options) (*Service, error) {
	charged, chargedErr := opts.Store.Charged(ctx)
	freezes, freezesErr := opts.Store.Freezes(ctx)
	past, historyErr := history.Open(ctx, opts.Store, opts.Notify)
	if err := cmp.Or(chargedErr, freezesErr, historyErr); err != nil {
		return nil, err
	}
	created := opts.Store.CreatedAt()
	if now := opts.Now(); created.After(now) {
		// The clock has been set back; waiting for it would never end.
		created = now
	}
	s := &Service{
		opts:    opts,
		history: past,
		ledger:  storedLedger{Ledger: ledger.New(opts.Config, created, charged)},
		journal: newJournal(),
		changed: make(chan struct{}),
		failing: map[string]string{},
	}
	s.ledger.SetFreezes(freezes)
	if err := s.instrument(opts.Meter); err != nil {
		return nil, fmt.Errorf("set up metrics: %w", err)
	}
	ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	s.workers.Go(func() { s.write(ctx) })
	s.workers.Go(func() { s.keepUp(ctx) })
	s.workers.Go(func() { s.watchStore(ctx) })
	return s, nil
}

// Replay returns a service that only answers questions, from a snapshot and as of its time.
func Replay(snapshot ledger.Snapshot) *Service {
	return &Service{
		opts: Options{Now: func() time.Time { return snapshot.At }}, ledger: storedLedger{Ledger: ledger.Restore(snapshot)},
		journal: newJournal(), changed: make(chan struct{}),
	}
}

// Close stores what is still unwritten. Later changes are refused.
func (s *Service) Close() error {
	s.stop()
	s.workers.Wait()
	if err := s.history.Flush(context.Background()); err != nil {
		s.opts.Log.Warn("the last of the history could not be stored", "error", err)
	}
	return s.counters.gauges.Unregister()
}

// Changed returns a channel that is closed when an answer may have changed.
// Going stale by age does not close it.
func (s *Service) Changed() <-chan struct{} {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.changed
}

// update runs change with the ledger to itself, after ending what has expired.
func (s *Service) update(change func(now time.Time)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.opts.Now()
	if s.ledger.Due(now) {
		s.announce()
	}
	s.note(s.ledger.Expire(now)...)
	change(now)
}

// read runs ask on a ledger in which nothing is overdue.
func (s *Service) read(ask func(now time.Time)) {
	s.mu.RLock()
	now := s.opts.Now()
	if s.ledger.Due(now) {
		s.mu.RUnlock()
		s.update(ask)
		return
	}
	defer s.mu.RUnlock()
	ask(now)
}

// note queues changed reservations for the store, and tells watchers.
func (s *Service) note(changed ...ledger.Reservation) {
	for _, r := range changed {
		s.journal.put(r)
	}
	if len(changed) > 0 {
		s.announce()
	}
}

func (s *Service) announce() {
	close(s.changed)
	s.changed = make(chan struct{})
}
