package ledger

import (
	"maps"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/book"
	"github.com/headroom-oracle/headroom/oracle/internal/debt"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/schedule"
	"github.com/headroom-oracle/headroom/oracle/internal/share"
)

// Terms turns the clusters' terms, which count machines, into quotas of room on one host or in the stock.
// It remembers what it has measured, and so is for one goroutine.
type Terms struct {
	state *State
	// book is nil, and host empty, for the stock.
	book     *book.Book
	host     string
	clusters []string
	demands  map[string]*share.Demand
	// yields are the machines that each cluster's adapter would give up for a higher priority.
	yields map[string][]model.Batch
	// successors are by cluster.
	successors map[string]share.Creditor
	// lendsNothing keeps every guarantee in force.
	lendsNothing bool

	machines map[string]model.Batch
	quotas   map[*model.Terms]share.Quota
	moments  map[time.Time]share.Moment
}

// termsOn takes nil for the stock.
func (s *State) termsOn(b *book.Book) *Terms {
	t := &Terms{
		state: s, book: b,
		machines: map[string]model.Batch{}, quotas: map[*model.Terms]share.Quota{}, moments: map[time.Time]share.Moment{},
	}
	if b != nil {
		t.host = b.Config().Name
	}
	t.measureDemands()
	t.measureSuccessors()
	t.clusters = slices.Concat(s.catalog.clustersOn[t.host], s.catalog.unplaced,
		slices.Collect(maps.Keys(t.demands)), slices.Collect(maps.Keys(t.yields)), slices.Collect(maps.Keys(t.successors)))
	for _, claim := range s.claims {
		if !claim.IsForHost() {
			t.clusters = append(t.clusters, claim.Cluster)
		}
	}
	slices.Sort(t.clusters)
	t.clusters = slices.Compact(t.clusters)
	return t
}

// WithoutLending returns terms under which every guarantee is in force.
func (t *Terms) WithoutLending() *Terms {
	unlent := t.state.termsOn(t.book)
	unlent.lendsNothing = true
	return unlent
}

// HorizonAt is the horizon as it will be at a calendar time.
func (t *Terms) HorizonAt(at time.Time) []share.Moment {
	return t.measureAll(t.state.timetable.Horizon(at))
}

// Later moves a scene on to a calendar time. Machines, demand and the use outside Omni stay, and holds end on time.
func (t *Terms) Later(scene debt.Scene, at time.Time) debt.Scene {
	if !at.After(scene.At) {
		return scene
	}
	scene.At, scene.Horizon, scene.Occupancy = at, t.HorizonAt(at), scene.Occupancy.At(at)
	scene.Passing = nil
	noticed := t.state.timetable.At(at.Add(-t.state.cfg.Lead))
	scene.LimitNotices = map[string]debt.LimitNotice{}
	for _, quota := range scene.Horizon[0].Quotas {
		if quota.Limit == nil || !scene.IsWilling(quota.Cluster, model.ReasonLimit) {
			continue
		}
		then := share.Moment{Quotas: []share.Quota{t.quota(quota.Cluster, noticed, noticed.Claims())}}
		if len(then.Entitlement(quota.Cluster, scene.Occupancy.Use).OverLimit()) > 0 {
			scene.LimitNotices[quota.Cluster] = debt.LimitNotice{Since: noticed.From}
		}
	}
	return scene
}

func (t *Terms) measureAll(horizon schedule.Horizon) []share.Moment {
	moments := make([]share.Moment, len(horizon.Terms))
	for i, terms := range horizon.Terms {
		moments[i] = t.Measure(terms)
	}
	return moments
}

// Measure returns the terms that bear on the host or the stock.
func (t *Terms) Measure(terms schedule.Terms) share.Moment {
	moment, isKnown := t.moments[terms.From]
	if isKnown {
		return moment
	}
	claims := terms.Claims()
	moment = share.Moment{From: terms.From, Quotas: make([]share.Quota, len(t.clusters))}
	for i, cluster := range t.clusters {
		moment.Quotas[i] = t.quota(cluster, terms, claims)
	}
	if t.book != nil {
		floor := terms.FloorOf(t.state.catalog.hosts[t.host])
		moment.Floor = t.book.FloorOn("", floor)
		moment.FloorRise, moment.NodeRises = moment.Floor-t.book.Floor(), t.book.RisesTo(floor)
		for _, claim := range claims {
			if claim.Host == t.host && !claim.IsMet() {
				moment.Claims = append(moment.Claims, creditorOf(claim, t.book))
			}
		}
	}
	t.moments[terms.From] = moment
	return moment
}

// quota is one cluster's. claims are those in force under the terms.
func (t *Terms) quota(cluster string, at schedule.Terms, claims []model.Claim) share.Quota {
	claimed := claimedBy(cluster, claims)
	terms := t.state.raisedTo(claimed, at.Of(cluster))
	quota, isKnown := t.quotas[terms]
	if isKnown {
		return quota
	}
	policy := t.state.cfg.Clusters[cluster]
	quota = share.Quota{
		Cluster: cluster, Batches: t.batches(terms.Guarantee), Claimed: len(t.batches(claimed)) > 0,
		Demand: t.demands[cluster], Successor: t.successors[cluster], Priority: policy.Priority, Yields: t.yields[cluster],
	}
	quota.Guarantee, quota.Limit = share.RoomOf(quota.Batches), share.RoomOf(t.batches(terms.Limit))
	if policy.Lend && !t.lendsNothing {
		quota.Lends, quota.Unlent = true, t.batches(atLeast(terms.Warm, claimed))
	}
	if quota.Claimed {
		// The limit must hold the claim beside the rest of the guarantee, or the claimed machines could not start.
		for i, part := range quota.Limit {
			quota.Limit[i].Amount = max(part.Amount, quota.Guarantee.Of(part.Resource))
		}
	}
	quota.Unmeasured, quota.LimitUnmeasured = t.hasUnknownSize(terms.Guarantee), t.hasUnknownSize(terms.Limit)
	t.quotas[terms] = quota
	return quota
}

// hasUnknownSize says that some of the machines are of a class that is missing or unusable.
func (t *Terms) hasUnknownSize(counts map[string]int) bool {
	for class, count := range counts {
		if count > 0 && !t.state.IsUsable(class) {
			return true
		}
	}
	return false
}

// batches leaves out the classes whose machines do not come from here.
func (t *Terms) batches(counts map[string]int) (batches []model.Batch) {
	if len(counts) == 0 {
		return nil
	}
	for _, class := range slices.Sorted(maps.Keys(counts)) {
		if batch := t.machineOf(class); batch.Size != nil {
			batch.Count = counts[class]
			batch.Buildable = batch.Buildable && batch.Count > 0
			batches = append(batches, batch)
		}
	}
	return batches
}

// machineOf describes one machine of a class. It has no Size unless the class's machines come from here.
func (t *Terms) machineOf(name string) model.Batch {
	machine, isKnown := t.machines[name]
	if isKnown {
		return machine
	}
	class := t.state.catalog.classes[name]
	switch p := t.state.catalog.placeClass(name); {
	case t.book == nil && class.ReadyMade:
		machine = model.Batch{Size: oneOf(name), Count: 1, Buildable: class.Problem == ""}
	case t.book != nil && p.host == t.host:
		machine = t.machineLike(p.shape, class.Interfaces)
	}
	t.machines[name] = machine
	return machine
}

func (t *Terms) machineLike(shape model.Shape, interfaces []string) model.Batch {
	obstacles := t.book.Obstacles(shape, interfaces)
	return model.Batch{Shape: shape, Size: t.book.SizeOf(shape), Count: 1, Buildable: obstacles.Disk == "" && obstacles.Network == ""}
}

// atLeast returns the larger count of each class.
func atLeast(counts, others map[string]int) map[string]int {
	larger := make(map[string]int, len(counts))
	maps.Copy(larger, counts)
	for class, count := range others {
		larger[class] = max(larger[class], count)
	}
	return larger
}
