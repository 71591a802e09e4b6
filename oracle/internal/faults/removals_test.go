package faults

import (
	"strings"
	"time"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"github.com/siderolabs/omni/client/pkg/omni/resources/siderolink"
)

// This file judges what adapters do: nothing healthy goes that nobody asked for.

// longestSilence is how long an adapter may act on the oracle's last word. The API promises one every ten seconds.
const longestSilence = 30 * time.Second

// judgeWrite judges a change that an adapter is about to make in Omni.
func (w *world) judgeWrite(a *adapter, old, r resource.Resource) {
	id := r.Metadata().ID()
	if a.kube != a.home {
		w.fail("the adapter of %s wrote %s, though its Kubernetes is not that cluster", a.name, id)
	}
	if n := a.home.nodes[nodeName(id)]; n != nil && (isKept(old) || isKept(r)) {
		draining := n.cordoned && !n.hasReasonToStay() && !isKept(old)
		if why, _ := r.Metadata().Annotations().Get("headroom.dev/keep"); draining && strings.Contains(why, "budget") {
			w.fail("the drain of %s was given up for a budget that it should wait for", n.name)
		}
		n.reprieved = true
	}
	if n := a.home.nodes[nodeName(id)]; n != nil && stageOf(old) == "evicting" && stageOf(r) == "cordoned" {
		if n.cordoned && !n.askedAt.IsZero() && !n.hasReasonToStay() {
			w.fail("the drain of %s had begun to evict, and went back to waiting", n.name)
		}
	}
	if !tearingDown(r) || tearingDown(old) {
		return
	}
	switch r.Metadata().Type() {
	case omni.ConfigPatchType:
		if w.stays(labelOf(r, omni.LabelMachineSet)) {
			w.fail("the patch %s of a live machine was removed", id)
		}
	case siderolink.LinkType:
		w.count("swept Links")
		if owner := w.linkOwners[id]; owner != a.name {
			w.fail("the adapter of %s swept another cluster's Link: %s of %s", a.name, id, owner)
		}
	default:
		w.judgeRemoval(a, id)
	}
}

func (w *world) judgeRemoval(a *adapter, name string) {
	w.count("removals", name)
	m, n := w.machines[name], a.home.nodes[nodeName(name)]
	switch {
	case m == nil || m.cluster != a.name:
		w.fail("%s was removed, and is not ours", name)
	case m.named || n == nil:
	case !w.takesTurns() && time.Since(m.joined) <= 2*mostLag:
		// Without Kubernetes, an adapter cannot know of the Node yet.
	case n.cordoned && len(n.pods) == 0 && a.wasJustOwed(name):
		w.count("handovers")
		w.judgePayment(a, name)
		w.judgeHandover(a, n)
	default:
		w.fail("machine %s was removed, though it had a Node and nobody named it", name)
	}
	if m != nil && (m.named || n == nil) {
		w.departures = append(w.departures, departure{m.cluster, m.promised, time.Now()})
	}
}

func (a *adapter) wasJustOwed(machine string) bool {
	return time.Since(a.lastOwed[machine]) <= longestSilence
}

func (w *world) judgeEviction(a *adapter, machine string) {
	w.count("evictions", machine)
	if !a.wasJustOwed(machine) {
		w.fail("a pod was evicted from %s, which is not known to be owed", machine)
	}
}

// judgeUncordon wants a reason other than a gap. Otherwise the node fills up, and is drained a second time.
func (w *world) judgeUncordon(a *adapter, n *node) {
	w.count("uncordons", n.set)
	if !a.owed[n.set] {
		w.noteCalledOff(n.set)
	}
	if a.owed[n.set] && !n.hasReasonToStay() && !isKept(w.set(n.set)) {
		w.fail("%s was uncordoned because of a mere gap: it is still owed, and nothing protects it", n.name)
	}
}
