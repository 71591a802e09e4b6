// Package providerkit holds what the simulated providers have in common: it runs their steps
// on the Omni client's real provision controller, and lets a test spoil them.
package providerkit

import (
	"cmp"
	"context"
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
	"github.com/siderolabs/omni/client/pkg/infra/provision"
	"github.com/siderolabs/omni/client/pkg/omni/resources/infra"
	"github.com/siderolabs/omni/client/pkg/omni/resources/siderolink"
	"go.uber.org/zap"
)

// Config describes a provider to Omni's client.
type Config struct {
	ID, Name, Description string
	Schema                string // of its provider data, as JSON
	State                 state.State
	Provisioner           provision.Provisioner[*Machine]

	HealthCheck func(context.Context) error // may be nil
	Background  func(context.Context)       // runs for as long as the provider does; may be nil

	Concurrency       uint
	RetryInterval     time.Duration // default 1m
	HeartbeatInterval time.Duration // default 30s
	Delays            map[Step]time.Duration
}

// Runner runs one provider. Its methods are safe for concurrent use.
type Runner struct {
	Faults

	cfg  Config
	view state.State
	life context.Context

	power sync.Mutex // guards halt
	halt  func()     // nil while stopped
}

// NewRunner makes a provider that is stopped until Resume, and that ends with ctx.
func NewRunner(ctx context.Context, cfg Config) (*Runner, error) {
	if err := registerMachine(); err != nil {
		return nil, fmt.Errorf("simulated provider %q: %w", cfg.ID, err)
	}
	cfg.RetryInterval = cmp.Or(cfg.RetryInterval, time.Minute)
	return &Runner{Faults: Faults{Delays: cfg.Delays}, cfg: cfg, view: newProviderView(cfg.State), life: ctx}, nil
}

// Stop takes the provider offline as if it were killed: heartbeats cease and requests hang. It returns once all work has ended.
func (p *Runner) Stop() {
	p.power.Lock()
	defer p.power.Unlock()
	if p.halt != nil {
		p.halt()
		p.halt = nil
	}
}

// Resume starts the provider again after Stop.
func (p *Runner) Resume() error {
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
	running.Go(func() { _ = p.Record(ctx, "", loops.Run(ctx)) })
	if p.cfg.Background != nil {
		running.Go(func() { p.cfg.Background(ctx) })
	}
	p.halt = func() {
		cancel()
		running.Wait()
	}
	return nil
}

func (p *Runner) publishStatus() error {
	return safe.StateModify(p.life, p.cfg.State, infra.NewProviderStatus(p.cfg.ID), func(status *infra.ProviderStatus) error {
		spec := status.TypedSpec().Value
		spec.Name, spec.Description, spec.Schema = p.cfg.Name, p.cfg.Description, p.cfg.Schema
		return nil
	})
}

func (p *Runner) newRuntime() (*runtime.Runtime, error) {
	loops, err := runtime.NewRuntime(p.view, zap.NewNop())
	if err != nil {
		return nil, err
	}
	heartbeat, err := controllers.NewProviderHealthStatusController(p.cfg.ID, controllers.ProviderHealthStatusOptions{
		Interval:        p.cfg.HeartbeatInterval,
		HealthCheckFunc: p.cfg.HealthCheck,
	})
	if err != nil {
		return nil, err
	}
	knownTypes := map[string]struct{}{strings.ToLower(siderolink.ProviderJoinConfigType): {}}
	provisioning := controllers.NewProvisionController(p.cfg.ID, p.cfg.Provisioner, p.cfg.Concurrency, nil, false, knownTypes)
	return loops, errors.Join(
		loops.RegisterController(heartbeat),
		loops.RegisterQController(retrying{provisioning, p.cfg.RetryInterval}),
	)
}

// retrying replaces the minute that the provision controller waits after a failure.
type retrying struct {
	controller.QController
	interval time.Duration
}

func (r retrying) Reconcile(ctx context.Context, logger *zap.Logger, loops controller.QRuntime, pointer resource.Pointer) error {
	err := r.QController.Reconcile(ctx, logger, loops, pointer)
	if requeue, ok := errors.AsType[*controller.RequeueError](err); ok && requeue.Err() != nil {
		return controller.NewRequeueError(requeue.Err(), r.interval)
	}
	return err
}
