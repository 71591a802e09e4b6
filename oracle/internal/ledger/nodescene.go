package ledger

import (
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/debt"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/share"
)

// mayOwe is a quick test that spares most nodes the listing of their machines.
func (n Node) mayOwe(now time.Time) bool {
	hasCause := slices.ContainsFunc(n.Horizon(now), share.Moment.HasTerms) || n.strain.Lasting().Total > 0 && n.Book.Tally().Free().Memory() < 0
	return hasCause && !n.state.omni.reportsOffline(n.Book.Config().ProviderID)
}

// Scene implements Commons.
func (n Node) Scene(occupancy share.Occupancy, now time.Time) debt.Scene {
	scene := n.state.scene(n, n.withoutDoubtful(occupancy), now)
	scene.Smallest, scene.Memory = n.smallestMachine(), n.memory()
	return scene
}

func (n Node) memory() debt.Memory {
	taken, usual := n.Book.RealUse(), n.state.catalog.hosts[n.Host()]
	total := n.Book.View().Memory
	return debt.Memory{
		Total: total, Lasting: n.strain.Lasting(), Passing: n.passing(), Ordered: taken.Ordered, Leaving: taken.Leaving,
		UsualFloor: usual.ARCFloor.Of(total), Reserve: usual.SystemReserve, ShortSince: n.shortSince,
	}
}

// passing is the memory that would be free again if the latest rise outside Omni ended.
// What the rise has taken from a claim would only go back to that claim.
func (n Node) passing() model.Bytes {
	rise := n.strain.Passing()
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
func (s *State) observeStrain(h *host, n *node) {
	reading := n.RealUse()
	n.strain = n.strain.Observe(reading, n.Config().Patience, s.cfg.MaxAge)
	switch isShort := s.node(*h, *n).memory().ShortOf(n.Floor()) > 0; {
	case !isShort:
		n.shortSince = time.Time{}
	case n.shortSince.IsZero():
		n.shortSince = s.cfg.Calendar.Time(reading.At)
	}
}

// withoutDoubtful leaves out the reservations that may well belong on another host. They refuse growth, and must cost nobody a node.
func (n Node) withoutDoubtful(occupancy share.Occupancy) share.Occupancy {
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
func (n Node) smallestMachine() (smallest model.Room) {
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
