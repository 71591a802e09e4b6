// Package identity checks that an adapter's Kubernetes is the Omni cluster that it was told to serve.
//
// An adapter that is given another cluster's kubeconfig, or is started on a restored copy of its
// cluster, would add and remove one cluster's machines for the pods of another. A copy has the same
// UIDs and, for a while, the same Nodes. What tells it apart is a control plane of its own,
// and that none of the cluster's kubelets reports to it.
package identity

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/headroom-oracle/headroom/internal/kubeview"
	"github.com/headroom-oracle/headroom/internal/sleep"
)

// retryInterval is the time between two looks while it is in doubt whose the Nodes are.
const retryInterval = time.Second

// Check is what is known of whom one adapter serves. It is safe for concurrent use.
type Check struct {
	members members
	kube    *kubeview.View
	// firstLook is closed once the Nodes have been asked for.
	firstLook chan struct{}

	mu sync.Mutex
	// nodes is what the last successful look found, and nil before that. readErr says why there is no newer one.
	nodes   []*corev1.Node
	readErr error
	// judged says that nodes has been compared with Omni. Old Nodes would not match a later Omni.
	judged bool
	// doubt is nil if the last Nodes were those of the cluster in Omni. It outlasts a failure to read them.
	doubt  error
	leases leases
	shown  shownControlPlanes
}

// New returns the check for a cluster. kube is nil for an adapter without access to Kubernetes.
// trustNames is for control planes whose UUIDs differ from their IDs in Omni: it lets a Node's name alone count.
func New(cluster string, omni Omni, kube *kubeview.View, trustNames bool) *Check {
	c := &Check{
		members:   members{cluster: cluster, omni: omni, trustNames: trustNames},
		kube:      kube,
		firstLook: make(chan struct{}),
		shown:     shownControlPlanes{},
	}
	if kube != nil {
		c.doubt = fmt.Errorf("it is not known yet that this Kubernetes is Omni's cluster %s", cluster)
	}
	return c
}

// Doubt returns nil unless the adapter or its autoscaler may be looking at another cluster.
func (c *Check) Doubt() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.doubt != nil {
		return c.doubt
	}
	return c.shown.check(c.members)
}

// RecentNodes returns the Nodes of the last look, if that succeeded and they are the cluster's.
func (c *Check) RecentNodes() ([]*corev1.Node, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := errors.Join(c.doubt, c.readErr); err != nil {
		return nil, err
	}
	return c.nodes, nil
}

// FreshNodes reads the Nodes from the API server, and returns them if they are the cluster's.
func (c *Check) FreshNodes(ctx context.Context) ([]*corev1.Node, error) {
	nodes, err := c.kube.Direct.Nodes(ctx)
	if err != nil {
		return nil, err
	}
	return nodes, c.members.check(nodes)
}

// Compare returns nil if these Nodes are the cluster's. It does not see through a restored copy that has the same control planes.
func (c *Check) Compare(nodes []*corev1.Node) error { return c.members.check(nodes) }

// NoteControlPlane takes a control plane that the autoscaler has shown. The autoscaler has
// a kubeconfig of its own, which may be wrong where the adapter's is right or missing.
func (c *Check) NoteControlPlane(nodeName string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	known := slices.ContainsFunc(c.nodes, func(node *corev1.Node) bool { return node.Name == nodeName })
	c.shown[nodeName] = shownControlPlane{at: time.Now(), unknownToAdapter: c.nodes != nil && !known}
}

// Run looks at the Nodes at each interval until ctx ends. It needs access to Kubernetes.
func (c *Check) Run(ctx context.Context, interval time.Duration) {
	c.look(ctx)
	close(c.firstLook)
	for {
		pause := interval
		if _, err := c.RecentNodes(); err != nil {
			pause = retryInterval
		}
		if !sleep.For(ctx, pause) {
			return
		}
		c.look(ctx)
	}
}

// JudgeFirstLook waits for Run's first look, and compares the Nodes with an Omni that has just been read.
// So the first answers after a start already know whom the adapter serves.
func (c *Check) JudgeFirstLook(ctx context.Context) {
	if c.kube == nil {
		return
	}
	select {
	case <-c.firstLook:
		c.judge()
	case <-ctx.Done():
	}
}

func (c *Check) look(ctx context.Context) {
	nodes, err := c.kube.Nodes(ctx)
	if err == nil {
		err = c.lookAtLeases(ctx)
	}
	c.mu.Lock()
	c.readErr = err
	if err == nil {
		c.nodes, c.judged = nodes, false
	}
	c.mu.Unlock()
	if c.members.omni.Current() == nil {
		c.judge()
	}
}

// lookAtLeases reads the kubelets' Leases until one is seen to be renewed. The right to do so is optional.
func (c *Check) lookAtLeases(ctx context.Context) error {
	c.mu.Lock()
	passed := c.leases.passed
	c.mu.Unlock()
	if passed {
		return nil
	}
	list, err := c.kube.Direct.NodeLeases(ctx)
	switch {
	case apierrors.IsForbidden(err):
		return nil
	case err != nil:
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.leases.earlier, c.leases.latest = c.leases.latest, list
	return nil
}

// judge compares the Nodes of the last look with Omni's machines, once.
func (c *Check) judge() {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.judged:
	case c.nodes != nil:
		doubt := c.members.check(c.nodes)
		if doubt == nil && !c.leases.passed {
			doubt = c.leases.check(c.nodes, c.members)
			c.leases.passed = doubt == nil
		}
		c.doubt, c.judged = doubt, true
	case c.readErr != nil:
		c.doubt = fmt.Errorf("it is not known that this Kubernetes is Omni's cluster %s: %s (%w)", c.members.cluster, advice, c.readErr)
	}
}
