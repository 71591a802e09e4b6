// Package supervisor keeps one process running for each cluster that asks to be served, and says how each is doing.
//
// Karpenter keeps much in global variables, so a process can hold only one. The supervisor itself
// never calls a cluster's Kubernetes. That is why a cluster that hangs can delay no other.
package supervisor

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"os/exec"
	"sync"
	"time"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/footprint"
	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/link"
	"github.com/headroom-oracle/headroom/internal/omniconn"
	"github.com/headroom-oracle/headroom/internal/rounds"
	"github.com/headroom-oracle/headroom/internal/sleep"
)

const (
	roundInterval = 500 * time.Millisecond
	retryInterval = time.Second
	pingInterval  = 15 * time.Second
)

// Options describe a supervisor.
type Options struct {
	// Dial is called for each new connection to Omni.
	Dial func() (*omniconn.Conn, error)
	// Command describes a cluster's child, which speaks as package link says.
	Command func(cluster string) *exec.Cmd
	// Announce, if set, runs for as long as a cluster has a child. It is not called for an observer.
	Announce func(ctx context.Context, cluster string, status func() link.Status)
	// Leftover is how long a class must look abandoned before it is swept up.
	Leftover time.Duration
	// Observe writes nothing.
	Observe bool
	Log     *slog.Logger
}

// Supervisor is safe for concurrent use.
type Supervisor struct {
	opts     Options
	patience patience
	view     *footprint.View

	mu sync.Mutex
	// gap says why the view is not current, or is nil.
	gap      error
	everRead bool
	keepers  map[string]*keeper
	// refused says why each cluster that asks to be served is not.
	refused map[string]string
}

// New makes no connection.
func New(opts Options) *Supervisor {
	return &Supervisor{
		opts: opts, patience: usualPatience, view: footprint.NewView(),
		gap: errors.New("the first read has not finished"), keepers: map[string]*keeper{},
	}
}

// Run returns when ctx has ended, and every child with it.
func (s *Supervisor) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { s.followOmni(ctx) })
	running.Go(func() { s.sweep(ctx) })
	for sleep.For(ctx, roundInterval) {
		for _, k := range s.round(ctx) {
			running.Go(k)
		}
	}
}

// round brings the children in line with the view, and returns the work of the new keepers.
// In a gap the view stays as it was, so no child is stopped.
func (s *Supervisor) round(ctx context.Context) (work []func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.everRead {
		return nil
	}
	maps.DeleteFunc(s.keepers, func(_ string, k *keeper) bool { return k.hasEnded() })
	busy := map[string]bool{}
	for name, k := range s.keepers {
		busy[name] = k.news().State != link.Left
	}
	served, refused := choose(s.view.Clusters(), busy, s.opts.Observe)
	for name, why := range refused {
		if s.refused[name] != why {
			s.opts.Log.Warn("a cluster is not served", "cluster", name, "why", why)
		}
	}
	s.refused = refused

	for name, k := range s.keepers {
		if cluster, stays := served[name]; !stays || !cluster.Created.Equal(k.latestOrder().Created) {
			k.stop()
		} else {
			k.give(link.Order{Cluster: cluster, Stale: s.gap != nil})
		}
	}
	for name, cluster := range served {
		// A cluster that was made anew waits until the child of the old one has gone.
		if s.keepers[name] == nil {
			ctx, stop := context.WithCancel(ctx)
			k := newKeeper(link.Order{Cluster: cluster, Stale: s.gap != nil}, s.opts, s.patience, stop)
			s.keepers[name] = k
			work = append(work, func() { k.run(ctx) })
			if s.opts.Announce != nil && !s.opts.Observe {
				work = append(work, func() { s.opts.Announce(ctx, name, func() link.Status { return k.news().Status }) })
			}
		}
	}
	return work
}

func (s *Supervisor) followOmni(ctx context.Context) {
	warning := rounds.Warning{Log: s.opts.Log, Message: "Omni cannot be read, so the same clusters are served as before; trying again"}
	for {
		err := s.watchOmni(ctx, func() { warning.Report(ctx, nil) })
		s.setGap(err)
		warning.Report(ctx, err)
		if !sleep.For(ctx, retryInterval) {
			return
		}
	}
}

// watchOmni keeps the view current until the connection fails. It dials afresh, because gRPC's own back-off grows to minutes.
func (s *Supervisor) watchOmni(ctx context.Context, began func()) error {
	conn, err := s.opts.Dial()
	if err != nil {
		return err
	}
	defer conn.Close()
	watch, err := conn.Watch(ctx, s.view.Tables()...)
	if err != nil {
		return err
	}
	defer watch.Stop()
	s.setGap(nil)
	began()
	s.opts.Log.Info("watching Omni for clusters with the annotation", "annotation", omniconn.AnnotationAutoscale)
	for {
		select {
		case <-watch.Done():
			return watch.Err()
		case <-time.After(pingInterval):
		}
		bounded, cancel := context.WithTimeout(ctx, pingInterval)
		err := conn.Ping(bounded)
		cancel()
		if err != nil {
			return err
		}
	}
}

func (s *Supervisor) setGap(gap error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.gap, s.everRead = gap, s.everRead || gap == nil
}

func (s *Supervisor) isCurrent() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.gap == nil
}
