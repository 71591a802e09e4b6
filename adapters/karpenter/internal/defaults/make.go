package defaults

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/v1alpha1"
	"github.com/headroom-oracle/headroom/internal/adapter"
)

// HasPool says whether the cluster has any NodePool.
func HasPool(ctx context.Context, kube client.Reader) (bool, error) {
	var pools karpv1.NodePoolList
	if err := kube.List(ctx, &pools, client.Limit(1)); err != nil && !meta.IsNoMatchError(err) {
		return false, fmt.Errorf("list NodePools: %w", err)
	}
	return len(pools.Items) > 0, nil
}

// Plan is the defaults for one cluster.
type Plan struct {
	// Extends is the set that they follow, if there is one.
	Extends string
	// nodeClass is nil if the user has one.
	nodeClass *v1alpha1.OmniNodeClass
	pool      *karpv1.NodePool
}

// NewPlan needs a current view of Omni, and writes nothing. Its error says what the user can do.
func NewPlan(ctx context.Context, kube client.Reader, cluster *adapter.Cluster) (Plan, error) {
	var list v1alpha1.OmniNodeClassList
	if err := kube.List(ctx, &list); err != nil && !meta.IsNoMatchError(err) {
		return Plan{}, fmt.Errorf("list OmniNodeClasses: %w", err)
	}
	// A node may be idle for five minutes. Like the other waits, that follows a short timeouts.leftover.
	idle := 5 * min(cluster.Waits.Fleet.Leftover, time.Minute)
	if len(list.Items) == 0 {
		w, err := chooseWorker(cluster)
		if err != nil {
			return Plan{}, err
		}
		return Plan{w.ID, w.nodeClass(), nodePool(name, w.node, idle)}, nil
	}

	i := slices.IndexFunc(list.Items, func(c v1alpha1.OmniNodeClass) bool { return c.Name == name || len(list.Items) == 1 })
	if i < 0 {
		return Plan{}, errors.New("it has several OmniNodeClasses, and none is named default: apply a NodePool that names one")
	}
	existing := list.Items[i]
	node, err := nodeOf(cluster, existing.Spec.Extends)
	if err != nil {
		return Plan{}, fmt.Errorf("OmniNodeClass %s gives no node: %w", existing.Name, err)
	}
	return Plan{Extends: existing.Spec.Extends, pool: nodePool(existing.Name, node, idle)}, nil
}

// Create never changes what exists.
func (p Plan) Create(ctx context.Context, kube client.Writer) error {
	if p.nodeClass != nil {
		// If the user has just made one, the pool must be planned anew.
		if err := kube.Create(ctx, p.nodeClass); err != nil {
			return fmt.Errorf("create OmniNodeClass %s: %w", name, err)
		}
	}
	if err := kube.Create(ctx, p.pool); client.IgnoreAlreadyExists(err) != nil {
		return fmt.Errorf("create NodePool %s: %w", name, err)
	}
	return nil
}
