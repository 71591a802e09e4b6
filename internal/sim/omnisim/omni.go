// Package omnisim is a Sidero Omni at the wire: COSI state over gRPC behind signed
// service accounts, roles and validations, with independent loops that turn a
// MachineSet into MachineRequests, machines and nodes, and back.
package omnisim

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/cosi-project/runtime/pkg/state"
	"github.com/cosi-project/runtime/pkg/state/impl/inmem"
	"github.com/cosi-project/runtime/pkg/state/impl/namespaced"
)

// Config describes an Omni. The zero value is a fast one on a free loopback port.
type Config struct {
	// Listen is the address to serve on. The default is 127.0.0.1:0.
	Listen string
	// Delays are the initial delays; SetDelays changes them later.
	Delays Delays
	// Seed decides the suffixes of request IDs.
	Seed uint64
	// Logger receives what goes wrong inside the loops. The default discards it.
	Logger *slog.Logger
}

// Delays slow down each part of Omni separately. Zero means at once.
type Delays struct {
	// Cache is how far Get and List lag behind the store, for the types Omni caches.
	Cache time.Duration
	// Write is how long an API write waits. It lands even if its caller has given up by then.
	Write time.Duration
	// SizeLoop passes before a set's count reaches its MachineRequestSet.
	SizeLoop time.Duration
	// RequestLoop passes before MachineRequests are created or torn down.
	RequestLoop time.Duration
	// NodeLoop passes before a set adopts or drops machines.
	NodeLoop time.Duration
	// StatusLoop passes before set, request and provider statuses follow a change.
	StatusLoop time.Duration
	// DestroyLoop passes before a torn-down resource without finalizers is destroyed.
	DestroyLoop time.Duration
	// Boot passes between a machine's power-on and its Link.
	Boot time.Duration
	// Join passes between a machine's adoption and its node.
	Join time.Duration
	// Reset is how long it takes to wipe a machine that leaves its cluster.
	Reset time.Duration
}

// Omni is a running simulator. All methods are safe for concurrent use.
type Omni struct {
	ctx    context.Context
	cancel context.CancelFunc
	tasks  sync.WaitGroup
	log    *slog.Logger

	store    state.State
	journal  *journal
	accounts *accounts
	server   server
	proxy    kubeProxy

	// retuned fires when a delay changes, so that waits in progress follow it.
	retuned       signal
	watchesBroken signal
	watchesFailed signal
	nodesChanged  signal

	// suffixes belongs to the request loop.
	suffixes *rand.Rand

	mu          sync.Mutex
	delays      Delays
	watchDelays map[resource.Type]time.Duration
	writeHook   WriteHook
	writes      []Write
	machines    map[string]machine
	joinBlock   func(Node) bool
	stall       func(Node) Stall
	providers   map[string]bool
	members     map[string]Node
	nodeEvents  []NodeEvent
	losses      []Loss
}

// Start serves a new, empty Omni until Close.
func Start(config Config) (*Omni, error) {
	accounts, err := newAccounts()
	if err != nil {
		return nil, err
	}
	o := &Omni{
		log:         cmp.Or(config.Logger, slog.New(slog.DiscardHandler)),
		accounts:    accounts,
		delays:      config.Delays,
		watchDelays: map[resource.Type]time.Duration{},
		machines:    map[string]machine{},
		members:     map[string]Node{},
		providers:   map[string]bool{},
		suffixes:    rand.New(rand.NewPCG(config.Seed, 0)),
	}
	o.ctx, o.cancel = context.WithCancel(context.Background())
	o.journal = newJournal(func() time.Duration { return o.Delays().Cache })
	build := inmem.NewStateWithOptions(inmem.WithBackingStore(o.journal), inmem.WithHistoryMaxCapacity(watchHistory))
	o.store = state.WrapCore(namespaced.NewState(func(ns resource.Namespace) state.CoreState { return build(ns) }))
	o.server.address = cmp.Or(config.Listen, "127.0.0.1:0")
	if err := errors.Join(o.startProxy(), o.Up()); err != nil {
		o.Close()
		return nil, err
	}
	o.startLoops()
	return o, nil
}

// watchHistory is how many events of one type a watcher may fall behind.
const watchHistory = 16384

// State is the store itself: no roles, validations, cache, faults or write log.
func (o *Omni) State() state.State { return o.store }

// Close stops the server and the loops. It may be called more than once.
func (o *Omni) Close() {
	o.cancel()
	o.Down()
	o.tasks.Wait()
}

// Delays returns the delays in force.
func (o *Omni) Delays() Delays {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.delays
}

// SetDelays replaces all delays, also for what is already waiting: an hour
// pauses a part, and zero then lets it go on.
func (o *Omni) SetDelays(delays Delays) {
	o.mu.Lock()
	o.delays = delays
	o.mu.Unlock()
	o.retuned.fire()
	o.journal.changed.fire()
}

// wait blocks until delay(), which may change meanwhile, has passed since start.
// It returns false if ctx ends first.
func (o *Omni) wait(ctx context.Context, start time.Time, delay func() time.Duration) bool {
	for {
		retuned := o.retuned.next()
		left := delay() - time.Since(start)
		if left <= 0 {
			return ctx.Err() == nil
		}
		select {
		case <-ctx.Done():
			return false
		case <-retuned:
		case <-time.After(left):
		}
	}
}
