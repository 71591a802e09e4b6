package provider

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/scheduling"
	"sigs.k8s.io/karpenter/pkg/utils/resources"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/catalog"
	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/v1alpha1"
	"github.com/headroom-oracle/headroom/internal/adapter"
	"github.com/headroom-oracle/headroom/internal/bytesize"
	"github.com/headroom-oracle/headroom/internal/demand"
	"github.com/headroom-oracle/headroom/internal/oraclefeed"
)

// cutsFor returns the VM that each range of a node class would give a claim.
func (p *Provider) cutsFor(
	ctx context.Context, offers catalog.Offers, nodeClass *v1alpha1.OmniNodeClass, claim *karpv1.NodeClaim, wanted scheduling.Requirements,
) (cuts []v1alpha1.InstanceType, err error) {
	if len(nodeClass.Status.Sized) == 0 {
		return nil, nil
	}
	daemons, err := p.daemons(ctx, wanted)
	if err != nil {
		return nil, err
	}
	daemons = daemons.Tolerating(claim.Spec.Taints)
	listed := wanted.Get(corev1.LabelInstanceTypeStable)
	// Only the claim of a static NodePool can lack a list.
	hasList := listed.Operator() == corev1.NodeSelectorOpIn
	need := catalog.Need{Requests: claim.Spec.Resources.Requests, Requirements: wanted}
	switch isForPods := len(need.Requests) > 0; {
	case isForPods && hasList:
		need.Daemons = offers.Choosy(daemons)
		if need.Requirements, err = p.withoutList(ctx, claim, wanted); err != nil {
			return nil, err
		}
	case !hasList:
		need.Daemons = daemons
	}
	for _, sizes := range nodeClass.Status.Sized {
		from, allowed := sizes.Ceiling, true
		if hasList {
			from, allowed = catalog.CheapestOf(sizes, listed.Values())
		}
		if !allowed {
			continue
		}
		t, found := offers.Cut(from, need)
		if !found && hasList {
			// A daemon may have been counted twice. Karpenter has made sure that the listed size holds all.
			t, found = offers.Cut(from, catalog.Need{Requests: need.Requests, Requirements: wanted})
		}
		if found {
			cuts = append(cuts, t)
		}
	}
	return cuts, nil
}

// withoutList returns a claim's requirements without Karpenter's list of types, since a cut has a name of its own.
// Karpenter has merged the user's requirements on the name into that list. So any of them that the whole list meets is put back.
func (p *Provider) withoutList(ctx context.Context, claim *karpv1.NodeClaim, wanted scheduling.Requirements) (scheduling.Requirements, error) {
	const key = corev1.LabelInstanceTypeStable
	sources, err := p.wishes(ctx)
	if err != nil {
		return nil, err
	}
	var nodePool karpv1.NodePool
	if err := p.kube.Get(ctx, client.ObjectKey{Name: claim.Labels[karpv1.NodePoolLabelKey]}, &nodePool); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("get the claim's NodePool: %w", err)
	}
	sources = append(sources,
		scheduling.NewNodeSelectorRequirementsWithMinValues(nodePool.Spec.Template.Spec.Requirements...),
		scheduling.NewLabelRequirements(claim.Labels))
	requirements := maps.Clone(wanted)
	delete(requirements, key)
	for _, source := range sources {
		refusesSome := slices.ContainsFunc(wanted.Get(key).Values(), func(name string) bool { return !source.Get(key).Has(name) })
		if source.Has(key) && !refusesSome {
			requirements.Add(source.Get(key))
		}
	}
	return requirements, nil
}

// cutFor is the VM that Create would make, if Karpenter chose a size for a machine's pods.
func (m menu) cutFor(from v1alpha1.InstanceType, machine demand.Machine) v1alpha1.InstanceType {
	need := catalog.Need{Requests: machine.Requests, Requirements: scheduling.NewRequirements(m.requirements.Values()...)}
	for _, pod := range machine.Pods {
		need.Requirements.Add(scheduling.NewStrictPodRequirements(pod).Values()...)
	}
	if t, found := m.offers.Cut(from, need); found {
		return t
	}
	return from
}

// forOnePod counts the daemons into a sized option, so that it can be compared with a single pod.
func (m menu) forOnePod(option adapter.Option, entry catalog.Entry) adapter.Option {
	if !entry.Sized {
		return option
	}
	daemons, cut := m.offers.Requests(m.daemons, entry.InstanceType), option.Cut
	option.Node.Status.Allocatable = resources.Subtract(option.Node.Status.Allocatable, daemons)
	option.Cut = func(machine demand.Machine) oraclefeed.Resized {
		machine.Requests = resources.Merge(machine.Requests, daemons)
		return cut(machine)
	}
	return option
}

// ceilings describes the largest VM of each range.
func (m menu) ceilings() (ceilings []adapter.Ceiling) {
	for _, sizes := range m.nodeClass.Status.Sized {
		t := sizes.Ceiling
		node := m.nodeEvenIfNotAllowed(t, m.offers, m.offers.Offer(t, true))
		node.Status.Allocatable = resources.Subtract(node.Status.Allocatable, m.offers.Requests(m.daemons, t))
		ceilings = append(ceilings, adapter.Ceiling{
			Node:   node,
			Name:   fmt.Sprintf("the largest VM of class %s (%d vCPUs, %s)", t.Class, t.CPUs, bytesize.Format(t.Memory.Value())),
			Advice: adviceOn(m.nodeClass, t),
		})
	}
	return ceilings
}

// adviceOn says what sets a ceiling.
func adviceOn(nodeClass *v1alpha1.OmniNodeClass, ceiling v1alpha1.InstanceType) string {
	isUsers := slices.ContainsFunc(nodeClass.Spec.Sized, func(term v1alpha1.SizedTerm) bool {
		return term.Base == ceiling.Class && (term.MaxCPUs > 0 || term.MaxMemory != nil)
	})
	if isUsers {
		return fmt.Sprintf("Lower the pod's requests, or raise maxCPUs or maxMemory in OmniNodeClass %s as far as host %s allows.", nodeClass.Name, ceiling.Zone)
	}
	return fmt.Sprintf("Host %s allows no larger VM, so lower the pod's requests.", ceiling.Zone)
}
