package provider

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/headroom-oracle/headroom/internal/adapter"
	"github.com/headroom-oracle/headroom/internal/demand"
)

const (
	// longestSilence is how long the autoscaler may go without a loop before it is taken to have stopped.
	longestSilence = 5 * time.Minute
	// firstCallWait is how long an adapter that has just started leaves its last report standing, if no autoscaler calls.
	firstCallWait = time.Minute
)

// reportDemand tells the oracle what the waiting pods need, until ctx ends.
func (p *Provider) reportDemand(ctx context.Context) {
	for p.cluster.Demand.Next(ctx) {
		p.reportDemandOnce(ctx, time.Now())
	}
}

// reportDemandOnce asks for no machine while no autoscaler runs. Other clusters would lose nodes for room that nobody takes.
func (p *Provider) reportDemandOnce(ctx context.Context, now time.Time) {
	switch lastCall := p.refreshedAt.Load(); {
	case lastCall != nil && now.Sub(*lastCall) < longestSilence:
		p.silence.Report(ctx, nil)
		p.cluster.Demand.Report(ctx, p.outlook())
	case now.Sub(p.began) >= firstCallWait:
		p.silence.Report(ctx, errors.New("check that it runs, and that it can reach this adapter"))
		p.cluster.Demand.Report(ctx, adapter.Outlook{})
	}
}

// outlook has an option for each group whose nodes can be predicted.
func (p *Provider) outlook() adapter.Outlook {
	outlook := adapter.Outlook{Limits: demand.Limits{}, PriorityCutoff: &p.PriorityCutoff}
	for _, g := range p.groups() {
		node, err := p.templateNode(g)
		if err != nil {
			continue
		}
		option := adapter.Option{Node: node, Class: g.Class, Room: p.room(g), Pool: g.Group}
		for _, m := range p.machines(g.Group) {
			option.Machines = append(option.Machines, m.Name)
		}
		// Placeholders do not count: they stand for machines that are still needed.
		left := resource.NewQuantity(int64(g.Max-len(option.Machines)), resource.DecimalSI)
		outlook.Limits[g.Group] = corev1.ResourceList{demand.ResourceNodes: *left}
		outlook.Options = append(outlook.Options, option)
	}
	return outlook
}
