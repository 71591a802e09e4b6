// Package service joins the ledger with the clock and the store, and makes it
// safe to share. Answers come from memory; a change is stored before it is told.
// Every error that a call returns is a *model.Refusal.
package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/metric"

	"github.com/headroom-oracle/headroom/internal/credential"
	"github.com/headroom-oracle/headroom/oracle/internal/history"
	"github.com/headroom-oracle/headroom/oracle/internal/hypervisors"
	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/roster"
	"github.com/headroom-oracle/headroom/oracle/internal/store"
)

// Store keeps reservations, freezes and claims across restarts.
type Store interface {
	history.Store
	roster.Store
	CreatedAt() time.Time
	Leading() error
	Check(ctx context.Context) error
	Rehearse(ctx context.Context) error
	Freezes(ctx context.Context) ([]model.Freeze, error)
	SaveFreezes(ctx context.Context, freezes []model.Freeze) error
	Claims(ctx context.Context) ([]store.Claim, error)
	SaveClaims(ctx context.Context, put []store.Claim, forget []string) error
	Charged(ctx context.Context) ([]model.Reservation, error)
	Apply(ctx context.Context, batch store.Batch) error
	Get(ctx context.Context, id string) (model.Reservation, bool, error)
	ByKey(ctx context.Context, owner, key string) (model.Reservation, bool, error)
	Ended(ctx context.Context, state model.State, cluster string, limit int) ([]model.Reservation, error)
	Prune(ctx context.Context, endedBefore time.Time) error
}

// Options are all required, but for Credentials.
type Options struct {
	Config model.Config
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
	// Credentials lists the oracle's own.
	Credentials func() []credential.InUse
}

// Service is the oracle behind REST and gRPC.
type Service struct {
	opts     Options
	counters counters
	keys     keyLocks
	history  *history.Log
	roster   *roster.Roster
	// freezing makes a change of the freezes and its write one step.
	freezing sync.Mutex
	// claiming does the same for the claims.
	claiming sync.Mutex

	// published is what readers work on, so that they never take mu.
	published atomic.Pointer[published]
	rounds    rounds
	// stuck is what the monitor last found.
	stuck atomic.Pointer[[]model.StuckMachine]

	// mu is held for each change, and guards the fields below it.
	mu      sync.Mutex
	ledger  *ledger.Ledger
	journal journal
	// claims are those of the store, oldest first. The slice is replaced, and never changed.
	claims []store.Claim
	// hasNews says that the change under way may alter an answer.
	hasNews bool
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
	claims, claimsErr := opts.Store.Claims(ctx)
	past, historyErr := history.Open(ctx, opts.Store, opts.Notify)
	adapters, rosterErr := roster.Open(ctx, opts.Store, opts.Now())
	if err := cmp.Or(chargedErr, freezesErr, claimsErr, historyErr, rosterErr); err != nil {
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
		roster:  adapters,
		ledger:  ledger.New(opts.Config, hypervisors.Platform, created, charged),
		journal: newJournal(),
		failing: map[string]string{},
	}
	s.ledger.SetFreezes(freezes)
	s.setClaims(claims, opts.Now())
	s.publishFirst()
	if err := s.instrument(opts.Meter); err != nil {
		return nil, fmt.Errorf("set up metrics: %w", err)
	}
	ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	s.workers.Go(func() { s.write(ctx) })
	s.workers.Go(func() { s.keepUp(ctx) })
	s.workers.Go(func() { s.followClaims(ctx) })
	s.workers.Go(func() { s.watchStore(ctx) })
	return s, nil
}

// Replay returns a service that only answers questions, from a snapshot and as of its time.
func Replay(snapshot model.Snapshot) *Service {
	s := &Service{
		opts:    Options{Now: func() time.Time { return snapshot.At }},
		roster:  &roster.Roster{},
		ledger:  ledger.Restore(snapshot, hypervisors.Platform),
		journal: newJournal(),
	}
	for _, claim := range snapshot.Claims {
		s.claims = append(s.claims, store.Claim{Claim: claim})
	}
	s.publishFirst()
	return s
}

// Close stores what is still unwritten. Later changes are refused.
func (s *Service) Close() error {
	s.stop()
	s.workers.Wait()
	if err := errors.Join(s.history.Flush(context.Background()), s.roster.Flush(context.Background())); err != nil {
		s.opts.Log.Warn("the last of the history could not be stored", "error", err)
	}
	return s.counters.gauges.Unregister()
}
