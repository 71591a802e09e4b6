// Package provider answers Cluster Autoscaler's calls for one cluster. It only
// translates: the fleet does the work in Omni, and the oracle the arithmetic.
package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/headroom-oracle/headroom/internal/adapter"
	"github.com/headroom-oracle/headroom/internal/externalgrpc"
	"github.com/headroom-oracle/headroom/internal/handover"
	"github.com/headroom-oracle/headroom/internal/rounds"
	"github.com/headroom-oracle/headroom/internal/sleep"
	"github.com/headroom-oracle/headroom/internal/talosnode"
)

// Provider implements the externalgrpc service. Reads come from memory.
type Provider struct {
	externalgrpc.UnimplementedCloudProviderServer
	// PriorityCutoff is the least priority of a pod that the autoscaler adds a node for. Set it before Run.
	PriorityCutoff int32

	cluster    *adapter.Cluster
	configured []Group

	// resizing makes a change and the check before it one step.
	resizing sync.Mutex
	// shrinking does the same for the removal of a node and the check of its group's min.
	shrinking    sync.Mutex
	placeholders placeholders
	stale        staleTemplates
	// warnings holds the warnings of each group's template as of the last Refresh, as one text.
	warnings sync.Map
	// reported holds the last logged problem of each group.
	reported sync.Map
	// withDataDisk holds the groups whose data disk has been warned of.
	withDataDisk sync.Map
	// foreignIDs holds, by set, the providerID of a Node that got one from elsewhere.
	foreignIDs sync.Map

	began time.Time
	// refreshedAt is when the autoscaler last began a loop. It is nil before the first.
	refreshedAt atomic.Pointer[time.Time]
	silence     rounds.Warning
}

// New returns the provider of a cluster, with the groups from its file.
func New(cluster *adapter.Cluster, groups []Group) *Provider {
	return &Provider{
		cluster:    cluster,
		configured: groups,
		stale:      staleTemplates{groups: map[string]groupTemplate{}},
		began:      time.Now(),
		silence:    rounds.Warning{Log: cluster.Log, Message: "Cluster Autoscaler does not call, so no room is freed for waiting pods"},
	}
}

// Run does the work that no call of the autoscaler starts, until ctx ends.
func (p *Provider) Run(ctx context.Context) {
	var running sync.WaitGroup
	running.Go(func() { p.cluster.Predictor.Run(ctx) })
	running.Go(func() { p.keepWarm(ctx) })
	running.Go(func() { p.reportDemand(ctx) })
	running.Go(func() {
		for sleep.For(ctx, handover.Interval) {
			p.handOver(ctx)
		}
	})
	running.Go(func() {
		for sleep.For(ctx, p.cluster.Waits.PodCheck) {
			p.cluster.WaitingPods.Explain(ctx, p.outlook().WithinLimits())
		}
	})
	running.Wait()
}

// Refresh must succeed while the oracle or Omni is away, or the autoscaler gives up its whole loop.
func (p *Provider) Refresh(context.Context, *emptypb.Empty) (*emptypb.Empty, error) {
	p.refreshedAt.Store(new(time.Now()))
	named := map[string]bool{}
	for _, g := range p.groups() {
		named[g.Group] = true
		if _, known := p.cluster.Fleet().Class(g.Class); g.problem == nil && !known {
			g.problem = fmt.Errorf("there is no class %q in Omni: see `omnictl get machineclasses`", g.Class)
		}
		template, unreadable := p.template(g)
		p.report(g.Group, cmp.Or(g.problem, unreadable))
		p.noteWarnings(g, template.Warnings)
		p.warnOfDataDisk(g)
		// The size is left out, since it is unknown until the oracle has answered and then follows the class.
		p.stale.update(g.Group, p.cluster.Origins.Of(g.Spec, talosnode.Size{}), p.targetsOf(g).outdated)
	}
	for _, machine := range p.cluster.Machines.List() {
		if !named[machine.Group] {
			p.report(machine.Group, errors.New("it has machines and is not configured, so they stay: add the group with max 0 to let them go"))
		}
	}
	return &emptypb.Empty{}, nil
}

// report logs a group's problem when it changes.
func (p *Provider) report(group string, problem error) {
	if problem == nil {
		p.reported.Delete(group)
	} else if last, _ := p.reported.Swap(group, problem.Error()); last != problem.Error() {
		p.cluster.Log.Warn("a node group cannot grow", "group", group, "error", problem)
	}
}

// Cleanup is sent when the autoscaler exits, and releases nothing.
func (p *Provider) Cleanup(context.Context, *emptypb.Empty) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, nil
}
