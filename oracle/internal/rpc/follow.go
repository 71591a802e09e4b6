package rpc

import (
	"context"
	"time"

	"google.golang.org/grpc/status"

	"github.com/headroom-oracle/headroom/oracle/internal/service"
)

const (
	// heartbeat is half the 10 seconds that the API promises.
	heartbeat = 5 * time.Second
	// foldWindow is the least time between two messages.
	foldWindow = service.RoundTime
)

// follow calls send at once, after each change and at each heartbeat, until it
// fails or ctx ends. changed returns a channel that the next change closes.
func follow(ctx context.Context, changed func() <-chan struct{}, send func() error) error {
	for ctx.Err() == nil {
		// Taken before send reads the state, so that no change falls between.
		next := changed()
		if err := send(); err != nil {
			return err
		}
		wait(ctx, foldWindow, nil)
		wait(ctx, heartbeat-foldWindow, next)
	}
	return status.FromContextError(ctx.Err()).Err()
}

func wait(ctx context.Context, atMost time.Duration, until <-chan struct{}) {
	select {
	case <-ctx.Done():
	case <-until:
	case <-time.After(atMost):
	}
}
