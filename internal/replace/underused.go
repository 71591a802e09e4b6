package replace

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/headroom-oracle/headroom/internal/demand"
	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/rounds"
)

// This file finds a smaller machine for the pods of an underused node.
//
// Swaps come to an end: each one lowers the price by a good part, and none ever raises it.

// mostPriceKept is the most that a clearly smaller machine costs, as a part of the old one's price.
const mostPriceKept = 0.7

// forgetUnderuse makes every node wait anew, since pods move whenever a machine comes or goes.
func (r *Replacer) forgetUnderuse() { r.underuse = rounds.Timers{} }

// planSwap returns an idle plan unless the machine's host is full, and its pods have long fitted a clearly smaller one.
func (r *Replacer) planSwap(ctx context.Context, now situation, offer Offer, m fleet.Machine) (plan, error) {
	own, hasKind := offer.kindOf(m)
	// A ready-made machine gives no host any room back.
	if !hasKind || own.Room.ReadyMade || own.Room.Fits > 0 {
		return plan{}, nil
	}
	node, err := r.parts.Kube.Node(ctx, m.NodeName)
	if node == nil {
		return plan{}, err
	}
	kinds := offer.usable(func(k Kind) bool {
		return (k.Pool == own.Pool || now.SwapsAcrossPools) && k.Room.Host == own.Room.Host && isClearlySmaller(k.Node, node)
	})
	if kinds, err = r.keepHolding(ctx, m, kinds); len(kinds) == 0 {
		return plan{}, err
	}
	if now.SwapsWithRoom && slices.ContainsFunc(kinds, func(k Kind) bool { return k.Room.Fits > 0 }) {
		return plan{}, nil
	}
	if r.underuse.Held(m.Name) < r.parts.Waits.Underused {
		return plan{}, nil
	}
	for _, kind := range kinds {
		if p, stays := r.planFor(now, offer, m, node, kind); stays == "" {
			p.Swap, p.Why = true, fmt.Sprintf("its pods fit the smaller %s", kind.Name)
			return p, nil
		}
	}
	return plan{}, nil
}

func isClearlySmaller(smaller, larger *corev1.Node) bool {
	return priceOf(smaller) <= mostPriceKept*priceOf(larger) && smaller.Status.Capacity.Memory().Cmp(*larger.Status.Capacity.Memory()) <= 0
}

// keepHolding returns those of the kinds of which one machine would hold all of a node's pods.
// There are none for an empty node, which is for its autoscaler to remove.
func (r *Replacer) keepHolding(ctx context.Context, m fleet.Machine, kinds []Kind) ([]Kind, error) {
	// The view has the pods' requests, which rule out most nodes without a call.
	pods, err := r.parts.Kube.PodsOn(ctx, m.NodeName)
	if pods = slices.DeleteFunc(pods, needsNoNewNode); len(pods) == 0 {
		return nil, err
	}
	for i, pod := range pods {
		pods[i] = &corev1.Pod{Spec: corev1.PodSpec{Containers: pod.Spec.Containers, Tolerations: pod.Spec.Tolerations}}
	}
	if kinds = keepFitting(demand.Cluster{Waiting: pods}, kinds, demand.HoldsAll); len(kinds) == 0 {
		return nil, nil
	}
	mv, err := r.readMove(ctx, m)
	if mv == nil || err != nil {
		return nil, err
	}
	return keepFitting(mv.Cluster, kinds, demand.HoldsAll), nil
}

// hasOutgrown says that a node has got more pods since its swap was planned than the smaller machine holds.
func (r *Replacer) hasOutgrown(ctx context.Context, now situation, p plan, old fleet.Machine) (bool, error) {
	if !p.Swap {
		return false, nil
	}
	offer, err := now.Offer(ctx, p.Kind)
	if err != nil {
		return false, err
	}
	kind, offered := offer.find(p.Kind)
	mv, err := r.readMove(ctx, old)
	if err != nil {
		return false, err
	}
	return !offered || mv == nil || len(keepFitting(mv.Cluster, []Kind{kind}, demand.HoldsAll)) == 0, nil
}
