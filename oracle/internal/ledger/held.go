package ledger

import (
	"fmt"
	"maps"
	"slices"
)

// record replaces the ledger's copies of reservations, and forgets those that
// charge nothing any more.
func (l *Ledger) record(changed ...Reservation) {
	shrunk := map[*host]bool{}
	for _, r := range changed {
		if old, ok := l.reservations[r.ID]; ok {
			for _, name := range old.Unseen {
				delete(l.reservedBy, name)
			}
			for _, p := range l.placements(old) {
				p.host.dropHold(r.ID)
				shrunk[p.host] = true
			}
			delete(l.reservations, r.ID)
			delete(l.adrift, r.ID)
		}
		if r.Charged() == 0 {
			continue
		}
		l.reservations[r.ID] = r
		for _, name := range r.Unseen {
			l.reservedBy[name] = r.ID
		}
		if r.State == StateHeld || !l.cfg.Omni {
			l.nextExpiry = earliest(l.nextExpiry, r.ExpiresAt)
		}
		for _, h := range l.hold(r) {
			h.total.add(h, h.holds[r.ID])
		}
	}
	for h := range shrunk {
		h.recountHolds()
	}
}

// hold enters r in the books of its hosts, and leaves their sums to the caller.
func (l *Ledger) hold(r Reservation) []*host {
	delete(l.adrift, r.ID)
	if l.isAdrift(r) {
		l.adrift[r.ID] = true
	}
	var hosts []*host
	for _, p := range l.placements(r) {
		p.host.addHold(r.ID, charge{Machine: r.row(p), unbuilt: p.shape.Disks, kind: p.shape.key(r.Cluster)})
		hosts = append(hosts, p.host)
	}
	return hosts
}

// placements charges a reservation for its class as it was and as it is, on
// both hosts if the class has moved.
func (l *Ledger) placements(r Reservation) []placement {
	if l.isAdrift(r) {
		return l.onEveryHost(r.Shape)
	}
	class := l.classes[r.Class]
	asGranted := placement{l.hosts[r.Host], r.Shape}
	if hostWasRenamed := r.Host != "" && asGranted.host == nil; hostWasRenamed {
		asGranted = l.place(class.ProviderID, r.Shape)
	}
	return widest(asGranted, l.place(class.ProviderID, class.Shape))
}

// isAdrift says that a reservation's host is not known by that name any more, and that its class leads to no host either.
func (l *Ledger) isAdrift(r Reservation) bool {
	return r.Host != "" && l.hosts[r.Host] == nil && l.byProvider[l.classes[r.Class].ProviderID] == nil
}

func (l *Ledger) onEveryHost(shape Shape) (placements []placement) {
	for _, name := range l.hostNames {
		placements = append(placements, placement{l.hosts[name], shape})
	}
	return placements
}

// chargedOnSuspicion says that a row may well belong on another host. It refuses growth, and must not cost anyone a node.
func (l *Ledger) chargedOnSuspicion(m Machine) bool { return l.adrift[m.Reservation] }

// adriftWarnings waits for Omni, which may yet bring the classes.
func (l *Ledger) adriftWarnings() []string {
	if len(l.adrift) == 0 || l.cfg.Omni && !l.omni.read {
		return nil
	}
	return []string{fmt.Sprintf("these reservations are charged on every host, since their own is no longer configured and their class names none: %s; "+
		"release them, or bring the class back", listed(slices.Sorted(maps.Keys(l.adrift))))}
}

func (r Reservation) row(p placement) Machine {
	row := Machine{
		Name: r.ID, Line: LineHeld, State: MachineReserved, Count: r.Charged(), Shape: p.shape,
		Cluster: r.Cluster, Class: r.Class, Reservation: r.ID, Since: r.CreatedAt,
	}
	if p.host != nil {
		row.Host = p.host.cfg.Name
	}
	if len(r.Unseen) == 1 {
		row.Set = r.Unseen[0]
	}
	if r.State != StateHeld {
		row.State = MachineSettling
	}
	return row
}
