package provider

import (
	"context"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/scheduling"

	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/talosnode"
)

// Protects implements fleet.Reclaimer.
func (p *Provider) Protects(ctx context.Context, m fleet.Machine) (string, error) {
	claims, err := p.claimsBySet(ctx, p.kube)
	switch claim := claims[m.Name]; {
	case err != nil:
		return "", err
	case claim == nil:
		return "it has no NodeClaim", nil
	case !claim.DeletionTimestamp.IsZero():
		return "", fleet.ErrLeaving
	case claim.Spec.TerminationGracePeriod != nil:
		return "its NodeClaim has a terminationGracePeriod, after which Karpenter would force its pods out", nil
	}
	return "", nil
}

// Evict implements fleet.Reclaimer. Karpenter drains the node of a deleted NodeClaim, and then calls Delete.
func (p *Provider) Evict(ctx context.Context, m fleet.Machine) error {
	claims, err := p.claimsBySet(ctx, p.kube)
	if err != nil || claims[m.Name] == nil {
		return err
	}
	return client.IgnoreNotFound(p.kube.Delete(ctx, claims[m.Name]))
}

// Tidy implements fleet.Reclaimer. Evict leaves nothing half done.
func (p *Provider) Tidy(context.Context) error { return nil }

// options are the instance types that each NodePool allows. A pool that cannot be read has none.
func (p *Provider) options(ctx context.Context) (options []fleet.Option) {
	var pools karpv1.NodePoolList
	if err := p.kube.List(ctx, &pools); err != nil {
		return nil
	}
	for _, pool := range pools.Items {
		template := pool.Spec.Template
		nodeClass, err := p.nodeClass(ctx, template.Spec.NodeClassRef)
		if err != nil {
			continue
		}
		allowed := scheduling.NewNodeSelectorRequirementsWithMinValues(template.Spec.Requirements...)
		allowed.Add(scheduling.NewLabelRequirements(template.Labels).Values()...)
		offers := p.offers(nodeClass, template.Labels)
		for _, t := range nodeClass.Status.InstanceTypes {
			offer := offers.Offer(t, true)
			if allowed.Intersects(offer.Requirements) != nil {
				continue
			}
			node := &corev1.Node{Spec: corev1.NodeSpec{Taints: template.Spec.Taints}, Status: corev1.NodeStatus{Capacity: offer.Capacity, Allocatable: offer.Allocatable()}}
			node.Labels = offers.Labels(t)
			maps.Copy(node.Labels, template.Labels)
			node.Labels[karpv1.NodePoolLabelKey] = pool.Name
			option := fleet.Option{Node: node, Class: t.Class, Room: p.room(ctx, nodeClass, t)}
			if t.Generated {
				option.Resized = talosnode.Size{CPUs: t.CPUs, Memory: t.Memory.Value()}
			}
			options = append(options, option)
		}
	}
	return options
}
