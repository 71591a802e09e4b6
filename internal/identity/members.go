package identity

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/headroom-oracle/headroom/internal/kubeview"
)

// LabelControlPlane is the label that Talos gives the Node of a control plane.
const LabelControlPlane = "node-role.kubernetes.io/control-plane"

const advice = "check the adapter's kubeconfig and its cluster's name, " +
	"or set trustNodeNames if both are right and Omni has replaced a control plane's UUID"

// ErrForeignControlPlane is wrapped by a doubt when this Kubernetes is known to be another cluster.
var ErrForeignControlPlane = errors.New("this Kubernetes is another cluster or a restored copy")

// Omni is what Omni knows of the machines of all its clusters.
type Omni interface {
	// Current returns nil while the other answers are being kept current.
	Current() error
	// Machine says whether Omni has a machine with this ID, and in which cluster, if in any.
	Machine(uuid string) (cluster string, known bool)
	// CountNamed counts the machines whose Node has this name, in the cluster and in others.
	CountNamed(nodeName, cluster string) (here, elsewhere int)
}

// members tells which Nodes are machines of one cluster in Omni.
type members struct {
	cluster    string
	omni       Omni
	trustNames bool
}

// check returns nil if the Nodes are those of the cluster.
func (m members) check(nodes []*corev1.Node) error {
	for _, node := range nodes {
		_, isControlPlane := node.Labels[LabelControlPlane]
		// A control plane that has left can linger as a Node, but its kubelet no longer reports.
		if isControlPlane && kubeview.IsReporting(node) && !m.mayInclude(node) {
			return fmt.Errorf("control plane %s is no machine of Omni's cluster %s, so %w: %s",
				node.Name, m.cluster, ErrForeignControlPlane, advice)
		}
	}
	isReadyMember := func(node *corev1.Node) bool { return kubeview.IsReady(node) && m.include(node) }
	if !slices.ContainsFunc(nodes, isReadyMember) {
		return fmt.Errorf("no Ready node is a machine of Omni's cluster %s: %s", m.cluster, advice)
	}
	return nil
}

// include says whether a Node is one of the cluster's machines. Names are often alike among
// clusters, so one counts only where the UUID cannot: Omni replaces a UUID that is blank or taken.
func (m members) include(node *corev1.Node) bool {
	cluster, uuidTaken := m.omni.Machine(strings.ToLower(node.Status.NodeInfo.SystemUUID))
	if cluster == m.cluster {
		return true
	}
	here, elsewhere := m.omni.CountNamed(node.Name, m.cluster)
	if here > 0 && m.trustNames {
		return true
	}
	uuidWasReplaced := hasBlankUUID(node) || uuidTaken
	return uuidWasReplaced && here > 0 && elsewhere == 0
}

// mayInclude also holds for a Node that shows nothing either way: it has no UUID, and several clusters use its name.
func (m members) mayInclude(node *corev1.Node) bool {
	here, _ := m.omni.CountNamed(node.Name, m.cluster)
	return m.include(node) || hasBlankUUID(node) && here > 0
}

func hasBlankUUID(node *corev1.Node) bool {
	return strings.Trim(node.Status.NodeInfo.SystemUUID, "0-") == ""
}
