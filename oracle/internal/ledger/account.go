package ledger

import (
	"cmp"
	"maps"
	"slices"
)

// account is a host's room as it would be after some machines had gone.
type account struct {
	host *host
	free room
	use  map[string]room
	// machines are those that are left, one row each, newest first.
	machines []Machine
}

// openAccount counts the machines that are leaving as gone.
func (h *host) openAccount() *account {
	a := &account{host: h, free: h.free(h.total), use: maps.Clone(h.total.use)}
	for row := range h.rows() {
		count := min(row.Count, MaxCount)
		if row.Count = 1; row.leaving() {
			a.give(row, count)
		} else {
			a.machines = append(a.machines, slices.Repeat([]Machine{row}, count)...)
		}
	}
	slices.SortFunc(a.machines, newestFirst)
	return a
}

func newestFirst(x, y Machine) int {
	return cmp.Or(y.Since.Compare(x.Since), cmp.Compare(y.Name, x.Name))
}

func (a *account) clone() *account {
	copied := a.draft()
	copied.machines = slices.Clone(a.machines)
	return copied
}

// draft has the same room and no machines. What is given to it leaves a as it is.
func (a *account) draft() *account {
	return &account{host: a.host, free: a.free, use: maps.Clone(a.use)}
}

// freed is the room that has been given back.
func (a *account) freed() room {
	freed := room{}
	for d, before := range a.host.free(a.host.total) {
		if a.free[d] > before {
			freed[d] = a.free[d] - before
		}
	}
	return freed
}

func (a *account) give(m Machine, count int) {
	size := a.host.roomOf(m.Shape, count)
	a.free = a.free.plus(size)
	if m.isWorker() {
		a.use[m.Cluster] = a.use[m.Cluster].beyond(size)
	}
}

// lapse gives back the machines for which gone is true.
func (a *account) lapse(gone func(Machine) bool) {
	a.machines = slices.DeleteFunc(a.machines, func(m Machine) bool {
		if !gone(m) {
			return false
		}
		a.give(m, 1)
		return true
	})
}

// remove gives back machines of clusters.
func (a *account) remove(gone []Machine) {
	for _, m := range gone {
		a.give(m, 1)
	}
	a.machines = without(a.machines, gone)
}

// without returns the machines that are not among gone. The rows of one hold or set share a name, and are counted.
func without(machines, gone []Machine) []Machine {
	type identity struct{ cluster, name string }
	toDrop := map[identity]int{}
	for _, m := range gone {
		toDrop[identity{m.Cluster, m.Name}]++
	}
	return filter(machines, func(m Machine) bool {
		id := identity{m.Cluster, m.Name}
		toDrop[id]--
		return toDrop[id] < 0
	})
}

// filter returns a new list of the machines for which keep is true.
func filter(machines []Machine, keep func(Machine) bool) (kept []Machine) {
	for _, m := range machines {
		if keep(m) {
			kept = append(kept, m)
		}
	}
	return kept
}

// holding is either the machines of one cluster that cover its guarantee, or all else that it is charged for.
type holding struct {
	cluster string
	idle    bool
}

func (m Machine) holding() holding { return holding{m.Cluster, !m.coversGuarantee()} }

// borrowed is the most room that can go from a holding while its cluster keeps its guarantee.
// A resource in which the cluster is at or below its guarantee is left out, so nothing that takes any of it can go.
func (a *account) borrowed(z horizon, of holding) room {
	// A guarantee that cannot be measured may cover any machine.
	if slices.ContainsFunc(z.moments, func(m moment) bool { return m.unmeasured[of.cluster] }) {
		return room{}
	}
	guarantee := room{}
	for _, m := range z.moments {
		guarantee = guarantee.atLeast(a.host.roomOfAll(m.stakeOf(a.host, of.cluster).guarantee))
	}
	inMachines, inIdle := room{}, room{}
	for _, m := range a.machines {
		switch {
		case m.Cluster != of.cluster || m.ControlPlane:
		case m.coversGuarantee():
			a.host.addRoom(inMachines, m.Shape, 1)
		default:
			a.host.addRoom(inIdle, m.Shape, 1)
		}
	}
	if of.idle {
		return inIdle.beyond(guarantee.beyond(inMachines))
	}
	return inMachines.beyond(guarantee)
}

// coversGuarantee is false for a reservation, and for a failed or stopped machine. They run no pod, and may never.
// If they counted, a cluster could lose the working machines that it is guaranteed.
func (m Machine) coversGuarantee() bool {
	if m.State == MachineFailed || m.State == MachineState(VMStopped) {
		return false
	}
	return m.Line != LineHeld
}
