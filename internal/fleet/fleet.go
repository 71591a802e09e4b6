// Package fleet keeps an adapter's machines in Omni: it reserves and creates them, lists and
// removes them, repairs their labels, and sweeps up what they leave behind.
//
// Each machine is a MachineSet of its own: shrinking a shared set lets Omni pick
// the victim, and a set of one leaves it no choice. All state lives in Omni and
// Kubernetes, so a process may be killed at any line.
//
// A Fleet is the connection to Omni. Each Cluster in it has a part for each job, such as Creator and Remover.
package fleet

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/headroom-oracle/headroom/internal/omniconn"
	"github.com/headroom-oracle/headroom/internal/rounds"
	"github.com/headroom-oracle/headroom/internal/sleep"
)

const (
	retryInterval = time.Second
	pingInterval  = 15 * time.Second
	// writeDeadline bounds a change to Omni. The oracle's omni.settle must exceed it.
	writeDeadline = 10 * time.Second
	// firstLookTimeout bounds how long a silent Kubernetes delays the other clusters at the start.
	firstLookTimeout = 2 * time.Second
)

// ErrObserving is what a change returns under Options.Observe.
var ErrObserving = errors.New("the adapter only observes: start it without --observe to let it scale")

// Options describe one adapter process.
type Options struct {
	// Owner names the adapter. It touches only what carries this name.
	Owner string
	// Dial is called for each new connection to Omni.
	Dial  func() (*omniconn.Conn, error)
	Waits Waits
	// Observe logs what would be done, and writes nothing.
	Observe bool
	Log     *slog.Logger
}

// Waits say how long the fleet bears with a machine.
type Waits struct {
	// Join is how long a machine may be without a Node.
	Join time.Duration
	// GiveUp is how long one that did not join is then left for its autoscaler to remove.
	GiveUp time.Duration
	// Orphan is how long its autoscaler must have disowned a machine before anything is done about it.
	Orphan time.Duration
	// Disconnect is how long the removal of a VM waits for Omni to reset it.
	Disconnect time.Duration
	// Removal is how long a removal may take before it is reported as stuck.
	Removal time.Duration
	// Leftover is how long a patch, class or Link must look abandoned before it is swept up.
	Leftover time.Duration
	// NodeCheck is the time between two looks at the Nodes.
	NodeCheck time.Duration
}

// Fleet is an adapter's connection to Omni, shared by its clusters.
type Fleet struct {
	opts     Options
	mirror   mirror
	counters counters

	mu       sync.RWMutex
	clusters []*Cluster
	conn     *omniconn.Conn
	// gap says why the mirror is not current, or is nil.
	gap error
	// readOnly says why the key cannot write, or is nil.
	readOnly error
	everRead bool
}

// New makes no connection. Add the clusters, then call Run.
func New(opts Options) (*Fleet, error) {
	f := &Fleet{opts: opts, mirror: newMirror(), gap: errors.New("the first read of Omni has not finished")}
	var err error
	f.counters, err = registerMetrics(f)
	return f, err
}

// Run follows Omni and looks after the clusters' machines, until ctx ends.
func (f *Fleet) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	for _, c := range f.clusters {
		if c.kube != nil {
			running.Go(func() { c.Identity.Run(ctx, f.opts.Waits.NodeCheck) })
		}
		running.Go(func() { newUpkeep(c).run(ctx) })
	}
	warning := rounds.Warning{Log: f.opts.Log, Message: "Omni cannot be read, so nothing is added or removed; trying again"}
	for {
		err := f.watch(ctx)
		if wasCurrent := f.Current() == nil; wasCurrent {
			warning.Report(ctx, nil)
		}
		f.mu.Lock()
		f.gap = err
		f.mu.Unlock()
		warning.Report(ctx, err)
		if !sleep.For(ctx, retryInterval) {
			return
		}
	}
}

// watch keeps the mirror current until the connection fails. It dials afresh, because gRPC's own back-off grows to minutes.
func (f *Fleet) watch(ctx context.Context) error {
	conn, err := f.opts.Dial()
	if err != nil {
		return err
	}
	defer conn.Close()
	watch, err := conn.Watch(ctx, f.mirror.tables()...)
	if err != nil {
		return err
	}
	defer watch.Stop()
	readOnly := checkRole(ctx, conn, f.opts)
	judgeIdentities(ctx, f.clusters)
	f.mu.Lock()
	f.conn, f.gap, f.readOnly, f.everRead = conn, nil, readOnly, true
	f.mu.Unlock()
	f.opts.Log.Info("watching Omni")

	pings := time.NewTicker(pingInterval)
	defer pings.Stop()
	for {
		select {
		case <-watch.Done():
			return watch.Err()
		case <-watch.Changed():
			for _, c := range f.clusters {
				c.notes.forgetSettled()
			}
		case <-pings.C:
			if err := ping(ctx, conn); err != nil {
				return err
			}
			f.noticeHigherRole(ctx, conn)
		}
	}
}

// noticeHigherRole lets the fleet write once a Reader's key has been replaced.
func (f *Fleet) noticeHigherRole(ctx context.Context, conn *omniconn.Conn) {
	if _, cannotWrite := f.writer(); cannotWrite == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, writeDeadline)
	defer cancel()
	if role, err := conn.Role(ctx); err == nil && role != omniconn.Reader {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.readOnly = nil
	}
}

func ping(ctx context.Context, conn *omniconn.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, pingInterval)
	defer cancel()
	return conn.Ping(ctx)
}

func judgeIdentities(ctx context.Context, clusters []*Cluster) {
	ctx, cancel := context.WithTimeout(ctx, firstLookTimeout)
	defer cancel()
	for _, c := range clusters {
		c.Identity.JudgeFirstLook(ctx)
	}
}

// checkRole refuses a key that is known to be a Reader's. If Omni does not give the role, the first write will tell.
func checkRole(ctx context.Context, conn *omniconn.Conn, opts Options) error {
	ctx, cancel := context.WithTimeout(ctx, writeDeadline)
	defer cancel()
	if role, _ := conn.Role(ctx); role != omniconn.Reader || opts.Observe {
		return nil
	}
	err := errors.New("the Omni key has the Reader role: " +
		"use one made with `omnictl serviceaccount create NAME --use-user-role=false --role Operator`")
	opts.Log.Error("nothing is added or removed", "error", err)
	return err
}

// EverRead returns nil once Omni has been read. From then on, answers outlast an outage.
func (f *Fleet) EverRead() error {
	f.mu.RLock()
	defer f.mu.RUnlock()
	if f.everRead {
		return nil
	}
	return f.gap
}

// Current returns nil while the view of Omni is being kept current.
func (f *Fleet) Current() error {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.gap
}

// Observing says whether the fleet only logs what it would do.
func (f *Fleet) Observing() bool { return f.opts.Observe }

// writer returns the last connection, and why nothing can be written on it now.
func (f *Fleet) writer() (*omniconn.Conn, error) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.conn, cmp.Or(f.gap, f.readOnly)
}
