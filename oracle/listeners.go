package oracle

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/headroom-oracle/headroom/oracle/internal/access"
	"github.com/headroom-oracle/headroom/oracle/internal/admission"
	"github.com/headroom-oracle/headroom/oracle/internal/config"
	"github.com/headroom-oracle/headroom/oracle/internal/rest"
	"github.com/headroom-oracle/headroom/oracle/internal/rpc"
	"github.com/headroom-oracle/headroom/oracle/internal/service"
)

const (
	// shutdownGrace is how long calls in flight may take to finish.
	shutdownGrace  = 15 * time.Second
	headerTimeout  = 10 * time.Second
	requestTimeout = 30 * time.Second
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 64 << 10
	// maxConnections bounds each listener; a new connection then displaces an old one.
	maxConnections = 1024
)

type listeners struct{ rest, grpc net.Listener }

func listen(ctx context.Context, restAddr, grpcAddr string) (*listeners, error) {
	var (
		l   listeners
		lc  net.ListenConfig
		err error
	)
	if l.rest, err = lc.Listen(ctx, "tcp", restAddr); err != nil {
		return nil, fmt.Errorf("%w: stop what uses that address, or set listen (HEADROOM_LISTEN) to another", err)
	}
	if l.grpc, err = lc.Listen(ctx, "tcp", grpcAddr); err != nil {
		err = fmt.Errorf("%w: stop what uses that address, or set grpcListen (HEADROOM_GRPC_LISTEN) to another", err)
		return nil, errors.Join(err, l.rest.Close())
	}
	return &l, nil
}

func (l *listeners) close() error { return errors.Join(l.rest.Close(), l.grpc.Close()) }

// httpServer is a server with the log that its listener warns in.
type httpServer struct {
	*http.Server
	log *slog.Logger
}

func newHTTPServer(handler http.Handler, cfg config.Config, log *slog.Logger) httpServer {
	server := &http.Server{
		Handler:           handler,
		TLSConfig:         cfg.TLS.Clone(),
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       requestTimeout,
		WriteTimeout:      requestTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelDebug),
	}
	return httpServer{Server: server, log: log}
}

// serve answers on both listeners until ctx ends or one fails, and then lets
// calls in flight finish.
func (l *listeners) serve(ctx context.Context, cfg config.Config, svc *service.Service, auth *access.Authenticator, opts Options) error {
	serving, ctx := errgroup.WithContext(ctx)
	grpcServer := rpc.NewServer(svc, rpc.Options{Auth: auth, TLS: cfg.TLS, Log: opts.Log})
	restServer := newHTTPServer(rest.NewHandler(svc, rest.Options{Auth: auth, Metrics: opts.Metrics, Log: opts.Log, Untraced: opts.Untraced, Closing: ctx.Done()}), cfg, opts.Log)
	serving.Go(func() error { return grpcServer.Serve(admission.Limit(l.grpc, maxConnections, opts.Log)) })
	serving.Go(func() error { return serveHTTP(restServer, l.rest) })
	<-ctx.Done()

	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	serving.Go(func() error { return grpcServer.Shutdown(grace) })
	serving.Go(func() error {
		if err := restServer.Shutdown(grace); err != nil {
			return errors.Join(fmt.Errorf("REST calls were cut off: %w", err), restServer.Close())
		}
		return nil
	})
	return serving.Wait()
}

func serveHTTP(server httpServer, listener net.Listener) (err error) {
	listener = admission.Limit(listener, maxConnections, server.log)
	if server.TLSConfig != nil {
		err = server.ServeTLS(listener, "", "")
	} else {
		err = server.Serve(listener)
	}
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return fmt.Errorf("serve REST: %w", err)
}
