package identity

import (
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
)

// leaseDuration is how long a kubelet's Lease lasts. It is renewed every ten seconds.
const leaseDuration = 40 * time.Second

// leases tell a cluster from a copy that has just been restored. There the original's Nodes read Ready for most
// of a minute, and the copy's own control plane may have no Node yet. Only the Leases show that nobody reports.
type leases struct {
	// earlier and latest are the last two lists of the kubelets' Leases.
	earlier, latest []*coordinationv1.Lease
	// passed says that check has succeeded once, which is enough.
	passed bool
}

// check fails if the cluster's machines have Leases, and none is being renewed.
func (l leases) check(nodes []*corev1.Node, ours members) error {
	var doubt error
	for _, node := range nodes {
		renewed := renewalOf(node.Name, l.latest)
		if renewed.IsZero() || !ours.include(node) {
			continue
		}
		// A Lease that advances counts whatever the clocks say.
		earlier := renewalOf(node.Name, l.earlier)
		advanced := !earlier.IsZero() && renewed.After(earlier)
		if advanced || time.Since(renewed).Abs() < leaseDuration {
			return nil
		}
		doubt = fmt.Errorf("no kubelet of Omni's cluster %s renews its Lease in this Kubernetes, which may be a restored copy: "+
			"check the adapter's kubeconfig if this lasts", ours.cluster)
	}
	return doubt
}

// renewalOf is zero for a Node without a Lease.
func renewalOf(nodeName string, list []*coordinationv1.Lease) time.Time {
	for _, lease := range list {
		if lease.Name == nodeName && lease.Spec.RenewTime != nil {
			return lease.Spec.RenewTime.Time
		}
	}
	return time.Time{}
}
