package ledger

import (
	"cmp"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/debt"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/share"
)

// nodeRestart is how long a node that has gone out is expected back. So a reboot drains nothing on the others.
const nodeRestart = 15 * time.Minute

// mayOwe is a quick test that spares most hosts the listing of their machines.
func (n OnHost) mayOwe(now time.Time) bool {
	hasCause := slices.ContainsFunc(n.Horizon(now), share.Moment.HasTerms) || n.mayBeShort()
	return hasCause && !n.state.omni.reportsOffline(n.Book.Config().ProviderID)
}

// mayBeShort says that some node's memory is overdrawn, and has been watched for long enough to tell.
func (n OnHost) mayBeShort() bool {
	free := n.Book.Tally().FreeOnNodes()
	for node, strain := range n.host.strains {
		if strain.Lasting().Total > 0 && free.Of(model.MemoryOn(node)) < 0 {
			return true
		}
	}
	return false
}

// Scene implements Commons.
func (n OnHost) Scene(occupancy share.Occupancy, now time.Time) debt.Scene {
	scene := n.state.scene(n, n.withoutDoubtful(occupancy), now)
	scene.Smallest, scene.Grid, scene.Census = n.smallestMachine(), n.Book.Grid(), n.Book.Tally().Census()
	scene.Passing = n.Book.ChargedInCase()
	for _, node := range n.Book.NodeNames() {
		if since, isOut := n.host.outSince[node]; isOut && now.Sub(since) < nodeRestart {
			scene.Awaited = append(scene.Awaited, node)
		}
		scene.Memories = append(scene.Memories, n.memory(node))
		if passing := n.passing(node); passing > 0 {
			scene.Passing.Add(model.MemoryAt(node, passing))
		}
	}
	return scene
}

func (n OnHost) memory(node string) debt.Memory {
	taken, usual, strain := n.Book.RealUse(node), n.state.catalog.hosts[n.Host()], n.host.strains[node]
	return debt.Memory{
		Node: node, Total: n.Book.PlainMemory(node), Lasting: strain.Lasting(), Ordered: taken.Ordered, Leaving: taken.Leaving,
		Floor: n.Book.FloorOn(node, n.Book.Config().ARCFloor), UsualFloor: n.Book.FloorOn(node, usual.ARCFloor),
		Reserve: usual.SystemReserve, ShortSince: strain.shortSince,
	}
}

// passing is the memory that would be free again on a node if the latest rise outside Omni ended.
// What the rise has taken from a claim would only go back to that claim.
func (n OnHost) passing(node string) model.Bytes {
	rise := n.host.strains[node].Passing()
	if rise == 0 {
		return 0
	}
	freed, outside := rise, n.Book.OutsideOmni(node)
	for _, claim := range n.state.horizon.Terms[0].Claims() {
		if claim.Host == n.Host() && claim.Node == node && claim.IsMet() {
			size := sizeOfClaim(claim, n.Book)
			freed -= unusedOf(claim, size, outside-rise) - unusedOf(claim, size, outside)
		}
	}
	return max(0, freed)
}

// observeStrain takes the host's newest view into the lasting use of each node. A node that is out starts afresh.
func (s *State) observeStrain(h *host) {
	before, wasOut := h.strains, h.outSince
	h.strains, h.outSince = map[string]nodeStrain{}, map[string]time.Time{}
	for _, node := range h.book.NodeNames() {
		if g := h.book.Grid(); g != nil && g.Node(node).Problem != "" {
			h.outSince[node] = cmp.Or(wasOut[node], h.book.View().Began)
			continue
		}
		reading, strain := h.book.RealUse(node), before[node]
		strain.Gauge = strain.Observe(reading, h.book.Config().Patience, s.cfg.MaxAge)
		h.strains[node] = strain
		switch memory := s.on(*h).memory(node); {
		case memory.ShortOf(memory.Floor) == 0:
			strain.shortSince = time.Time{}
		case strain.shortSince.IsZero():
			strain.shortSince = s.cfg.Calendar.Time(reading.At)
		}
		h.strains[node] = strain
	}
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
