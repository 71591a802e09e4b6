package omniconn

import (
	"context"
	"fmt"
	"time"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/cosi-project/runtime/pkg/state"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const (
	// shortestCut is how long a stream must have lasted for its end to count as a proxy's timeout.
	shortestCut = time.Second
	// resumeTimeout bounds how long a table lags unnoticed while its stream is opened again.
	resumeTimeout = 5 * time.Second
)

// stream delivers the contents of one kind, and then every change to it.
//
// Proxies cut quiet streams: Omni's default ingress does so after a minute. Omni can replay what
// followed the last event, so one immediate try to go on from there loses nothing.
// If that try fails, Omni is really away, and the caller must know.
type stream struct {
	state  state.State
	kind   resource.Kind
	events chan state.Event
	opened time.Time
	// bookmark is that of the last event. There is none until the contents are complete.
	bookmark state.Bookmark
	// endResumed frees what the last resumption holds.
	endResumed context.CancelFunc
}

// openStream starts a stream that lasts until ctx ends.
func openStream(ctx context.Context, st state.State, kind resource.Kind) (*stream, error) {
	s := &stream{state: st, kind: kind, events: make(chan state.Event), opened: time.Now(), endResumed: func() {}}
	return s, st.WatchKind(ctx, kind, s.events, state.WithBootstrapContents(true))
}

// next waits for an event. After an error, events may have been lost.
func (s *stream) next(ctx context.Context) (state.Event, error) {
	for {
		select {
		case <-ctx.Done():
			return state.Event{}, ctx.Err()
		case event := <-s.events:
			if event.Type != state.Errored {
				s.bookmark = event.Bookmark
				return event, nil
			}
			if !s.wasCut(event.Error) || s.resume(ctx) != nil {
				return event, fmt.Errorf("the watch of %s broke: %w", s.kind.Type(), event.Error)
			}
		}
	}
}

// wasCut tells the loss of a stream or its connection from an error that Omni itself reports.
func (s *stream) wasCut(err error) bool {
	code := status.Code(err)
	lostInTransit := code == codes.Internal || code == codes.Unavailable
	return lostInTransit && s.bookmark != nil && time.Since(s.opened) >= shortestCut
}

func (s *stream) resume(ctx context.Context) error {
	s.endResumed()
	ctx, s.endResumed = context.WithCancel(ctx)
	tooSlow := time.AfterFunc(resumeTimeout, s.endResumed)
	s.opened = time.Now()
	err := s.state.WatchKind(ctx, s.kind, s.events, state.WithKindStartFromBookmark(s.bookmark))
	if !tooSlow.Stop() {
		return context.DeadlineExceeded
	}
	return err
}
