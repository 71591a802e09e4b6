package ledger

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/book"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/persistent"
)

// reservations holds those that still charge something.
type reservations struct {
	byID persistent.Map[model.Reservation]
	// bySet maps each Unseen name to the ID of its reservation.
	bySet persistent.Map[string]
	// hostless holds the IDs of those that are charged on every host, since theirs is not known.
	hostless persistent.Map[string]
	// nextExpiry is no later than the first ExpiresAt. It is zero if nothing is held.
	nextExpiry time.Time
}

// Reservation returns a reservation that is still charged.
func (s *State) Reservation(id string) (model.Reservation, bool) { return s.reservations.byID.Get(id) }

// Reservations returns those that are still charged, in the order of their IDs.
func (s *State) Reservations() (all []model.Reservation) {
	for r := range s.reservations.byID.Values() {
		all = append(all, *r)
	}
	return all
}

// holdChanges are the changes to the holds in one host's book.
type holdChanges struct {
	drop []string
	add  []book.Charge
}

// record replaces the ledger's copies of reservations, and forgets those that charge nothing any more.
func (s *State) record(changed ...model.Reservation) {
	if len(changed) == 0 {
		return
	}
	table := &s.reservations
	byID, bySet, hostless := table.byID.Draft(), table.bySet.Draft(), table.hostless.Draft()
	byHost := map[string]holdChanges{}
	for _, r := range changed {
		if old, exists := byID.Get(r.ID); exists {
			byID.Delete(r.ID)
			hostless.Delete(r.ID)
			for _, name := range old.Unseen {
				bySet.Delete(name)
			}
			for _, charge := range s.catalog.chargesOf(&old) {
				byHost[charge.Host] = holdChanges{append(byHost[charge.Host].drop, book.HoldKey(r.ID, charge.Node)), byHost[charge.Host].add}
			}
		}
		if r.Charged() == 0 {
			continue
		}
		byID.Set(r.ID, r)
		if s.catalog.hasLostItsHost(&r) {
			hostless.Set(r.ID, r.ID)
		}
		for _, name := range r.Unseen {
			bySet.Set(name, r.ID)
		}
		for _, charge := range s.catalog.chargesOf(&r) {
			byHost[charge.Host] = holdChanges{byHost[charge.Host].drop, append(byHost[charge.Host].add, charge)}
		}
		if r.State == model.StateHeld || !s.cfg.Omni {
			table.nextExpiry = earliest(table.nextExpiry, r.ExpiresAt)
		}
	}
	table.byID, table.bySet, table.hostless = byID.Done(), bySet.Done(), hostless.Done()
	for host, changes := range byHost {
		s.changeBook(host, func(b *book.Book) *book.Book { return b.WithHolds(changes.drop, changes.add) })
	}
}

// placeAllReservations returns every reservation's charges by host, for a catalog that has changed.
func (s *State) placeAllReservations() map[string][]book.Charge {
	byHost, hostless := map[string][]book.Charge{}, persistent.Map[string]{}.Draft()
	for r := range s.reservations.byID.Values() {
		if s.catalog.hasLostItsHost(r) {
			hostless.Set(r.ID, r.ID)
		}
		for _, charge := range s.catalog.chargesOf(r) {
			byHost[charge.Host] = append(byHost[charge.Host], charge)
		}
	}
	s.reservations.hostless = hostless.Done()
	return byHost
}

func (c *catalog) chargesOf(r *model.Reservation) (charges []book.Charge) {
	for _, p := range c.placeReservation(r) {
		charge := book.Charge{Machine: rowOfReservation(r, p)}
		if r.Kind == model.KindHold {
			charge.Ends = r.ExpiresAt
		}
		// If the class has been pinned elsewhere since, its machines may be built on either node.
		keepsItsNodes := len(r.Nodes) > 0 && p.shape.Node == r.Shape.Node && !c.hasLostItsHost(r) && c.isGrantedOn(r, p.host)
		if !keepsItsNodes {
			charges = append(charges, charge)
			continue
		}
		onEach := chargedByNode(r)
		for _, node := range slices.Sorted(maps.Keys(onEach)) {
			charge.Node, charge.Count = node, onEach[node]
			charges = append(charges, charge)
		}
	}
	return charges
}

// isGrantedOn allows for a host that has been renamed.
func (c *catalog) isGrantedOn(r *model.Reservation, host string) bool {
	return host == r.Host || c.hosts[r.Host] == nil
}

// chargedByNode counts the machines that a reservation still charges on each of its nodes.
func chargedByNode(r *model.Reservation) map[string]int {
	isUnseen := make(map[string]bool, len(r.Unseen))
	for _, name := range r.Unseen {
		isUnseen[name] = true
	}
	counts := map[string]int{}
	for i, node := range r.Nodes {
		if r.Kind == model.KindHold || i < len(r.Names) && isUnseen[r.Names[i]] {
			counts[node]++
		}
	}
	return counts
}

func rowOfReservation(r *model.Reservation, p placement) model.Machine {
	row := model.Machine{
		Name: r.ID, Host: p.host, Line: model.LineHeld, State: model.MachineReserved, Count: r.Charged(), Shape: p.shape,
		Cluster: r.Cluster, Class: r.Class, Reservation: r.ID, Since: r.CreatedAt,
	}
	if len(r.Unseen) == 1 {
		row.Set = r.Unseen[0]
	}
	if r.State != model.StateHeld {
		row.State = model.MachineSettling
	}
	return row
}

func (s *State) hostlessWarnings() []string {
	if s.reservations.hostless.Len() == 0 || s.AwaitsOmni() {
		return nil
	}
	var ids []string
	for id := range s.reservations.hostless.Values() {
		ids = append(ids, *id)
	}
	return []string{fmt.Sprintf("these reservations are charged on every host, since their own is no longer configured "+
		"and their class names none: %s; release them, or bring the class back", model.Listed(ids))}
}
