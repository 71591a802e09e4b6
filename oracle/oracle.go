// Package oracle runs the oracle: it joins the sources, the service, the store
// and both listeners. It serves the headroom command, and is no public API.
package oracle

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"go.opentelemetry.io/otel"
	"golang.org/x/sync/errgroup"

	"github.com/headroom-oracle/headroom/oracle/internal/config"
	"github.com/headroom-oracle/headroom/oracle/internal/service"
	"github.com/headroom-oracle/headroom/oracle/internal/store"
)

// Options say how to start an oracle. Traces and metrics go to OpenTelemetry's
// global providers.
type Options struct {
	// ConfigFile is empty to take every setting from Getenv.
	ConfigFile string
	Getenv     func(string) string
	Log        *slog.Logger
	// Metrics is served at /metrics, if it is set.
	Metrics http.Handler
}

// Server is a running oracle.
type Server struct {
	service   *service.Service
	listeners *listeners
	done      chan struct{}
	err       error
}

// Start returns once the oracle listens. It does not wait for the sources: one
// that cannot be read makes answers stale, and is tried again. The oracle runs
// until ctx ends.
func Start(ctx context.Context, opts Options) (*Server, error) {
	cfg, err := config.Load(opts.ConfigFile, opts.Getenv)
	if err != nil {
		return nil, err
	}
	sources, err := newSources(cfg, opts.Log)
	if err != nil {
		return nil, err
	}
	db, err := store.Open(ctx, cfg.Store, time.Now())
	if err != nil {
		return nil, err
	}
	svc, err := service.Start(ctx, service.Options{
		Config: cfg.Ledger, Store: db, Now: time.Now, Log: opts.Log,
		Meter:       otel.Meter("github.com/headroom-oracle/headroom/oracle"),
		RefreshHost: sources.refreshHost, Rebootstrap: sources.rebootstrap,
	})
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	listening, err := listen(ctx, cfg)
	if err != nil {
		return nil, errors.Join(err, svc.Close(), db.Close())
	}

	s := &Server{service: svc, listeners: listening, done: make(chan struct{})}
	opts.Log.Info("the oracle is listening", "rest", s.RESTAddr(), "grpc", s.GRPCAddr(),
		"tls", cfg.TLS != nil, "hosts", len(cfg.Ledger.Hosts), "omni", cfg.Ledger.Omni)
	running, ctx := errgroup.WithContext(ctx)
	running.Go(func() error { sources.run(ctx, svc); return nil })
	running.Go(func() error { return listening.serve(ctx, cfg, svc, opts) })
	go func() {
		defer close(s.done)
		// Calls in flight need the service and the store, so these close last.
		if err := errors.Join(running.Wait(), svc.Close(), db.Close()); err != nil {
			s.err = fmt.Errorf("the oracle stopped: %w", err)
		}
	}()
	return s, nil
}

// RESTAddr is the host and port of the REST listener.
func (s *Server) RESTAddr() string { return s.listeners.rest.Addr().String() }

// GRPCAddr is the host and port of the gRPC listener.
func (s *Server) GRPCAddr() string { return s.listeners.grpc.Addr().String() }

// AwaitReady returns once every source has been read. After patience it says which has not.
func (s *Server) AwaitReady(ctx context.Context, patience time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		changed := s.service.Changed()
		err := s.service.Ready()
		if err == nil {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return err
		}
	}
}

// Wait returns when the oracle has shut down.
func (s *Server) Wait() error {
	<-s.done
	return s.err
}
