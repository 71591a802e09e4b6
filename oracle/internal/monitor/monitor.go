// Package monitor turns changes in the ledger into history.
package monitor

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/headroom-oracle/headroom/internal/credential"
	"github.com/headroom-oracle/headroom/oracle/internal/history"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/roster"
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
	Config() *model.Config
	Machines() []model.Machine
	Sets() []model.Set
	Shares() []model.Share
	Forecast() model.Forecast
	Omni() *model.OmniView
	Roster() *roster.Roster
	Credentials() []credential.InUse
	SetStuck(machines []model.StuckMachine)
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
	debts map[history.Topic]*openDebt
	// owed holds, by set, the machines that adapters are to give back. One that starts to leave soon after it was owed stays in it.
	owed map[string]owedMachine
	// couldGiveWay holds when each host last had borrowed memory that a cluster would give back to it.
	couldGiveWay map[string]time.Time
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
		if err := cmp.Or(m.History.Flush(ctx), m.Oracle.Roster().Flush(ctx)); err != nil && err.Error() != failure && ctx.Err() == nil {
			failure = err.Error()
			m.Log.Warn("the history cannot be stored; trying again", "error", err)
		}
	}
}

// Look makes one round.
func (m *Monitor) Look() {
	m.was, m.is = m.is, map[history.Topic]condition{}
	capacity, machines, shares, forecast := m.Oracle.Capacity(""), m.Oracle.Machines(), m.Oracle.Shares(), m.Oracle.Forecast()
	config := m.Oracle.Config()
	fresh, isOmniFresh := m.lookAtSources(capacity)
	m.lookAtARC(capacity.Hosts, config.Hosts, shares)
	m.lookAtDebts(shares, config.Policy, func(host string) bool { return fresh[host] || host == "" && isOmniFresh })
	m.lookAtMachines(machines, fresh)
	m.lookAtCredentials()
	m.lookAtAdapters(isOmniFresh)
	if isOmniFresh {
		m.lookAtReadyMade()
	}
	for _, warning := range forecast.Warnings {
		m.report(history.Topic{Kind: history.GuaranteeUnfit, Host: warning.Host, Cluster: warning.Cluster, Class: warning.Class}, m.Now(), settleGrace, "%s", warning)
	}
	if len(fresh) == len(capacity.Hosts) {
		m.History.Sample(sampleOf(forecast.Periods[0].From, capacity.Hosts, machines))
	}
}

func sampleOf(at time.Time, hosts []model.Budget, machines []model.Machine) history.Sample {
	sample := history.Sample{At: at, Memory: map[string]int64{}, Caches: map[string]history.Cache{}}
	for _, machine := range machines {
		if machine.IsWorker() && machine.Line == model.LineVMs {
			sample.Memory[machine.Cluster] += int64(machine.Shape.Memory)
		}
	}
	for _, host := range hosts {
		for node, memory := range host.Memories() {
			if memory.ARC > 0 {
				sample.Caches[model.NodeKey(host.Host, node)] = history.Cache{ARC: int64(memory.ARC), Floor: int64(memory.ARCFloor)}
			}
		}
	}
	return sample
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
		m.warn(topic, fmt.Sprintf(format, args...))
	}
	m.is[topic] = c
}

// warn records an event, and logs it too.
func (m *Monitor) warn(topic history.Topic, message string) {
	m.Log.Warn(strings.ReplaceAll(string(topic.Kind), "-", " "), "detail", message)
	m.History.Record(history.Event{Topic: topic, At: m.Now(), Message: message})
}

// lookAtSources returns the hosts whose machines can be believed.
func (m *Monitor) lookAtSources(capacity model.Capacity) (fresh map[string]bool, isOmniFresh bool) {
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
	isOmniFresh = capacity.Omni == nil || check("", *capacity.Omni)
	fresh = map[string]bool{}
	for _, b := range capacity.Hosts {
		if check(b.Host, b.Freshness) && isOmniFresh {
			fresh[b.Host] = true
		}
	}
	return fresh, isOmniFresh
}
