package talosnode

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// devicePluginGrace is how old a Node must be before a device that it lacks counts as missing.
// It is shorter than the ten minutes after which Cluster Autoscaler removes an unneeded node.
const devicePluginGrace = 5 * time.Minute

// Measurement is what a real Node offered to pods.
type Measurement struct {
	Node        string
	Allocatable corev1.ResourceList
	// PluginsHadTime says that the Node was old enough for its device plugins to have started.
	PluginsHadTime bool
}

// Measure reads a Node, unless it is not Ready: a kubelet that is starting reports incomplete figures.
// A device plugin that restarts reports nothing for a while, so devices keep their highest count from earlier.
func Measure(node *corev1.Node, earlier Measurement, now time.Time) (m Measurement, ok bool) {
	ready := slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
	if !ready {
		return Measurement{}, false
	}
	m = Measurement{
		Node:           node.Name,
		Allocatable:    corev1.ResourceList{},
		PluginsHadTime: now.Sub(node.CreationTimestamp.Time) >= devicePluginGrace,
	}
	maps.Copy(m.Allocatable, node.Status.Allocatable)
	for name, before := range earlier.Allocatable {
		if isExtended(name) && before.Cmp(m.Allocatable[name]) > 0 {
			m.Allocatable[name] = before
		}
	}
	return m, true
}

// amount returns what the Node offers of a resource, if that is known yet.
func (m Measurement) amount(name corev1.ResourceName) (amount resource.Quantity, known bool) {
	amount, reported := m.Allocatable[name]
	switch {
	case isExtended(name):
		return amount, !amount.IsZero() || m.PluginsHadTime
	case isHugePages(name):
		// The kubelet leaves out a page size that the kernel does not have.
		return amount, true
	case name == corev1.ResourceEphemeralStorage:
		// This is the last figure that a starting kubelet learns.
		return amount, !amount.IsZero()
	default:
		return amount, reported
	}
}

// Shortfall is a resource of which a real Node has less than its template predicted.
type Shortfall struct {
	Node             string
	Resource         corev1.ResourceName
	Predicted, Found resource.Quantity
}

// LoweredTo returns a template that promises no more than any of the measured Nodes has.
// Of Nodes that have equally little, the shortfall names the first.
//
// The difference is added to Reserved. Capacity stays, and with it the machine's price.
func (t Template) LoweredTo(measurements []Measurement) (Template, []Shortfall) {
	predicted := t.Allocatable()
	reserved := corev1.ResourceList{}
	maps.Copy(reserved, t.Reserved)
	var shortfalls []Shortfall
	for _, name := range slices.Sorted(maps.Keys(predicted)) {
		least := Shortfall{Resource: name, Predicted: predicted[name], Found: predicted[name]}
		for _, m := range measurements {
			if amount, known := m.amount(name); known && amount.Cmp(least.Found) < 0 {
				least.Node, least.Found = m.Node, amount
			}
		}
		if least.Found.Cmp(least.Predicted) == 0 {
			continue
		}
		kept := least.Predicted.DeepCopy()
		kept.Sub(least.Found)
		kept.Add(reserved[name])
		reserved[name] = kept
		shortfalls = append(shortfalls, least)
	}
	t.Reserved = reserved
	return t, shortfalls
}
