package faults

import (
	"context"
	"maps"
	"slices"
	"testing/synctest"
	"time"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/cosi-project/runtime/pkg/state"
	"github.com/cosi-project/runtime/pkg/state/impl/inmem"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// errAway is what gRPC makes of a call that is lost on its way there or back.
var errAway = status.Error(codes.Unavailable, "no answer")

// session is what one adapter process can reach of Omni.
type session struct {
	state.CoreState
	world   *world
	adapter *adapter
	life    context.Context
}

// lateWrite is a write that its adapter has given up on, and that is still on its way.
type lateWrite struct {
	due      time.Time
	resource resource.Resource
}

func (s session) Get(_ context.Context, ptr resource.Pointer, _ ...state.GetOption) (resource.Resource, error) {
	s.world.mu.Lock()
	defer s.world.mu.Unlock()
	if s.adapter.omniGap.lasts() {
		return nil, errAway
	}
	if r := s.world.omni.kind(ptr.Type()).now[ptr.ID()]; r != nil {
		return r.DeepCopy(), nil
	}
	return nil, inmem.ErrNotFound(ptr)
}

func (s session) Create(ctx context.Context, r resource.Resource, _ ...state.CreateOption) error {
	return s.write(ctx, r.DeepCopy(), true)
}

func (s session) Update(ctx context.Context, r resource.Resource, _ ...state.UpdateOption) error {
	return s.write(ctx, r.DeepCopy(), false)
}

func (s session) Destroy(_ context.Context, ptr resource.Pointer, _ ...state.DestroyOption) error {
	return inmem.ErrNotFound(ptr)
}

// write may be lost, land late, or land without the adapter hearing of it.
func (s session) write(ctx context.Context, r resource.Resource, create bool) error {
	w, md := s.world, r.Metadata()
	w.mu.Lock()
	defer w.mu.Unlock()
	old := w.omni.kind(md.Type()).now[md.ID()]
	switch {
	case s.life.Err() != nil || s.adapter.omniGap.lasts():
		return errAway
	case create && old != nil:
		return inmem.ErrAlreadyExists(md)
	case !create && old == nil:
		return inmem.ErrNotFound(md)
	}
	roll := w.chance(md.ID())
	if w.calm {
		roll = 99
	}
	switch {
	case roll < 4:
		return errAway
	case roll < 20 && create && md.Type() == omni.MachineSetType:
		w.delay(ctx, r)
		return errAway
	}
	w.judgeWrite(s.adapter, old, r)
	w.omni.put(r)
	if roll < 24 {
		return errAway
	}
	return nil
}

// delay lets a write land at any time up to the deadline that it was sent with, whatever omni.settle says.
func (w *world) delay(ctx context.Context, r resource.Resource) {
	deadline, bounded := ctx.Deadline()
	if !bounded {
		w.fail("the write of %s has no deadline, so it may land at any time", r.Metadata().ID())
	}
	w.count("late writes")
	percent := min(2*w.chance("late"+r.Metadata().ID()), 100)
	w.late = append(w.late, lateWrite{time.Now().Add(time.Until(deadline) * time.Duration(percent) / 100), r})
}

func (w *world) landLateWrites() {
	w.late = slices.DeleteFunc(w.late, func(write lateWrite) bool {
		if time.Now().Before(write.due) {
			return false
		}
		write.resource.Metadata().SetCreated(time.Now())
		w.omni.put(write.resource)
		return true
	})
}

func (s session) WatchKind(ctx context.Context, of resource.Kind, out chan<- state.Event, _ ...state.WatchKindOption) error {
	s.world.mu.Lock()
	defer s.world.mu.Unlock()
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
