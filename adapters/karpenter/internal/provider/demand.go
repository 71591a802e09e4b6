package provider

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/catalog"
	"github.com/headroom-oracle/headroom/internal/adapter"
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
	if outlook, err := p.outlook(ctx); err == nil {
		p.cluster.WaitingPods.Explain(ctx, outlook.WithinLimits())
	}
}

// outlook has an option for each instance type that a NodePool allows.
func (p *Provider) outlook(ctx context.Context) (adapter.Outlook, error) {
	pools, err := p.pools(ctx)
	if err != nil {
		return adapter.Outlook{}, err
	}
	claims, err := p.claimsBySet(ctx, p.kube)
	if err != nil {
		return adapter.Outlook{}, err
	}
	outlook := adapter.Outlook{Limits: limitsOf(pools, claims)}
	for _, pl := range pools {
		if pl.grows() {
			outlook.Options = append(outlook.Options, p.optionsOf(ctx, pl, claims)...)
		}
	}
	return outlook, nil
}

func (p *Provider) optionsOf(ctx context.Context, pl pool, claims map[string]*karpv1.NodeClaim) (options []adapter.Option) {
	setsByType := map[string][]string{}
	for set, claim := range claims {
		if claim.Labels[karpv1.NodePoolLabelKey] == pl.Name && claim.DeletionTimestamp.IsZero() {
			name := claim.Labels[corev1.LabelInstanceTypeStable]
			setsByType[name] = append(setsByType[name], set)
		}
	}
	offers := p.offers(pl.nodeClass, pl.Spec.Template.Labels)
	for _, t := range pl.nodeClass.Status.InstanceTypes {
		offer := offers.Offer(t, true)
		if node := pl.nodeOf(t, offers, offer); node != nil {
			room := p.room(ctx, pl.nodeClass, t)
			room.Unusable = room.Unusable || !offer.Offerings[0].Available
			options = append(options, adapter.Option{
				Node: node, Class: t.Class, Resized: catalog.Resized(p.cluster, t), Room: room, Pool: pl.Name, Machines: setsByType[t.Name],
			})
		}
	}
	return options
}
