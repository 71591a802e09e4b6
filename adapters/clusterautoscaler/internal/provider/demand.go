package provider

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/headroom-oracle/headroom/internal/adapter"
	"github.com/headroom-oracle/headroom/internal/demand"
)

// reportDemand tells the oracle what the waiting pods need, until ctx ends.
func (p *Provider) reportDemand(ctx context.Context) {
	for p.cluster.Demand.Next(ctx) {
		p.cluster.Demand.Report(ctx, p.outlook())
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
