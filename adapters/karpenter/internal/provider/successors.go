package provider

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/utils/resources"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/catalog"
	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/v1alpha1"
	"github.com/headroom-oracle/headroom/internal/demand"
	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/replace"
	"github.com/headroom-oracle/headroom/internal/talosnode"
)

// offer has a kind for each instance type that a NodePool allows.
func (p *Provider) offer(ctx context.Context, planned replace.KindID) (replace.Offer, error) {
	menus, claims, err := p.menus(ctx)
	if err != nil {
		return replace.Offer{}, err
	}
	offer := replace.Offer{Limits: demand.Limits{}}
	for _, m := range menus {
		types, err := p.successorTypes(ctx, m, claims, planned)
		if err != nil {
			return offer, err
		}
		maps.Copy(offer.Limits, limitsOf([]pool{m.pool}, claims))
		offer.Kinds = append(offer.Kinds, p.kindsOf(ctx, m, types, claims)...)
	}
	return offer, nil
}

// successorTypes lists the types that a new machine of a pool may have.
// Karpenter does not cut a successor, since its claim names no pods. So the list has a cut for the pods of each node.
func (p *Provider) successorTypes(
	ctx context.Context, m menu, claims map[string]*karpv1.NodeClaim, planned replace.KindID,
) ([]v1alpha1.InstanceType, error) {
	byName := map[string]v1alpha1.InstanceType{}
	for _, entry := range m.entries {
		byName[entry.Name] = entry.InstanceType
	}
	if t, found := catalog.Find(m.nodeClass.Status, planned.Name); found && planned.Pool == m.Name {
		byName[t.Name] = t
	}
	for _, claim := range claims {
		if claim.Labels[karpv1.NodePoolLabelKey] != m.Name || claim.Status.NodeName == "" {
			continue
		}
		pods, err := p.cluster.Kube.PodsOn(ctx, claim.Status.NodeName)
		if err != nil {
			return nil, err
		}
		need := catalog.Need{Requests: resources.RequestsForPods(pods...), Requirements: m.requirements}
		for _, sizes := range m.nodeClass.Status.Sized {
			if t, found := m.offers.Cut(sizes.Ceiling, need); found {
				byName[t.Name] = t
			}
		}
	}
	var types []v1alpha1.InstanceType
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		if t := byName[name]; !catalog.IsAboveCeiling(m.nodeClass.Status, t) {
			types = append(types, t)
		}
	}
	return types, nil
}

func (p *Provider) kindsOf(ctx context.Context, m menu, types []v1alpha1.InstanceType, claims map[string]*karpv1.NodeClaim) (kinds []replace.Kind) {
	pl, offers, recipes := m.pool, m.offers, map[string]string{}
	for _, t := range types {
		offer := offers.Offer(t, true)
		node := pl.nodeOf(t, offers, offer)
		if node == nil {
			continue
		}
		if recipes[t.Class] == "" {
			origin := p.cluster.Origins.Of(fleet.Spec{Class: t.Class, Extends: pl.nodeClass.Spec.Extends}, talosnode.Size{})
			recipes[t.Class] = fmt.Sprint(origin, pl.Hash(), pl.nodeClass.Generation)
		}
		kind := replace.Kind{
			KindID: replace.KindID{Pool: pl.Name, Name: t.Name, Class: t.Class, Resized: catalog.Resized(p.cluster, t)},
			Node:   node, Room: p.room(ctx, pl.nodeClass, t), Recipe: recipes[t.Class],
		}
		if !offer.Offerings[0].Available {
			kind.Room = kind.Room.BlockedBy(fmt.Errorf("the Node of type %s cannot be predicted: see the status of OmniNodeClass %s", t.Name, pl.nodeClass.Name))
		}
		for set, claim := range claims {
			if claim.Labels[karpv1.NodePoolLabelKey] == pl.Name && claim.Labels[corev1.LabelInstanceTypeStable] == t.Name {
				kind.Machines = append(kind.Machines, set)
			}
		}
		kinds = append(kinds, kind)
	}
	return kinds
}

// startSuccessor makes a NodeClaim with the ticket for its name. Karpenter launches it like its own.
func (p *Provider) startSuccessor(ctx context.Context, kind replace.Kind, ticket string) error {
	pools, err := p.pools(ctx)
	if err != nil {
		return err
	}
	pl, found := poolNamed(pools, kind.Pool)
	if !found {
		return fmt.Errorf("NodePool %s is gone", kind.Pool)
	}
	t, offered := catalog.Find(pl.nodeClass.Status, kind.Name)
	if !offered {
		return fmt.Errorf("OmniNodeClass %s no longer offers %s", pl.nodeClass.Name, kind.Name)
	}
	claim := pl.newClaim(p.offers(pl.nodeClass, pl.Spec.Template.Labels).Offer(t, true))
	claim.GenerateName, claim.Name = "", ticket
	return client.IgnoreAlreadyExists(p.kube.Create(ctx, claim))
}
