package ledger

import (
	"fmt"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// fitReadyMade counts the available machines that a class matches and a cluster can adopt,
// less every promise that could be kept with one of them.
func (s *State) fitReadyMade(fit model.Fit, cluster string, now time.Time) model.Fit {
	var (
		matching, otherVersion int
		available              []model.ReadyMadeMachine
	)
	fit.Shape = model.Shape{}
	talos := s.omni.view.Clusters[cluster]
	for _, machine := range s.omni.view.ReadyMade {
		if !slices.Contains(machine.Classes, fit.Class) {
			continue
		}
		matching++
		fit.Shape = leastHardware(fit.Shape, machine.Shape)
		if machine.Available && canAdopt(talos, machine) {
			available = append(available, machine)
		} else if machine.Available {
			otherVersion++
		}
	}
	promised := min(s.promisesOn(available), len(available))
	machines := model.Bound{Fits: len(available) - promised, Reason: func() string {
		reason := fmt.Sprintf("the class matches %d of Omni's machines, with %d available and %d of those promised",
			matching, len(available), promised)
		if otherVersion > 0 {
			reason += fmt.Sprintf("; %d more run a Talos version that cluster %s (%d.%d) cannot adopt: boot them on that version",
				otherVersion, cluster, talos.Major, talos.Minor)
		}
		return reason
	}}
	limits := append(s.frozen("", cluster, now), model.Limited{Limit: model.LimitMachines, Bound: machines})
	stock := Stock{s}
	if bound, inForce := stock.shareBound(stock.Horizon(now), fit, cluster); inForce {
		limits = append(limits, model.Limited{Limit: model.LimitShare, Bound: bound})
	}
	return withFreshness(withLimits(fit, limits...), s.omniFreshness(now))
}

// promisesOn counts what sets and reservations still want, where one of the machines would serve them.
func (s *State) promisesOn(machines []model.ReadyMadeMachine) (promised int) {
	couldTakeOne := func(class, cluster string) bool {
		return slices.ContainsFunc(machines, func(machine model.ReadyMadeMachine) bool {
			return slices.Contains(machine.Classes, class) && canAdopt(s.omni.view.Clusters[cluster], machine)
		})
	}
	for _, set := range s.omni.view.Sets {
		if stillWanted(set) > 0 && couldTakeOne(set.Class, set.Cluster) {
			promised += stillWanted(set)
		}
	}
	for r := range s.reservations.byID.Values() {
		if couldTakeOne(r.Class, r.Cluster) {
			promised += r.Charged()
		}
	}
	return promised
}

// canAdopt is Omni's rule: it downgrades no machine, and upgrades only one that is installed.
func canAdopt(cluster model.TalosVersion, machine model.ReadyMadeMachine) bool {
	switch {
	case !cluster.Known() || !machine.Talos.Known():
		return true
	case machine.Uninstalled:
		return machine.Talos == cluster
	default:
		return machine.Talos.Major <= cluster.Major && machine.Talos.Minor <= cluster.Minor
	}
}

// stillWanted is how many more existing machines a set will take.
func stillWanted(set model.Set) int {
	switch {
	case set.TearingDown:
		return 0
	case set.Unlimited:
		return model.NoBound
	default:
		return max(set.Count-set.Nodes, 0)
	}
}

// leastHardware ignores a machine whose hardware Omni has yet to learn.
func leastHardware(a, b model.Shape) model.Shape {
	if a.Memory == 0 {
		return b
	}
	if b.Memory == 0 {
		return a
	}
	least := model.Shape{CPUs: min(a.CPUs, b.CPUs), Memory: min(a.Memory, b.Memory)}
	if len(a.Disks) > 0 && len(b.Disks) > 0 {
		least.Disks = []model.Disk{{Size: min(a.Disks[0].Size, b.Disks[0].Size)}}
	}
	return least
}

// readyMadeRows lists the promises of machines that live on no host of ours.
func (s *State) readyMadeRows() (rows []model.Machine) {
	for _, set := range s.omni.view.Sets {
		if s.catalog.classes[set.Class].ReadyMade && !set.Unlimited && stillWanted(set) > 0 {
			rows = append(rows, rowOfSet(set, placement{}, stillWanted(set)))
		}
	}
	for r := range s.reservations.byID.Values() {
		if r.Host == "" {
			rows = append(rows, rowOfReservation(r, placement{shape: r.Shape}))
		}
	}
	return rows
}
