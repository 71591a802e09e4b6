// Package client connects to the oracle's gRPC API.
package client

import (
	"context"
	"fmt"
	"time"

	"go.opentelemetry.io/contrib/instrumentation/google.golang.org/grpc/otelgrpc"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/resolver"
	"google.golang.org/grpc/resolver/manual"

	"github.com/headroom-oracle/headroom/api/headroomv1"
)

const (
	// maxReconnectDelay replaces gRPC's two minutes, in which nothing could grow.
	maxReconnectDelay = 2 * time.Second
	connectTimeout    = 5 * time.Second
	// pingInterval lets a watch notice an oracle that vanished without a word.
	pingInterval = 10 * time.Second
	pingTimeout  = 5 * time.Second
	// maxReplyBytes has room for a long list of reservations with many names.
	maxReplyBytes = 64 << 20
	// userAgent keeps the oracle from taking a watch for that of an adapter of the first release.
	userAgent = "headroom-client"
)

// Client calls an oracle, and is safe for concurrent use. When the oracle says
// no, the error is a *Refusal. After any other error the call may or may not
// have taken effect: retry Reserve with the same idempotency key to find out.
type Client struct {
	headroomv1.OracleClient
	conn   *grpc.ClientConn
	config Config
	bearer *bearer
	// trust is nil without TLS.
	trust *trust
}

// New checks the configuration and returns a client, which connects at its
// first call and reconnects as needed. Calls join the trace of their context
// through OpenTelemetry's global providers.
func New(config Config) (*Client, error) {
	c := &Client{config: config, bearer: &bearer{}}
	err := c.SetToken(config.Token)
	if err != nil {
		return nil, err
	}
	if c.trust, err = config.trust(); err != nil {
		return nil, err
	}
	transport := insecure.NewCredentials()
	if c.trust != nil {
		transport = c.trust
	}
	reconnect := backoff.DefaultConfig
	reconnect.MaxDelay = maxReconnectDelay
	// Only the leader listens, so the first address that answers is the one.
	var addresses resolver.State
	for _, address := range config.addresses() {
		addresses.Addresses = append(addresses.Addresses, resolver.Address{Addr: address, ServerName: address})
	}
	oracles := manual.NewBuilderWithScheme("headroom")
	oracles.InitialState(addresses)
	c.conn, err = grpc.NewClient("headroom:///"+config.addresses()[0],
		grpc.WithTransportCredentials(transport),
		grpc.WithPerRPCCredentials(c.bearer),
		grpc.WithResolvers(oracles),
		grpc.WithUserAgent(userAgent),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: reconnect, MinConnectTimeout: connectTimeout}),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: pingInterval, Timeout: pingTimeout}),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxReplyBytes)),
		grpc.WithStatsHandler(otelgrpc.NewClientHandler()),
		grpc.WithUnaryInterceptor(typeCallErrors),
		grpc.WithStreamInterceptor(typeStreamErrors),
	)
	if err != nil {
		return nil, fmt.Errorf("oracle address %q: %w", config.Address, err)
	}
	c.OracleClient = headroomv1.NewOracleClient(c.conn)
	return c, nil
}

// Close ends the connection and every call on it.
func (c *Client) Close() error { return c.conn.Close() }

func typeCallErrors(
	ctx context.Context, method string, request, reply any,
	conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption,
) error {
	return typed(invoke(ctx, method, request, reply, conn, options...))
}

func typeStreamErrors(
	ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn,
	method string, open grpc.Streamer, options ...grpc.CallOption,
) (grpc.ClientStream, error) {
	stream, err := open(ctx, desc, conn, method, options...)
	if err != nil {
		return nil, typed(err)
	}
	return typedStream{stream}, nil
}

type typedStream struct{ grpc.ClientStream }

func (s typedStream) RecvMsg(message any) error { return typed(s.ClientStream.RecvMsg(message)) }
