package ledger

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// Debt is borrowed room that a cluster must give back, so that the guarantees of others fit.
type Debt struct {
	Host, Cluster string
	// Creditors are the clusters whose guarantees are short.
	Creditors []string
	// By is when those guarantees start, in calendar time. Overdue says that they have.
	By      time.Time
	Overdue bool
	// Amount is what Machines take, which are listed newest first.
	Amount
	Machines []Machine
}

// leaving says that the room is on its way back already.
func (m Machine) leaving() bool {
	return m.State == MachineRemoving || m.State == MachineDropped || m.State == MachineSettling
}

func (m Machine) isWorker() bool { return m.Cluster != "" && !m.ControlPlane }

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
	slices.SortFunc(a.machines, func(x, y Machine) int { return cmp.Or(y.Since.Compare(x.Since), cmp.Compare(y.Name, x.Name)) })
	return a
}

func (a *account) give(m Machine, count int) {
	size := a.host.roomOf(m.Shape, count)
	a.free = a.free.plus(size)
	if m.isWorker() {
		a.use[m.Cluster] = a.use[m.Cluster].beyond(size)
	}
}

// borrowed says that m frees something that is short, and that its cluster keeps its guarantee of that without it.
func (a *account) borrowed(z horizon, m Machine, short room) bool {
	size, helps := a.host.roomOf(m.Shape, 1), false
	for d := range short {
		helps = helps || size[d] > 0
		for _, moment := range z.moments {
			if size[d] > 0 && m.isWorker() && a.use[m.Cluster][d]-size[d] < a.host.roomOfAll(moment.stakeOf(a.host, m.Cluster).guarantee)[d] {
				return false
			}
		}
	}
	return helps
}

// Debts lists what is owed on every host whose view is fresh, and that may grow.
func (l *Ledger) Debts(now time.Time) []Debt {
	z := l.horizon(now)
	var debts []Debt
	for _, name := range l.hostNames {
		h := l.hosts[name]
		staked := slices.ContainsFunc(z.moments, func(m moment) bool { return len(m.stakes[h]) > 0 })
		if staked && !l.freshness(h, now).Stale && l.frozen(name, "", now) == nil {
			debts = append(debts, h.openAccount().debts(z)...)
		}
	}
	return debts
}

func (a *account) debts(z horizon) (debts []Debt) {
	for i, m := range z.moments {
		creditors := a.host.unmetGuarantees(m, a.use, "")
		owed := map[string]*Debt{}
		for _, machine := range a.collect(z, creditors) {
			debt := owed[machine.Cluster]
			if debt == nil {
				debt = &Debt{Host: a.host.cfg.Name, Cluster: machine.Cluster, By: m.at, Overdue: i == 0}
				for _, creditor := range creditors {
					if creditor.cluster != machine.Cluster {
						debt.Creditors = append(debt.Creditors, creditor.cluster)
					}
				}
				owed[machine.Cluster] = debt
			}
			size := a.host.roomOf(machine.Shape, 1).amount()
			debt.Amount = Amount{sum(debt.Memory, size.Memory), sum(debt.CPUs, size.CPUs), sum(debt.Disk, size.Disk)}
			debt.Machines = append(debt.Machines, machine)
		}
		for _, cluster := range slices.Sorted(maps.Keys(owed)) {
			debts = append(debts, *owed[cluster])
		}
	}
	return debts
}

// collect takes borrowed machines, newest first, until the creditors' guarantees fit. Those that
// no adapter can remove come last. It takes none whose going would let no creditor start a machine more.
func (a *account) collect(z horizon, creditors []unmet) (taken []Machine) {
	need := room{}
	for _, creditor := range creditors {
		need = need.plus(creditor.room)
	}
	trial := account{host: a.host, free: a.free, use: maps.Clone(a.use)}
	var picked []int
	useful, served := 0, trial.serves(creditors)
	for _, movable := range []bool{true, false} {
		for i, m := range a.machines {
			if !m.isWorker() || (m.Removable || m.Line == LineHeld) != movable || !trial.borrowed(z, m, need.beyond(trial.free)) {
				continue
			}
			trial.give(m, 1)
			picked = append(picked, i)
			if now := trial.serves(creditors); now > served || len(need.beyond(trial.free)) == 0 {
				useful, served = len(picked), now
			}
		}
	}
	picked = a.spare(picked[:useful], need)
	slices.Sort(picked)
	for _, i := range picked {
		taken = append(taken, a.machines[i])
		a.give(a.machines[i], 1)
	}
	for _, i := range slices.Backward(picked) {
		a.machines = slices.Delete(a.machines, i, i+1)
	}
	return taken
}

// spare drops the picks that later, larger ones have made needless, oldest first.
func (a *account) spare(picked []int, need room) []int {
	free := a.free
	for _, i := range picked {
		free = free.plus(a.host.roomOf(a.machines[i].Shape, 1))
	}
	for n := len(picked) - 1; n >= 0; n-- {
		if size := a.host.roomOf(a.machines[picked[n]].Shape, 1); len(need.beyond(free.beyond(size))) == 0 {
			free, picked = free.beyond(size), slices.Delete(picked, n, n+1)
		}
	}
	return picked
}

// serves counts the guaranteed machines that the free room would hold, each kind taken alone.
func (a *account) serves(creditors []unmet) (count int) {
	for _, creditor := range creditors {
		for _, b := range creditor.guarantee {
			count += min(a.free.holds(a.host.roomOf(b.shape, 1)), b.count)
		}
	}
	return count
}
