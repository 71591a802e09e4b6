// Package providersim simulates omni-infra-provider-truenas: the Omni client's real provision
// controller, driving a simulated TrueNAS in process with the provider's checks, order and names.
// It shares no arithmetic with the ledger.
package providersim

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/cosi-project/runtime/pkg/controller"
	"github.com/cosi-project/runtime/pkg/controller/runtime"
	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/cosi-project/runtime/pkg/safe"
	"github.com/cosi-project/runtime/pkg/state"
	"github.com/siderolabs/omni/client/pkg/infra/controllers"
	"github.com/siderolabs/omni/client/pkg/omni/resources/infra"
	"github.com/siderolabs/omni/client/pkg/omni/resources/siderolink"
	"go.uber.org/zap"

	"github.com/headroom-oracle/headroom/internal/sim/nassim"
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
	cfg     Config
	builder Builder
	view    state.State
	life    context.Context

	power sync.Mutex // guards halt
	halt  func()     // nil while stopped

	mu       sync.Mutex
	rules    []*rule
	failures []Failure
}

// Start publishes the provider's status and schema, and serves its requests until ctx ends or Stop is called.
func Start(ctx context.Context, cfg Config) (*Provider, error) {
	if cfg.State == nil || cfg.NAS == nil {
		return nil, errors.New("simulated provider: Config needs a State and a NAS")
	}
	cfg.ID = cmp.Or(cfg.ID, defaultID)
	cfg.Concurrency = cmp.Or(cfg.Concurrency, 4)
	cfg.RetryInterval = cmp.Or(cfg.RetryInterval, time.Minute)
	cfg.SweepInterval = cmp.Or(cfg.SweepInterval, time.Hour)
	if err := registerMachine(); err != nil {
		return nil, fmt.Errorf("simulated provider: %w", err)
	}
	p := &Provider{
		cfg:     cfg,
		builder: Builder{ID: cfg.ID, DefaultPool: cfg.DefaultPool, NAS: cfg.NAS},
		view:    newProviderView(cfg.State),
		life:    ctx,
	}
	if err := p.Resume(); err != nil {
		return nil, err
	}
	return p, nil
}

// Stop takes the provider offline as if it were killed: heartbeats cease and requests hang. It returns once all work has ended.
func (p *Provider) Stop() {
	p.power.Lock()
	defer p.power.Unlock()
	if p.halt != nil {
		p.halt()
		p.halt = nil
	}
}

// Resume starts the provider again after Stop.
func (p *Provider) Resume() error {
	p.power.Lock()
	defer p.power.Unlock()
	if p.halt != nil {
		return nil
	}
	loops, err := p.newRuntime()
	if err == nil {
		err = p.publishStatus()
	}
	if err != nil {
		return fmt.Errorf("simulated provider %q: %w", p.cfg.ID, err)
	}
	ctx, cancel := context.WithCancel(p.life)
	var running sync.WaitGroup
	running.Go(func() { _ = p.record(ctx, "", loops.Run(ctx)) })
	running.Go(func() { p.sweepUntilDone(ctx) })
	p.halt = func() {
		cancel()
		running.Wait()
	}
	return nil
}

func (p *Provider) publishStatus() error {
	return safe.StateModify(p.life, p.cfg.State, infra.NewProviderStatus(p.cfg.ID), func(status *infra.ProviderStatus) error {
		spec := status.TypedSpec().Value
		spec.Name, spec.Description, spec.Schema = "TrueNAS (simulated)", "Builds VMs on a simulated TrueNAS host", schema
		return nil
	})
}

func (p *Provider) newRuntime() (*runtime.Runtime, error) {
	loops, err := runtime.NewRuntime(p.view, zap.NewNop())
	if err != nil {
		return nil, err
	}
	heartbeat, err := controllers.NewProviderHealthStatusController(p.cfg.ID, controllers.ProviderHealthStatusOptions{
		Interval:        p.cfg.HeartbeatInterval,
		HealthCheckFunc: func(context.Context) error { return p.cfg.NAS.Ping() },
	})
	if err != nil {
		return nil, err
	}
	knownTypes := map[string]struct{}{strings.ToLower(siderolink.ProviderJoinConfigType): {}}
	provision := controllers.NewProvisionController(p.cfg.ID, provisioner{p}, p.cfg.Concurrency, nil, false, knownTypes)
	return loops, errors.Join(
		loops.RegisterController(heartbeat),
		loops.RegisterQController(retrying{provision, p.cfg.RetryInterval}),
	)
}

// retrying replaces the minute that the provision controller waits after a failure.
type retrying struct {
	controller.QController
	interval time.Duration
}

func (r retrying) Reconcile(ctx context.Context, logger *zap.Logger, loops controller.QRuntime, pointer resource.Pointer) error {
	err := r.QController.Reconcile(ctx, logger, loops, pointer)
	if requeue, ok := errors.AsType[*controller.RequeueError](err); ok {
		return controller.NewRequeueError(requeue.Err(), r.interval)
	}
	return err
}
