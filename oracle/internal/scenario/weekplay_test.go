package scenario

import (
	"fmt"
	"testing"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// weekSettings are what differs between the manual's tables.
type weekSettings struct {
	arcFloor int64
	// memory is that section of the host in the oracle's file.
	memory string
	// nightGuarantee is the number of machines that batch is guaranteed at night.
	nightGuarantee int
}

// weekPolicy lets a view last two minutes, since the week reads a quiet host only once a minute.
const weekPolicy = `hosts: [{defaultPool: tank, memory: %[1]s}]
maxAge: 2m
timezone: UTC
clusters:
  batch:
    reclaim: %[3]s
    lend: %[4]t
    guarantee: {etl: 1}
    shifts:
      - {from: "22:00", to: "06:00", guarantee: {etl: %[2]d}}
      - {from: "21:55", to: "22:00", guarantee: {etl: %[2]d}, warm: {etl: %[2]d}}
  dev:
    reclaim: %[3]s
    lend: %[4]t
    guarantee: {medium: 1}
    shifts: [{days: [mon, tue, wed, thu, fri], from: "08:00", to: "18:00", guarantee: {medium: 5}}]`

// guarantee restates weekPolicy for the score, which must not rely on the oracle's calendar.
func (s weekSettings) guarantee(cluster string, now int) int {
	timeOfDay := now % aDay
	switch {
	case cluster == "batch" && (timeOfDay >= 22*anHour-5 || timeOfDay < 6*anHour):
		return s.nightGuarantee
	case cluster == "dev" && now < onSaturday && timeOfDay >= 8*anHour && timeOfDay < 18*anHour:
		return 5
	default:
		return 1
	}
}

// clusterSizes are numbers of machines, by cluster.
type clusterSizes map[string]int

func (s clusterSizes) String() string { return fmt.Sprintf("(%d + %d)", s["batch"], s["dev"]) }

// strategy is one row of a table.
type strategy struct {
	name        string
	least, most clusterSizes
	// reclaim and lend are those keys of both clusters. reclaim is empty on a host without Headroom.
	reclaim string
	lend    bool
	// noSamples takes the live memory figures away.
	noSamples bool
}

// week is one strategy at play.
type week struct {
	host     *weekHost
	clusters []*weekCluster
	score    weekScore
}

func playWeek(t *testing.T, settings weekSettings, s strategy) *week {
	load, host := drawLoad(), startWeekHost(t)
	w := &week{host: host, score: weekScore{arcFloor: settings.arcFloor}, clusters: []*weekCluster{
		{name: "dev", class: "medium", load: &load.dev, host: host, least: s.least["dev"], most: s.most["dev"]},
		{name: "batch", class: "etl", load: &load.batch, host: host, least: s.least["batch"], most: s.most["batch"]},
	}}
	host.nas.SetRealtimeZero(s.noSamples)
	if s.reclaim != "" {
		policy := fmt.Sprintf(weekPolicy, settings.memory, settings.nightGuarantee, s.reclaim, s.lend)
		host.oracle = newSite(loadPolicy(t, policy), model.Bytes(host.nas.Config().Memory))
		host.oracle.now = monday.Add(-time.Minute)
		host.readIfChanged()
		w.score.guarantee = settings.guarantee
	}
	for now := range aWeek {
		host.poll(monday.Add(time.Duration(now) * time.Minute))
		host.followOwner(load, now)
		w.playMinute(now)
		w.score.note(now, host.nas.ARC(), w.clusters)
	}
	return w
}

func (w *week) playMinute(now int) {
	for _, c := range w.clusters {
		c.schedule(now)
		c.removeDrained(now)
		c.scaleDown(now)
	}
	w.host.readIfChanged()
	if w.host.oracle != nil {
		w.playAdapters(now)
	}
	for _, c := range w.clusters {
		// The adapter may have evicted pods, or uncordoned a node.
		c.schedule(now)
		c.scaleUp(now)
	}
	w.host.readIfChanged()
}

func (w *week) playAdapters(now int) {
	for _, c := range w.clusters {
		c.reportDemand(now)
	}
	standings := w.host.oracle.Standings(w.host.oracle.now)
	for _, c := range w.clusters {
		standing := standings.Of(c.name)
		c.least = standing.Warm[c.class]
		c.handOver(now, standing.Debts)
	}
}
