package provider

import (
	"context"
	"maps"

	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/catalog"
	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/v1alpha1"
)

const (
	driftClass     cloudprovider.DriftReason = "MachineClassChanged"
	driftNodeClass cloudprovider.DriftReason = "NodeClassChanged"
)

// IsDrifted compares a machine's launch with the node class's status. Room plays no part,
// and offering one more type drifts nothing.
func (p *Provider) IsDrifted(ctx context.Context, claim *karpv1.NodeClaim) (cloudprovider.DriftReason, error) {
	if ours, err := p.replacesItself(ctx, claim); ours || err != nil {
		return "", err
	}
	nodeClass, err := p.nodeClass(ctx, claim.Spec.NodeClassRef)
	if err != nil {
		return "", client.IgnoreNotFound(err)
	}
	machine, err := p.find(claim.Status.ProviderID)
	if err != nil {
		return "", cloudprovider.IgnoreNodeClaimNotFoundError(err)
	}
	was, err := launchOf(machine)
	if err != nil {
		return "", err
	}
	return p.driftOf(nodeClass, was), nil
}

func (p *Provider) driftOf(nodeClass *v1alpha1.OmniNodeClass, was launch) cloudprovider.DriftReason {
	now, offered := catalog.Find(nodeClass.Status, was.Type.Name)
	// A status that was restored from a backup can be older than the machine.
	class, _ := p.cluster.Fleet().Class(was.Type.Class)
	isAsInOmni := class.Revision == was.Type.Revision
	switch {
	case !nodeClass.Status.OffersAny():
		// The node class is new or broken, and there is nothing to replace the node with.
		return ""
	case !offered, was.Extends != nodeClass.Spec.Extends, now.Lineage != was.Type.Lineage, !maps.Equal(now.Resources, was.Type.Resources):
		return driftNodeClass
	case now.Revision != was.Type.Revision && !isAsInOmni:
		return driftClass
	}
	return ""
}
