package rest

import (
	"net/http"

	"github.com/headroom-oracle/headroom/api/restv1"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/snapshot"
)

func (s *server) Explain(w http.ResponseWriter, r *http.Request, class string, params restv1.ExplainParams) {
	count := 1
	if params.Count != nil {
		count = *params.Count
	}
	var e model.Explanation
	err := s.slowReads.Run(r.Context(), func() (err error) {
		e, err = s.service.Explain(class, given(params.Cluster), count)
		return err
	})
	s.answer(w, r, toExplanation(e), err)
}

func toExplanation(e model.Explanation) restv1.Explanation {
	return restv1.Explanation{
		Fit: toFit(e.Fit), Count: e.Count, Shortfall: toAmount(e.Shortfall), WouldHaveToGo: each(e.WouldHaveToGo, toMachine),
		MoreAt: optionalTime(e.MoreAt), MoreFits: e.MoreFits, AllAt: optionalTime(e.AllAt), Summary: e.Summary,
		Holders: each(e.Holders, func(h model.Holder) restv1.Holder {
			return restv1.Holder{Name: h.Name, IsCluster: h.IsCluster, Machines: h.Machines, Amount: toAmount(h.Amount)}
		}),
	}
}

func (s *server) ListClusters(w http.ResponseWriter, r *http.Request) {
	s.answer(w, r, restv1.ClusterList{Clusters: s.toClusters(s.service.Clusters())}, nil)
}

// toClusters adds each cluster's adapter to its standing.
func (s *server) toClusters(shares []model.Share) []restv1.Cluster {
	clusters := each(shares, toCluster)
	for i, cluster := range clusters {
		if adapter, listed := s.service.Roster().Of(cluster.Name); listed {
			clusters[i].Adapter = new(toAdapter(adapter))
		}
	}
	return clusters
}

func (s *server) GetForecast(w http.ResponseWriter, r *http.Request) {
	var forecast restv1.Forecast
	err := s.slowReads.Run(r.Context(), func() error {
		forecast = toForecast(s.service.Forecast())
		return nil
	})
	s.answer(w, r, forecast, err)
}

func (s *server) GetSnapshot(w http.ResponseWriter, r *http.Request) {
	s.answer(w, r, snapshot.Of(s.service.Snapshot()), nil)
}

func toAmount(a model.Amount) restv1.Amount {
	return restv1.Amount{Memory: int64(a.Memory), CPUs: a.CPUs, Disk: int64(a.Disk)}
}

func toTerms(t model.Terms) restv1.Terms {
	return restv1.Terms{Guarantee: t.Guarantee, Limit: t.Limit, Warm: t.Warm}
}

func toCluster(s model.Share) restv1.Cluster {
	return restv1.Cluster{
		Name: s.Cluster, Terms: toTerms(s.Terms), Priority: s.Priority, Lend: s.Lend, Demand: toDemand(s.Demand),
		Reclaim: s.Reclaim.Any(), ReclaimFor: each(s.Reclaim.Reasons, func(r model.Reason) string { return string(r) }),
		Hosts: each(s.Hosts, toHostShare), ReadyMade: each(s.ReadyMade, toReadyMadeShare), Debts: each(s.Debts, toDebt),
	}
}

func toHostShare(h model.HostShare) restv1.HostShare {
	share := restv1.HostShare{
		Host: h.Host, Use: toAmount(h.Use), Guarantee: toAmount(h.Guarantee), Borrowed: toAmount(h.Borrowed), Lent: toAmount(h.Lent),
	}
	if h.Limit != nil {
		share.Limit = new(toAmount(*h.Limit))
	}
	return share
}

func toReadyMadeShare(r model.ReadyMadeShare) restv1.ReadyMadeShare {
	return restv1.ReadyMadeShare{Class: r.Class, Use: r.Use, Guarantee: r.Guarantee, Borrowed: r.Borrowed, Lent: r.Lent, Limit: r.Limit}
}

func toDebt(d model.Debt) restv1.Debt {
	return restv1.Debt{
		Host: d.Host, Reason: string(d.Reason), Purpose: d.Purpose, Enforced: d.Enforced, Creditors: orEmpty(d.Creditors),
		By: d.By.UTC(), Overdue: d.Overdue, Amount: toAmount(d.Amount),
		Machines: each(d.Machines, toMachine), Staying: each(d.Staying, toMachine),
	}
}

func toForecast(f model.Forecast) restv1.Forecast {
	return restv1.Forecast{Timezone: f.Timezone, Lead: f.Lead.String(), Periods: each(f.Periods, toPeriod), Warnings: each(f.Warnings, model.Warning.String)}
}

func toPeriod(p model.Period) restv1.Period {
	period := restv1.Period{
		From: p.From.UTC(), To: p.To.UTC(), Clusters: make(map[string]restv1.Terms, len(p.Terms)),
		Hosts: each(p.Hosts, func(h model.HostPeriod) restv1.HostPeriod {
			return restv1.HostPeriod{
				Host: h.Host, Guaranteed: toAmount(h.Guaranteed), Room: toAmount(h.Room),
				ARCFloor: int64(h.ARCFloor), Claimed: int64(h.Claimed), Problem: h.Problem,
			}
		}),
	}
	for cluster, terms := range p.Terms {
		period.Clusters[cluster] = toTerms(terms)
	}
	return period
}
