package ledger

import (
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

func (m Machine) movable() bool { return m.Removable || m.Line == LineHeld }

func (m Machine) isWorker() bool { return m.Cluster != "" && !m.ControlPlane }

// Debts lists what is owed on every host whose view is fresh. Nothing is owed to a cluster that could not use it.
func (l *Ledger) Debts(now time.Time) []Debt {
	z := l.horizon(now)
	var debts []Debt
	for _, name := range l.hostNames {
		h := l.hosts[name]
		staked := slices.ContainsFunc(z.moments, func(m moment) bool { return len(m.stakes[h]) > 0 })
		if staked && !l.freshness(h, now).Stale && !l.providerOffline(h) {
			debts = append(debts, l.debts(h.openAccount(), z, now)...)
		}
	}
	return debts
}

// creditors are the clusters that could start a machine in the unmet part of their guarantee.
func (l *Ledger) creditors(a *account, m moment, now time.Time) []unmet {
	h := a.host
	return slices.DeleteFunc(h.unmetGuarantees(m, a.use, ""), func(u unmet) bool {
		maps.DeleteFunc(u.room, func(d dimension, amount int64) bool { return !l.holdsAClass(h, d, amount) })
		buildable := slices.ContainsFunc(u.guarantee, func(b batch) bool {
			return b.count > 0 && h.disksProblem(b.shape.Disks) == "" && h.interfacesProblem(b.interfaces) == ""
		})
		return len(u.room) == 0 || !buildable || l.lacksCluster(u.cluster) || l.frozen(h.cfg.Name, u.cluster, now) != nil
	})
}

// holdsAClass says that an amount of one dimension is enough for some class of the host.
func (l *Ledger) holdsAClass(h *host, d dimension, amount int64) bool {
	for _, class := range l.classes {
		if class.ProviderID != h.cfg.ProviderID || l.measuringStick(class.Name).host == nil {
			continue
		}
		if size := h.roomOf(h.resolve(class.Shape), 1)[d]; size > 0 && size <= amount {
			return true
		}
	}
	return false
}

// expiredBy says of a machine whether it is a hold that will have ended at a calendar time.
func (l *Ledger) expiredBy(at time.Time) func(Machine) bool {
	return func(m Machine) bool {
		r, held := l.reservations[m.Reservation]
		return held && r.Kind == KindHold && !l.cfg.Calendar.Time(r.ExpiresAt).After(at)
	}
}

func (l *Ledger) debts(a *account, z horizon, now time.Time) (debts []Debt) {
	for i, m := range z.moments {
		a.lapse(l.expiredBy(m.at))
		creditors := l.creditors(a, m, now)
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
