package ledger

import (
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/debt"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/share"
)

// mayOwe is a quick test that spares most nodes the listing of their machines.
func (n OnHost) mayOwe(now time.Time) bool {
	hasCause := slices.ContainsFunc(n.Horizon(now), share.Moment.HasTerms) || n.host.strains[""].Lasting().Total > 0 && n.Book.Tally().Free().Memory() < 0
	return hasCause && !n.state.omni.reportsOffline(n.Book.Config().ProviderID)
}

// Scene implements Commons.
func (n OnHost) Scene(occupancy share.Occupancy, now time.Time) debt.Scene {
	scene := n.state.scene(n, n.withoutDoubtful(occupancy), now)
	scene.Smallest, scene.Memory = n.smallestMachine(), n.memory()
	return scene
}

func (n OnHost) memory() debt.Memory {
	taken, usual := n.Book.RealUse(), n.state.catalog.hosts[n.Host()]
	total := n.Book.View().Memory
	return debt.Memory{
		Total: total, Lasting: n.host.strains[""].Lasting(), Passing: n.passing(), Ordered: taken.Ordered, Leaving: taken.Leaving,
		UsualFloor: usual.ARCFloor.Of(total), Reserve: usual.SystemReserve, ShortSince: n.host.strains[""].shortSince,
	}
}

// passing is the memory that would be free again if the latest rise outside Omni ended.
// What the rise has taken from a claim would only go back to that claim.
func (n OnHost) passing() model.Bytes {
	rise := n.host.strains[""].Passing()
	if rise == 0 {
		return 0
	}
	freed, outside := rise, n.Book.OutsideOmni()
	for _, claim := range n.state.horizon.Terms[0].Claims() {
		if claim.Host == n.Host() && claim.IsMet() {
			size := sizeOfClaim(claim, n.Book)
			freed -= unusedOf(claim, size, outside-rise) - unusedOf(claim, size, outside)
		}
	}
	return max(0, freed)
}

// observeStrain takes the node's newest view into its lasting use.
func (s *State) observeStrain(h *host) {
	reading, n := h.book.RealUse(), h.strains[""]
	n.Gauge = n.Observe(reading, h.book.Config().Patience, s.cfg.MaxAge)
	h.strains = map[string]nodeStrain{"": n}
	switch isShort := s.on(*h).memory().ShortOf(h.book.Floor()) > 0; {
	case !isShort:
		n.shortSince = time.Time{}
	case n.shortSince.IsZero():
		n.shortSince = s.cfg.Calendar.Time(reading.At)
	}
	h.strains[""] = n
}

// withoutDoubtful leaves out the reservations that may well belong on another host. They refuse growth, and must cost nobody a node.
func (n OnHost) withoutDoubtful(occupancy share.Occupancy) share.Occupancy {
	hostless := n.state.reservations.hostless
	if hostless.Len() == 0 {
		return occupancy
	}
	return occupancy.Without(func(occupant *share.Occupant) bool {
		_, isHostless := hostless.Get(occupant.Reservation)
		return isHostless
	})
}

// smallestMachine is, for each resource, the least that any class of the host or any demand for a shape takes of it.
func (n OnHost) smallestMachine() (smallest model.Room) {
	note := func(shape model.Shape) {
		for _, part := range n.Book.SizeOf(shape) {
			least := smallest.Of(part.Resource)
			if part.Amount > 0 && (least == 0 || part.Amount < least) {
				smallest.Add(model.Room{{Resource: part.Resource, Amount: part.Amount - least}})
			}
		}
	}
	for _, class := range n.state.catalog.classesOn[n.Host()] {
		if p := n.state.catalog.placeClass(class.Name); p.host != "" {
			note(p.shape)
		}
	}
	for cluster, report := range n.state.demands.byCluster {
		for _, wanted := range report.Shapes {
			if wanted.Host == n.Host() && n.state.cfg.Clusters[cluster].Lend {
				note(n.Book.Config().Resolve(wanted.Shape))
			}
		}
	}
	return smallest
}
