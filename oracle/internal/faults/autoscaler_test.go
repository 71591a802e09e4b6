package faults

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// This file models a cluster whose pods never finish, under an autoscaler that follows them.

const (
	podsPerNode = 3
	// unneededTime is how long a node must be empty before its autoscaler removes it.
	unneededTime = 90 * time.Second
	// demandLife is how long the manual lets a report of demand stand.
	demandLife = 2 * time.Minute
)

// workload is what one cluster wants to run, and what its autoscaler remembers.
type workload struct {
	// replicas keep their names when they are evicted. Each pod is named after its replica.
	replicas []string
	// lastNeeded is when each machine last had a pod, or had no Node yet.
	lastNeeded map[string]time.Time
	// stall is a time in which the autoscaler neither acts nor reports.
	stall gap
	// reported is the last demand that an oracle took, in machines, and reportedPods what that said of each machine.
	reported     int
	reportedPods map[string]int
	reportedAt   time.Time
	// askedForMore has the times at which its demand rose.
	askedForMore []time.Time
}

func replicaOf(p pod) string {
	replica, _, _ := strings.Cut(p.name, ".")
	return replica
}

// newNumber returns one that has not been used yet.
func (w *world) newNumber() int {
	w.serial++
	return w.serial
}

// rescale gives the cluster work for anything from no machine to most of the host.
func (a *adapter) rescale() {
	w := a.world
	most := podsPerNode * w.capacity.holds(w.machineOf(a.name))
	a.scaleTo(oneOf(w, w.random.IntN(most/4), w.some(most), most/2, most*3/4))
}

func (a *adapter) scaleTo(wanted int) {
	w := a.world
	for len(a.replicas) < wanted {
		a.replicas = append(a.replicas, fmt.Sprint(a.name, "-", w.newNumber()))
	}
	for len(a.replicas) > wanted {
		i := w.random.IntN(len(a.replicas))
		a.replicas = slices.Delete(a.replicas, i, i+1)
	}
	a.endSurplusPods()
}

// scaleDownInNotice ends one replica while a node is cordoned. Another node may then have less to lose than that one.
func (a *adapter) scaleDownInNotice() {
	isCordoned := func(n *node) bool { return n.cordoned }
	if len(a.replicas) > 0 && slices.ContainsFunc(slices.Collect(maps.Values(a.home.nodes)), isCordoned) {
		a.replicas = a.replicas[1:]
		a.endSurplusPods()
	}
}

func (a *adapter) endSurplusPods() {
	for _, n := range a.home.nodes {
		n.pods = slices.DeleteFunc(n.pods, func(p pod) bool { return !slices.Contains(a.replicas, replicaOf(p)) })
	}
}

// waitingReplicas lists those that have no pod on a node.
func (a *adapter) waitingReplicas() []string {
	a.home.endEvictedPods()
	placed := map[string]bool{}
	for _, n := range a.home.nodes {
		for _, p := range n.pods {
			placed[replicaOf(p)] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(a.replicas), func(replica string) bool { return placed[replica] })
}

// ownMachines lists the cluster's machines that Omni has and is not removing.
func (a *adapter) ownMachines() []string {
	w := a.world
	return slices.DeleteFunc(w.names(), func(name string) bool { return w.machines[name].cluster != a.name || !w.stays(name) })
}

// isEvicting says that some pod is on its way out.
func (a *adapter) isEvicting() bool {
	isEnding := func(p pod) bool { return time.Now().Before(p.ends) }
	return slices.ContainsFunc(slices.Collect(maps.Values(a.home.nodes)), func(n *node) bool { return slices.ContainsFunc(n.pods, isEnding) })
}

// placePods puts each waiting pod on any node that has room.
func (a *adapter) placePods() {
	w := a.world
	var open []*node
	for _, name := range a.ownMachines() {
		if n := a.home.nodes[nodeName(name)]; n != nil && n.ready && !n.cordoned {
			open = append(open, n)
		}
	}
	for _, replica := range a.waitingReplicas() {
		open = slices.DeleteFunc(open, func(n *node) bool { return len(n.pods) >= podsPerNode })
		if n, ok := pick(w, open); ok {
			n.pods = append(n.pods, pod{name: fmt.Sprint(replica, ".", w.newNumber())})
		}
	}
}

// demand is how many machines the waiting pods need, beyond those that are there or on their way.
func (a *adapter) demand() int {
	waiting := len(a.waitingReplicas())
	for _, name := range a.ownMachines() {
		if n := a.home.nodes[nodeName(name)]; n == nil {
			waiting -= podsPerNode
		} else if !n.cordoned {
			waiting -= podsPerNode - len(n.pods)
		}
	}
	return (max(0, waiting) + podsPerNode - 1) / podsPerNode
}

// standingDemand is the room of the last report, unless that has lapsed.
func (a *adapter) standingDemand() size {
	if time.Since(a.reportedAt) >= demandLife {
		return size{}
	}
	return a.world.machineOf(a.name).times(a.reported)
}

// autoscale is one round of the scheduler and the autoscaler.
func (a *adapter) autoscale() {
	a.placePods()
	if a.stall.lasts() || a.kubeGap.lasts() || a.omniGap.lasts() {
		return
	}
	a.removeUnneeded()
	if count := a.demand(); count > 0 {
		a.addMachines(a.world.manners[a.name].class, min(count, 3), a.world.newNumber())
	}
	a.reportDemand()
}

func (a *adapter) removeUnneeded() {
	for _, name := range a.ownMachines() {
		m, n := a.world.machines[name], a.home.nodes[nodeName(name)]
		if n == nil || len(n.pods) > 0 || a.lastNeeded[name].IsZero() {
			a.lastNeeded[name] = time.Now()
		} else if time.Since(a.lastNeeded[name]) >= unneededTime && !n.cordoned {
			m.named = true
			_ = a.cluster.Remover.Remove(a.life, name, "")
			m.named = false
		}
	}
}

func (a *adapter) reportDemand() {
	w, o := a.world, a.world.oracle
	if !a.reachesOracle() {
		return
	}
	count, pods := a.demand(), map[string]int{}
	for _, n := range a.home.nodes {
		pods[n.set] = len(n.pods)
	}
	o.expire()
	demand := model.Demand{Machines: map[string]int{w.manners[a.name].class: count}, Pods: pods}
	if _, err := o.ledger.SetDemand(a.name, demand, o.now()); err != nil {
		return
	}
	if a.reported > 0 && time.Since(a.reportedAt) >= demandLife {
		w.count("lapses of demand")
	}
	if !a.standingDemand().covers(w.machineOf(a.name).times(count)) {
		a.askedForMore = append(a.askedForMore, time.Now())
	}
	w.logChange("demand of "+a.name, fmt.Sprint(count))
	a.reported, a.reportedPods, a.reportedAt = count, pods, time.Now()
}
