package provider

import (
	"cmp"
	"context"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/resource"

	"github.com/headroom-oracle/headroom/internal/externalgrpc"
	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/talosnode"
)

type period interface {
	GetStart() *timestamppb.Timestamp
	GetEnd() *timestamppb.Timestamp
	GetLegacyStart() *timestamppb.Timestamp
	GetLegacyEnd() *timestamppb.Timestamp
}

func priceOver(p period, hourly float64) *externalgrpc.Price {
	hours := cmp.Or(p.GetEnd(), p.GetLegacyEnd()).AsTime().Sub(cmp.Or(p.GetStart(), p.GetLegacyStart()).AsTime()).Hours()
	return &externalgrpc.Price{Price: hourly * hours}
}

// PricingNodePrice goes by the group's label, since the node is a renamed template.
func (p *Provider) PricingNodePrice(_ context.Context, query *externalgrpc.NodePriceQuery) (*externalgrpc.Price, error) {
	g, err := p.group(query.GetNode().GetLabels()[fleet.LabelGroup])
	if err != nil {
		return nil, err
	}
	node, err := p.templateNode(g)
	if err != nil {
		return nil, status.Errorf(codes.FailedPrecondition, "group %s has no price: %v", g.Group, err)
	}
	return priceOver(query, talosnode.Price(node.Status.Capacity)), nil
}

// PricingPodPrice is the price of a machine of exactly the pod's requests.
func (p *Provider) PricingPodPrice(_ context.Context, query *externalgrpc.PodPriceQuery) (*externalgrpc.Price, error) {
	encoded := query.GetPod()
	if len(encoded) == 0 {
		encoded = query.GetLegacyPod()
	}
	var pod corev1.Pod
	if err := pod.Unmarshal(encoded); err != nil {
		return nil, status.Errorf(codes.InvalidArgument, "the pod cannot be decoded: %v", err)
	}
	return priceOver(query, talosnode.PodPrice(resource.PodRequests(&pod, resource.PodResourcesOptions{}))), nil
}
