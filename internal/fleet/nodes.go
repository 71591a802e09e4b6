package fleet

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// nodeMatcher tells which Node belongs to which of a cluster's machines.
type nodeMatcher struct {
	names  Names
	roster roster
}

// machineOf errs towards no, since the machine that it finds may be removed in the Node's name.
func (n nodeMatcher) machineOf(machines []Machine, nodeName, providerID string) (Machine, bool) {
	setName, hasOurID := n.names.SetOf(providerID)
	var matches []Machine
	for _, m := range machines {
		byID := hasOurID && m.Name == setName && (m.NodeName == "" || m.NodeName == nodeName)
		byName := !hasOurID && nodeName != "" && m.NodeName == nodeName
		if byID || byName {
			matches = append(matches, m)
		}
	}
	if len(matches) != 1 {
		return Machine{}, false
	}
	// DHCP may give two machines one name.
	if namesakes, _ := n.roster.CountNamed(nodeName, n.names.cluster); !hasOurID && namesakes != 1 {
		return Machine{}, false
	}
	return matches[0], true
}

// mayBeNodeOf errs towards yes, since a machine without a Node is removed with no drain.
func (n nodeMatcher) mayBeNodeOf(m Machine, nodeName, providerID string) bool {
	sameName := m.NodeName != "" && m.NodeName == nodeName
	return sameName || providerID == n.names.ProviderID(m.Name)
}

// mayHaveNode says whether any of the Nodes may be the machine's.
func (n nodeMatcher) mayHaveNode(m Machine, nodes []*corev1.Node) bool {
	return slices.ContainsFunc(nodes, func(node *corev1.Node) bool {
		return n.mayBeNodeOf(m, node.Name, node.Spec.ProviderID)
	})
}

// isOnlyInCluster says whether a node name can only be that of a machine in this cluster.
func (n nodeMatcher) isOnlyInCluster(nodeName string) bool {
	here, elsewhere := n.roster.CountNamed(nodeName, n.names.cluster)
	return here > 0 && elsewhere == 0
}
