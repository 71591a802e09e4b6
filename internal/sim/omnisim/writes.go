package omnisim

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/cosi-project/runtime/pkg/state"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// Verb is the kind of an API write.
type Verb string

// The verbs. A client's TeardownAndDestroy counts as a Teardown.
const (
	Create   Verb = "create"
	Update   Verb = "update"
	Teardown Verb = "teardown"
	Destroy  Verb = "destroy"
)

// Write is one attempt to change something through the API.
type Write struct {
	Verb Verb
	Type resource.Type
	ID   resource.ID
	Role Role
	// Resource is what a Create or Update sent.
	Resource resource.Resource
	// Received is when the call arrived.
	Received time.Time
	// Err is why the write changed nothing, or nil if it landed. Hooks run before it is known.
	Err error
}

// WriteHook sees each authorized API write before it is validated, with the caller's
// context. An error, best a gRPC status, refuses the write. A hook may block; if it then
// returns nil, the write lands even though the caller is gone.
type WriteHook func(ctx context.Context, write Write) error

// ErrLoseReply, returned by a WriteHook, lets the write land and answers Unavailable.
var ErrLoseReply = errors.New("the reply was lost")

// SetWriteHook replaces the hook. Nil removes it.
func (o *Omni) SetWriteHook(hook WriteHook) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.writeHook = hook
}

// Writes returns every finished API write, refused ones included, in the order they ended.
func (o *Omni) Writes() []Write {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.writes)
}

func (a api) Create(ctx context.Context, r resource.Resource, options ...state.CreateOption) error {
	return a.write(ctx, Create, r.Metadata(), r, func() error { return a.store.Create(a.ctx, r, options...) })
}

func (a api) Update(ctx context.Context, r resource.Resource, options ...state.UpdateOption) error {
	return a.write(ctx, Update, r.Metadata(), r, func() error { return a.store.Update(a.ctx, r, options...) })
}

func (a api) Destroy(ctx context.Context, ptr resource.Pointer, options ...state.DestroyOption) error {
	return a.write(ctx, Destroy, ptr, nil, func() error { return a.store.Destroy(a.ctx, ptr, options...) })
}

func (a api) Teardown(ctx context.Context, ptr resource.Pointer, options ...state.TeardownOption) (ready bool, err error) {
	err = a.write(ctx, Teardown, ptr, nil, func() error {
		ready, err = a.store.Teardown(a.ctx, ptr, options...)
		return err
	})
	return ready, err
}

func (a api) TeardownAndDestroy(ctx context.Context, ptr resource.Pointer, options ...state.TeardownAndDestroyOption) error {
	var settings state.TeardownAndDestroyOptions
	for _, option := range options {
		option(&settings)
	}
	if _, err := a.Teardown(ctx, ptr, state.WithTeardownOwner(settings.Owner)); err != nil {
		return err
	}
	if err := a.store.TeardownAndDestroy(ctx, ptr, options...); !state.IsNotFoundError(err) {
		return err
	}
	return nil
}

// write takes a change through roles, faults and validation to the store, and logs it.
func (a api) write(ctx context.Context, verb Verb, ptr resource.Pointer, sent resource.Resource, commit func() error) error {
	write := Write{Verb: verb, Type: ptr.Type(), ID: ptr.ID(), Role: roleOf(ctx), Received: time.Now()}
	needed := removable
	if sent != nil {
		write.Resource, needed = sent.DeepCopy(), writable
	}
	err := authorize(ctx, ptr.Type(), needed)
	if err == nil {
		err = a.injectFaults(ctx, write)
	}
	loseReply := errors.Is(err, ErrLoseReply)
	if err == nil || loseReply {
		err = a.validate(verb, a.journal.get(ptr), sent)
	}
	if err == nil {
		err = commit()
	}
	write.Err = err
	a.mu.Lock()
	a.writes = append(a.writes, write)
	a.mu.Unlock()
	if loseReply {
		return status.Error(codes.Unavailable, ErrLoseReply.Error())
	}
	return err
}

func (a api) injectFaults(ctx context.Context, write Write) error {
	if !a.wait(a.ctx, write.Received, func() time.Duration { return a.Delays().Write }) {
		return status.Error(codes.Unavailable, "Omni is shutting down")
	}
	a.mu.Lock()
	hook := a.writeHook
	a.mu.Unlock()
	if hook == nil {
		return nil
	}
	return hook(ctx, write)
}
