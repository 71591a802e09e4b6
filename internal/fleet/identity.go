package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/headroom-oracle/headroom/internal/sleep"
)

// An adapter that is given another cluster's kubeconfig, or is started on a restored copy of its
// cluster, would add and remove one cluster's machines for the pods of another. A copy has the same
// UIDs and, for a while, the same Nodes. What tells it apart is a control plane of its own,
// and that none of the cluster's kubelets reports to it.

// LabelControlPlane is the label that Talos gives the Node of a control plane.
const LabelControlPlane = "node-role.kubernetes.io/control-plane"

const (
	// firstLookTimeout bounds how long a silent Kubernetes delays the other clusters at the start.
	firstLookTimeout = 2 * time.Second
	// shownLifetime is how long a control plane that an autoscaler showed counts. It shows each in every loop.
	shownLifetime = 2 * time.Minute
)

// errOtherCluster means that this Kubernetes is not known to be the cluster in Omni.
var errOtherCluster = errors.New("check the adapter's kubeconfig and its cluster's name, " +
	"or set trustNodeNames if both are right and Omni has replaced a control plane's UUID")

// ErrForeignControlPlane is wrapped by Cluster.Current when this Kubernetes is known to be another cluster.
var ErrForeignControlPlane = errors.New("this Kubernetes is another cluster or a restored copy")

// identity is what is known of whom the adapter serves. It has a lock of its own, since every call reads it.
type identity struct {
	// firstLook is closed once the Nodes have been asked for.
	firstLook chan struct{}
	// trustNames lets a Node's name alone show that it is a machine of the cluster.
	trustNames bool

	mu sync.Mutex
	// nodes is the last list. listErr says why there is no newer one.
	nodes   []corev1.Node
	listErr error
	// judged says that nodes has been set against Omni. An old list would not match a later Omni.
	judged bool
	// earlierLeases and leases are the last two lists of the kubelets' Leases. They are read until confirmed is set.
	earlierLeases, leases []coordinationv1.Lease
	confirmed             bool
	// doubt is nil if the last list was that of the cluster in Omni. It outlasts a failure to list.
	doubt error
	// shown holds the control planes that the autoscaler has shown, by their Nodes' names.
	shown map[string]showing
}

// showing is the last time that the autoscaler showed a control plane.
type showing struct {
	at time.Time
	// unlisted says that the adapter's own Kubernetes had no such Node then.
	unlisted bool
}

// TrustNodeNames must be called before Run. It is for control planes whose UUIDs differ from their IDs in Omni.
func (c *Cluster) TrustNodeNames(trust bool) { c.identity.trustNames = trust }

// followNodes lists the Nodes until ctx ends: often while it is in doubt whose they are.
func (c *Cluster) followNodes(ctx context.Context) {
	c.lookAtNodes(ctx)
	close(c.identity.firstLook)
	for {
		pause := c.fleet.waits.NodeCheck
		if _, err := c.recentNodes(); err != nil {
			pause = retryInterval
		}
		if !sleep.For(ctx, pause) {
			return
		}
		c.lookAtNodes(ctx)
	}
}

func (c *Cluster) lookAtNodes(ctx context.Context) {
	nodes, err := c.listNodes(ctx)
	if err == nil {
		err = c.lookAtLeases(ctx)
	}
	c.identity.mu.Lock()
	if c.identity.listErr = err; err == nil {
		c.identity.nodes, c.identity.judged = append([]corev1.Node{}, nodes...), false
	}
	c.identity.mu.Unlock()
	if c.fleet.Current() == nil {
		c.judgeIdentity()
	}
}

// judgeIdentity sets the last list of Nodes against Omni's machines, once.
func (c *Cluster) judgeIdentity() {
	c.identity.mu.Lock()
	defer c.identity.mu.Unlock()
	switch {
	case c.identity.judged:
	case c.identity.nodes != nil:
		doubt := c.checkNodes(c.identity.nodes)
		if doubt == nil && !c.identity.confirmed {
			doubt = c.checkLeases()
			c.identity.confirmed = doubt == nil
		}
		c.identity.doubt, c.identity.judged = doubt, true
	case c.identity.listErr != nil:
		c.identity.doubt = fmt.Errorf("it is not known that this Kubernetes is Omni's cluster %s: %w (%w)", c.name, errOtherCluster, c.identity.listErr)
	}
}

// recentNodes returns the last list of Nodes, if it is current and is that of the cluster in Omni.
func (c *Cluster) recentNodes() ([]corev1.Node, error) {
	c.identity.mu.Lock()
	defer c.identity.mu.Unlock()
	if err := errors.Join(c.identity.doubt, c.identity.listErr); err != nil {
		return nil, err
	}
	return c.identity.nodes, nil
}

// checkNodes returns nil if the Nodes are those of the cluster in Omni.
func (c *Cluster) checkNodes(nodes []corev1.Node) error {
	for _, node := range nodes {
		// A control plane that has left can linger as a Node, but its kubelet no longer reports.
		if has(node.Labels, LabelControlPlane) && readiness(node) != corev1.ConditionUnknown && !c.mayBeMember(node) {
			return fmt.Errorf("control plane %s is no machine of Omni's cluster %s, so %w: %w",
				node.Name, c.name, ErrForeignControlPlane, errOtherCluster)
		}
	}
	if !slices.ContainsFunc(nodes, func(node corev1.Node) bool { return IsReady(node) && c.isMember(node) }) {
		return fmt.Errorf("no Ready node is a machine of Omni's cluster %s: %w", c.name, errOtherCluster)
	}
	return nil
}

// isMember says whether a Node is one of this cluster's machines in Omni. Names are often alike
// among clusters, so one counts only where the UUID cannot: Omni replaces a UUID that is blank or taken.
func (c *Cluster) isMember(node corev1.Node) bool {
	uuid := strings.ToLower(node.Status.NodeInfo.SystemUUID)
	member, known := c.fleet.mirror.members.Get(uuid)
	if known && member.cluster == c.name {
		return true
	}
	if here, _ := c.countNodesNamed(node.Name); here > 0 && c.identity.trustNames {
		return true
	}
	// A machine that is in no cluster still has a Link.
	_, linked := c.fleet.mirror.links.Get(uuid)
	return (hasBlankUUID(node) || known || linked) && c.namesOurNode(node.Name)
}

// mayBeMember also holds for a Node that shows nothing either way: it has no UUID, and several clusters use its name.
func (c *Cluster) mayBeMember(node corev1.Node) bool {
	here, _ := c.countNodesNamed(node.Name)
	return c.isMember(node) || hasBlankUUID(node) && here > 0
}

func hasBlankUUID(node corev1.Node) bool {
	return strings.Trim(node.Status.NodeInfo.SystemUUID, "0-") == ""
}

// NoteControlPlane takes a control plane that the autoscaler has shown. The autoscaler has
// a kubeconfig of its own, which may be wrong where the adapter's is right or missing.
func (c *Cluster) NoteControlPlane(nodeName string) {
	c.identity.mu.Lock()
	defer c.identity.mu.Unlock()
	listed := slices.ContainsFunc(c.identity.nodes, func(node corev1.Node) bool { return node.Name == nodeName })
	c.identity.shown[nodeName] = showing{at: time.Now(), unlisted: c.identity.nodes != nil && !listed}
}

// checkIdentity returns nil unless the adapter or its autoscaler may be looking at another cluster.
func (c *Cluster) checkIdentity() error {
	c.identity.mu.Lock()
	defer c.identity.mu.Unlock()
	if c.identity.doubt != nil {
		return c.identity.doubt
	}
	return c.checkShownControlPlanes()
}

// checkShownControlPlanes has only names to go by. One that Omni does not know may be
// left over from a machine that has gone, so it counts only if none is this cluster's,
// or if the adapter's own Kubernetes has no such Node.
func (c *Cluster) checkShownControlPlanes() error {
	var own, unknown, foreign []string
	for name, seen := range c.identity.shown {
		switch here, elsewhere := c.countNodesNamed(name); {
		case time.Since(seen.at) > shownLifetime:
			delete(c.identity.shown, name)
		case here > 0:
			own = append(own, name)
		case elsewhere > 0 || seen.unlisted:
			foreign = append(foreign, name)
		default:
			unknown = append(unknown, name)
		}
	}
	if len(own) == 0 {
		foreign = append(foreign, unknown...)
	}
	if len(foreign) == 0 {
		return nil
	}
	return fmt.Errorf("the autoscaler's control plane %.80q is no machine of Omni's cluster %s: check the autoscaler's kubeconfig, and the address that it calls",
		slices.Min(foreign), c.name)
}
