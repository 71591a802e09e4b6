// Package doctor reads every source once, to check a set-up or to suggest one.
package doctor

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/config"
	"github.com/headroom-oracle/headroom/oracle/internal/declared"
	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
	"github.com/headroom-oracle/headroom/oracle/internal/omni"
	"github.com/headroom-oracle/headroom/oracle/internal/truenas"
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
	ledger.HostConfig
	truenas.Inspection
	err error
}

func take(ctx context.Context, cfg config.Config) survey {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	s, quiet := survey{cfg: cfg, hosts: make([]hostSurvey, len(cfg.Ledger.Hosts))}, slog.New(slog.DiscardHandler)
	var reading sync.WaitGroup
	for i, host := range cfg.Ledger.Hosts {
		h := &s.hosts[i]
		if h.HostConfig = host; host.Declared {
			h.View = declared.View(cfg.Declared[host.Name], host.DefaultPool)
			continue
		}
		reading.Go(func() {
			var source *truenas.Source
			if source, h.err = truenas.New(cfg.TrueNAS[host.Name], quiet); h.err == nil {
				h.Inspection, h.err = source.Inspect(ctx)
			}
		})
	}
	reading.Wait()
	// Omni is read last, so that a zvol whose request is brand new does not look left over.
	if cfg.Omni != nil {
		var source *omni.Source
		if source, s.omniErr = omni.New(*cfg.Omni, cfg.Ledger.MaxAge, quiet); s.omniErr == nil {
			source.Dialects = cfg.Dialects
			s.omni, s.omniErr = source.Inspect(ctx)
		}
	}
	return s
}

// ledger holds what could be read, as if it were fresh. It knows no reservations.
func (s survey) ledger(now time.Time) *ledger.Ledger {
	snapshot := ledger.Snapshot{At: now, Config: s.cfg.Ledger, Hosts: map[string]ledger.HostView{}}
	if snapshot.Config.Omni = s.hasOmni(); s.hasOmni() {
		snapshot.Omni = &s.omni.View
		snapshot.Omni.AsOf = now
	}
	for _, h := range s.hosts {
		// The sample was taken just before the read, and there will be no second one to compare it with.
		h.View.Began, h.View.Ended = now, now
		h.View.Live.NotBefore, h.View.Live.Arrived = now, now
		if h.err == nil {
			snapshot.Hosts[h.Name] = h.View
		}
	}
	return ledger.Restore(snapshot)
}

func (s survey) hasOmni() bool { return s.cfg.Omni != nil && s.omniErr == nil }
