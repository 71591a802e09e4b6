package oracle

import (
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/otel"
	"golang.org/x/sync/errgroup"

	"github.com/headroom-oracle/headroom/oracle/internal/access"
	"github.com/headroom-oracle/headroom/oracle/internal/monitor"
	"github.com/headroom-oracle/headroom/oracle/internal/notify"
	"github.com/headroom-oracle/headroom/oracle/internal/service"
	"github.com/headroom-oracle/headroom/oracle/internal/store"
)

// term is one spell as the writer of the store. Nothing in memory carries over to the next.
type term struct {
	server   *Server
	store    *store.Store
	service  *service.Service
	sources  sources
	auth     *access.Authenticator
	notifier *notify.Notifier
}

// beginTerm closes db if it fails.
func (s *Server) beginTerm(ctx context.Context, db *store.Store) (_ *term, err error) {
	t := &term{server: s, store: db, auth: access.NewAuthenticator(s.cfg.Tokens, s.cfg.RateLimit), notifier: notify.New(s.opts.Log)}
	db.FollowPassword(s.storeLocation.Get)
	if t.sources, err = newSources(s.cfg, s.opts.Log); err == nil {
		t.service, err = service.Start(ctx, service.Options{
			Config: s.cfg.Ledger, Store: db, Now: time.Now, Log: s.opts.Log, Notify: t.notifier.Notify,
			Meter:       otel.Meter("github.com/headroom-oracle/headroom/oracle"),
			RefreshHost: t.sources.refreshHost, Rebootstrap: t.sources.rebootstrap, Credentials: t.credentials,
		})
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return t, nil
}

// serve returns nil when ctx ends or the store deposes this oracle, having closed everything.
func (t *term) serve(ctx context.Context, listening *listeners) error {
	cfg, opts := t.server.cfg, t.server.opts
	t.notifier.Configure(cfg.Receivers)
	defer t.notifier.Close()
	ctx, end := context.WithCancel(ctx)
	defer end()
	running, ctx := errgroup.WithContext(ctx)
	watcher := monitor.Monitor{Oracle: t.service, History: t.service.History(), Now: time.Now, Log: opts.Log}
	running.Go(func() error { t.sources.run(ctx, t.service); return nil })
	running.Go(func() error { watcher.Run(ctx); return nil })
	running.Go(func() error { t.followConfig(ctx); return nil })
	running.Go(func() error { return listening.serve(ctx, cfg, t.service, t.auth, opts) })
	select {
	case <-ctx.Done():
	case <-t.store.Deposed():
		opts.Log.Warn("this oracle stops answering until it has opened the store anew", "why", t.store.Leading())
		end()
	}
	// Calls in flight need the service and the store, so these close last.
	err := errors.Join(running.Wait(), t.service.Close())
	if t.store.Leading() != nil {
		_ = t.store.Close() // Its connections are what failed.
		return nil
	}
	return errors.Join(err, t.store.Close())
}
