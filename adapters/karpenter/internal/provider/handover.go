package provider

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/handover"
)

// handOver runs one round of replacement and handover, and deletes the NodeClaims of the machines that they have emptied.
//
// Karpenter would drain the node of a deleted NodeClaim itself, but that can be neither paused nor called back.
// So the claim goes last. Karpenter then finds nothing to evict, and calls Delete.
func (p *Provider) handOver(ctx context.Context) {
	claims, err := p.claimsBySet(ctx, p.kube)
	if err != nil {
		p.cluster.Replacer.Skip(ctx, fmt.Errorf("list NodeClaims: %w", err))
		return
	}
	autoscaler, err := p.autoscaler(ctx, claims)
	if err != nil {
		p.cluster.Replacer.Skip(ctx, err)
		return
	}
	for _, m := range p.cluster.Replacer.Round(ctx, autoscaler) {
		claim := claims[m.Name]
		if claim == nil {
			continue
		}
		err := p.kube.Delete(ctx, claim, client.Preconditions{UID: &claim.UID})
		if client.IgnoreNotFound(err) != nil {
			p.cluster.Log.WarnContext(ctx, "the NodeClaim of a machine that has been drained could not be deleted", "machine", m.Name, "error", err)
		}
	}
}

// plansFor reads from the NodeClaims which machines must stay, and which Karpenter is removing.
func plansFor(machines []fleet.Machine, claims map[string]*karpv1.NodeClaim) handover.Autoscaler {
	plans := handover.Autoscaler{Keeps: map[string]string{}, Removes: map[string]bool{}}
	for _, m := range machines {
		switch claim := claims[m.Name]; {
		case claim == nil:
			plans.Keeps[m.Name] = "it has no NodeClaim"
		case !claim.DeletionTimestamp.IsZero():
			plans.Removes[m.Name] = true
		case claim.Spec.TerminationGracePeriod != nil:
			plans.Keeps[m.Name] = "its NodeClaim has a terminationGracePeriod, after which Karpenter would force its pods out"
		}
	}
	return plans
}
