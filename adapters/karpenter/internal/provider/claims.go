package provider

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
)

// setOf names the set of a claim's machine, whether that exists yet or not.
//
// A restore can give a claim a new UID, and can drop its status too. It still finds its machine.
func (p *Provider) setOf(claim *karpv1.NodeClaim) string {
	if name, launched := p.cluster.Names.SetOf(claim.Status.ProviderID); launched {
		return name
	}
	if name, found := p.earlierSetOf(claim); found {
		return name
	}
	// This name is the claim's one chance at a machine, since a name is never granted twice.
	return p.cluster.Names.FromSeed(claim.Labels[karpv1.NodePoolLabelKey], string(claim.UID))
}

// earlierSetOf finds the newest machine that was made for a claim of the same name.
func (p *Provider) earlierSetOf(claim *karpv1.NodeClaim) (name string, found bool) {
	// Karpenter would register the Node anew, and so put a taint on it that evicts its pods whatever their budgets say.
	evicts := func(taint corev1.Taint) bool { return taint.Effect == corev1.TaintEffectNoExecute }
	if claim.Name == "" || slices.ContainsFunc(claim.Spec.StartupTaints, evicts) {
		return "", false
	}
	for _, machine := range slices.Backward(p.cluster.Machines.List()) {
		if machine.Annotations[annotationClaim] == claim.Name {
			return machine.Name, true
		}
	}
	return "", false
}

// claimsBySet lists the NodeClaims, each under the name of its machine's set.
func (p *Provider) claimsBySet(ctx context.Context, from client.Reader) (map[string]*karpv1.NodeClaim, error) {
	var list karpv1.NodeClaimList
	if err := from.List(ctx, &list); err != nil {
		return nil, err
	}
	claims := map[string]*karpv1.NodeClaim{}
	for i := range list.Items {
		claim := &list.Items[i]
		claims[p.setOf(claim)] = claim
	}
	return claims, nil
}
