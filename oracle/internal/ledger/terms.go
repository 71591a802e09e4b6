package ledger

import (
	"maps"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/book"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/schedule"
	"github.com/headroom-oracle/headroom/oracle/internal/share"
)

// NodeTerms turns the clusters' terms, which count machines, into quotas of room on one node.
// It remembers what it has measured, and so is for one goroutine.
type NodeTerms struct {
	state    *State
	book     *book.Book
	host     string
	clusters []string

	machines map[string]model.Batch
	quotas   map[*model.Terms]share.Quota
	moments  map[time.Time]share.Moment
}

func (s *State) termsOn(b *book.Book) *NodeTerms {
	host := b.Config().Name
	return &NodeTerms{
		state: s, book: b, host: host, clusters: s.catalog.clustersWithTermsOn(host),
		machines: map[string]model.Batch{}, quotas: map[*model.Terms]share.Quota{}, moments: map[time.Time]share.Moment{},
	}
}

// moveHorizon measures every node's quotas for the horizon of now.
func (s *State) moveHorizon(now time.Time) {
	at := s.cfg.Calendar.Time(now)
	s.timetable = s.timetable.Around(at)
	s.horizon = s.timetable.Horizon(at)
	for _, name := range s.hostNames() {
		s.changeHost(name, func(h *host) {
			for i, n := range h.nodes {
				h.nodes[i].horizon = s.termsOn(n.Book).measureAll(s.horizon)
			}
		})
	}
}

// HorizonAt is the horizon as it will be at a calendar time.
func (t *NodeTerms) HorizonAt(at time.Time) []share.Moment {
	return t.measureAll(t.state.timetable.Horizon(at))
}

func (t *NodeTerms) measureAll(horizon schedule.Horizon) []share.Moment {
	moments := make([]share.Moment, len(horizon.Terms))
	for i, terms := range horizon.Terms {
		moments[i] = t.Measure(terms)
	}
	return moments
}

// Measure returns the quotas of the clusters whose terms bear on the node.
func (t *NodeTerms) Measure(terms schedule.Terms) share.Moment {
	moment, isKnown := t.moments[terms.From]
	if !isKnown {
		moment = share.Moment{From: terms.From, Quotas: make([]share.Quota, len(t.clusters))}
		for i, cluster := range t.clusters {
			moment.Quotas[i] = t.quota(cluster, terms.Of(cluster))
		}
		t.moments[terms.From] = moment
	}
	return moment
}

func (t *NodeTerms) quota(cluster string, terms *model.Terms) share.Quota {
	quota, isKnown := t.quotas[terms]
	if isKnown {
		return quota
	}
	quota = share.Quota{Cluster: cluster, Batches: t.batches(terms.Guarantee)}
	quota.Guarantee, quota.Limit = roomOf(quota.Batches), roomOf(t.batches(terms.Limit))
	for class, count := range terms.Guarantee {
		if count > 0 && !t.state.IsUsable(class) && !t.state.catalog.classes[class].ReadyMade {
			quota.Unmeasured = true
		}
	}
	t.quotas[terms] = quota
	return quota
}

// batches leaves out the classes that are not built on this node's host.
func (t *NodeTerms) batches(counts map[string]int) (batches []model.Batch) {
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

// machineOf describes one machine of a class. It has no Size unless the class is built on this node's host.
func (t *NodeTerms) machineOf(class string) model.Batch {
	machine, isKnown := t.machines[class]
	if isKnown {
		return machine
	}
	if p := t.state.catalog.placeClass(class); p.host == t.host {
		obstacles := t.book.Obstacles(p.shape, t.state.catalog.classes[class].Interfaces)
		machine = model.Batch{Shape: p.shape, Size: t.book.SizeOf(p.shape), Count: 1, Buildable: obstacles.Disk == "" && obstacles.Network == ""}
	}
	t.machines[class] = machine
	return machine
}

// roomOf is nil for no batches.
func roomOf(batches []model.Batch) (room model.Room) {
	for _, batch := range batches {
		room.Add(batch.Size.Times(batch.Count))
	}
	return room
}
