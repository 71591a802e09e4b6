// Package rpc serves the oracle over gRPC, with health and reflection.
package rpc

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"time"

	"go.opentelemetry.io/contrib/instrumentation/google.golang.org/grpc/otelgrpc"
	"go.opentelemetry.io/contrib/instrumentation/google.golang.org/grpc/otelgrpc/filters"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/reflection"

	"github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/oracle/internal/access"
	"github.com/headroom-oracle/headroom/oracle/internal/admission"
	"github.com/headroom-oracle/headroom/oracle/internal/service"
)

const (
	maxRequestBytes  = 1 << 20
	maxMetadataBytes = 64 << 10
	// maxStreams bounds the open watches and other streams of all callers.
	maxStreams = 256
	// maxCallsPerConnection exceeds maxStreams, so watches never block a grant.
	maxCallsPerConnection = 2 * maxStreams
	handshakeTimeout      = 10 * time.Second
	// pingInterval frees the streams of callers that vanished without a word.
	pingInterval = time.Minute
	// minCallerPingInterval leaves a margin under the 10 seconds of our own client.
	minCallerPingInterval = 5 * time.Second
)

// Options configure a Server.
type Options struct {
	// Auth is required.
	Auth *access.Authenticator
	// TLS is nil to serve in clear.
	TLS *tls.Config
	// Log defaults to slog's default logger.
	Log *slog.Logger
}

// Server is the oracle's gRPC server.
type Server struct {
	grpc       *grpc.Server
	endStreams context.CancelFunc
}

// NewServer returns a server that is not yet listening.
func NewServer(svc *service.Service, options Options) *Server {
	serving, endStreams := context.WithCancel(context.Background())
	log := cmp.Or(options.Log, slog.Default())
	guard := &guard{
		auth: options.Auth, leading: svc.Leading, log: log,
		streams: admission.NewStreams(maxStreams, "poll GetCapacity", log), serving: serving,
	}
	settings := []grpc.ServerOption{
		grpc.UnaryInterceptor(guard.call),
		grpc.StreamInterceptor(guard.stream),
		grpc.StatsHandler(otelgrpc.NewServerHandler(otelgrpc.WithFilter(filters.Not(filters.HealthCheck())))),
		grpc.MaxRecvMsgSize(maxRequestBytes),
		grpc.MaxHeaderListSize(maxMetadataBytes),
		grpc.MaxConcurrentStreams(maxCallsPerConnection),
		grpc.ConnectionTimeout(handshakeTimeout),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: pingInterval}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: minCallerPingInterval, PermitWithoutStream: true}),
	}
	if options.TLS != nil {
		settings = append(settings, grpc.Creds(credentials.NewTLS(options.TLS)))
	}
	server := grpc.NewServer(settings...)
	headroomv1.RegisterOracleServer(server, &oracle{service: svc})
	grpc_health_v1.RegisterHealthServer(server, &health{service: svc})
	reflection.Register(server)
	return &Server{grpc: server, endStreams: endStreams}
}

// Serve answers calls on the listener, and closes it. It returns nil after
// Shutdown, even one that came first.
func (s *Server) Serve(listener net.Listener) error {
	if err := s.grpc.Serve(listener); err != nil && !errors.Is(err, grpc.ErrServerStopped) {
		return fmt.Errorf("serve gRPC: %w", err)
	}
	return nil
}

// Shutdown ends the watches and lets other calls finish. If ctx ends first, it
// cuts them off and returns ctx's error.
func (s *Server) Shutdown(ctx context.Context) error {
	s.endStreams()
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		s.grpc.GracefulStop()
	}()
	select {
	case <-finished:
		return nil
	case <-ctx.Done():
		// Stop can wait behind GracefulStop, which waits for a handler that hangs.
		go s.grpc.Stop()
		return fmt.Errorf("gRPC calls were cut off: %w", ctx.Err())
	}
}
