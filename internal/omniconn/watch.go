package omniconn

import (
	"context"
	"fmt"
	"sync"
	"time"
)

const bootstrapTimeout = 30 * time.Second

// Watch keeps tables current. Each may lag on its own. A stream that is merely cut goes on where
// it stopped. When the watch of one kind breaks, all stop, and the tables keep what they last held.
type Watch struct {
	ctx     context.Context
	cancel  context.CancelCauseFunc
	running sync.WaitGroup
	changed chan struct{}
}

// Watch returns once every table holds all that was written before the call,
// and keeps them current until ctx ends, Stop is called or a watch breaks.
// A table may be given to a new Watch after Stop. Errors are explained.
func (c *Conn) Watch(ctx context.Context, tables ...AnyTable) (*Watch, error) {
	w := &Watch{changed: make(chan struct{}, 1)}
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	bootstrapped := make(chan struct{}, len(tables))
	for _, table := range tables {
		w.running.Go(func() {
			w.cancel(c.Explain(table.follow(w.ctx, c.state, func() { bootstrapped <- struct{}{} }, w.notify)))
		})
	}
	timeout := time.AfterFunc(bootstrapTimeout, func() {
		w.cancel(c.Explain(fmt.Errorf("no full list of resources after %s: %w", bootstrapTimeout, context.DeadlineExceeded)))
	})
	defer timeout.Stop()
	for range tables {
		select {
		case <-bootstrapped:
		case <-w.Done():
			w.Stop()
			return nil, w.Err()
		}
	}
	return w, nil
}

func (w *Watch) notify() {
	select {
	case w.changed <- struct{}{}:
	default:
	}
}

// Changed receives after a table has changed. Changes that come before the
// receive are folded into one.
func (w *Watch) Changed() <-chan struct{} { return w.changed }

// Done is closed when the tables are no longer kept current.
func (w *Watch) Done() <-chan struct{} { return w.ctx.Done() }

// Err says why Done is closed, and is nil before.
func (w *Watch) Err() error { return context.Cause(w.ctx) }

// Stop ends the watches. No table changes after it returns.
func (w *Watch) Stop() {
	w.cancel(nil)
	w.running.Wait()
}
