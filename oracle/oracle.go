// Package oracle runs the oracle: it joins the sources, the service, the store
// and both listeners. It serves the headroom command, and is no public API.
package oracle

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/headroom-oracle/headroom/internal/credential"
	"github.com/headroom-oracle/headroom/oracle/internal/admission"
	"github.com/headroom-oracle/headroom/oracle/internal/config"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/rest"
	"github.com/headroom-oracle/headroom/oracle/internal/service"
	"github.com/headroom-oracle/headroom/oracle/internal/store"
)

// standbyInterval is how often a standby asks for the lease.
const standbyInterval = 500 * time.Millisecond

// Options say how to start an oracle. Traces and metrics go to OpenTelemetry's
// global providers.
type Options struct {
	// ConfigFile is empty to take every setting from Getenv.
	ConfigFile string
	Getenv     func(string) string
	Log        *slog.Logger
	// Metrics is served at /metrics, if it is set.
	Metrics http.Handler
	// Untraced says that no traces are exported.
	Untraced bool
	// Reload asks for the configuration to be read again, changed or not.
	Reload <-chan os.Signal
	// Calendar is the clock of the shifts; by default, real time.
	Calendar Calendar
}

// Calendar lets shifts run faster than real time.
type Calendar = model.Calendar

// Server is a running oracle.
type Server struct {
	opts Options
	// cfg is the configuration in force.
	cfg config.Config
	// watched holds, by path, the state of each file of the configuration when it was last read.
	watched map[string]string
	// lastLook holds their states at the last look.
	lastLook map[string]string
	// refusal says why the files are not in force, or is nil.
	refusal error
	// storeLocation has the password in use.
	storeLocation *credential.Holder[string]
	// certificate is the one that both listeners present; a reload replaces it.
	certificate atomic.Pointer[tls.Certificate]
	// restAddr and grpcAddr keep a port that was picked at the start.
	restAddr, grpcAddr string
	// service is that of the first term as leader, or nil for an oracle that began as a standby.
	service *service.Service

	done chan struct{}
	err  error
}

// Start returns once the oracle listens. It does not wait for the sources: one
// that cannot be read makes answers stale, and is tried again. The oracle runs
// until ctx ends.
func Start(ctx context.Context, opts Options) (*Server, error) {
	admission.KeepThreadsSpare()
	s := &Server{opts: opts, done: make(chan struct{})}
	cfg, err := s.load()
	if err != nil {
		return nil, err
	}
	s.storeLocation = holdStoreLocation(cfg.Store)
	s.adopt(cfg)
	db, err := store.Open(ctx, s.cfg.Store, time.Now())
	if err != nil && !errors.Is(err, store.ErrStandby) {
		return nil, err
	}
	listening, err := listen(ctx, s.cfg.Listen, s.cfg.GRPCListen)
	if err != nil {
		return nil, errors.Join(err, closeStore(db))
	}
	s.restAddr, s.grpcAddr = listening.rest.Addr().String(), listening.grpc.Addr().String()
	var first *term
	if db != nil {
		if first, err = s.beginTerm(ctx, db); err != nil {
			return nil, errors.Join(err, listening.close())
		}
		s.service = first.service
	}
	opts.Log.Info("the oracle is listening", "rest", s.restAddr, "grpc", s.grpcAddr,
		"tls", s.cfg.TLS != nil, "hosts", len(s.cfg.Ledger.Hosts), "omni", s.cfg.Ledger.Omni)
	go func() {
		defer close(s.done)
		if err := s.run(ctx, listening, first); err != nil {
			s.err = fmt.Errorf("the oracle stopped: %w", err)
		}
	}()
	return s, nil
}

func closeStore(db *store.Store) error {
	if db == nil {
		return nil
	}
	return db.Close()
}

// run takes turns as leader and as standby. With SQLite a term ends only if its files are disturbed.
func (s *Server) run(ctx context.Context, listening *listeners, t *term) (err error) {
	var renewing sync.WaitGroup
	defer renewing.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	renewing.Go(func() { s.storeLocation.Run(ctx, s.opts.Log) })
	for {
		if t != nil {
			t, err = nil, t.serve(ctx, listening)
		} else {
			t, err = s.standBy(ctx, listening)
		}
		if err != nil || ctx.Err() != nil && t == nil {
			return err
		}
		if listening, err = listen(context.WithoutCancel(ctx), s.restAddr, s.grpcAddr); err != nil {
			return err
		}
	}
}

// standBy closes the gRPC port, so that clients go on to the next address. It returns no term if ctx ends.
func (s *Server) standBy(ctx context.Context, listening *listeners) (*term, error) {
	server := newHTTPServer(rest.NewStandbyHandler(s.opts.Log), s.cfg, s.opts.Log)
	served := make(chan error, 1)
	go func() { served <- errors.Join(listening.grpc.Close(), serveHTTP(server, listening.rest)) }()
	defer func() {
		_ = server.Close()
		if err := <-served; err != nil {
			s.opts.Log.Warn("the standby's listener failed", "error", err)
		}
	}()
	looks := time.NewTicker(checkInterval)
	defer looks.Stop()
	for logged := ""; ; {
		db, err := store.Reopen(ctx, s.storeLocation.Get(), time.Now())
		if err == nil {
			s.reloadIfChanged()
			var t *term
			if t, err = s.beginTerm(ctx, db); err == nil {
				s.opts.Log.Info("this oracle now leads")
				return t, nil
			}
		}
		if err.Error() != logged && ctx.Err() == nil {
			logged = err.Error()
			s.opts.Log.Warn("standing by", "why", err)
		}
		select {
		case <-ctx.Done():
			return nil, nil
		case <-looks.C:
			if s.hasSettledChange() {
				s.reload()
			}
		case <-time.After(standbyInterval):
		}
	}
}

// RESTAddr is the host and port of the REST listener.
func (s *Server) RESTAddr() string { return s.restAddr }

// GRPCAddr is the host and port of the gRPC listener.
func (s *Server) GRPCAddr() string { return s.grpcAddr }

// AwaitReady returns once every source has been read. After patience it says which has not.
func (s *Server) AwaitReady(ctx context.Context, patience time.Duration) error {
	if s.service == nil {
		return store.ErrStandby
	}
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
