package ledger

import (
	"fmt"
	"maps"
	"time"
)

// omni is the ledger's knowledge of Omni.
type omni struct {
	view    OmniView
	read    bool
	failure string
	sets    map[string]Set
	// trustedFrom is the earliest bootstrap that must show every write made on
	// the grants of a store that was lost, or during a suspend. awaited says which.
	trustedFrom time.Time
	awaited     string
	// rejoined is when the view became whole after a start or a gap. A machine
	// may have come and gone unseen before then, so older host reads are void.
	rejoined time.Time
	// promised keeps what was reserved for a set until the set has a request,
	// because the watch of classes can lag behind the watch of sets.
	promised map[string]placement
}

// placement is a shape, with its pools resolved, on a host.
type placement struct {
	host  *host
	shape Shape
}

// OfflineProvider says what it means that Omni reports a provider offline, and what to do.
func OfflineProvider(id string) string {
	return fmt.Sprintf("Omni reports provider %q offline: start it, or check its log; "+
		"if it runs, its clock is over 30 seconds behind Omni's: set both clocks by NTP", id)
}

func (o *omni) trusted() bool { return o.read && !o.view.Bootstrapped.Before(o.trustedFrom) }

// ObserveOmni takes a view of Omni, and returns the reservations it changed.
// A machine moves from held to pending within this one call.
func (l *Ledger) ObserveOmni(view OmniView, now time.Time) []Reservation {
	o := &l.omni
	if !o.trusted() && view.showsAdapters() {
		l.awaitEarlierWrites(l.settleAfterWriters())
	}
	if !o.trusted() || (view.AfterGap && !view.Bootstrapped.Equal(o.view.Bootstrapped)) {
		o.rejoined = now
	}
	o.view, o.read, o.failure = view, true, ""
	o.sets = make(map[string]Set, len(view.Sets))
	for _, set := range view.Sets {
		o.sets[set.ID] = set
	}

	var changed []Reservation
	for _, r := range l.reservations {
		if next := l.reconcile(r, now); len(next.Unseen) != len(r.Unseen) {
			changed = append(changed, next)
		}
	}
	l.record(changed...)
	maps.DeleteFunc(o.promised, func(id string, _ placement) bool { return !o.shows(id) })

	l.rebuild(now)
	return changed
}

// rebuild works out every charge again, after classes or what Omni wants have changed.
func (l *Ledger) rebuild(now time.Time) {
	l.classes = mergeClasses(l.cfg.Classes, l.omni.view.Classes)
	orders := l.orders()
	for _, h := range l.hosts {
		clear(h.holds)
		clear(h.alike)
	}
	for _, r := range l.reservations {
		l.hold(r)
	}
	for _, h := range l.hosts {
		h.reorder(orders[h], now)
	}
	l.cached = l.horizonAt(l.cfg.Calendar.Time(now))
}

func (o *omni) shows(set string) bool {
	_, ok := o.sets[set]
	return ok
}

// reconcile stops charging the names of r that Omni shows, and those that no
// write can create any more.
func (l *Ledger) reconcile(r Reservation, now time.Time) Reservation {
	if r.Kind != KindMachines {
		return r
	}
	for _, name := range r.Unseen {
		if h := l.hosts[r.Host]; h != nil && l.omni.shows(name) {
			l.omni.promised[name] = placement{h, r.Shape}
		}
	}
	r = r.without(l.omni.shows)
	switch {
	case r.State == StateHeld && len(r.Unseen) == 0:
		r = r.ended(StateFulfilled, now)
	case r.State != StateHeld && len(r.Unseen) > 0 && !l.omni.view.Bootstrapped.Before(l.settledAt(r)):
		// The set may have come and gone between two watches, and left a VM.
		for _, p := range l.placements(r) {
			p.host.haunt(order{Machine: r.row(p)}, now)
		}
		r.Unseen = nil
	}
	return r
}
