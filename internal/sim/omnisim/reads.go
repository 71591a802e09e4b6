package omnisim

import (
	"context"
	"errors"
	"time"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/cosi-project/runtime/pkg/state"
	"github.com/cosi-project/runtime/pkg/state/impl/inmem"
	"github.com/siderolabs/omni/client/pkg/omni/resources/system"
	"github.com/siderolabs/omni/client/pkg/omni/resources/virtual"
)

// api is the state as clients see it.
type api struct{ *Omni }

func (a api) Get(ctx context.Context, ptr resource.Pointer, options ...state.GetOption) (resource.Resource, error) {
	switch ptr.Type() {
	case virtual.CurrentUserType:
		user := virtual.NewCurrentUser()
		user.TypedSpec().Value.Role = roleOf(ctx).String()
		return user, nil
	case system.SysVersionType:
		version := system.NewSysVersion(system.SysVersionID)
		version.TypedSpec().Value.BackendVersion = "v1.9.3"
		return version, nil
	}
	if err := authorize(ctx, ptr.Type(), readable); err != nil {
		return nil, err
	}
	if !isCached(ptr.Type()) {
		return a.store.Get(ctx, ptr, options...)
	}
	if found := a.journal.cachedGet(ptr); found != nil {
		return found.DeepCopy(), nil
	}
	return nil, inmem.ErrNotFound(ptr)
}

func (a api) List(ctx context.Context, k resource.Kind, options ...state.ListOption) (resource.List, error) {
	if err := authorize(ctx, k.Type(), readable); err != nil {
		return resource.List{}, err
	}
	if !isCached(k.Type()) {
		return a.store.List(ctx, k, options...)
	}
	var query state.ListOptions
	for _, option := range options {
		option(&query)
	}
	var list resource.List
	for _, r := range a.journal.cachedList(k) {
		if query.IDQuery.Matches(*r.Metadata()) && query.LabelQueries.Matches(*r.Metadata().Labels()) {
			list.Items = append(list.Items, r.DeepCopy())
		}
	}
	return list, nil
}

func (a api) Watch(ctx context.Context, ptr resource.Pointer, out chan<- state.Event, options ...state.WatchOption) error {
	return relay(ctx, a.Omni, ptr.Type(), out, lostHistory(), func(in chan<- state.Event) error {
		return a.store.Watch(ctx, ptr, in, options...)
	})
}

func (a api) WatchKind(ctx context.Context, k resource.Kind, out chan<- state.Event, options ...state.WatchKindOption) error {
	return relay(ctx, a.Omni, k.Type(), out, lostHistory(), func(in chan<- state.Event) error {
		return a.store.WatchKind(ctx, k, in, options...)
	})
}

func (a api) WatchKindAggregated(ctx context.Context, k resource.Kind, out chan<- []state.Event, options ...state.WatchKindOption) error {
	return relay(ctx, a.Omni, k.Type(), out, []state.Event{lostHistory()}, func(in chan<- []state.Event) error {
		return a.store.WatchKindAggregated(ctx, k, in, options...)
	})
}

func lostHistory() state.Event {
	return state.Event{Type: state.Errored, Error: errors.New("required revision has been compacted")}
}

// SetWatchDelay makes API watches of one type, bootstrap included, deliver late but in
// order. It applies to events already on their way, so an hour pauses and zero resumes.
func (o *Omni) SetWatchDelay(typ resource.Type, delay time.Duration) {
	o.mu.Lock()
	o.watchDelays[typ] = delay
	o.mu.Unlock()
	o.retuned.fire()
}

func (o *Omni) watchDelay(typ resource.Type) time.Duration {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.watchDelays[typ]
}

// BreakWatches ends every open watch with Unavailable. Unless told not to retry,
// COSI's client resumes from its last bookmark without a word.
func (o *Omni) BreakWatches() { o.watchesBroken.fire() }

// FailWatches ends every open watch with an Errored event and drops what it had not
// delivered yet, so that its client must bootstrap again.
func (o *Omni) FailWatches() { o.watchesFailed.fire() }

type delayed[E any] struct {
	at    time.Time
	event E
}

// relay starts a watch on the store and forwards its events, subject to the watch faults.
func relay[E any](ctx context.Context, o *Omni, typ resource.Type, out chan<- E, failure E, start func(chan<- E) error) error {
	if err := authorize(ctx, typ, readable); err != nil {
		return err
	}
	failed := o.watchesFailed.next()
	in := make(chan E)
	if err := start(in); err != nil {
		return err
	}
	go func() {
		forward(ctx, o, typ, in, out, failed)
		if ctx.Err() != nil {
			return
		}
		select {
		case out <- failure:
		case <-ctx.Done():
		}
	}()
	return nil
}

func forward[E any](ctx context.Context, o *Omni, typ resource.Type, in <-chan E, out chan<- E, failed <-chan struct{}) {
	var queue []delayed[E]
	for {
		var (
			head  E
			ready chan<- E
			due   <-chan time.Time
		)
		retuned := o.retuned.next()
		if len(queue) > 0 {
			if left := o.watchDelay(typ) - time.Since(queue[0].at); left > 0 {
				due = time.After(left)
			} else {
				head, ready = queue[0].event, out
			}
		}
		select {
		case event := <-in:
			queue = append(queue, delayed[E]{time.Now(), event})
		case ready <- head:
			queue = queue[1:]
		case <-due:
		case <-retuned:
		case <-failed:
			return
		case <-ctx.Done():
			return
		}
	}
}
