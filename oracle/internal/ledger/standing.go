package ledger

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/schedule"
	"github.com/headroom-oracle/headroom/oracle/internal/share"
)

// Standings says how the clusters stand at one time. It works out what they have in common only once.
type Standings struct {
	state   *State
	horizon schedule.Horizon
	debts   map[string][]model.Debt
	onHosts []hostStanding
	stock   share.Table
}

type hostStanding struct {
	host         string
	entitlements share.Table
}

// Standings works out every entitlement and debt.
func (s *State) Standings(now time.Time) *Standings {
	standings := &Standings{state: s, horizon: s.horizon, debts: map[string][]model.Debt{}}
	if at := s.cfg.Calendar.Time(now); !s.horizon.IsCurrent(at) {
		standings.horizon = s.timetable.Horizon(at)
	}
	for _, debt := range s.Debts(now) {
		standings.debts[debt.Cluster] = append(standings.debts[debt.Cluster], debt)
	}
	for n := range s.Hosts() {
		entitlements := share.Entitlements(n.Horizon(now)[0], n.Book.Tally().Use(), nil)
		standings.onHosts = append(standings.onHosts, hostStanding{n.Host(), entitlements})
	}
	stock := Stock{s}
	standings.stock = share.Entitlements(stock.Terms().Measure(standings.horizon.Terms[0]), stock.Occupancy().Use, nil)
	return standings
}

// All lists the clusters that have terms, machines, reservations, claims or demand.
func (s *Standings) All() (shares []model.Share) {
	for _, cluster := range s.state.clusterNames() {
		shares = append(shares, s.Of(cluster))
	}
	return shares
}

// Of answers for any name: a cluster without terms has no guarantee and no limit.
func (s *Standings) Of(cluster string) model.Share {
	policy := s.state.cfg.Of(cluster)
	standing := model.Share{
		Cluster: cluster, Reclaim: policy.Reclaim, Priority: policy.Priority, Lend: policy.Lend,
		Terms: s.state.TermsOf(cluster, s.horizon.Terms[0]), Demand: s.state.demands.byCluster[cluster],
		ReadyMade: readyMadeShares(s.stock.Of(cluster)), Debts: s.debts[cluster],
	}
	standing.Warm = map[string]int{}
	for _, terms := range s.horizon.Terms {
		for class, count := range terms.Of(cluster).Warm {
			standing.Warm[class] = max(standing.Warm[class], count)
		}
	}
	for _, on := range s.onHosts {
		entitled := on.entitlements.Of(cluster)
		if entitled.Use == nil && entitled.Guarantee == nil && entitled.Limit == nil {
			continue
		}
		row := model.HostShare{
			Host: on.host, Use: entitled.Use.Amount(), Guarantee: entitled.Guarantee.Amount(),
			Borrowed: entitled.Borrowed().Amount(), Lent: entitled.Lent().Amount(),
		}
		if entitled.Limit != nil {
			row.Limit = new(entitled.Limit.Amount())
		}
		standing.Hosts = append(standing.Hosts, row)
	}
	return standing
}

// readyMadeShares has a row for each class of which the cluster has machines or terms, in order.
func readyMadeShares(entitled share.Entitlement) (rows []model.ReadyMadeShare) {
	for _, part := range entitled.Use.Plus(entitled.Guarantee).Plus(entitled.Limit) {
		count := func(room model.Room) int { return int(room.Of(part.Resource)) }
		row := model.ReadyMadeShare{
			Class: part.Pool, Use: count(entitled.Use), Guarantee: count(entitled.Guarantee),
			Borrowed: count(entitled.Borrowed()), Lent: count(entitled.Lent()),
		}
		if entitled.Limit.Lists(part.Resource) {
			row.Limit = new(count(entitled.Limit))
		}
		rows = append(rows, row)
	}
	slices.SortFunc(rows, func(a, b model.ReadyMadeShare) int { return cmp.Compare(a.Class, b.Class) })
	return rows
}

func (s *State) clusterNames() []string {
	names := map[string]bool{}
	maps.Copy(names, s.omni.clusters)
	for cluster := range s.cfg.Clusters {
		names[cluster] = true
	}
	for r := range s.reservations.byID.Values() {
		names[r.Cluster] = true
	}
	for _, claim := range s.claims {
		names[claim.Cluster] = true
	}
	for cluster := range s.demands.byCluster {
		names[cluster] = true
	}
	delete(names, "")
	return slices.Sorted(maps.Keys(names))
}
