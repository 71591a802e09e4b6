package oracle

import (
	"context"
	"fmt"
	"log/slog"
	"sync"

	"github.com/headroom-oracle/headroom/oracle/internal/config"
	"github.com/headroom-oracle/headroom/oracle/internal/declared"
	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
	"github.com/headroom-oracle/headroom/oracle/internal/omni"
	"github.com/headroom-oracle/headroom/oracle/internal/service"
	"github.com/headroom-oracle/headroom/oracle/internal/truenas"
)

// sources are the outside systems. Each runs alone, so none delays another.
type sources struct {
	hosts map[string]hostSource
	// omni is nil where Omni is not configured.
	omni *omni.Source
}

type hostSource interface {
	Run(ctx context.Context, publish func(ledger.HostView), fail func(error))
	Refresh()
}

func newSources(cfg config.Config, log *slog.Logger) (sources, error) {
	s := sources{hosts: map[string]hostSource{}}
	var err error
	for name, host := range cfg.TrueNAS {
		if s.hosts[name], err = truenas.New(host, log.With("host", name)); err != nil {
			return sources{}, fmt.Errorf("host %s: %w", name, err)
		}
	}
	for _, host := range cfg.Ledger.Hosts {
		if host.Declared {
			s.hosts[host.Name] = declared.New(cfg.Declared[host.Name], host.DefaultPool, cfg.Ledger.MaxAge)
		}
	}
	if cfg.Omni != nil {
		if s.omni, err = omni.New(*cfg.Omni, cfg.Ledger.MaxAge, log); err != nil {
			return sources{}, fmt.Errorf("omni: %w", err)
		}
		s.omni.Dialects = cfg.Dialects
	}
	return s, nil
}

// run feeds the service until ctx ends.
func (s sources) run(ctx context.Context, svc *service.Service) {
	var running sync.WaitGroup
	for name, host := range s.hosts {
		if nas, ok := host.(*truenas.Source); ok {
			nas.Followed = func() []string { return svc.DiskParents(name) }
		}
		running.Go(func() {
			host.Run(ctx,
				func(view ledger.HostView) { svc.ObserveHost(name, view) },
				func(err error) { svc.FailHost(name, err) })
		})
	}
	if s.omni != nil {
		running.Go(func() { s.omni.Run(ctx, svc.ObserveOmni, svc.FailOmni) })
	}
	running.Wait()
}

func (s sources) refreshHost(name string) { s.hosts[name].Refresh() }

func (s sources) rebootstrap() { s.omni.Rebootstrap() }
