// Package fleet adds machines to clusters and removes them, for both adapters.
//
// Each machine is a MachineSet of its own: shrinking a shared set lets Omni pick
// the victim, and a set of one leaves it no choice. All state lives in Omni and
// Kubernetes, so a process may be killed at any line.
package fleet

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/headroom-oracle/headroom/internal/omniconn"
	"github.com/headroom-oracle/headroom/internal/sleep"
)

const (
	retryInterval = time.Second
	pingInterval  = 15 * time.Second
	// writeDeadline bounds a change to Omni. The oracle's omni.settle must exceed it.
	writeDeadline = 10 * time.Second
)

// Options describe one adapter process.
type Options struct {
	// Owner names the adapter. It touches only what carries this name.
	Owner string
	// Dial is called for each new connection to Omni.
	Dial     func() (*omniconn.Conn, error)
	Timeouts Timeouts
	// Observe logs what would be done, and writes nothing.
	Observe bool
	Log     *slog.Logger
}

// AsOperator is the Dial for a real Omni.
func AsOperator(config omniconn.Config) func() (*omniconn.Conn, error) {
	return func() (*omniconn.Conn, error) { return omniconn.Dial(config, omniconn.Operator) }
}

// Fleet is an adapter's connection to Omni, shared by its clusters.
type Fleet struct {
	opts     Options
	waits    Waits
	mirror   mirror
	counters counters
	clusters []*Cluster

	mu   sync.RWMutex
	conn *omniconn.Conn
	// lost is nil while the mirror is current; denied, unless the key cannot write.
	lost, denied error
	everRead     bool
}

// New makes no connection. Add the clusters, then call Run.
func New(opts Options) (*Fleet, error) {
	f := &Fleet{opts: opts, waits: opts.Timeouts.waits(), mirror: newMirror(), lost: errors.New("the first read of Omni has not finished")}
	return f, f.instrument()
}

// Run follows Omni and the oracle, and cleans up, until ctx ends.
func (f *Fleet) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	for _, c := range f.clusters {
		if c.kube == nil {
			c.log.Info("there is no access to Kubernetes, so waiting pods get no Event and no machine is handed over: give a kubeconfig, or inCluster")
		} else {
			running.Go(func() { c.followNodes(ctx) })
		}
		running.Go(func() { c.room.follow(ctx, c.log) })
		running.Go(func() { c.keepUp(ctx) })
		running.Go(func() { c.tellWaiting(ctx) })
	}
	var logged string
	for {
		err := f.watch(ctx)
		f.mu.Lock()
		wasLive := f.lost == nil
		f.lost = err
		f.mu.Unlock()
		if ctx.Err() == nil && (wasLive || err.Error() != logged) {
			logged = err.Error()
			f.opts.Log.Warn("Omni cannot be read, so nothing is added or removed; trying again", "error", err)
		}
		if !sleep.For(ctx, retryInterval) {
			return
		}
	}
}

// watch dials afresh, because gRPC's own back-off grows to minutes.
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
	denied := f.checkRole(ctx, conn)
	f.judgeIdentities(ctx)
	f.mu.Lock()
	f.conn, f.lost, f.denied, f.everRead = conn, nil, denied, true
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
				c.catchUp()
			}
		case <-pings.C:
			bounded, cancel := context.WithTimeout(ctx, pingInterval)
			err := conn.Ping(bounded)
			cancel()
			if err != nil {
				return err
			}
		}
	}
}

// judgeIdentities lets the first answers after a start know whom each cluster's Kubernetes belongs to.
func (f *Fleet) judgeIdentities(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, firstLookTimeout)
	defer cancel()
	for _, c := range f.clusters {
		if c.kube == nil {
			continue
		}
		select {
		case <-c.identity.firstLook:
			c.judgeIdentity()
		case <-ctx.Done():
		}
	}
}

// checkRole lets a key pass whose role Omni does not give; a write will then say.
func (f *Fleet) checkRole(ctx context.Context, conn *omniconn.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, writeDeadline)
	defer cancel()
	if role, _ := conn.Role(ctx); role != omniconn.Reader || f.opts.Observe {
		return nil
	}
	err := errors.New("the Omni key has the Reader role: use one made with `omnictl serviceaccount create NAME --use-user-role=false --role Operator`")
	f.opts.Log.Error("nothing is added or removed", "error", err)
	return err
}

// EverRead returns nil once Omni has been read. From then on, answers outlast an outage.
func (f *Fleet) EverRead() error {
	f.mu.RLock()
	defer f.mu.RUnlock()
	if f.everRead {
		return nil
	}
	return f.lost
}

// Current returns nil while the view of Omni is being kept current.
func (f *Fleet) Current() error {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.lost
}

// Observing says whether the fleet only logs what it would do.
func (f *Fleet) Observing() bool { return f.opts.Observe }

// writer returns the connection, or why nothing can be written now.
func (f *Fleet) writer() (*omniconn.Conn, error) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.conn, cmp.Or(f.lost, f.denied)
}

// ErrObserving is what a change returns under Options.Observe.
var ErrObserving = errors.New("the adapter only observes: start it without --observe to let it scale")
