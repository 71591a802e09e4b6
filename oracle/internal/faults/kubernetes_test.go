package faults

import (
	"fmt"
	"slices"
	"time"
)

// kube is one Kubernetes: its Nodes, their pods, and one disruption budget.
type kube struct {
	nodes map[string]*node
	// budgetSpent says that the budget allows no eviction.
	budgetSpent bool
	// backedUp is set in a copy whose Leases stand as they did then.
	backedUp time.Time
	// leasesForbidden says that the adapter has no right to list Leases.
	leasesForbidden bool
}

type pod struct {
	name string
	kind podKind
	// ends is set once it has been evicted.
	ends time.Time
}

// podKind is what a pod has to say about its eviction.
type podKind int

const (
	plainPod podKind = iota
	budgetedPod
	// markedPod has a do-not-disrupt mark.
	markedPod
)

type node struct {
	name, uuid, providerID string
	// set is the MachineSet of its machine.
	set                           string
	controlPlane, ready, cordoned bool
	pods                          []pod
	cordonedAt                    time.Time
	// askedAt is when one of its pods was first asked to leave, and zero if none has been since its cordon.
	askedAt time.Time
	// reprieved says that since its cordon something other than a gap has spoken against its drain.
	reprieved bool
	// blocked says that a budget has had its time to lift, and has not. That counts until a pod is asked to leave.
	blocked bool
}

func (n *node) hasReasonToStay() bool { return n.reprieved || n.blocked && n.askedAt.IsZero() }

func nodeName(machine string) string { return "node-" + machine }

// newControlPlane has the same name in every cluster, as it would under DHCP.
func newControlPlane(cluster string) *node {
	return &node{name: "control-plane", uuid: "uuid-of-" + cluster, set: cluster + "-control-planes", controlPlane: true, ready: true}
}

func newWorker(cluster, machine string) *node {
	return &node{name: nodeName(machine), uuid: machine, set: machine, providerID: "omni://" + cluster + "/" + machine}
}

func (k *kube) clone() *kube {
	copied := &kube{nodes: map[string]*node{}, budgetSpent: k.budgetSpent}
	for name, n := range k.nodes {
		copied.nodes[name] = new(*n)
		copied.nodes[name].pods = slices.Clone(n.pods)
	}
	return copied
}

// protects says that a pod of the node may not be evicted now.
func (k *kube) protects(n *node) bool {
	return n.has(markedPod) || k.budgetSpent && n.has(budgetedPod)
}

// has leaves out the pods that have been evicted.
func (n *node) has(kind podKind) bool {
	return slices.ContainsFunc(n.pods, func(p pod) bool { return p.kind == kind && p.ends.IsZero() })
}

func (k *kube) endEvictedPods() {
	for _, n := range k.nodes {
		n.pods = slices.DeleteFunc(n.pods, func(p pod) bool { return !p.ends.IsZero() && time.Now().After(p.ends) })
	}
}

// schedule starts or ends a pod on each ready worker. On one that is cordoned, only a pod that tolerates that can start.
func (w *world) schedule(k *kube) {
	const mostPods = 4
	for _, name := range sortedKeys(k.nodes) {
		switch n := k.nodes[name]; {
		case n.controlPlane || !n.ready:
		case len(n.pods) > 0 && w.oneIn(4):
			n.pods = n.pods[1:]
		case n.cordoned && len(n.pods) > 0 && w.chance("a pod that tolerates a cordon") < 30:
			n.pods, n.reprieved = append(n.pods, pod{name: fmt.Sprint(name, "-", w.step)}), true
		case n.cordoned || len(n.pods) >= mostPods:
		case w.oneIn(25):
			n.pods = append(n.pods, pod{name: fmt.Sprint(name, "-", w.step), kind: markedPod})
		default:
			n.pods = append(n.pods, pod{name: fmt.Sprint(name, "-", w.step), kind: oneOf(w, plainPod, plainPod, plainPod, budgetedPod)})
		}
	}
}

// restoreInPlace takes the cluster's Kubernetes back to its backup. Machines that came
// since then run on without a Node until they boot, and their autoscaler has no record of them.
func (a *adapter) restoreInPlace() {
	w := a.world
	if a.backup == nil {
		return
	}
	before := a.home.nodes
	*a.home, a.orphans = *a.backup.clone(), nil
	for name, n := range a.home.nodes {
		n.ready = before[name] != nil && before[name].ready
		n.reprieved = true
	}
	for _, name := range w.names() {
		if m := w.machines[name]; m.cluster != a.name || a.home.nodes[nodeName(name)] != nil {
			continue
		}
		a.orphans = append(a.orphans, name)
		if before[nodeName(name)] != nil {
			w.showNode(name, false)
		}
	}
	w.count("restores in place")
}

// restartInDrain is a restart at the worst moment: any drain has just used up the budget, and has a pod left that needs it.
func (a *adapter) restartInDrain() {
	a.stop()
	for _, n := range a.home.nodes {
		if n.cordoned && len(n.pods) > 0 {
			n.pods[0], a.home.budgetSpent = pod{name: n.pods[0].name, kind: budgetedPod}, true
		}
	}
	a.restart()
}

// startOnCopy is a rehearsal of a restore. The copy's Nodes still read Ready, and its own control plane may have none yet.
func (a *adapter) startOnCopy() {
	copied, controlPlane := a.home.clone(), newControlPlane("rehearsal")
	controlPlane.name = "rehearsal"
	if registered := a.world.chance("the copy's control plane") < 50; registered {
		// Without Leases to go by, as under narrower rights, only the control plane gives it away.
		copied.nodes[controlPlane.name], copied.leasesForbidden = controlPlane, true
	}
	copied.backedUp = time.Now().Add(-time.Hour)
	a.startByMistake(copied)
}

func (a *adapter) startOnAnotherCluster() {
	if other := oneOf(a.world, a.world.adapters...); other != a {
		a.startByMistake(other.home)
	}
}

func (a *adapter) startByMistake(k *kube) {
	a.world.count("starts on a wrong Kubernetes")
	a.mistakeNoticed = time.Now().Add(a.world.between(10*time.Second, 2*time.Minute))
	a.restartOn(k)
}

func (a *adapter) mendKubeconfig() {
	if a.kube != a.home && time.Now().After(a.mistakeNoticed) {
		a.restart()
	}
}
