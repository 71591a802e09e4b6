package ledger

import (
	"cmp"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/book"
	"github.com/headroom-oracle/headroom/oracle/internal/debt"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// moveHorizon puts the terms of now in force, and measures every node's quotas.
// It runs after any change to the classes, the terms, the claims or the demand.
func (s *State) moveHorizon(now time.Time) {
	at := s.cfg.Calendar.Time(now)
	before := s.horizon.Terms
	s.timetable = s.timetable.Around(at)
	s.horizon = s.timetable.Horizon(at)
	inForce := s.horizon.Terms[0]
	for _, name := range s.hostNames() {
		s.changeHost(name, func(h *host) {
			for i, n := range h.nodes {
				b := s.chargeClaims(underFloor(n.Book, inForce.FloorOf(s.catalog.hosts[name])))
				h.nodes[i].Book, h.nodes[i].horizon = b, s.termsOn(b).measureAll(s.horizon)
			}
		})
	}
	changedAt := at
	if hasJustChanged := len(before) > 0 && inForce.From.After(before[0].From); hasJustChanged {
		changedAt = inForce.From
	}
	s.noteOverLimit(changedAt, now)
}

func underFloor(b *book.Book, floor model.Portion) *book.Book {
	cfg := b.Config()
	if cfg.ARCFloor == floor {
		return b
	}
	cfg.ARCFloor = floor
	return b.WithConfig(cfg)
}

// noteOverLimit starts the notice of each cluster that has come to owe for its limit, and ends that of the others.
func (s *State) noteOverLimit(changedAt, now time.Time) {
	overLimit := map[string]map[string]time.Time{}
	for commons := range s.allCommons() {
		for _, cluster := range s.clustersOverLimit(commons, now) {
			host := commons.Host()
			if overLimit[host] == nil {
				overLimit[host] = map[string]time.Time{}
			}
			overLimit[host][cluster] = cmp.Or(s.overLimit[host][cluster], changedAt)
		}
	}
	s.overLimit = overLimit
}

func (s *State) clustersOverLimit(commons Commons, now time.Time) (clusters []string) {
	// Most often nobody is over, and the machines need not be listed.
	var scene *debt.Scene
	inForce := commons.Horizon(now)[0]
	for _, quota := range inForce.Quotas {
		if quota.Limit == nil || !s.cfg.Clusters[quota.Cluster].Reclaim.For(model.ReasonLimit) {
			continue
		}
		if n, isNode := commons.(Node); isNode && len(inForce.Entitlement(quota.Cluster, n.Book.Tally().Use()).OverLimit()) == 0 {
			continue
		}
		if scene == nil {
			scene = new(commons.Scene(commons.Occupancy(), now))
		}
		if len(scene.OverLimit(quota.Cluster)) > 0 {
			clusters = append(clusters, quota.Cluster)
		}
	}
	return clusters
}
