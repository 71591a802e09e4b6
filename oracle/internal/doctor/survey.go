// Package doctor reads every source once, to check a set-up or to suggest one.
package doctor

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/config"
	"github.com/headroom-oracle/headroom/oracle/internal/hypervisors"
	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/source"
	"github.com/headroom-oracle/headroom/oracle/internal/source/omni"
)

const patience = time.Minute

// survey is what the sources said, or why they did not.
type survey struct {
	cfg     config.Config
	omni    omni.Inspection
	omniErr error
	hosts   []hostSurvey
}

type hostSurvey struct {
	model.HostConfig
	source.Examination
	err error
}

// take reads every host, and then Omni.
func take(ctx context.Context, cfg config.Config) survey {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	s := survey{cfg: cfg, hosts: make([]hostSurvey, len(cfg.Ledger.Hosts))}
	var reading sync.WaitGroup
	for i, host := range cfg.Ledger.Hosts {
		h := &s.hosts[i]
		h.HostConfig = host
		reading.Go(func() { h.Examination, h.err = cfg.Sources[host.Name].Examine(ctx) })
	}
	reading.Wait()
	// Omni is read last, so that a disk whose request is brand new does not look left over.
	s.readOmni(ctx)
	return s
}

func (s *survey) readOmni(ctx context.Context) {
	if s.cfg.Omni == nil {
		return
	}
	var reader *omni.Source
	if reader, s.omniErr = omni.New(*s.cfg.Omni, s.cfg.Platforms, s.cfg.Ledger.MaxAge, slog.New(slog.DiscardHandler)); s.omniErr == nil {
		s.omni, s.omniErr = reader.Inspect(ctx)
	}
}

// ledger holds what could be read, as if it were fresh. It knows no reservations.
func (s survey) ledger(now time.Time) *ledger.Ledger {
	snapshot := model.Snapshot{At: now, Config: s.cfg.Ledger, Hosts: map[string]model.HostView{}}
	if snapshot.Config.Omni = s.hasOmni(); s.hasOmni() {
		snapshot.Omni = &s.omni.View
		snapshot.Omni.AsOf = now
	}
	for _, h := range s.hosts {
		// The sample was taken just before the read, and there will be no second one to compare it with.
		h.View.Began, h.View.Ended = now, now
		h.View.Live.NotBefore, h.View.Live.Arrived = now, now
		h.View.Nodes = slices.Clone(h.View.Nodes)
		for i := range h.View.Nodes {
			h.View.Nodes[i].Live.NotBefore, h.View.Nodes[i].Live.Arrived = now, now
		}
		if h.err == nil {
			snapshot.Hosts[h.Name] = h.View
		}
	}
	return ledger.Restore(snapshot, hypervisors.Platform)
}

func (s survey) hasOmni() bool { return s.cfg.Omni != nil && s.omniErr == nil }
