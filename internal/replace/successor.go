package replace

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/headroom-oracle/headroom/internal/demand"
	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/kubeview"
	"github.com/headroom-oracle/headroom/internal/talosnode"
)

// This file picks the kind of machine that takes an outdated one's place, and which of the two moves first.

// closeEnough is the part of a Node's allocatable that a prediction of the same Node reaches. Predictions err on the low side.
const closeEnough = 0.95

// move is the pods that would leave one node, and the cluster without that node.
type move struct {
	demand.Cluster
	from *corev1.Node
}

// readMove returns nil for a machine without a Node. Only the API server has all that a running pod asks of its node.
func (r *Replacer) readMove(ctx context.Context, m fleet.Machine) (*move, error) {
	kube := r.parts.Kube
	nodes, err := kube.Nodes(ctx)
	from, found := first(nodes, func(node *corev1.Node) bool { return node.Name == m.NodeName })
	if !found {
		return nil, err
	}
	mv := &move{from: from}
	mv.Nodes = slices.DeleteFunc(nodes, func(node *corev1.Node) bool { return node == from })
	if mv.Running, err = kube.Pods(ctx); err != nil {
		return nil, err
	}
	mv.Running = slices.DeleteFunc(mv.Running, func(pod *corev1.Pod) bool { return pod.Spec.NodeName == "" || pod.Spec.NodeName == from.Name })
	if mv.Waiting, err = kube.Direct.PodsOn(ctx, from.Name); err != nil {
		return nil, err
	}
	mv.Waiting = slices.DeleteFunc(mv.Waiting, needsNoNewNode)
	return mv, r.parts.AddSurroundings(ctx, &mv.Cluster)
}

func needsNoNewNode(pod *corev1.Pod) bool {
	return kubeview.GoesWithItsNode(pod) || pod.DeletionTimestamp != nil
}

// keepFitting returns those of the kinds that do at least so well for the pods, in the same order.
func keepFitting(pods demand.Cluster, kinds []Kind, least demand.Fit) (fitting []Kind) {
	nodes := make([]*corev1.Node, len(kinds))
	for i, k := range kinds {
		nodes[i] = k.Node
	}
	for i, fit := range demand.Fits(pods, nodes) {
		if fit >= least {
			fitting = append(fitting, kinds[i])
		}
	}
	return fitting
}

// usable returns the kinds that match and could be made if there were room, cheapest first.
func (o Offer) usable(matches func(Kind) bool) []Kind {
	kinds := slices.DeleteFunc(slices.Clone(o.Kinds), func(k Kind) bool { return !k.Room.LacksOnlyRoom() || !matches(k) })
	slices.SortStableFunc(kinds, func(a, b Kind) int { return cmp.Compare(priceOf(a.Node), priceOf(b.Node)) })
	return kinds
}

func priceOf(node *corev1.Node) float64 { return talosnode.Price(node.Status.Capacity) }

// planRenewal returns the plan for an outdated machine, or why it has none.
// It keeps the machine's own kind if it can, and otherwise takes the cheapest of its pool that gives every pod a place.
func (r *Replacer) planRenewal(ctx context.Context, now situation, offer Offer, m fleet.Machine) (p plan, stays string, err error) {
	own, hasKind := offer.kindOf(m)
	if hasKind && !own.Room.LacksOnlyRoom() {
		return p, "no new machine can be made: " + own.Room.Reason, nil
	}
	kinds := offer.usable(func(k Kind) bool { return k.Pool == m.Group })
	if len(kinds) == 0 {
		return p, fmt.Sprintf("%s can get no new machine: see the adapter's log", m.Group), nil
	}
	mv, err := r.readMove(ctx, m)
	if mv == nil || err != nil {
		return p, "it has no Node", err
	}
	var fitting []Kind
	if hasKind {
		own.Node = roundedUpTo(mv.from, own.Node)
		fitting = keepFitting(mv.Cluster, []Kind{own}, demand.HoldsWithOthers)
	}
	for _, least := range []demand.Fit{demand.HoldsAll, demand.HoldsWithOthers} {
		if len(fitting) == 0 {
			fitting = keepFitting(mv.Cluster, kinds, least)
		}
	}
	if len(fitting) == 0 {
		return p, "some of its pods might find no place on a new node or any other: check their requests, selectors and volumes", nil
	}
	p, stays = r.planFor(now, offer, m, mv.from, fitting[0])
	p.Why = now.Machines[m.Name].Difference.Why
	return p, stays, nil
}

// roundedUpTo gives a predicted Node what a real one has, where the two are close. Otherwise a full node would seem too full for its like.
func roundedUpTo(actual, predicted *corev1.Node) *corev1.Node {
	rounded := predicted.DeepCopy()
	for name, has := range actual.Status.Allocatable {
		expected := predicted.Status.Allocatable[name]
		if expected.Cmp(has) < 0 && expected.AsApproximateFloat64() >= closeEnough*has.AsApproximateFloat64() {
			rounded.Status.Allocatable[name] = has
		}
	}
	return rounded
}

// planFor starts the new machine first if both the host and the pool's limits have room for it. The plan is idle if the machine stays.
func (r *Replacer) planFor(now situation, offer Offer, m fleet.Machine, node *corev1.Node, kind Kind) (p plan, stays string) {
	p = plan{Old: m.Name, Kind: kind.KindID, Host: kind.Room.Host, Recipe: kind.Recipe, Ticket: r.parts.Cluster.Names.New(kind.Pool)}
	p.expected, p.Newest = kind.Node, now.machines[len(now.machines)-1].Created
	if r.hasSpare(now, kind) {
		p.New = r.spare
		return p.at(joining), ""
	}
	if kind.Room.Fits > 0 && offer.Limits.Allow(kind.Pool, kind.Node.Status.Capacity) {
		return p.at(starting), ""
	}
	limits := offer.Limits.Clone()
	limits.GiveBack(m.Group, node.Status.Capacity)
	switch atFloor := now.Machines[m.Name].AtFloor; {
	case !limits.Allow(kind.Pool, kind.Node.Status.Capacity):
		return p, fmt.Sprintf("a new machine would take %s over its limit, even in this one's place: raise that limit", kind.Pool)
	case atFloor != "" && kind.Room.Fits > 0:
		return p, fmt.Sprintf("%s, and may have no more either: raise its max by one", atFloor)
	case atFloor != "":
		return p, fmt.Sprintf("%s, and there is no room to start a new machine first: lower that, or make room", atFloor)
	}
	p.RemoveFirst = true
	return p.at(asking), ""
}

// hasSpare says that the machine which was started for a blocked node will do. Otherwise each blocked node would leave one behind.
func (r *Replacer) hasSpare(now situation, kind Kind) bool {
	_, stays := now.staying(r.spare)
	standing := now.Machines[r.spare]
	return stays && slices.Contains(kind.Machines, r.spare) && standing.Difference == fleet.Difference{} && !standing.Disrupted
}
