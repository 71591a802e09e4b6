package faults

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"testing/synctest"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/cosi-project/runtime/pkg/state"
	"github.com/cosi-project/runtime/pkg/state/impl/inmem"
)

// kind is the resources of one type, and every change that led to them.
type kind struct {
	now    map[string]resource.Resource
	log    []state.Event
	sorted int
}

// store is Omni's state. Its resources are never changed in place.
type store struct {
	mu    sync.Mutex
	kinds map[resource.Type]*kind
}

func (s *store) kind(typ resource.Type) *kind {
	if s.kinds[typ] == nil {
		s.kinds[typ] = &kind{now: map[string]resource.Resource{}}
	}
	return s.kinds[typ]
}

func (s *store) put(r resource.Resource) {
	k := s.kind(r.Metadata().Type())
	k.now[r.Metadata().ID()] = r
	k.log = append(k.log, state.Event{Type: state.Updated, Resource: r})
}

func (s *store) destroy(typ resource.Type, id string) {
	if k := s.kind(typ); k.now[id] != nil {
		k.log = append(k.log, state.Event{Type: state.Destroyed, Resource: k.now[id]})
		delete(k.now, id)
	}
}

func (s *store) ids(typ resource.Type) []string { return slices.Sorted(maps.Keys(s.kind(typ).now)) }

// settle orders the writes that goroutines made side by side, so that a seed replays.
func (s *store) settle() {
	for _, k := range s.kinds {
		slices.SortStableFunc(k.log[k.sorted:], func(a, b state.Event) int { return cmp.Compare(a.Resource.Metadata().ID(), b.Resource.Metadata().ID()) })
		k.sorted = len(k.log)
	}
}

// cursor is one watch. It sees what the simulation has let through.
type cursor struct {
	kind *kind
	next int
	see  func(state.Event)
}

func (c *cursor) advance(events int) {
	for ; events > 0 && c.next < len(c.kind.log); events-- {
		c.see(c.kind.log[c.next])
		c.next++
	}
}

var errAway = errors.New("no answer")

// session is what one adapter process can reach of Omni.
type session struct {
	state.CoreState
	world   *world
	adapter *adapter
	life    context.Context
}

func (s session) Get(_ context.Context, ptr resource.Pointer, _ ...state.GetOption) (resource.Resource, error) {
	s.world.omni.mu.Lock()
	defer s.world.omni.mu.Unlock()
	if r := s.world.omni.kind(ptr.Type()).now[ptr.ID()]; r != nil {
		return r.DeepCopy(), nil
	}
	return nil, inmem.ErrNotFound(ptr)
}

func (s session) Create(_ context.Context, r resource.Resource, _ ...state.CreateOption) error {
	return s.world.write(s, r.DeepCopy(), true)
}

func (s session) Update(_ context.Context, r resource.Resource, _ ...state.UpdateOption) error {
	return s.world.write(s, r.DeepCopy(), false)
}

func (s session) Destroy(_ context.Context, ptr resource.Pointer, _ ...state.DestroyOption) error {
	return inmem.ErrNotFound(ptr)
}

func (s session) WatchKind(ctx context.Context, of resource.Kind, out chan<- state.Event, _ ...state.WatchKindOption) error {
	s.world.omni.mu.Lock()
	defer s.world.omni.mu.Unlock()
	send := func(event state.Event) {
		select {
		case out <- event:
		case <-ctx.Done():
		}
	}
	k := s.world.omni.kind(of.Type())
	present := slices.Collect(maps.Values(k.now))
	s.adapter.watches[of.Type()] = &cursor{k, len(k.log), func(event state.Event) {
		send(event)
		synctest.Wait()
	}}
	go func() {
		for _, r := range present {
			send(state.Event{Type: state.Created, Resource: r})
		}
		send(state.Event{Type: state.Bootstrapped})
	}()
	return nil
}
