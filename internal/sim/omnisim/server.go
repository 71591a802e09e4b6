package omnisim

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/cosi-project/runtime/api/v1alpha1"
	cosiserver "github.com/cosi-project/runtime/pkg/state/protobuf/server"
	"github.com/siderolabs/omni/client/api/omni/management"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	_ "google.golang.org/grpc/encoding/gzip" // Omni's client compresses every call.
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"
)

type server struct {
	mu      sync.Mutex
	address string
	running *grpc.Server
	stopped chan struct{}
}

// Endpoint is the plaintext URL to give to Omni's client.
func (o *Omni) Endpoint() string {
	o.server.mu.Lock()
	defer o.server.mu.Unlock()
	return "http://" + o.server.address
}

// Down closes the port and every connection, and the Kubernetes proxy hangs up. The store and the loops go on.
func (o *Omni) Down() {
	o.proxy.setDown(true)
	o.server.mu.Lock()
	defer o.server.mu.Unlock()
	if o.server.running != nil {
		o.server.running.Stop()
		<-o.server.stopped
		o.server.running = nil
	}
}

// Up serves again on the same port after Down.
func (o *Omni) Up() error {
	o.server.mu.Lock()
	defer o.server.mu.Unlock()
	if o.ctx.Err() != nil {
		return errors.New("the simulated Omni is closed: start a new one")
	}
	if o.server.running != nil {
		return nil
	}
	listener, err := net.Listen("tcp", o.server.address)
	if err != nil {
		return fmt.Errorf("serve the simulated Omni: %w", err)
	}
	running := grpc.NewServer(
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 10 * time.Second, PermitWithoutStream: true}),
		grpc.UnaryInterceptor(o.interceptCall),
		grpc.StreamInterceptor(o.interceptStream),
	)
	v1alpha1.RegisterStateServer(running, cosiserver.NewState(api{o}))
	management.RegisterManagementServiceServer(running, managementAPI{omni: o})
	o.proxy.setDown(false)
	stopped := make(chan struct{})
	o.server.address, o.server.running, o.server.stopped = listener.Addr().String(), running, stopped
	go func() {
		defer close(stopped)
		if err := running.Serve(listener); err != nil && !errors.Is(err, grpc.ErrServerStopped) {
			o.log.Error("the simulated Omni stopped serving", "error", err)
		}
	}()
	return nil
}

func (o *Omni) interceptCall(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	ctx, err := o.accounts.authenticate(ctx, info.FullMethod)
	if err != nil {
		return nil, err
	}
	return handle(ctx, request)
}

func (o *Omni) interceptStream(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	ctx, err := o.accounts.authenticate(stream.Context(), info.FullMethod)
	if err != nil {
		return err
	}
	if info.FullMethod != v1alpha1.State_Watch_FullMethodName {
		return handle(service, contextStream{stream, ctx})
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	broken := o.watchesBroken.next()
	go func() {
		select {
		case <-broken:
			cancel()
		case <-ctx.Done():
		}
	}()
	if err := handle(service, contextStream{stream, ctx}); err != nil {
		return err
	}
	return status.Error(codes.Unavailable, "the watch was interrupted")
}

type contextStream struct {
	grpc.ServerStream
	ctx context.Context
}

func (s contextStream) Context() context.Context { return s.ctx }
