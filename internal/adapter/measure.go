package adapter

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/headroom-oracle/headroom/internal/demand"
	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/kubeview"
	"github.com/headroom-oracle/headroom/internal/oraclefeed"
)

const (
	// openingTime is how long a new Node may take to shed its startup taints and to offer its devices.
	openingTime = 5 * time.Minute
	// mostSets is the most machines whose pods the oracle takes in one report.
	mostSets = 5000
)

// measure works out a report from the view of Kubernetes. successor, if set, is a Node for which room is kept already.
func (d *Demand) measure(ctx context.Context, outlook Outlook, successor *corev1.Node) (report oraclefeed.Demand, err error) {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	pods, err := d.cluster.Kube.Pods(ctx)
	if err != nil {
		return report, err
	}
	var cluster demand.Cluster
	for _, pod := range pods {
		if pod.Spec.NodeName != "" {
			cluster.Running = append(cluster.Running, pod)
		} else if outlook.serves(pod) {
			cluster.Waiting = append(cluster.Waiting, pod)
		}
	}
	if cluster.Nodes, err = d.cluster.Kube.Nodes(ctx); err != nil {
		return report, err
	}
	machines := withNodes(d.cluster.Machines.List(), cluster.Nodes)
	report.Pods = countEvictable(machines, cluster.Running)
	if len(cluster.Waiting) == 0 || len(outlook.Options) == 0 {
		return report, nil
	}
	if err := d.surroundings.addTo(ctx, &cluster); err != nil {
		return report, err
	}
	addArrivals(&cluster, machines, outlook.Options, d.cluster.Waits.Fleet.Join)
	if successor != nil {
		expected := *successor
		expected.Name = ""
		cluster.Arriving = append(cluster.Arriving, &expected)
	}
	report.Classes, report.Shapes = machinesNeeded(cluster, outlook)
	return report, nil
}

// machine is a fleet's machine with its Node, which is nil if it has none.
type machine struct {
	fleet.Machine
	node *corev1.Node
}

func withNodes(list []fleet.Machine, nodes []*corev1.Node) map[string]machine {
	byName := map[string]*corev1.Node{}
	for _, node := range nodes {
		byName[node.Name] = node
	}
	machines := map[string]machine{}
	for _, m := range list[:min(len(list), mostSets)] {
		machines[m.Name] = machine{m, byName[m.NodeName]}
	}
	return machines
}

// countEvictable counts, for each machine with a Node, the pods that a drain would still have to evict.
func countEvictable(machines map[string]machine, running []*corev1.Pod) map[string]int {
	byNode := map[string]int{}
	for _, pod := range running {
		if !kubeview.GoesWithItsNode(pod) && pod.DeletionTimestamp == nil {
			byNode[pod.Spec.NodeName]++
		}
	}
	bySet := map[string]int{}
	for set, m := range machines {
		if m.node != nil {
			bySet[set] = byNode[m.node.Name]
		}
	}
	return bySet
}

// addArrivals puts the template of each machine that is on its way in place of its Node.
func addArrivals(cluster *demand.Cluster, machines map[string]machine, options []Option, join time.Duration) {
	for _, option := range options {
		for _, set := range option.Machines {
			m, exists := machines[set]
			if !exists || !m.isOnItsWay(join) {
				continue
			}
			expected := *option.Node
			expected.Name = m.NodeName
			cluster.Arriving = append(cluster.Arriving, &expected)
			cluster.Nodes = slices.DeleteFunc(cluster.Nodes, func(node *corev1.Node) bool { return node == m.node })
		}
	}
}

// isOnItsWay says whether a machine may yet take more pods than its Node shows.
func (m machine) isOnItsWay(join time.Duration) bool {
	state := m.State()
	mayStillJoin := state == fleet.Starting || time.Since(m.Created) < join
	switch {
	case state == fleet.Removing || state == fleet.Stuck:
		return false
	case m.node == nil:
		return mayStillJoin
	case m.node.Spec.Unschedulable:
		return false
	}
	return time.Since(m.node.CreationTimestamp.Time) < openingTime || mayStillJoin && !kubeview.IsReady(m.node)
}

func machinesNeeded(cluster demand.Cluster, outlook Outlook) (classes map[string]int, shapes map[oraclefeed.Resized]int) {
	usable := slices.DeleteFunc(slices.Clone(outlook.Options), func(o Option) bool { return !o.Room.LacksOnlyRoom() })
	options := make([]demand.Option, len(usable))
	for i, o := range usable {
		// Ready-made machines have no host, and each class has its own supply of them.
		options[i] = demand.Option{Node: o.Node, Pool: o.Pool, Fits: o.Room.Fits, Source: cmp.Or(o.Room.Host, "class "+o.Class)}
	}
	classes, shapes = map[string]int{}, map[oraclefeed.Resized]int{}
	for _, needed := range demand.Pack(cluster, options, outlook.Limits) {
		o := usable[needed.Option]
		shape := o.shapeFor(needed)
		isFull := len(classes)+len(shapes) >= demand.MostKindsOfMachine
		switch isClass := shape == (oraclefeed.Resized{}); {
		case isClass && (!isFull || classes[o.Class] > 0):
			classes[o.Class]++
		case !isClass && (!isFull || shapes[shape] > 0):
			shapes[shape]++
		}
	}
	return classes, shapes
}
