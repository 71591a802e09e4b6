package provider

import (
	"context"
	"fmt"

	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/handover"
	"github.com/headroom-oracle/headroom/internal/replace"
	"github.com/headroom-oracle/headroom/internal/talosnode"
)

// annotationTicket, on the set of a machine that replaces another, holds the ticket that it was ordered with.
const annotationTicket = "headroom.dev/ticket"

// autoscaler tells the replacer how the groups stand.
func (p *Provider) autoscaler(ctx context.Context) replace.Autoscaler {
	groups := map[string]Group{}
	for _, g := range p.groups() {
		groups[g.Group] = g
	}
	machines := p.cluster.Machines.List()
	sizes := map[string]int{}
	for _, m := range machines {
		if !m.Removing {
			sizes[m.Group]++
		}
	}
	standings, comparer := map[string]replace.Standing{}, p.cluster.Origins.NewComparer()
	for _, m := range machines {
		g, configured := groups[m.Group]
		if !configured {
			standings[m.Name] = replace.Standing{Difference: fleet.Difference{Unknown: true}, Ticket: m.Annotations[annotationTicket]}
			continue
		}
		standing := replace.Standing{Difference: p.differenceOf(comparer, m, g), Ticket: m.Annotations[annotationTicket], Disrupted: p.isScaledDown(ctx, m)}
		if sizes[g.Group] <= g.Min {
			standing.AtFloor = hasMin(g)
		}
		if sizes[g.Group] <= g.warm {
			standing.NoSwap = "it is kept warm"
		}
		standings[m.Name] = standing
	}
	return replace.Autoscaler{
		Plans:            handover.Autoscaler{Keeps: p.keptMachines()},
		Machines:         standings,
		SwapsAcrossPools: true,
		Offer:            p.offer,
		Start:            p.startSuccessor,
	}
}

func hasMin(g Group) string { return fmt.Sprintf("group %s has a min of %d", g.Group, g.Min) }

func (p *Provider) differenceOf(comparer fleet.Comparer, m fleet.Machine, g Group) fleet.Difference {
	built, known := p.cluster.Predictor.BuildOf(m)
	if !known || g.problem != nil {
		return fleet.Difference{Unknown: true}
	}
	difference := comparer.Compare(m, built, g.Spec)
	if difference == (fleet.Difference{}) && hasOtherSettings(m, g.settingsDigest()) {
		return fleet.Difference{Cause: fleet.SettingsChanged, Why: fmt.Sprintf("the labels or taints of group %s have changed", g.Group)}
	}
	return difference
}

// isScaledDown says that the autoscaler has begun to drain a machine's node.
func (p *Provider) isScaledDown(ctx context.Context, m fleet.Machine) bool {
	// Without the right to watch, each look at a Node is a call.
	if p.cluster.Kube == nil || m.NodeName == "" || !p.cluster.Replacer.ReplacesAny() {
		return false
	}
	// While Kubernetes cannot be read, nothing is replaced anyway.
	node, _ := p.cluster.Kube.Node(ctx, m.NodeName)
	return node != nil && isToBeDeleted(node)
}

// offer has one kind for each group.
func (p *Provider) offer(context.Context, replace.KindID) (replace.Offer, error) {
	outlook := p.outlook()
	offer := replace.Offer{Limits: outlook.Limits}
	for _, option := range outlook.Options {
		g, err := p.group(option.Pool)
		if err != nil {
			return offer, err
		}
		offer.Kinds = append(offer.Kinds, replace.Kind{
			KindID: replace.KindID{Pool: g.Group, Name: g.Group, Class: g.Class},
			Node:   option.Node, Room: option.Room, Machines: option.Machines,
			Recipe: fmt.Sprint(p.cluster.Origins.Of(g.Spec, talosnode.Size{}), g.settingsDigest()),
		})
	}
	return offer, nil
}

func (p *Provider) startSuccessor(ctx context.Context, kind replace.Kind, ticket string) error {
	p.resizing.Lock()
	defer p.resizing.Unlock()
	g, err := p.group(kind.Pool)
	if err != nil {
		return err
	}
	// The autoscaler may have grown the group since the offer was made.
	if p.target(g.Group) >= g.Max {
		return fmt.Errorf("group %s has a max of %d", g.Group, g.Max)
	}
	g.Annotations = map[string]string{annotationTicket: ticket}
	_, err = p.grow(ctx, g, 1)
	return err
}
