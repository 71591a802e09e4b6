// Package monitor turns changes in the ledger into history.
package monitor

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/history"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

const (
	interval = 500 * time.Millisecond
	// stuckAfter is how long a machine may be ordered, or on its way out.
	stuckAfter = 15 * time.Minute
	// handoverGrace is for a debt that arises only when it is due.
	handoverGrace = 5 * time.Minute
	// settleGrace lets a moment's double charge pass.
	settleGrace = 5 * time.Second
	// startGrace is for the first read of a source.
	startGrace = time.Minute
)

// Oracle is what the monitor looks at.
type Oracle interface {
	Capacity(cluster string) model.Capacity
	Machines() []model.Machine
	Shares() []model.Share
	Forecast() model.Forecast
}

// Monitor reports a condition when it begins, and not again until it has ended.
type Monitor struct {
	Oracle  Oracle
	History *history.Log
	Now     func() time.Time
	Log     *slog.Logger

	// was and is hold the conditions of the last round and of this one.
	was, is map[history.Topic]condition
	// built holds the clusters' VMs by host and request; a host is absent until it has been read.
	built map[string]map[string]model.Machine
	// owed holds when each set was last the debt of a cluster with reclaim. One that starts to leave soon after stays in it.
	owed map[string]time.Time
}

type condition struct {
	since    time.Time
	reported bool
}

// Run looks at the oracle, and stores the history, until ctx ends.
func (m *Monitor) Run(ctx context.Context) {
	var failure string
	for pause := interval; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		began := time.Now()
		m.Look()
		// With many hosts a look is slow, and must stay a small part of the load.
		pause = max(interval, 50*time.Since(began))
		if err := m.History.Flush(ctx); err != nil && err.Error() != failure && ctx.Err() == nil {
			failure = err.Error()
			m.Log.Warn("the history cannot be stored; trying again", "error", err)
		}
	}
}

// Look makes one round.
func (m *Monitor) Look() {
	m.was, m.is = m.is, map[history.Topic]condition{}
	capacity, machines, shares, forecast := m.Oracle.Capacity(""), m.Oracle.Machines(), m.Oracle.Shares(), m.Oracle.Forecast()
	fresh := m.lookAtSources(capacity)
	m.lookAtDebts(shares, forecast)
	m.lookAtMachines(machines, fresh)
	for _, warning := range forecast.Warnings {
		m.report(history.Topic{Kind: history.GuaranteeUnfit, Host: warning.Host, Cluster: warning.Cluster, Class: warning.Class}, m.Now(), settleGrace, "%s", warning)
	}
	if len(fresh) == len(capacity.Hosts) {
		sample := history.Sample{At: forecast.Periods[0].From, Memory: map[string]int64{}}
		for _, machine := range machines {
			if machine.Cluster != "" && !machine.ControlPlane && machine.Line == model.LineVMs {
				sample.Memory[machine.Cluster] += int64(machine.Shape.Memory)
			}
		}
		m.History.Sample(sample)
	}
}

// report notes that a condition holds at now, and records it once it has held for a time.
func (m *Monitor) report(topic history.Topic, now time.Time, after time.Duration, format string, args ...any) {
	c, known := m.is[topic]
	if !known {
		if c, known = m.was[topic]; !known {
			c.since = now
		}
	}
	if !c.reported && now.Sub(c.since) >= after {
		c.reported = true
		event := history.Event{Topic: topic, At: m.Now(), Message: fmt.Sprintf(format, args...)}
		m.Log.Warn(strings.ReplaceAll(string(topic.Kind), "-", " "), "detail", event.Message)
		m.History.Record(event)
	}
	m.is[topic] = c
}

// lookAtSources returns the hosts whose machines can be believed.
func (m *Monitor) lookAtSources(capacity model.Capacity) (fresh map[string]bool) {
	check := func(host string, f model.Freshness) bool {
		if f.Stale {
			// A view is stale for a moment after every start and every new watch.
			grace := startGrace
			if f.Expired {
				grace = 0
			}
			m.report(history.Topic{Kind: history.SourceStale, Host: host}, m.Now(), grace, "%s", f.Reason)
		}
		return !f.Stale
	}
	omniFresh := capacity.Omni == nil || check("", *capacity.Omni)
	fresh = map[string]bool{}
	for _, b := range capacity.Hosts {
		if check(b.Host, b.Freshness) && omniFresh {
			fresh[b.Host] = true
		}
		if b.Memory.Squeezed && !b.Stale {
			m.report(history.Topic{Kind: history.ARCUnderFloor, Host: b.Host}, m.Now(), 0,
				"ARC on host %s is %s, and has no room to reach its floor of %s: stop a VM or an app", b.Host, b.Memory.ARC, b.Memory.ARCFloor)
		}
	}
	return fresh
}

func (m *Monitor) lookAtDebts(shares []model.Share, forecast model.Forecast) {
	const never = 1<<63 - 1
	if m.owed == nil {
		m.owed = map[string]time.Time{}
	}
	for _, share := range shares {
		for _, debt := range share.Debts {
			var names []string
			for _, machine := range debt.Machines {
				names = append(names, machine.Name)
				if share.Reclaim.Any() && machine.Removable {
					m.owed[machine.Set] = m.Now()
				}
			}
			after, advice := time.Duration(never), "see the Events and disruption budgets of its pods, and its adapter's log"
			if debt.Overdue {
				after = min(forecast.Lead, handoverGrace)
			}
			if !share.Reclaim.Any() {
				advice = "remove them, or set reclaim"
			}
			m.report(history.Topic{Kind: history.HandoverMissed, Host: debt.Host, Cluster: debt.Cluster}, forecast.Periods[0].From, after,
				"cluster %s has not given back %s on host %s that is guaranteed to %s: %s. It holds %s",
				debt.Cluster, debt.Memory, debt.Host, strings.Join(debt.Creditors, " and "), advice, strings.Join(names, ", "))
		}
	}
}
