package ledger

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
	class := l.classes[r.Class]
	return widest(placement{l.hosts[r.Host], r.Shape}, l.place(class.ProviderID, class.Shape))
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
