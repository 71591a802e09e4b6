// Package provider simulates omni-infra-provider-proxmox: the Omni client's real provision controller,
// driving a simulated cluster in process with the provider's choices, order and names.
// Like the real one, it never checks for room. It shares no arithmetic with the ledger.
package provider

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"sync"
	"time"

	"github.com/cosi-project/runtime/pkg/state"

	"github.com/headroom-oracle/headroom/internal/sim/providerkit"
	"github.com/headroom-oracle/headroom/internal/sim/pvesim"
)

//go:embed schema.json
var schema string

// Step is a point in the provider's work. Delays, pauses and injected failures come just before it.
type Step = providerkit.Step

// The steps of provisioning and then of deprovisioning, in order.
const (
	StepPickNode  Step = "pickNode"
	StepUploadISO Step = "uploadISO"
	StepCreateVM  Step = "createVM"
	StepUnlockVM  Step = "unlockVM" // until then the VM has the lock "create", and shows no name or size
	StepStartVM   Step = "startVM"

	StepStopVM   Step = "stopVM"
	StepDeleteVM Step = "deleteVM"
)

// Config describes a provider. State and Cluster are required.
type Config struct {
	ID      string // default "proxmox"
	State   state.State
	Cluster *pvesim.Cluster

	// OnBoot is called when the provider has started a VM, whose name is the ID of its request.
	// OnHalt is called when it has stopped one. Either may be nil.
	OnBoot, OnHalt func(pvesim.Guest)

	Concurrency       uint          // requests worked on at once; default 4
	TaskInterval      time.Duration // before it looks at a VM that is being made; 10s upstream, default 10ms
	RetryInterval     time.Duration // after a failure, for ever; default 1m
	HeartbeatInterval time.Duration // default 30s
	Delays            map[Step]time.Duration
	ISOSize           int64 // bytes that Talos's image takes on each ISO storage
}

// Provider is a running simulated provider. Its methods are safe for concurrent use.
type Provider struct {
	*providerkit.Runner

	cfg Config

	mu      sync.Mutex
	unbuilt map[string]unbuilt // by request ID
}

// Start publishes the provider's status and schema, and serves its requests until ctx ends or Stop is called.
// Its heartbeat says nothing of the cluster's health.
func Start(ctx context.Context, cfg Config) (*Provider, error) {
	if cfg.State == nil || cfg.Cluster == nil {
		return nil, errors.New("simulated Proxmox provider: Config needs a State and a Cluster")
	}
	cfg.TaskInterval = cmp.Or(cfg.TaskInterval, 10*time.Millisecond)
	p := &Provider{cfg: cfg, unbuilt: map[string]unbuilt{}}
	var err error
	p.Runner, err = providerkit.NewRunner(ctx, providerkit.Config{
		ID: cmp.Or(cfg.ID, "proxmox"), Name: "Proxmox (simulated)", Description: "Builds VMs on a simulated Proxmox cluster",
		Schema: schema, State: cfg.State, Provisioner: provisioner{p},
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
