package provider

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/catalog"
	"github.com/headroom-oracle/headroom/internal/adapter"
	"github.com/headroom-oracle/headroom/internal/demand"
	"github.com/headroom-oracle/headroom/internal/oraclefeed"
	"github.com/headroom-oracle/headroom/internal/rounds"
)

// reportDemand tells the oracle what the waiting pods need, until ctx ends.
func (p *Provider) reportDemand(ctx context.Context) {
	warning := rounds.Warning{Log: p.cluster.Log, Message: "the demand of waiting pods cannot be worked out; trying again"}
	for p.cluster.Demand.Next(ctx) {
		var outlook adapter.Outlook
		// There may be hundreds of instance types to predict.
		needed, err := p.cluster.Demand.AnyPodWaits(ctx)
		if needed {
			outlook, err = p.outlook(ctx)
		}
		if err == nil {
			p.cluster.Demand.Report(ctx, outlook)
		}
		warning.Report(ctx, err)
	}
}

// explainWaiting tells the waiting pods why no node can be added. reportDemand logs what cannot be read.
func (p *Provider) explainWaiting(ctx context.Context) {
	pods, err := p.cluster.Kube.PodsOn(ctx, "")
	if err != nil || !slices.ContainsFunc(pods, demand.IsUnschedulable) {
		return
	}
	menus, claims, err := p.menus(ctx)
	if err != nil {
		return
	}
	outlook := adapter.Outlook{Limits: demand.Limits{}}
	var ceilings []adapter.Ceiling
	for _, m := range menus {
		maps.Copy(outlook.Limits, limitsOf([]pool{m.pool}, claims))
		for _, entry := range m.entries {
			if option, allowed := p.optionOf(ctx, m, entry); allowed && !entry.OnlyInUse {
				outlook.Options = append(outlook.Options, m.forOnePod(option, entry))
			}
		}
		ceilings = append(ceilings, m.ceilings()...)
	}
	p.cluster.WaitingPods.Explain(ctx, outlook.WithinLimits(), ceilings...)
}

// outlook has an option for each instance type that a NodePool allows.
func (p *Provider) outlook(ctx context.Context) (adapter.Outlook, error) {
	menus, claims, err := p.menus(ctx)
	if err != nil {
		return adapter.Outlook{}, err
	}
	outlook := adapter.Outlook{Limits: demand.Limits{}}
	for _, m := range menus {
		maps.Copy(outlook.Limits, limitsOf([]pool{m.pool}, claims))
		sets := setsByType(m.Name, claims)
		for _, entry := range m.entries {
			if option, allowed := p.optionOf(ctx, m, entry); allowed {
				option.Machines = sets[entry.Name]
				outlook.Options = append(outlook.Options, option)
			}
		}
	}
	return outlook, nil
}

func setsByType(poolName string, claims map[string]*karpv1.NodeClaim) map[string][]string {
	sets := map[string][]string{}
	for set, claim := range claims {
		if claim.Labels[karpv1.NodePoolLabelKey] == poolName && claim.DeletionTimestamp.IsZero() {
			name := claim.Labels[corev1.LabelInstanceTypeStable]
			sets[name] = append(sets[name], set)
		}
	}
	return sets
}

func (p *Provider) optionOf(ctx context.Context, m menu, entry catalog.Entry) (option adapter.Option, allowed bool) {
	t, offer := entry.InstanceType, m.offers.OfferEntry(entry, true)
	node := m.nodeOf(t, m.offers, offer)
	if node == nil {
		return option, false
	}
	option = adapter.Option{Node: node, Class: t.Class, Resized: catalog.Resized(p.cluster, t), Pool: m.Name}
	if entry.OnlyInUse {
		option.Room.Unusable = true
		return option, true
	}
	option.Room = p.room(ctx, m.nodeClass, t)
	option.Room.Unusable = option.Room.Unusable || !offer.Offerings[0].Available
	if t.Sized {
		option.Cut = func(machine demand.Machine) oraclefeed.Resized {
			return catalog.Resized(p.cluster, m.cutFor(t, machine))
		}
	}
	return option, true
}
