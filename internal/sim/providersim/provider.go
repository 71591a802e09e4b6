// Package providersim simulates omni-infra-provider-truenas: the Omni client's real provision
// controller, driving a simulated TrueNAS in process with the provider's checks, order and names.
// It shares no arithmetic with the ledger.
package providersim

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"time"

	"github.com/cosi-project/runtime/pkg/state"

	"github.com/headroom-oracle/headroom/internal/sim/nassim"
	"github.com/headroom-oracle/headroom/internal/sim/providerkit"
)

//go:embed schema.json
var schema string

// Config describes a provider. State and NAS are required.
type Config struct {
	ID          string // default "truenas"
	DefaultPool string // default "default"
	State       state.State
	NAS         *nassim.NAS

	// OnBoot is called when the provider has started a VM that can reach Omni, which is before the
	// request's status shows the UUID. OnHalt is called when it has stopped one. Either may be nil.
	OnBoot, OnHalt func(requestID, uuid string)

	Concurrency       uint          // requests worked on at once; default 4
	RetryInterval     time.Duration // after a failure, for ever; default 1m
	HeartbeatInterval time.Duration // default 30s
	SweepInterval     time.Duration // default 1h
	Delays            map[Step]time.Duration
	ISOSize           int64 // bytes that each ISO cache takes
}

// Provider is a running simulated provider. Its methods are safe for concurrent use.
type Provider struct {
	*providerkit.Runner

	cfg     Config
	builder Builder
}

// Start publishes the provider's status and schema, and serves its requests until ctx ends or Stop is called.
func Start(ctx context.Context, cfg Config) (*Provider, error) {
	if cfg.State == nil || cfg.NAS == nil {
		return nil, errors.New("simulated provider: Config needs a State and a NAS")
	}
	cfg.ID = cmp.Or(cfg.ID, defaultID)
	cfg.SweepInterval = cmp.Or(cfg.SweepInterval, time.Hour)
	p := &Provider{cfg: cfg, builder: Builder{ID: cfg.ID, DefaultPool: cfg.DefaultPool, NAS: cfg.NAS}}
	var err error
	p.Runner, err = providerkit.NewRunner(ctx, providerkit.Config{
		ID: cfg.ID, Name: "TrueNAS (simulated)", Description: "Builds VMs on a simulated TrueNAS host", Schema: schema,
		State: cfg.State, Provisioner: provisioner{p}, Background: p.sweepUntilDone,
		HealthCheck: func(context.Context) error { return cfg.NAS.Ping() },
		Concurrency: cmp.Or(cfg.Concurrency, 4), Delays: cfg.Delays,
		RetryInterval: cfg.RetryInterval, HeartbeatInterval: cfg.HeartbeatInterval,
	})
	if err != nil {
		return nil, err
	}
	if err := p.Resume(); err != nil {
		return nil, err
	}
	return p, nil
}
