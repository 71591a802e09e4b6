package ledger

import (
	"iter"
	"maps"
	"slices"
	"time"
)

// host is the book of one host. Its sums are kept current on every change, so
// that an answer costs the same however much is charged.
type host struct {
	cfg     HostConfig
	view    HostView
	read    bool
	failure string
	storage storage
	meter   memoryMeter
	use     MemoryUse

	// orders are what Omni wants here; ghosts are what it has dropped.
	orders []order
	ghosts []ghost
	// holds are the charges of reservations, by reservation ID.
	holds map[string]charge
	// alike adds up the holds of one cluster and shape, so that a release costs the same however many there are.
	alike map[string]charge

	// charges and base cover the vms and pending lines; total adds holds.
	charges []charge
	base    tally
	total   tally
}

// order is a MachineRequest, or the units of a set that no request fills.
type order struct {
	Machine
	uuid string
}

// ghost is an order that is gone from Omni. The host's view may be older than
// the VM built for it, so it stays charged until a read begun after dropped.
type ghost struct {
	order
	dropped time.Time
}

func newHost(cfg HostConfig) *host {
	h := &host{cfg: cfg, holds: map[string]charge{}, alike: map[string]charge{}}
	h.recount()
	return h
}

func (h *host) observe(view HostView) (isNew bool) {
	isNew = !h.read || view.Began.After(h.view.Began)
	h.use = h.meter.observe(h.cfg, view, isNew)
	h.view, h.read = view, true
	if isNew {
		h.failure = ""
	}
	h.storage = newStorage(view)
	h.ghosts = slices.DeleteFunc(h.ghosts, func(g ghost) bool { return !view.Began.Before(g.dropped) })
	h.recount()
	return isNew
}

// reorder replaces what Omni wants, and keeps what it has dropped as ghosts.
func (h *host) reorder(orders []order, now time.Time) {
	requests := map[string]bool{}
	// cover counts, per set, what can stand for a formerly unfilled unit.
	cover := map[string]int{}
	for _, o := range orders {
		requests[o.Request] = true
		cover[o.Set] += o.Count
	}
	for _, old := range h.orders {
		switch {
		case old.Request == "":
		case requests[old.Request]:
			cover[old.Set]--
		default:
			h.haunt(old, now)
		}
	}
	for _, old := range h.orders {
		if old.Request == "" && old.Count > cover[old.Set] {
			old.Count -= cover[old.Set]
			h.haunt(old, now)
		}
	}
	h.orders = orders
	h.recount()
}

func (h *host) haunt(o order, now time.Time) {
	o.State = MachineDropped
	h.ghosts = append(h.ghosts, ghost{order: o, dropped: now})
}

// recount rebuilds every sum after a view has changed.
func (h *host) recount() {
	h.charges = h.join()
	h.base = newTally()
	h.chargeGrowth()
	for _, c := range h.charges {
		h.base.add(h, c)
	}
	h.recountHolds()
}

// recountHolds rebuilds the total. Sums saturate and margins are maxima, so a
// hold can be added to a tally but not taken out.
func (h *host) recountHolds() {
	h.total = h.base.clone()
	for _, c := range h.alike {
		h.total.add(h, c)
	}
}

func (h *host) addHold(id string, c charge) {
	h.holds[id] = c
	c.Count += h.alike[c.kind].Count
	h.alike[c.kind] = c
}

func (h *host) dropHold(id string) {
	c := h.holds[id]
	delete(h.holds, id)
	c.Count = h.alike[c.kind].Count - c.Count
	if h.alike[c.kind] = c; c.Count == 0 {
		delete(h.alike, c.kind)
	}
}

// rows yields everything that is charged here.
func (h *host) rows() iter.Seq[Machine] {
	return func(yield func(Machine) bool) {
		for _, c := range slices.Concat(h.charges, slices.Collect(maps.Values(h.holds))) {
			if !yield(c.Machine) {
				return
			}
		}
	}
}

// resolve fills in the host's default pool.
func (h *host) resolve(shape Shape) Shape {
	if !slices.ContainsFunc(shape.Disks, func(d Disk) bool { return d.Pool == "" }) {
		return shape
	}
	shape.Disks = slices.Clone(shape.Disks)
	for i := range shape.Disks {
		if shape.Disks[i].Pool == "" {
			shape.Disks[i].Pool = h.cfg.DefaultPool
		}
	}
	return shape
}
