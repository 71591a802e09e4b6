package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/headroom-oracle/headroom/internal/sleep"
)

// An adapter that is given another cluster's kubeconfig, or is started on a restored copy of its
// cluster, would add and remove one cluster's machines for the pods of another. A copy has the same
// UIDs and, for a while, the same Nodes. What tells it apart is a control plane of its own.

// LabelControlPlane is the label that Talos gives the Node of a control plane.
const LabelControlPlane = "node-role.kubernetes.io/control-plane"

const (
	// firstLookTimeout bounds how long a silent Kubernetes delays the other clusters at the start.
	firstLookTimeout = 2 * time.Second
	// shownLifetime is how long a control plane that an autoscaler showed counts. It shows each in every loop.
	shownLifetime = 2 * time.Minute
)

// errOtherCluster means that this Kubernetes is not known to be the cluster in Omni.
var errOtherCluster = errors.New("check the adapter's kubeconfig and its cluster's name")

// identity is what is known of whom the adapter serves. It has a lock of its own, since every call reads it.
type identity struct {
	// firstLook is closed once the Nodes have been asked for.
	firstLook chan struct{}

	mu sync.Mutex
	// nodes is the last list. listErr says why there is no newer one.
	nodes   []corev1.Node
	listErr error
	// doubt is nil if the last list was that of the cluster in Omni. It outlasts a failure to list.
	doubt error
	// shown holds when the autoscaler last showed each control plane, by its Node's name.
	shown map[string]time.Time
}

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
	c.identity.mu.Lock()
	if c.identity.listErr = err; err == nil {
		c.identity.nodes = append([]corev1.Node{}, nodes...)
	}
	c.identity.mu.Unlock()
	if c.fleet.Current() == nil {
		c.judgeIdentity()
	}
}

// judgeIdentity sets the last list of Nodes against Omni's machines.
func (c *Cluster) judgeIdentity() {
	c.identity.mu.Lock()
	defer c.identity.mu.Unlock()
	switch {
	case c.identity.nodes != nil:
		c.identity.doubt = c.checkNodes(c.identity.nodes)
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
		if has(node.Labels, LabelControlPlane) && readiness(node) != corev1.ConditionUnknown && !c.isMember(node) {
			return fmt.Errorf("control plane %s is no machine of Omni's cluster %s, so this Kubernetes is another cluster or a restored copy: %w",
				node.Name, c.name, errOtherCluster)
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
	blank := strings.Trim(uuid, "0-") == ""
	return (blank || known) && c.namesOurNode(node.Name)
}

// NoteControlPlane takes a control plane that the autoscaler has shown. The autoscaler has
// a kubeconfig of its own, which may be wrong where the adapter's is right or missing.
func (c *Cluster) NoteControlPlane(nodeName string) {
	c.identity.mu.Lock()
	defer c.identity.mu.Unlock()
	c.identity.shown[nodeName] = time.Now()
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
// left over from a machine that has gone, so it counts only if none is this cluster's.
func (c *Cluster) checkShownControlPlanes() error {
	var own, unknown, foreign []string
	for name, at := range c.identity.shown {
		switch here, elsewhere := c.countNodesNamed(name); {
		case time.Since(at) > shownLifetime:
			delete(c.identity.shown, name)
		case here > 0:
			own = append(own, name)
		case elsewhere > 0:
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
