package ledger

import (
	"cmp"
	"maps"
	"slices"
	"sort"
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

// paysByItself says that an adapter can remove the machine. Nobody ends a hold because it is owed,
// so a debt that counted on one would leave the cluster's borrowed machines where they are.
func (m Machine) paysByItself() bool { return m.Removable }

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
		buildable := slices.ContainsFunc(u.guarantee, h.canBuild)
		return len(u.room) == 0 || !buildable || l.lacksCluster(u.cluster) || l.frozen(h.cfg.Name, u.cluster, now) != nil
	})
}

func (h *host) canBuild(b batch) bool {
	return b.count > 0 && h.disksProblem(b.shape.Disks) == "" && h.interfacesProblem(b.interfaces) == ""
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

// shortage is what the creditors lack at one moment, and who is to pay for it.
type shortage struct {
	at        time.Time
	creditors []unmet
	// free is the host's room at that moment, before any debt is paid.
	free room
	owed []Machine
}

// debts uses up the account.
func (l *Ledger) debts(a *account, z horizon, now time.Time) (debts []Debt) {
	a.lapse(l.chargedOnSuspicion)
	shortages := make([]shortage, len(z.moments))
	later := a.clone()
	for i, m := range z.moments {
		later.lapse(l.expiredBy(m.at))
		shortages[i] = shortage{at: m.at, creditors: l.creditors(later, m, now), free: later.free}
	}
	if !slices.ContainsFunc(shortages, func(s shortage) bool { return len(s.whole()) > 0 }) {
		return nil
	}
	a.collectRemovable(z, shortages)
	for i, s := range shortages {
		a.lapse(l.expiredBy(s.at))
		s.owed = append(s.owed, a.collectStaying(z, s.creditors)...)
		debts = append(debts, s.debts(a.host, i == 0)...)
	}
	return debts
}

// collectRemovable takes the fewest machines that adapters can remove, and notes each under the first shortage that needs it.
// One choice serves all the shortages, so the rest of it stays the same whichever machine leaves first.
func (a *account) collectRemovable(z horizon, shortages []shortage) {
	removable := a.payers(z, leastToLoseFirst(filter(a.machines, func(m Machine) bool { return m.isWorker() && m.paysByItself() })))
	amounts, total := make([]room, len(shortages)), room{}
	for i, s := range shortages {
		amounts[i] = s.worthPaying(a.host, func(amount room) bool { return removable.canPay(total.atLeast(amount)) })
		total = total.atLeast(amounts[i])
	}
	chosen, _ := removable.fewest(total)
	freed := room{}
	for i, amount := range amounts {
		due, _ := a.payers(z, chosen).fewest(amount.beyond(freed))
		for _, m := range due {
			a.host.addRoom(freed, m.Shape, 1)
		}
		shortages[i].owed, chosen = due, without(chosen, due)
		a.remove(due)
	}
}

// collectStaying takes the holds and machines that only a person can remove, where the creditors are still short.
// A removable machine that helps only together with those is left alone, since they may never go.
func (a *account) collectStaying(z horizon, creditors []unmet) []Machine {
	stays := func(m Machine) bool { return !m.paysByItself() }
	workers := filter(a.machines, Machine.isWorker)
	everyone := a.payers(z, slices.Concat(filter(workers, Machine.paysByItself), filter(workers, stays)))
	left := shortage{creditors: creditors, free: a.free}
	chosen, _ := everyone.fewest(left.worthPaying(a.host, everyone.canPay))
	staying := filter(chosen, stays)
	a.remove(staying)
	return staying
}

// leastToLoseFirst moves failed machines, which run no pod, to the front of a list that is newest first.
func leastToLoseFirst(machines []Machine) []Machine {
	failed := filter(machines, func(m Machine) bool { return m.State == MachineFailed })
	return append(failed, without(machines, failed)...)
}

// whole is the room that must be freed for every guarantee to fit.
func (s shortage) whole() room {
	need := room{}
	for _, creditor := range s.creditors {
		need = need.plus(creditor.room)
	}
	return need.beyond(s.free)
}

// worthPaying is the whole shortage if that can be paid. Otherwise it is what makes room for as many guaranteed
// machines as can be paid for, the smallest first. So no node is drained for room in which nothing could start.
func (s shortage) worthPaying(h *host, canPay func(room) bool) room {
	if whole := s.whole(); canPay(whole) {
		return whole
	}
	type wish struct {
		batch
		cluster string
	}
	var wishes []wish
	lacking := map[string]room{}
	for _, creditor := range s.creditors {
		lacking[creditor.cluster] = creditor.room
		for _, b := range creditor.guarantee {
			if h.canBuild(b) {
				wishes = append(wishes, wish{b, creditor.cluster})
			}
		}
	}
	slices.SortStableFunc(wishes, func(x, y wish) int { return cmp.Compare(x.shape.Memory, y.shape.Memory) })

	served := room{}
	for _, w := range wishes {
		roomFor := func(count int) room { return h.roomOf(w.shape, count).atMost(lacking[w.cluster]) }
		oneMoreIsTooMuch := func(count int) bool { return !canPay(served.plus(roomFor(count + 1)).beyond(s.free)) }
		granted := roomFor(sort.Search(w.count, oneMoreIsTooMuch))
		served, lacking[w.cluster] = served.plus(granted), lacking[w.cluster].beyond(granted)
	}
	return served.beyond(s.free)
}

// debts makes one debt for each cluster that pays.
func (s shortage) debts(h *host, overdue bool) (debts []Debt) {
	byCluster := map[string][]Machine{}
	for _, m := range slices.SortedFunc(slices.Values(s.owed), newestFirst) {
		byCluster[m.Cluster] = append(byCluster[m.Cluster], m)
	}
	for _, cluster := range slices.Sorted(maps.Keys(byCluster)) {
		debt := Debt{Host: h.cfg.Name, Cluster: cluster, By: s.at, Overdue: overdue, Machines: byCluster[cluster]}
		for _, creditor := range s.creditors {
			if creditor.cluster != cluster {
				debt.Creditors = append(debt.Creditors, creditor.cluster)
			}
		}
		size := room{}
		for _, m := range debt.Machines {
			h.addRoom(size, m.Shape, 1)
		}
		debt.Amount = size.amount()
		debts = append(debts, debt)
	}
	return debts
}
