package kubeview

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

var errMayNotWatch = errors.New("there is no right to watch")

// source stands between one informer and the API server. An informer does not tell
// whether its watch is open, so the source notes that. At the first failure it ends the informer.
type source struct {
	*cache.ListWatch
	kind kind
	end  context.CancelCauseFunc

	// opened is closed when the first watch has opened.
	opened     chan struct{}
	noteOpened func()
	// watching is false between two watches. The server ends each after some minutes, and the next goes on from there.
	watching atomic.Bool
}

func newSource(k kind, end context.CancelCauseFunc) *source {
	s := &source{kind: k, end: end, opened: make(chan struct{})}
	s.noteOpened = sync.OnceFunc(func() { close(s.opened) })
	s.ListWatch = &cache.ListWatch{ListWithContextFunc: s.list, WatchFuncWithContext: s.watch}
	return s
}

// IsWatchListSemanticsUnSupported makes the informer list first. A watch that streams
// the first list is open long before the cache is complete, and not every etcd can serve one.
func (*source) IsWatchListSemanticsUnSupported() bool { return true }

func (s *source) list(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	select {
	case <-s.opened:
		// An informer lists again when its watch cannot go on. It would not say when it has caught up.
		return nil, s.fail(fmt.Errorf("the watch of %s broke", s.kind.resource))
	default:
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	options.FieldSelector = s.kind.fields
	// The informer's own choice of version would accept a list of any age.
	options.ResourceVersion = ""
	list, err := s.kind.list(ctx, options)
	if err != nil {
		return nil, s.fail(fmt.Errorf("list %s: %w", s.kind.resource, err))
	}
	return list, nil
}

func (s *source) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	options.FieldSelector = s.kind.fields
	events, err := s.kind.watch(ctx, options)
	switch {
	case apierrors.IsForbidden(err):
		return nil, s.fail(errMayNotWatch)
	case err != nil:
		return nil, s.fail(fmt.Errorf("watch %s: %w", s.kind.resource, err))
	}
	s.watching.Store(true)
	s.noteOpened()
	return openWatch{Interface: events, source: s}, nil
}

func (s *source) fail(err error) error {
	s.end(err)
	return err
}

// openWatch relies on the informer to stop every watch that has ended, for whatever reason.
type openWatch struct {
	watch.Interface
	source *source
}

func (w openWatch) Stop() {
	w.source.watching.Store(false)
	w.Interface.Stop()
}
