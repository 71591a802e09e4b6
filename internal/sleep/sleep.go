// Package sleep waits for a time in a way that a context can cut short.
package sleep

import (
	"context"
	"time"
)

// For waits until d has passed or ctx has ended. It reports whether the caller
// should go on, which is so only while ctx has not ended.
func For(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
