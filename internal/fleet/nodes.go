package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// errOtherCluster means that the absence of a Node proves nothing.
var errOtherCluster = errors.New("check the adapter's kubeconfig")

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

// listNodes reads the cluster's Nodes, and notes the machines that have joined.
// It fails with errOtherCluster unless a Ready Node is one of this cluster's machines in Omni.
func (c *Cluster) listNodes(ctx context.Context) ([]corev1.Node, error) {
	ctx, cancel := context.WithTimeout(ctx, writeDeadline)
	defer cancel()
	nodes, err := c.kube.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("list nodes: %w", err)
	}
	machines := c.Machines()
	for _, node := range nodes.Items {
		c.matchNode(machines, node.Name, node.Spec.ProviderID)
	}
	if !slices.ContainsFunc(nodes.Items, c.isReadyMember) {
		return nil, fmt.Errorf("no Ready node is a machine of Omni's cluster %s: %w", c.name, errOtherCluster)
	}
	return nodes.Items, nil
}

func (c *Cluster) isReadyMember(node corev1.Node) bool { return IsReady(node) && c.isMember(node) }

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

// IsReady says whether a Node's kubelet reports it healthy.
func IsReady(node corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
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
	return time.Since(since) >= c.fleet.Leftover() && c.lastSighting.After(since)
}
