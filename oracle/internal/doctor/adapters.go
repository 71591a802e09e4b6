package doctor

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/api/restv1"
	"github.com/headroom-oracle/headroom/internal/omniconn"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/roster"
)

// lateAfter is the time within which an adapter must repeat its report. The oracle waits longer before it misses one.
const lateAfter = time.Minute

// checkAdapters says of each cluster that has an adapter, an annotation or terms how its adapter is doing.
func (f *findings) checkAdapters(s survey, clusters []restv1.Cluster, now time.Time) {
	adapters := map[string]roster.Adapter{}
	for name := range s.cfg.Ledger.Clusters {
		// A name that Omni lacks has its own finding.
		if _, exists := s.omni.View.Clusters[name]; exists {
			adapters[name] = roster.Adapter{Cluster: name}
		}
	}
	// The oracle may not have seen a new annotation yet.
	for _, name := range s.omni.View.Autoscaled {
		adapters[name] = roster.Adapter{Cluster: name, State: roster.Awaited}
	}
	for _, cluster := range clusters {
		if cluster.Adapter != nil {
			adapters[cluster.Name] = adapterOf(cluster.Name, *cluster.Adapter)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(adapters)) {
		f.checkAdapter(adapters[name], now)
	}
	if len(adapters) == 0 && s.hasOmni() {
		f.Add(model.LevelWarning, "clusters", "none has an adapter, so none grows by itself: %s", addAnAdapter)
	}
}

const addAnAdapter = `start one, and for the adapter for all clusters add the annotation ` + omniconn.AnnotationAutoscale + `: "true" in Omni`

func adapterOf(cluster string, told restv1.Adapter) roster.Adapter {
	adapter := roster.Adapter{Cluster: cluster, State: roster.State(told.State)}
	adapter.Report = roster.Report{Kind: told.Kind, Version: told.Version, Trouble: told.Trouble}
	if told.HeardAt != nil {
		adapter.HeardAt = *told.HeardAt
	}
	return adapter
}

// checkAdapter takes an adapter without a state for that of a cluster which has only terms.
func (f *findings) checkAdapter(a roster.Adapter, now time.Time) {
	subject, quiet := "cluster "+a.Cluster, now.Sub(a.HeardAt)
	switch {
	case a.State == "":
		f.Add(model.LevelWarning, subject, "it has terms but no adapter, so it neither grows nor gives room back: %s", addAnAdapter)
	case a.State == roster.Awaited:
		f.Add(model.LevelWarning, subject, "it has the annotation or an adapter's machines, but no adapter has been heard yet: "+
			"start one, or see its log and run it with --check")
	case a.State == roster.Silent:
		f.Add(model.LevelProblem, subject, "%s", a.SilenceWarning(time.UTC))
	case a.State == roster.Stopped:
		f.Add(model.LevelWarning, subject, "its adapter was stopped on purpose, so it neither grows nor gives room back: start it when you want that again")
	case a.Trouble != "":
		f.Add(model.LevelProblem, subject, "%s", a.TroubleWarning())
	case quiet > lateAfter:
		f.Add(model.LevelWarning, subject, "%s has not been heard for %s: see its log", a.Subject(), quiet.Round(time.Second))
	default:
		f.Add(model.LevelOK, subject, "%s (%s) is heard, and reports no trouble", a.Subject(), cmp.Or(a.Version, "first release"))
	}
}
