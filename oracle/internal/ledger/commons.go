package ledger

import (
	"iter"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/debt"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/share"
)

// Commons is room that clusters share under their terms: a [OnHost], or the [Stock] of ready-made machines.
type Commons interface {
	// Host is empty for the stock.
	Host() string
	// Horizon is the terms in force, followed by those of each change within the lead time.
	Horizon(now time.Time) []share.Moment
	// Terms returns what measures the terms here, at any time.
	Terms() *Terms
	// Occupancy lists the machines one by one. Those that are leaving count as gone.
	Occupancy() share.Occupancy
	// Scene is what debts are worked out from.
	Scene(occupancy share.Occupancy, now time.Time) debt.Scene
	// SizeOf is the room of one machine of a fit.
	SizeOf(fit model.Fit) model.Room
	// FitsAssuming counts such machines under a horizon, if the room came to be occupied like this.
	FitsAssuming(occupancy share.Occupancy, horizon []share.Moment, fit model.Fit, asker string) int

	freshness(now time.Time) model.Freshness
	// shareBound is what the terms allow of such machines, at every moment of a horizon. It is not in force where there are none.
	shareBound(horizon []share.Moment, fit model.Fit, asker string) (_ model.Bound, inForce bool)
}

// CommonsOf returns where the machines of a fit come from, if that is known.
func (s *State) CommonsOf(fit model.Fit) (Commons, bool) {
	if fit.ReadyMade {
		return Stock{s}, s.cfg.Omni
	}
	return s.OnHost(fit.Host)
}

// allCommons yields every host, and then the stock if there is one.
func (s *State) allCommons() iter.Seq[Commons] {
	return func(yield func(Commons) bool) {
		for n := range s.Hosts() {
			if !yield(n) {
				return
			}
		}
		if len(s.omni.view.ReadyMade) > 0 {
			yield(Stock{s})
		}
	}
}

// Debts lists what is owed wherever the views are fresh, and the provider could remove a machine.
func (s *State) Debts(now time.Time) (debts []model.Debt) {
	for commons := range s.allCommons() {
		if n, isHost := commons.(OnHost); isHost && !n.mayOwe(now) {
			continue
		}
		if !commons.freshness(now).Stale {
			scene := commons.Scene(commons.Occupancy(), now)
			debts = append(debts, scene.Debts(now)...)
		}
	}
	return debts
}

// scene fills in what is the same for all commons.
func (s *State) scene(commons Commons, occupancy share.Occupancy, now time.Time) debt.Scene {
	host := commons.Host()
	return debt.Scene{
		Host: host, Policy: &s.cfg.Policy, At: s.cfg.Calendar.Time(now), Horizon: commons.Horizon(now), Occupancy: occupancy,
		CanGrow: func(cluster string) bool { return s.canGrow(host, cluster, now) },
		Demands: s.demands.byCluster, LimitNotices: s.limitNotices[host],
	}
}

// canGrow is false for a cluster that could start no machine on a host, whatever room it got.
func (s *State) canGrow(host, cluster string, now time.Time) bool {
	return s.frozen(host, cluster, now) == nil && !s.OmniLacks(cluster)
}
