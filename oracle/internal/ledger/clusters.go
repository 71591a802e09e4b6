package ledger

import (
	"maps"
	"slices"
	"time"
)

// Share is a cluster's standing.
type Share struct {
	Cluster string
	Reclaim bool
	// Terms are those in force, but Warm already counts a shift that starts within the lead time.
	Terms
	Hosts []HostShare
	Debts []Debt
}

// HostShare is a cluster's workers and reservations on one host, against its terms there.
type HostShare struct {
	Host                     string
	Use, Guarantee, Borrowed Amount
	// Limit is nil where there is none.
	Limit *Amount
}

func (l *Ledger) clusterNames() []string {
	names := slices.Collect(maps.Keys(l.cfg.Clusters))
	for _, set := range l.omni.view.Sets {
		names = append(names, set.Cluster)
	}
	for _, r := range l.reservations {
		names = append(names, r.Cluster)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

// Shares lists the clusters that have terms, machines or reservations.
func (l *Ledger) Shares(now time.Time) []Share {
	z, debts := l.horizon(now), l.Debts(now)
	var shares []Share
	for _, name := range l.clusterNames() {
		shares = append(shares, l.share(z, name, debts))
	}
	return shares
}

// Share answers for any name: a cluster without terms has no guarantee and no limit.
func (l *Ledger) Share(cluster string, now time.Time) Share {
	return l.share(l.horizon(now), cluster, l.Debts(now))
}

func (l *Ledger) share(z horizon, cluster string, debts []Debt) Share {
	s := Share{Cluster: cluster, Reclaim: l.cfg.Clusters[cluster].Reclaim, Terms: z.moments[0].terms[cluster]}
	s.Warm = map[string]int{}
	for _, m := range z.moments {
		for class, count := range m.terms[cluster].Warm {
			s.Warm[class] = max(s.Warm[class], count)
		}
	}
	s.Debts = slices.DeleteFunc(slices.Clone(debts), func(d Debt) bool { return d.Cluster != cluster })
	for _, name := range l.hostNames {
		h := l.hosts[name]
		use, stake := h.total.use[cluster], z.moments[0].stakeOf(h, cluster)
		if len(use) == 0 && stake.cluster == "" {
			continue
		}
		guarantee := h.roomOfAll(stake.guarantee)
		on := HostShare{Host: name, Use: use.amount(), Guarantee: guarantee.amount(), Borrowed: use.beyond(guarantee).amount()}
		if stake.limit != nil {
			on.Limit = new(h.roomOfAll(stake.limit).amount())
		}
		s.Hosts = append(s.Hosts, on)
	}
	return s
}
