// Package omni watches Sidero Omni and turns it into ledger values. It never
// writes to Omni.
package omni

import (
	"context"
	"fmt"
	"log/slog"
	"reflect"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/headroom-oracle/headroom/internal/credential"
	"github.com/headroom-oracle/headroom/internal/omniconn"
	"github.com/headroom-oracle/headroom/internal/sleep"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/source/classes"
)

const (
	// refreshEvery bounds how long a watch that stalls without a sign can mislead.
	refreshEvery = 10 * time.Minute
	// foldWindow is the least time between two views.
	foldWindow      = 20 * time.Millisecond
	minProbeTimeout = 5 * time.Second
	firstRetry      = 250 * time.Millisecond
	slowestRetry    = 15 * time.Second
)

// Source follows one Omni.
type Source struct {
	platforms    classes.Platforms
	cfg          omniconn.Config
	maxAge       time.Duration
	refreshEvery time.Duration
	log          *slog.Logger
	restart      chan struct{}
	providers    presence
}

// New checks the settings and makes no connection. maxAge is how old a view may
// be before the ledger stops trusting it.
func New(cfg omniconn.Config, platforms classes.Platforms, maxAge time.Duration, log *slog.Logger) (*Source, error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	if maxAge < time.Millisecond {
		return nil, fmt.Errorf("maxAge is %s: use a longer time, such as 60s", maxAge)
	}
	cfg.HoldKey(omniconn.Reader)
	return &Source{
		cfg: cfg, platforms: platforms, maxAge: maxAge, refreshEvery: refreshEvery, log: log,
		restart: make(chan struct{}, 1), providers: presence{offlineAfter: offlineAfter},
	}, nil
}

// Key holds the key in use. Run takes up one that is offered to it, and no watch breaks for that.
func (s *Source) Key() *credential.Holder[string] { return s.cfg.Key }

// Rebootstrap asks for watches that begin after this call. It does not block.
func (s *Source) Rebootstrap() {
	select {
	case s.restart <- struct{}{}:
	default:
	}
}

// Run follows Omni until ctx ends. It calls publish once every kind is
// bootstrapped, after changes, and whenever Omni proves to be alive; and fail
// for each failure, after which it tries again. Both run on Run's goroutine.
func (s *Source) Run(ctx context.Context, publish func(model.OmniView), fail func(error)) {
	var renewing sync.WaitGroup
	defer renewing.Wait()
	renewing.Go(func() { s.cfg.Key.Run(ctx, s.log) })
	retry := backoff.NewExponentialBackOff()
	retry.InitialInterval = firstRetry
	retry.MaxInterval = min(max(s.maxAge/4, firstRetry), slowestRetry)
	for {
		began := time.Now()
		err := s.connect(ctx, publish)
		if ctx.Err() != nil {
			return
		}
		fail(err)
		if time.Since(began) > s.maxAge {
			retry.Reset()
		}
		wait := retry.NextBackOff()
		s.log.DebugContext(ctx, "reconnecting to Omni", "after", wait, "error", err)
		if !sleep.For(ctx, wait) {
			return
		}
	}
}

// connect runs watches on one connection until something fails. A new
// connection for each attempt avoids gRPC's own back-off, which grows to minutes.
func (s *Source) connect(ctx context.Context, publish func(model.OmniView)) error {
	conn, err := omniconn.Dial(s.cfg, omniconn.Reader)
	if err != nil {
		return err
	}
	defer conn.Close()
	for afterGap := true; ; afterGap = false {
		if err := s.watch(ctx, conn, afterGap, publish); err != nil {
			return err
		}
	}
}

// watch publishes the views of one bootstrap. It returns nil for a planned
// restart, and only after its watches have stopped.
func (s *Source) watch(ctx context.Context, conn *omniconn.Conn, afterGap bool, publish func(model.OmniView)) error {
	select {
	case <-s.restart: // These watches begin after that call.
	default:
	}
	began := time.Now()
	mirror := newMirror(s.platforms)
	watch, err := conn.Watch(ctx, mirror.tables()...)
	if err != nil {
		return err
	}
	defer watch.Stop()
	s.log.DebugContext(ctx, "watching Omni", "endpoint", s.cfg, "afterGap", afterGap)

	var prober sync.WaitGroup
	defer prober.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	probes := make(chan probe)
	prober.Go(func() { s.probe(ctx, conn, probes) })
	refresh := time.NewTimer(s.refreshEvery)
	defer refresh.Stop()

	var last model.OmniView
	for asOf := began; watch.Err() == nil; {
		view, providerDue := s.view(mirror)
		view.Bootstrapped, view.AfterGap, view.AsOf = began, afterGap, asOf
		if !reflect.DeepEqual(view, last) {
			publish(view)
			last = view
		}
		sleep.For(ctx, foldWindow)
		select {
		case <-watch.Done():
		case <-watch.Changed():
		case <-providerDue:
		case result := <-probes:
			if result.err != nil {
				return result.err
			}
			asOf = result.sent
		case <-s.restart:
			return watch.Err()
		case <-refresh.C:
			return watch.Err()
		}
	}
	return watch.Err()
}

// view also returns a channel that fires when a disconnected provider is to count as offline.
func (s *Source) view(mirror mirror) (model.OmniView, <-chan time.Time) {
	var due time.Time
	view := mirror.view()
	if view.Providers, due = s.providers.online(mirror.providers.Map(), time.Now()); due.IsZero() {
		return view, nil
	}
	return view, time.After(time.Until(due))
}

type probe struct {
	sent time.Time
	err  error
}

// probe asks Omni for a sign of life, since a quiet watch and a dead one look alike.
func (s *Source) probe(ctx context.Context, conn *omniconn.Conn, results chan<- probe) {
	for sleep.For(ctx, s.maxAge/4) {
		sent := time.Now()
		pingCtx, cancel := context.WithTimeout(ctx, max(s.maxAge/2, minProbeTimeout))
		err := conn.Ping(pingCtx)
		cancel()
		select {
		case results <- probe{sent: sent, err: err}:
		case <-ctx.Done():
		}
	}
}
