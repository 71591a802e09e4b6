package explain

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/grid"
	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/share"
)

const week = 7 * 24 * time.Hour

// Forecast lays out the week ahead. It assumes that what is not a cluster's worker stays as it is, and that holds end on time.
func Forecast(state *ledger.State, now time.Time) model.Forecast {
	cfg := state.Config()
	forecast := model.Forecast{Timezone: cfg.Timezone.Get().String(), Lead: cfg.Lead, Warnings: policyWarnings(state)}

	start := cfg.Calendar.Time(now)
	end := start.Add(week)
	changes := slices.Insert(state.Timetable().Changes(start, end.Add(-time.Nanosecond)), 0, state.Timetable().At(start))
	var hosts []*hostForecast
	for host := range state.Hosts() {
		hosts = append(hosts, newHostForecast(host, cfg.Calendar))
	}

	stock := newStockForecast(state)
	warned := map[string]bool{}
	for i, change := range changes {
		period := model.Period{From: change.From, To: end, Terms: make(map[string]model.Terms, len(cfg.Clusters))}
		if i+1 < len(changes) {
			period.To = changes[i+1].From
		}
		for cluster := range cfg.Clusters {
			period.Terms[cluster] = state.TermsOf(cluster, change)
		}
		for _, claim := range change.Claims() {
			if !claim.IsForHost() {
				period.Terms[claim.Cluster] = state.TermsOf(claim.Cluster, change)
			}
		}
		forecast.Warnings = stock.warn(forecast.Warnings, change)
		for _, host := range hosts {
			moment := host.terms.Measure(change)
			if !host.isOfInterest(moment) {
				continue
			}
			on := host.weigh(moment)
			period.Hosts = append(period.Hosts, on)
			if on.Problem != "" && !warned[on.Problem] {
				warned[on.Problem] = true
				text := fmt.Sprintf("from %s, %s", cfg.Clock(period.From), on.Problem)
				forecast.Warnings = append(forecast.Warnings, model.Warning{Host: on.Host, Text: text})
			}
		}
		forecast.Periods = append(forecast.Periods, period)
	}
	return forecast
}

// hostForecast has what stays the same about a host all week.
type hostForecast struct {
	ledger.OnHost
	terms *ledger.Terms
	// forClusters is the room that is free or that clusters use. Holds of no cluster add to it as they end.
	forClusters model.Room
	// cellsForClusters is that on each node, where the host has several.
	cellsForClusters grid.Cells
	holds            []share.Occupant
	// neverFits says, by a shape's key, why the host could never hold it. It is empty for one that it could.
	neverFits map[string]string
}

func newHostForecast(host ledger.OnHost, calendar model.Calendar) *hostForecast {
	tally := host.Book.Tally()
	n := &hostForecast{OnHost: host, terms: host.Terms().WithoutLending(), forClusters: tally.Free(), neverFits: map[string]string{}}
	for _, use := range tally.Use() {
		n.forClusters.Add(use)
	}
	for held := range host.Book.Holds() {
		if !held.IsWorker() && !held.Ends.IsZero() {
			n.holds = append(n.holds, share.Occupant{Machine: &held.Machine, Size: host.Book.SizeOfEach(held).Times(held.Count), Ends: calendar.Time(held.Ends)})
		}
	}
	if g := host.Book.Grid(); g != nil {
		isNotForGood := func(occupant *share.Occupant) bool { return occupant.IsWorker() || !occupant.Ends.IsZero() }
		n.cellsForClusters = g.CellsOf(host.Occupancy().Without(isNotForGood).Free)
	}
	return n
}

// isOfInterest says that terms, the host's shifts or a claim bear on the host.
func (n *hostForecast) isOfInterest(moment share.Moment) bool {
	return moment.HasTerms() || len(n.Book.Config().FloorShifts) > 0 || n.claimsMet(moment) > 0
}

// claimsMet is the memory that the claims which are met will still hold.
func (n *hostForecast) claimsMet(moment share.Moment) (total model.Bytes) {
	for _, held := range n.holds {
		if held.State == model.MachineClaimed && !held.HasEnded(moment.From) {
			total = model.Sum(total, held.Size.Memory())
		}
	}
	return total
}

// weigh sets a moment's guarantees against the host's room, as if no cluster had a machine yet.
func (n *hostForecast) weigh(moment share.Moment) model.HostPeriod {
	available := slices.Clone(n.forClusters)
	for _, held := range n.holds {
		if held.HasEnded(moment.From) {
			available.Add(held.Size)
		}
	}
	var claimed model.Bytes
	for _, claim := range moment.Claims {
		claimed = model.Sum(claimed, claim.Lacks.Memory())
	}
	available = available.Minus(model.MemoryRoom(moment.FloorRise + claimed))
	claimed = model.Sum(claimed, n.claimsMet(moment))
	var guaranteed model.Room
	var neverFits string
	guarantees := share.Entitlements(moment, nil, nil).Rows
	for _, entitled := range guarantees {
		guaranteed.Add(entitled.Unused)
		for _, batch := range entitled.Batches {
			if why := n.whyNever(batch.Shape); why != "" && batch.Count > 0 {
				neverFits = fmt.Sprintf("cluster %s is guaranteed machines that host %s can never hold: %s", entitled.Cluster, n.Host(), why)
			}
		}
	}

	on := model.HostPeriod{Host: n.Host(), Guaranteed: guaranteed.Amount(), Room: available.Beyond(nil).Amount(), ARCFloor: moment.Floor, Claimed: claimed}
	switch short := guaranteed.Beyond(available); {
	case !n.Book.IsRead():
	case neverFits != "":
		on.Problem = neverFits
	case len(short) > 0:
		on.Problem = fmt.Sprintf("the guarantees on host %s cannot all fit, by %s: lower one, or move a shift", n.Host(), short)
	default:
		on.Problem = n.whyNotOnNodes(moment, guarantees)
	}
	return on
}

func (n *hostForecast) whyNever(shape model.Shape) string {
	key := shape.Key("")
	why, isKnown := n.neverFits[key]
	if !isKnown {
		if bound := n.Book.FitsWhenEmpty(shape); bound.Fits == 0 {
			why = bound.Reason()
		}
		n.neverFits[key] = why
	}
	return why
}

// policyWarnings names the clusters and classes that the terms speak of, and that do not exist.
func policyWarnings(state *ledger.State) (warnings []model.Warning) {
	if state.AwaitsOmni() {
		return nil
	}
	clusters := state.Config().Clusters
	for _, cluster := range slices.Sorted(maps.Keys(clusters)) {
		if state.OmniLacks(cluster) {
			text := fmt.Sprintf("cluster %s has terms, and no MachineSet in Omni: check its name", cluster)
			warnings = append(warnings, model.Warning{Cluster: cluster, Text: text})
		}
		for _, class := range clusters[cluster].ClassNames() {
			if !state.IsUsable(class) {
				text := fmt.Sprintf("the terms of cluster %s name %q, which is no usable class on any host, "+
					"so they keep and limit no room for it: see `headroom capacity`", cluster, class)
				warnings = append(warnings, model.Warning{Cluster: cluster, Class: class, Text: text})
			}
		}
	}
	return warnings
}
