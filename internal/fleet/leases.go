package fleet

import (
	"context"
	"fmt"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// In a copy that has just been restored, the original's Nodes read Ready for most of a minute,
// and its own control plane may have no Node yet. Only the kubelets' Leases show that nobody reports.

// leaseDuration is how long a kubelet's Lease lasts. It is renewed every ten seconds.
const leaseDuration = 40 * time.Second

// lookAtLeases lists the kubelets' Leases until the cluster is confirmed. The right to do so is optional.
func (c *Cluster) lookAtLeases(ctx context.Context) error {
	c.identity.mu.Lock()
	confirmed := c.identity.confirmed
	c.identity.mu.Unlock()
	if confirmed {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, writeDeadline)
	defer cancel()
	list, err := c.kube.CoordinationV1().Leases(corev1.NamespaceNodeLease).List(ctx, metav1.ListOptions{})
	if apierrors.IsForbidden(err) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("list the leases of nodes: %w", err)
	}
	c.identity.mu.Lock()
	defer c.identity.mu.Unlock()
	c.identity.earlierLeases, c.identity.leases = c.identity.leases, list.Items
	return nil
}

// checkLeases fails if the cluster's machines have Leases, and none is being renewed. The caller holds identity.mu.
func (c *Cluster) checkLeases() error {
	var doubt error
	for _, node := range c.identity.nodes {
		renewed := renewalOf(node.Name, c.identity.leases)
		if renewed.IsZero() || !c.isMember(node) {
			continue
		}
		// A Lease that advances counts whatever the clocks say.
		earlier := renewalOf(node.Name, c.identity.earlierLeases)
		advanced := !earlier.IsZero() && renewed.After(earlier)
		if advanced || time.Since(renewed).Abs() < leaseDuration {
			return nil
		}
		doubt = fmt.Errorf("no kubelet of Omni's cluster %s renews its Lease in this Kubernetes, which may be a restored copy: "+
			"check the adapter's kubeconfig if this lasts", c.name)
	}
	return doubt
}

// renewalOf is zero for a Node without a Lease.
func renewalOf(nodeName string, leases []coordinationv1.Lease) time.Time {
	i := slices.IndexFunc(leases, func(lease coordinationv1.Lease) bool { return lease.Name == nodeName })
	if i < 0 || leases[i].Spec.RenewTime == nil {
		return time.Time{}
	}
	return leases[i].Spec.RenewTime.Time
}
