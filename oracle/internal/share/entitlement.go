package share

import (
	"cmp"
	"slices"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// Entitlement sets one cluster's use against its quota.
type Entitlement struct {
	*Quota
	// Use is the room of its workers and reservations.
	Use model.Room
	// Unused is the part of its guarantee that it neither uses nor lends. No other cluster may take that.
	Unused model.Room
	// Pressing is the part of its demand, beyond Unused, that its priority can get it.
	Pressing model.Room
}

// Borrowed is what the cluster uses beyond its guarantee. Only this can be asked back.
func (e Entitlement) Borrowed() model.Room { return e.Use.Beyond(e.Guarantee) }

// Replacing is what is kept for its successor, beyond what is kept for it anyway.
func (e Entitlement) Replacing() model.Room { return e.Successor.Lacks.Beyond(e.Unused) }

// Lent is the part of its guarantee that others may borrow for now.
func (e Entitlement) Lent() model.Room { return e.Guarantee.Beyond(e.Use).Beyond(e.Unused) }

// Wishes are the machines that the cluster would start in its Unused room.
func (e Entitlement) Wishes() []model.Batch {
	switch {
	case !e.Lends:
		return e.Batches
	case e.Demand == nil:
		return e.Unlent
	default:
		return slices.Concat(e.Unlent, e.Demand.Batches)
	}
}

// Waiting is the part of its demand that the cluster has not been granted since it reported it, as far as its limit allows.
func (e Entitlement) Waiting() (waiting model.Room) {
	if e.Demand == nil {
		return nil
	}
	stillNeeded := e.Demand.Use.Plus(RoomOf(e.Demand.Batches)).Beyond(e.Use)
	for _, batch := range e.Demand.Batches {
		after := e
		after.Use = e.Use.Plus(waiting)
		waiting = waiting.Plus(batch.Size.Times(min(batch.Count, after.FitsUnderLimit(batch.Size))))
	}
	return waiting.AtMost(stillNeeded)
}

// WaitingWithinGuarantee is the part of Waiting that the rest of its guarantee covers.
// A machine that is larger than that rest does not count, since to free the rest would not let it start.
func (e Entitlement) WaitingWithinGuarantee() model.Room {
	if e.Demand == nil {
		return nil
	}
	rest := e.Guarantee.Beyond(e.Use)
	isCovered := func(room model.Room) bool {
		// Shapes differ from the guarantee's class in vCPUs and disks, and those are seldom what is short.
		return len(room.Only(model.LimitMemory, model.LimitMachines, model.LimitDevice).Beyond(rest)) == 0
	}
	return wholeMachines([]Creditor{{Lacks: e.Waiting(), Batches: e.Demand.Batches}}, isCovered).AtMost(rest)
}

// FitsUnderLimit says how many more machines of a size the cluster's limit allows.
func (e Entitlement) FitsUnderLimit(size model.Room) int {
	if e.Limit == nil {
		return model.NoBound
	}
	return e.Limit.Beyond(e.Use).Fits(e.limited(size))
}

// OverLimit is what the cluster uses beyond its limit.
func (e Entitlement) OverLimit() model.Room {
	if e.Limit == nil || e.LimitUnmeasured {
		return nil
	}
	return e.limited(e.Use).Beyond(e.Limit)
}

// limited keeps the resources that the limit bounds. Disk is never among them.
func (q *Quota) limited(room model.Room) model.Room {
	return slices.DeleteFunc(slices.Clone(room), func(part model.Part) bool {
		return part.Limit == model.LimitDisk || !q.Limit.Lists(part.Resource)
	})
}

// Table holds the entitlements on one host.
type Table struct {
	// Rows has those of the clusters with a quota, in their order.
	Rows   []Entitlement
	claims []Creditor
	use    map[string]model.Room
}

// Entitlements says what each cluster is entitled to, given the room that each uses.
// free gives the host's free room at that moment, once the machines that are leaving have gone.
// It is called only where priority counts. If it is nil, no row has anything Pressing.
func Entitlements(moment Moment, use map[string]model.Room, free func() model.Room) Table {
	table := Table{Rows: make([]Entitlement, len(moment.Quotas)), claims: moment.Claims, use: use}
	someOutrank := false
	for i := range moment.Quotas {
		quota := &moment.Quotas[i]
		table.Rows[i] = entitlement(quota, use[quota.Cluster])
		someOutrank = someOutrank || quota.Outranks()
	}
	if someOutrank && free != nil {
		table.press(free())
	}
	return table
}

func entitlement(quota *Quota, use model.Room) Entitlement {
	e := Entitlement{Quota: quota, Use: use, Unused: quota.Guarantee.Beyond(use)}
	if quota.Lends {
		needed := e.WaitingWithinGuarantee().AtLeast(RoomOf(quota.Unlent).Beyond(use))
		e.Unused = e.Unused.AtMost(needed)
	}
	return e
}

// Entitlement is Entitlements for one cluster alone, and so leaves out Pressing.
func (m Moment) Entitlement(cluster string, use map[string]model.Room) Entitlement {
	i, found := slices.BinarySearchFunc(m.Quotas, cluster, func(q Quota, name string) int { return cmp.Compare(q.Cluster, name) })
	if !found {
		return entitlement(&Quota{Cluster: cluster}, use[cluster])
	}
	return entitlement(&m.Quotas[i], use[cluster])
}

// Of answers for any cluster. One without a quota has no limit, and borrows all that it uses.
func (t Table) Of(cluster string) Entitlement {
	i, found := slices.BinarySearchFunc(t.Rows, cluster, func(e Entitlement, name string) int { return cmp.Compare(e.Cluster, name) })
	if found {
		return t.Rows[i]
	}
	return entitlement(&Quota{Cluster: cluster}, t.use[cluster])
}
