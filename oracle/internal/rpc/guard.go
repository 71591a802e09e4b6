package rpc

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"runtime/debug"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/headroom-oracle/headroom/oracle/internal/access"
	"github.com/headroom-oracle/headroom/oracle/internal/admission"
)

// guard stands around every handler: it authenticates the caller, bounds and
// ends streams, and turns refusals and panics into statuses.
type guard struct {
	auth    *access.Authenticator
	leading func() error
	log     *slog.Logger
	streams *admission.Streams
	// serving ends at shutdown.
	serving context.Context
}

func (g *guard) call(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (_ any, err error) {
	defer g.finish(ctx, info.FullMethod, &err)
	if info.FullMethod == grpc_health_v1.Health_Check_FullMethodName {
		return handle(ctx, request)
	}
	caller, err := g.auth.Authenticate(credentialsOf(ctx))
	if err != nil {
		return nil, err
	}
	defer admission.BeginCall(localAddrOf(ctx), caller.Name).End()
	if err := g.leading(); err != nil {
		return nil, err
	}
	return handle(access.WithCaller(ctx, caller), request)
}

func (g *guard) stream(server any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) (err error) {
	defer g.finish(stream.Context(), info.FullMethod, &err)
	admitted := g.auth.UntilRevoked()
	caller, err := g.auth.Authenticate(credentialsOf(stream.Context()))
	if err != nil {
		return err
	}
	defer admission.BeginCall(localAddrOf(stream.Context()), caller.Name).End()
	release, err := g.streams.Open(caller)
	if err != nil {
		return err
	}
	defer release()

	ctx, cancel := context.WithCancel(access.WithCaller(stream.Context(), caller))
	defer cancel()
	defer context.AfterFunc(g.serving, cancel)()
	defer context.AfterFunc(admitted, cancel)()
	err = handle(server, guardedStream{ServerStream: stream, ctx: ctx})
	if admitted.Err() != nil {
		return status.Error(codes.Unavailable, "the oracle's tokens have changed: connect again")
	}
	if g.serving.Err() != nil {
		return status.Error(codes.Unavailable, "the oracle is shutting down: connect again")
	}
	return err
}

// finish must be deferred. The text of an error that is neither a refusal nor
// a status goes to the log only.
func (g *guard) finish(ctx context.Context, method string, err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
	}
	answer, ok := statusOf(*err)
	if !ok {
		g.log.ErrorContext(ctx, "call failed", "method", method, "error", *err)
		answer = status.New(codes.Internal, "the oracle failed: see its log")
	}
	*err = answer.Err()
}

type guardedStream struct {
	grpc.ServerStream
	ctx context.Context
}

func (s guardedStream) Context() context.Context { return s.ctx }

func localAddrOf(ctx context.Context) net.Addr {
	if remote, ok := peer.FromContext(ctx); ok {
		return remote.LocalAddr
	}
	return nil
}

func credentialsOf(ctx context.Context) access.Credentials {
	header := func(name string) string {
		if values := metadata.ValueFromIncomingContext(ctx, name); len(values) > 0 {
			return values[0]
		}
		return ""
	}
	sent := access.Credentials{Authorization: header("authorization"), Host: header(":authority"), Origin: header("origin")}
	if remote, ok := peer.FromContext(ctx); ok {
		sent.Peer = remote.Addr.String()
	}
	return sent
}
