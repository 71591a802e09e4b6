package ledger

import (
	"iter"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/book"
	"github.com/headroom-oracle/headroom/oracle/internal/book/strain"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/schedule"
	"github.com/headroom-oracle/headroom/oracle/internal/share"
)

// Node is one node of a state, under the clusters' terms. Counts, debts, explanations and forecasts all start from it.
type Node struct {
	Book *book.Book

	state *State
	host  host
	// current is its horizon for as long as state.horizon is current.
	current    []share.Moment
	strain     strain.Gauge
	shortSince time.Time
}

// LandingNode returns the node on which the named host's next machine is built.
func (s *State) LandingNode(hostName string) (Node, bool) {
	h, exists := s.hosts.Get(hostName)
	if !exists {
		return Node{}, false
	}
	return s.node(h, h.nodes[h.landing()]), true
}

// Nodes yields the nodes of every host, in the order of the hosts' names.
func (s *State) Nodes() iter.Seq[Node] {
	return func(yield func(Node) bool) {
		for h := range s.hosts.Values() {
			for _, n := range h.nodes {
				if !yield(s.node(*h, n)) {
					return
				}
			}
		}
	}
}

func (s *State) node(h host, n node) Node {
	return Node{Book: n.Book, state: s, host: h, current: n.horizon, strain: n.strain, shortSince: n.shortSince}
}

// Host is the name of the node's host.
func (n Node) Host() string { return n.host.name }

// Timetable says which terms are in force at any calendar time.
func (s *State) Timetable() *schedule.Timetable { return s.timetable }

// Horizon implements Commons.
func (n Node) Horizon(now time.Time) []share.Moment {
	at := n.state.cfg.Calendar.Time(now)
	if n.state.horizon.IsCurrent(at) {
		return n.current
	}
	return n.Terms().HorizonAt(at)
}

// Terms implements Commons.
func (n Node) Terms() *Terms { return n.state.termsOn(n.Book) }

// SizeOf implements Commons.
func (n Node) SizeOf(fit model.Fit) model.Room { return n.Book.SizeOf(fit.Shape) }

func (n Node) freshness(now time.Time) model.Freshness { return n.state.freshness(n.host, now) }

// TallyAt is the sum of the charges at a moment: without the holds that will have ended, and under its ARC floor.
func (n Node) TallyAt(moment share.Moment) book.Tally {
	hasEnded := func(end time.Time) bool { return !n.state.cfg.Calendar.Time(end).After(moment.From) }
	next := n.state.reservations.nextExpiry
	if mayHaveEnded := len(n.state.claims) > 0 || (!next.IsZero() && hasEnded(next)); mayHaveEnded {
		return n.Book.TallyAfter(hasEnded).WithFloorRaisedBy(moment.FloorRise)
	}
	return n.Book.Tally().WithFloorRaisedBy(moment.FloorRise)
}

// Occupancy implements Commons.
func (n Node) Occupancy() share.Occupancy {
	tally := n.Book.Tally()
	occupancy := share.Occupancy{Use: tally.Use(), Free: tally.Free()}
	for charge := range n.Book.Charges() {
		occupant := share.Occupant{Machine: &charge.Machine, Size: n.Book.SizeOfEach(charge), Running: charge.IsRunning()}
		if !charge.Ends.IsZero() {
			occupant.Ends = n.state.cfg.Calendar.Time(charge.Ends)
			occupancy.FirstEnd = earliest(occupancy.FirstEnd, occupant.Ends)
		}
		for range min(charge.Count, model.MaxCount) {
			occupancy.Occupants = append(occupancy.Occupants, new(occupant))
		}
	}
	slices.SortFunc(occupancy.Occupants, share.NewestFirst)
	return occupancy.Without((*share.Occupant).IsLeaving)
}
