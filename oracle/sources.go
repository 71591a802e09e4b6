package oracle

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/headroom-oracle/headroom/internal/credential"
	"github.com/headroom-oracle/headroom/oracle/internal/config"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/service"
	"github.com/headroom-oracle/headroom/oracle/internal/source"
	"github.com/headroom-oracle/headroom/oracle/internal/source/omni"
)

// sources are the outside systems. Each runs alone, so none delays another.
type sources struct {
	hosts map[string]source.Reader
	// omni is nil where Omni is not configured.
	omni *omni.Source
}

func newSources(cfg config.Config, log *slog.Logger) (sources, error) {
	s := sources{hosts: map[string]source.Reader{}}
	var err error
	for name, host := range cfg.Sources {
		if s.hosts[name], err = host.Open(log.With("host", name)); err != nil {
			return sources{}, fmt.Errorf("host %s: %w", name, err)
		}
	}
	if cfg.Omni != nil {
		if s.omni, err = omni.New(*cfg.Omni, cfg.Platforms, cfg.Ledger.MaxAge, log); err != nil {
			return sources{}, fmt.Errorf("omni: %w", err)
		}
	}
	return s, nil
}

// run feeds the service until ctx ends.
func (s sources) run(ctx context.Context, svc *service.Service) {
	var running sync.WaitGroup
	for name, host := range s.hosts {
		sink := source.Sink{
			Publish:      func(view model.HostView) { svc.ObserveHost(name, view) },
			Fail:         func(err error) { svc.FailHost(name, err) },
			PlannedDisks: func() []model.Disk { return svc.PlannedDisks(name) },
		}
		running.Go(func() { host.Follow(ctx, sink) })
	}
	if s.omni != nil {
		running.Go(func() { s.omni.Run(ctx, svc.ObserveOmni, svc.FailOmni) })
	}
	running.Wait()
}

// renew offers each source the credentials of a configuration that has the same sources.
func (s sources) renew(cfg config.Config) {
	for name, host := range s.hosts {
		if credentialed, ok := host.(source.CredentialedReader); ok {
			credentialed.Renew(cfg.Sources[name])
		}
	}
	if s.omni != nil {
		s.omni.Key().Offer(cfg.Omni.ServiceAccountKey)
	}
}

func (s sources) credentials() (all []credential.InUse) {
	if s.omni != nil {
		all = append(all, credential.InUse{Holder: credential.TheOracle, Status: s.omni.Key().Status()})
	}
	for _, name := range slices.Sorted(maps.Keys(s.hosts)) {
		if credentialed, ok := s.hosts[name].(source.CredentialedReader); ok {
			for _, status := range credentialed.Credentials() {
				all = append(all, credential.InUse{Holder: credential.TheOracle, Host: name, Status: status})
			}
		}
	}
	return all
}

func (s sources) refreshHost(name string) { s.hosts[name].Refresh() }

func (s sources) rebootstrap() { s.omni.Rebootstrap() }
