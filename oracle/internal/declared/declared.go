// Package declared is the source for a host that cannot be read, and whose size is written in the configuration.
package declared

import (
	"context"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
)

// Size is what a declared host has.
type Size struct {
	Cores        int64
	Memory, Disk ledger.Bytes
}

// Source repeats one view, which has no VMs: what is in use comes from Omni alone.
type Source struct {
	view  ledger.HostView
	every time.Duration
	cue   chan struct{}
}

// New returns a source that keeps its view younger than maxAge.
func New(size Size, pool string, maxAge time.Duration) *Source {
	return &Source{every: maxAge / 4, cue: make(chan struct{}, 1), view: View(size, pool)}
}

// View is the host, with all its disk in one pool.
func View(size Size, pool string) ledger.HostView {
	return ledger.HostView{
		Version: "declared", Memory: size.Memory, Cores: size.Cores,
		Pools: []ledger.Pool{{Name: pool, Plain: true}}, Datasets: []ledger.Dataset{{Name: pool, Available: size.Disk}},
	}
}

// Refresh asks for a view that begins after this call.
func (s *Source) Refresh() {
	select {
	case s.cue <- struct{}{}:
	default:
	}
}

// Run publishes until ctx ends. It never fails.
func (s *Source) Run(ctx context.Context, publish func(ledger.HostView), _ func(error)) {
	for view := s.view; ; {
		view.Began = time.Now()
		publish(view)
		select {
		case <-ctx.Done():
			return
		case <-s.cue:
		case <-time.After(s.every):
		}
	}
}
