package provider

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/awslabs/operatorpkg/status"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	provisioning "sigs.k8s.io/karpenter/pkg/controllers/provisioning/scheduling"
	"sigs.k8s.io/karpenter/pkg/scheduling"
	nodepoolutils "sigs.k8s.io/karpenter/pkg/utils/nodepool"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/catalog"
	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/v1alpha1"
	"github.com/headroom-oracle/headroom/internal/demand"
)

// pool is a NodePool with its node class.
type pool struct {
	*karpv1.NodePool
	nodeClass *v1alpha1.OmniNodeClass
	// requirements include the pool's labels.
	requirements scheduling.Requirements
}

func newPool(nodePool *karpv1.NodePool, nodeClass *v1alpha1.OmniNodeClass) pool {
	return pool{nodePool, nodeClass, provisioning.NewNodeClaimTemplate(nodePool).Requirements}
}

// pools lists the NodePools that have an OmniNodeClass, in the order in which Karpenter tries them.
func (p *Provider) pools(ctx context.Context) (pools []pool, err error) {
	nodePools, err := nodepoolutils.ListManaged(ctx, p.kube, p)
	if err != nil {
		return nil, fmt.Errorf("list NodePools: %w", err)
	}
	nodepoolutils.OrderByWeight(nodePools)
	for _, nodePool := range nodePools {
		nodeClass, err := p.nodeClass(ctx, nodePool.Spec.Template.Spec.NodeClassRef)
		if client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		if err == nil {
			pools = append(pools, newPool(nodePool, nodeClass))
		}
	}
	return pools, nil
}

// grows says whether Karpenter would add a node to the pool for a pod.
func (pl pool) grows() bool {
	return pl.DeletionTimestamp.IsZero() && !nodepoolutils.IsStatic(pl.NodePool) && pl.StatusConditions().IsTrue(status.ConditionReady)
}

// nodeOf returns the Node that the pool would get from a type, or nil if it does not allow that type.
func (pl pool) nodeOf(t v1alpha1.InstanceType, offers catalog.Offers, offer *cloudprovider.InstanceType) *corev1.Node {
	if pl.requirements.Intersects(offer.Requirements) != nil {
		return nil
	}
	return pl.nodeEvenIfNotAllowed(t, offers, offer)
}

func (pl pool) nodeEvenIfNotAllowed(t v1alpha1.InstanceType, offers catalog.Offers, offer *cloudprovider.InstanceType) *corev1.Node {
	node := &corev1.Node{
		Spec:   corev1.NodeSpec{Taints: pl.Spec.Template.Spec.Taints},
		Status: corev1.NodeStatus{Capacity: offer.Capacity, Allocatable: offer.Allocatable()},
	}
	node.Labels = map[string]string{}
	for key, requirement := range pl.requirements {
		// Where the pool allows several values of a label of its own, the first stands for all.
		if requirement.Operator() == corev1.NodeSelectorOpIn && !karpv1.WellKnownLabels.Has(key) {
			node.Labels[key] = slices.Min(requirement.Values())
		}
	}
	maps.Copy(node.Labels, offers.Labels(t))
	maps.Copy(node.Labels, pl.Spec.Template.Labels)
	node.Labels[karpv1.NodePoolLabelKey] = pl.Name
	return node
}

// limitsOf works out what is left of each pool's limits. As in Karpenter, a claim that is being deleted takes none.
func limitsOf(pools []pool, claims map[string]*karpv1.NodeClaim) demand.Limits {
	limits := demand.Limits{}
	for _, pl := range pools {
		limits[pl.Name] = corev1.ResourceList(pl.Spec.Limits).DeepCopy()
	}
	for _, claim := range claims {
		if claim.DeletionTimestamp.IsZero() {
			limits.Take(claim.Labels[karpv1.NodePoolLabelKey], claim.Status.Capacity)
		}
	}
	return limits
}
