package ledger

import (
	"fmt"
	"math"
	"slices"
)

// readyMadeBound counts the available machines that a class matches and a cluster can adopt,
// less every promise that could be kept with one of them. It also returns the least
// hardware among the machines that the class matches.
func (l *Ledger) readyMadeBound(class, cluster string) (bound, Shape) {
	var (
		shape                  Shape
		matching, otherVersion int
		available              []ReadyMadeMachine
	)
	talos := l.omni.view.Clusters[cluster]
	for _, machine := range l.omni.view.ReadyMade {
		if !slices.Contains(machine.Classes, class) {
			continue
		}
		matching++
		shape = leastHardware(shape, machine.Shape)
		if machine.Available && machine.adoptableBy(talos) {
			available = append(available, machine)
		} else if machine.Available {
			otherVersion++
		}
	}
	promised := min(l.promisedOf(available), len(available))
	return bound{len(available) - promised, func() string {
		reason := fmt.Sprintf("Omni has %d machines that match, of which %d are available and %d of those are promised",
			matching, len(available), promised)
		if otherVersion > 0 {
			reason += fmt.Sprintf("; %d more run a Talos version that cluster %s (%d.%d) cannot adopt: boot them on that version",
				otherVersion, cluster, talos.Major, talos.Minor)
		}
		return reason
	}}, shape
}

// promisedOf counts what sets and reservations still want, where one of the machines would serve them.
func (l *Ledger) promisedOf(machines []ReadyMadeMachine) (promised int) {
	couldTakeOne := func(class, cluster string) bool {
		return slices.ContainsFunc(machines, func(m ReadyMadeMachine) bool {
			return slices.Contains(m.Classes, class) && m.adoptableBy(l.omni.view.Clusters[cluster])
		})
	}
	for _, set := range l.omni.view.Sets {
		if set.waiting() > 0 && couldTakeOne(set.Class, set.Cluster) {
			promised += set.waiting()
		}
	}
	for _, r := range l.reservations {
		if couldTakeOne(r.Class, r.Cluster) {
			promised += r.Charged()
		}
	}
	return promised
}

// adoptableBy is Omni's rule: it downgrades no machine, and upgrades only one that is installed.
func (m ReadyMadeMachine) adoptableBy(cluster TalosVersion) bool {
	switch {
	case !cluster.Known() || !m.Talos.Known():
		return true
	case m.Uninstalled:
		return m.Talos == cluster
	default:
		return m.Talos.Major <= cluster.Major && m.Talos.Minor <= cluster.Minor
	}
}

// waiting is how many more existing machines the set will take.
func (s Set) waiting() int {
	switch {
	case s.TearingDown:
		return 0
	case s.Unlimited:
		return math.MaxInt32
	default:
		return max(s.Count-s.Nodes, 0)
	}
}

// leastHardware ignores a machine whose hardware Omni has yet to learn.
func leastHardware(a, b Shape) Shape {
	if a.Memory == 0 {
		return b
	}
	if b.Memory == 0 {
		return a
	}
	least := Shape{CPUs: min(a.CPUs, b.CPUs), Memory: min(a.Memory, b.Memory)}
	if len(a.Disks) > 0 && len(b.Disks) > 0 {
		least.Disks = []Disk{{Size: min(a.Disks[0].Size, b.Disks[0].Size)}}
	}
	return least
}

// readyMadeRows lists the promises of machines that live on no host of ours.
func (l *Ledger) readyMadeRows() []Machine {
	var rows []Machine
	for _, set := range l.omni.view.Sets {
		if l.classes[set.Class].ReadyMade && !set.Unlimited && set.waiting() > 0 {
			rows = append(rows, set.row(placement{}, set.waiting()))
		}
	}
	for _, r := range l.reservations {
		if r.Host == "" {
			rows = append(rows, r.row(placement{shape: r.Shape}))
		}
	}
	return rows
}
