package provider

import (
	"context"
	"crypto/tls"
	"strings"

	"go.opentelemetry.io/contrib/instrumentation/google.golang.org/grpc/otelgrpc"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/stats"
	"google.golang.org/grpc/status"

	"github.com/headroom-oracle/headroom/internal/externalgrpc"
)

// Server serves p, with TLS if that is given.
func (p *Provider) Server(config *tls.Config) *grpc.Server {
	options := []grpc.ServerOption{
		grpc.UnaryInterceptor(p.awaitOmni),
		// The reads, of which there are many each loop, are not traced.
		grpc.StatsHandler(otelgrpc.NewServerHandler(otelgrpc.WithFilter(func(call *stats.RPCTagInfo) bool {
			return strings.Contains(call.FullMethodName, "crease") || strings.Contains(call.FullMethodName, "Delete")
		}))),
	}
	if config != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(config)))
	}
	server := grpc.NewServer(options...)
	externalgrpc.RegisterCloudProviderServer(server, p)
	return server
}

// awaitOmni refuses calls until Omni has been read, since "no machines" would be believed.
func (p *Provider) awaitOmni(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	if err := p.cluster.Fleet().EverRead(); err != nil {
		return nil, status.Error(codes.Unavailable, err.Error())
	}
	return handle(ctx, request)
}
