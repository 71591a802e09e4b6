package kubeview

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"github.com/headroom-oracle/headroom/internal/rounds"
	"github.com/headroom-oracle/headroom/internal/sleep"
)

const (
	// The pause before the next informer doubles from firstPause to longestPause, since each starts with a full list.
	firstPause   = time.Second
	longestPause = 10 * time.Second
	// rightsCheck is the time between two tries at a watch that was forbidden.
	rightsCheck = 10 * time.Minute
)

// follower keeps an informer running for one kind. After a failure it starts
// a new one, since only a new informer says when it has caught up.
type follower struct {
	kind    kind
	log     *slog.Logger
	warning rounds.Warning

	// tried is closed once the first informer has synced or failed.
	tried     chan struct{}
	noteTried func()

	mu sync.Mutex
	// store and source are those of the running informer. While there is none, failure says why.
	store   cache.Indexer
	source  *source
	failure error
}

func newFollower(k kind, log *slog.Logger) *follower {
	f := &follower{kind: k, log: log, tried: make(chan struct{})}
	f.warning = rounds.Warning{Log: log, Message: "Kubernetes cannot be read, so handovers wait; trying again"}
	f.noteTried = sync.OnceFunc(func() { close(f.tried) })
	return f
}

// current returns the cache, or why it must not be used.
func (f *follower) current(ctx context.Context) (cache.Indexer, error) {
	select {
	case <-f.tried:
	case <-ctx.Done():
		return nil, fmt.Errorf("wait for the first list of %s: %w", f.kind.resource, ctx.Err())
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case f.failure != nil:
		return nil, f.failure
	case !f.source.watching.Load():
		return nil, fmt.Errorf("the watch of %s is not open", f.kind.resource)
	}
	return f.store, nil
}

func (f *follower) run(ctx context.Context) {
	pause := firstPause
	for {
		began := time.Now()
		mayWatch := f.noteFailure(ctx, f.runInformer(ctx))
		switch {
		case !mayWatch:
			pause = rightsCheck
		case time.Since(began) > longestPause:
			pause = firstPause
		}
		if !sleep.For(ctx, pause) {
			return
		}
		pause = min(2*pause, longestPause)
	}
}

// runInformer serves reads from one informer, and returns why that has ended.
func (f *follower) runInformer(ctx context.Context) error {
	var running sync.WaitGroup
	defer running.Wait()
	// The informer's own log lines would only repeat the follower's.
	ctx, end := context.WithCancelCause(klog.NewContext(ctx, klog.Logger{}))
	defer end(nil)

	source := newSource(f.kind, end)
	informer := cache.NewSharedIndexInformer(source, f.kind.example, 0, f.kind.indexers)
	err := errors.Join(
		informer.SetTransform(trim),
		informer.SetWatchErrorHandler(func(_ *cache.Reflector, err error) { end(err) }),
	)
	if err != nil {
		return err
	}
	running.Go(func() { informer.RunWithContext(ctx) })
	for _, ready := range []<-chan struct{}{source.opened, informer.HasSyncedChecker().Done()} {
		select {
		case <-ready:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}

	f.mu.Lock()
	f.store, f.source, f.failure = informer.GetIndexer(), source, nil
	f.mu.Unlock()
	f.noteTried()
	f.warning.Report(ctx, nil)
	<-ctx.Done()
	return context.Cause(ctx)
}

// noteFailure keeps why an informer has ended. A watch that was forbidden counts as that until one opens.
func (f *follower) noteFailure(ctx context.Context, err error) (mayWatch bool) {
	defer f.noteTried()
	f.mu.Lock()
	defer f.mu.Unlock()
	if errors.Is(f.failure, errMayNotWatch) {
		return false
	}
	f.store, f.source, f.failure = nil, nil, err
	if errors.Is(err, errMayNotWatch) {
		f.log.InfoContext(ctx, "the adapter may not watch a resource, so it lists that whenever it looks: "+
			"add the verb watch to its role, as the chart does", "resource", f.kind.resource)
		return false
	}
	f.warning.Report(ctx, err)
	return true
}
