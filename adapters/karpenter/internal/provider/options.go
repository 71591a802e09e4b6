package provider

import (
	"context"
	"maps"

	corev1 "k8s.io/api/core/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/scheduling"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/catalog"
	"github.com/headroom-oracle/headroom/internal/adapter"
)

// options are the kinds of node that a waiting pod could get: the instance types that each NodePool allows.
// A pool that cannot be read has none.
func (p *Provider) options(ctx context.Context) (options []adapter.Option) {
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
			node := &corev1.Node{
				Spec:   corev1.NodeSpec{Taints: template.Spec.Taints},
				Status: corev1.NodeStatus{Capacity: offer.Capacity, Allocatable: offer.Allocatable()},
			}
			node.Labels = offers.Labels(t)
			maps.Copy(node.Labels, template.Labels)
			node.Labels[karpv1.NodePoolLabelKey] = pool.Name
			options = append(options, adapter.Option{Node: node, Class: t.Class, Resized: catalog.Resized(p.cluster, t), Room: p.room(ctx, nodeClass, t)})
		}
	}
	return options
}
