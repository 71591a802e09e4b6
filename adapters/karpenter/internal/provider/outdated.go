package provider

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/controllers/nodeclaim/disruption"
	nodepoolutils "sigs.k8s.io/karpenter/pkg/utils/nodepool"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/v1alpha1"
	"github.com/headroom-oracle/headroom/internal/fleet"
)

// differenceOf compares a machine with a new one of its type. It covers all that Karpenter calls drift, and also patches and extensions.
func (p *Provider) differenceOf(comparer fleet.Comparer, m fleet.Machine, claim *karpv1.NodeClaim, nodeClass *v1alpha1.OmniNodeClass) fleet.Difference {
	was, err := launchOf(m)
	built, known := p.cluster.Predictor.BuildOf(m)
	if err != nil || !known {
		return fleet.Difference{Unknown: true}
	}
	if p.driftOf(nodeClass, was) == driftNodeClass {
		return fleet.Difference{Cause: fleet.SettingsChanged, Why: fmt.Sprintf("OmniNodeClass %s has changed", nodeClass.Name)}
	}
	// Every release has recorded these. The set of a shape names only the class that was generated.
	built.Class, built.Revision = was.Type.Class, was.Type.Revision
	difference := comparer.Compare(m, built, fleet.Spec{Class: was.Type.Class, Extends: was.Extends})
	if difference == (fleet.Difference{}) && hasLeftItsPool(claim) {
		return fleet.Difference{Cause: fleet.SettingsChanged, Why: fmt.Sprintf("NodePool %s has changed", m.Group)}
	}
	return difference
}

// hasLeftItsPool says that Karpenter has found the claim to differ from its NodePool.
func hasLeftItsPool(claim *karpv1.NodeClaim) bool {
	drifted := claim.StatusConditions().Get(karpv1.ConditionTypeDrifted)
	return drifted.IsTrue() && (drifted.Reason == string(disruption.NodePoolDrifted) || drifted.Reason == string(disruption.RequirementsDrifted))
}

// replacesItself says that the adapter replaces the claim's node once that is outdated, so Karpenter must not.
// It leaves to Karpenter the claims that it never drains, and those of a static NodePool.
func (p *Provider) replacesItself(ctx context.Context, claim *karpv1.NodeClaim) (bool, error) {
	if !p.cluster.Replacer.ReplacesOutdated() || claim.Spec.TerminationGracePeriod != nil {
		return false, nil
	}
	var nodePool karpv1.NodePool
	if err := p.kube.Get(ctx, client.ObjectKey{Name: claim.Labels[karpv1.NodePoolLabelKey]}, &nodePool); err != nil {
		return false, client.IgnoreNotFound(err)
	}
	return !nodepoolutils.IsStatic(&nodePool), nil
}
