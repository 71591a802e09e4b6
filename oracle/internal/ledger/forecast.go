package ledger

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"
)

// Forecast is the week ahead, in calendar time.
type Forecast struct {
	Timezone string
	Lead     time.Duration
	Periods  []Period
	// Warnings name guarantees that cannot fit, and terms that measure nothing.
	Warnings []Warning
}

// Warning is about a host, a cluster, or a class in a cluster's terms. Its text changes with times and figures.
type Warning struct{ Host, Cluster, Class, Text string }

func (w Warning) String() string { return w.Text }

// Period is a span in which no shift starts or ends.
type Period struct {
	From, To time.Time
	Terms    map[string]Terms
	Hosts    []HostPeriod
}

// HostPeriod sets a host's guarantees against the room that no control plane or other VM takes.
type HostPeriod struct {
	Host             string
	Guaranteed, Room Amount
	// Problem is empty if the guarantees all fit.
	Problem string
}

// Forecast assumes that what is not a cluster's worker stays as it is, and that holds end on time.
func (l *Ledger) Forecast(now time.Time) Forecast {
	from := l.cfg.Calendar.Time(now)
	f := Forecast{Timezone: l.cfg.Timezone.location().String(), Lead: l.cfg.Lead, Warnings: l.policyWarnings()}
	flagged := map[string]bool{}
	for _, to := range append(l.cfg.changes(from, from.Add(week-1)), from.Add(week)) {
		m := l.momentAt(from)
		period := Period{From: from, To: to, Terms: m.terms}
		for _, h := range slices.SortedFunc(maps.Keys(m.stakes), func(a, b *host) int { return cmp.Compare(a.cfg.Name, b.cfg.Name) }) {
			on := h.weigh(m, l.expiredBy(from))
			if on.Problem != "" && !flagged[on.Problem] {
				flagged[on.Problem] = true
				f.Warnings = append(f.Warnings, Warning{Host: on.Host, Text: fmt.Sprintf("from %s, %s", l.clock(from), on.Problem)})
			}
			period.Hosts = append(period.Hosts, on)
		}
		f.Periods, from = append(f.Periods, period), to
	}
	return f
}

func (h *host) weigh(m moment, expired func(Machine) bool) HostPeriod {
	guaranteed, available := room{}, h.free(h.total)
	for _, s := range m.stakes[h] {
		guaranteed = guaranteed.plus(h.roomOfAll(s.guarantee))
	}
	for _, use := range h.total.use {
		available = available.plus(use)
	}
	for _, hold := range h.holds {
		// A cluster's holds are part of its use.
		if !hold.isWorker() && expired(hold.Machine) {
			available = available.plus(h.roomOf(hold.Shape, hold.Count))
		}
	}
	on := HostPeriod{Host: h.cfg.Name, Guaranteed: guaranteed.amount(), Room: available.beyond(nil).amount()}
	if short := guaranteed.beyond(available); h.read && len(short) > 0 {
		on.Problem = fmt.Sprintf("the guarantees on host %s cannot all fit, by %s: lower one, or move a shift", h.cfg.Name, short)
	}
	for _, s := range m.stakes[h] {
		for _, b := range s.guarantee {
			if never := h.everFits(b.shape); h.read && b.count > 0 && never.fits == 0 {
				on.Problem = fmt.Sprintf("cluster %s is guaranteed machines that host %s can never hold: %s", s.cluster, h.cfg.Name, never.reason())
			}
		}
	}
	return on
}

func (l *Ledger) lacksCluster(name string) bool {
	return l.cfg.Omni && !slices.ContainsFunc(l.omni.view.Sets, func(s Set) bool { return s.Cluster == name })
}

// policyWarnings waits for Omni, which may yet bring the classes and clusters.
func (l *Ledger) policyWarnings() (warnings []Warning) {
	if l.cfg.Omni && !l.omni.read {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(l.cfg.Clusters)) {
		cluster := l.cfg.Clusters[name]
		if l.lacksCluster(name) {
			warnings = append(warnings, Warning{Cluster: name, Text: fmt.Sprintf("cluster %s has terms, and no MachineSet in Omni: check its name", name)})
		}
		named := map[string]int{}
		for _, shift := range append([]Shift{{Terms: cluster.Terms}}, cluster.Shifts...) {
			for _, counts := range []map[string]int{shift.Guarantee, shift.Limit, shift.Warm} {
				maps.Copy(named, counts)
			}
		}
		for _, class := range slices.Sorted(maps.Keys(named)) {
			if l.measuringStick(class).host == nil {
				warnings = append(warnings, Warning{Cluster: name, Class: class, Text: fmt.Sprintf(
					"the terms of cluster %s name %q, which is no usable class on any host, so they keep and limit no room for it: see `headroom capacity`", name, class)})
			}
		}
	}
	return warnings
}
