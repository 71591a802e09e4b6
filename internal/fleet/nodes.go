package fleet

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// MachineOfNode finds the machine behind a Node that exists, and notes that it has joined.
// A Node that another machine of the same set left behind belongs to none.
func (c *Cluster) MachineOfNode(nodeName, providerID string) (Machine, bool) {
	machines := c.Machines()
	c.noteSighting(machines, nodeName, providerID)
	return c.matchNode(machines, nodeName, providerID)
}

func (c *Cluster) matchNode(machines []Machine, nodeName, providerID string) (Machine, bool) {
	name, minted := c.SetOf(providerID)
	var matches []Machine
	for _, m := range machines {
		byID := minted && m.Name == name && (m.NodeName == "" || m.NodeName == nodeName)
		byName := !minted && nodeName != "" && m.NodeName == nodeName
		if byID || byName {
			matches = append(matches, m)
		}
	}
	if len(matches) != 1 {
		return Machine{}, false
	}
	// DHCP may give two machines one name.
	if here, _ := c.countNodesNamed(nodeName); !minted && here != 1 {
		return Machine{}, false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	machine := matches[0]
	c.registered[machine.Name] = machine.request.id
	machine.Joined, machine.Overdue, machine.Failure = true, false, ""
	return machine, true
}

// countNodesNamed counts Omni's machines with this node name, in this cluster and in others.
func (c *Cluster) countNodesNamed(nodeName string) (here, elsewhere int) {
	for _, member := range c.fleet.mirror.members.Map() {
		switch {
		case nodeName == "" || member.nodeName != nodeName:
		case member.cluster == c.name:
			here++
		default:
			elsewhere++
		}
	}
	return here, elsewhere
}

// namesOurNode says whether a node name can only be that of a machine in this cluster.
func (c *Cluster) namesOurNode(nodeName string) bool {
	here, elsewhere := c.countNodesNamed(nodeName)
	return here > 0 && elsewhere == 0
}

// mayBeNodeOf errs towards yes, since a machine without a Node is removed with no drain.
func (c *Cluster) mayBeNodeOf(m Machine, nodeName, providerID string) bool {
	return providerID == c.ProviderID(m.Name) || m.NodeName != "" && m.NodeName == nodeName
}

// hasNode says whether any of the Nodes may be the machine's.
func (c *Cluster) hasNode(m Machine, nodes []corev1.Node) bool {
	return slices.ContainsFunc(nodes, func(node corev1.Node) bool { return c.mayBeNodeOf(m, node.Name, node.Spec.ProviderID) })
}

// listNodes reads the Nodes of the adapter's Kubernetes.
func (c *Cluster) listNodes(ctx context.Context) ([]corev1.Node, error) {
	ctx, cancel := context.WithTimeout(ctx, writeDeadline)
	defer cancel()
	nodes, err := c.kube.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("list nodes: %w", err)
	}
	return nodes.Items, nil
}

// noteJoins notes the machines that have one of the Nodes.
func (c *Cluster) noteJoins(nodes []corev1.Node) {
	machines := slices.DeleteFunc(c.Machines(), func(m Machine) bool { return m.Joined })
	for _, node := range nodes {
		c.matchNode(machines, node.Name, node.Spec.ProviderID)
	}
}

// IsReady says whether a Node's kubelet reports it healthy.
func IsReady(node corev1.Node) bool { return readiness(node) == corev1.ConditionTrue }

// readiness is Unknown while the Node's kubelet does not report.
func readiness(node corev1.Node) corev1.ConditionStatus {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition.Status
		}
	}
	return corev1.ConditionUnknown
}

// noteSighting keeps what an autoscaler has shown, for an adapter that cannot read Kubernetes itself.
func (c *Cluster) noteSighting(machines []Machine, nodeName, providerID string) {
	if c.kube != nil {
		return
	}
	isOurs := c.namesOurNode(nodeName)
	c.mu.Lock()
	defer c.mu.Unlock()
	if isOurs {
		c.lastSighting = time.Now()
	}
	for _, m := range machines {
		if c.mayBeNodeOf(m, nodeName, providerID) {
			delete(c.missedSince, m.Name)
		}
	}
}

// keepsMissing notes that the autoscaler finds no Node for a machine that had one. That is believed once
// it has said so for a while, during which it showed other Nodes of this cluster and never this one.
func (c *Cluster) keepsMissing(name string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	since, known := c.missedSince[name]
	if !known {
		c.missedSince[name] = time.Now()
		return false
	}
	return time.Since(since) >= c.fleet.waits.Orphan && c.lastSighting.After(since)
}
