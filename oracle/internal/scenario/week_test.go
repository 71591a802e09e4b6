package scenario

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/demo"
	"github.com/headroom-oracle/headroom/internal/sim/nassim"
	"github.com/headroom-oracle/headroom/internal/sim/providersim"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/source/truenas"
)

const (
	minutes     = 7 * 24 * 60
	bootTime    = 3
	idleTime    = 10
	retryTime   = 5
	podsPerNode = 4
)

// demand is how many nodes a cluster's pods would fill, minute by minute. Of those, forgotten hold only a pod that nobody waits for.
type demand struct{ wanted, forgotten [minutes]int }

func drawLoad() map[string]*demand {
	random := rand.New(rand.NewPCG(1, 1))
	batch, dev := &demand{}, &demand{}
	fill := func(line *[minutes]int, from, length, nodes int) {
		for i := range length {
			line[(from+i)%minutes] = nodes
		}
	}
	fill(&batch.wanted, 0, minutes, 1)
	fill(&dev.wanted, 0, minutes, 1)
	for day := range 7 {
		midnight := day * 24 * 60
		fill(&batch.wanted, midnight+(9+random.IntN(7))*60, 60+random.IntN(120), 2+random.IntN(5))
		fill(&batch.wanted, midnight+22*60, 5*60+random.IntN(3*60), 8)
		for hour := 8; day < 5 && hour < 18; hour++ {
			fill(&dev.wanted, midnight+hour*60, 60, 3+random.IntN(4))
		}
		if day < 5 && random.IntN(2) == 0 {
			fill(&dev.forgotten, midnight+18*60, 14*60, 1+random.IntN(3))
		}
	}
	return map[string]*demand{"batch": batch, "dev": dev}
}

type node struct {
	name          string
	ready, idleAt int
}

// week plays one strategy on the demo's host. The simulated NAS and provider build, refuse and measure.
type week struct {
	nas    *nassim.NAS
	oracle *site
	nodes  map[string][]node
	retry  map[string]int

	made, failed, underFloor, podMinutes int
	workerGiBHours                       float64
}

var classOf = map[string]string{"batch": "etl", "dev": "medium"}

// readHost has the real source read the simulated host, so the ledger knows only what TrueNAS would tell it.
func (w *week) readHost(t *testing.T) {
	if w.oracle == nil {
		return
	}
	source, err := truenas.New(truenas.Config{URL: w.nas.URL(), APIKey: w.nas.APIKey(), CAPEM: w.nas.CAPEM()}, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	inspection, err := source.Inspect(t.Context())
	require.NoError(t, err)
	// The week has a clock of its own, and the host stands still while it is read.
	view := inspection.View
	view.Ended, view.Live.NotBefore, view.Live.Arrived = time.Time{}, time.Time{}, time.Time{}
	w.oracle.nas, w.oracle.simulated = view, true
}

func (w *week) add(t *testing.T, cluster string, now int) bool {
	w.made++
	name, shape := fmt.Sprint(cluster, "-", w.made), sizes[classOf[cluster]]
	if w.oracle != nil {
		granted := w.oracle.grow(cluster, classOf[cluster], 1)
		if len(granted) == 0 {
			return false
		}
		name = granted[0]
	}
	builder := providersim.Builder{NAS: w.nas, DefaultPool: "tank"}
	if builder.Build(name, fmt.Sprintf("{cpus: %d, memory: %d, disk_size: %d}", shape.CPUs, shape.Memory/model.MiB, shape.Disks[0].Size/model.GiB)) != nil {
		w.failed, w.retry[cluster] = w.failed+1, now+retryTime
		_ = builder.Remove(name)
		return false
	}
	w.nas.TouchAll()
	w.readHost(t)
	w.nodes[cluster] = append(w.nodes[cluster], node{name, now + bootTime, now + bootTime})
	return true
}

func (w *week) remove(t *testing.T, cluster, name string) {
	require.NoError(t, providersim.Builder{NAS: w.nas, DefaultPool: "tank"}.Remove(name))
	w.nodes[cluster] = slices.DeleteFunc(w.nodes[cluster], func(n node) bool { return n.name == name })
	if w.oracle != nil {
		w.readHost(t)
		w.oracle.remove(name)
	}
}

func (w *week) minute(t *testing.T, now int, cluster string, load *demand, least, most int) {
	pinned := min(load.wanted[now]+load.forgotten[now], len(w.nodes[cluster]))
	if w.oracle != nil {
		least = w.oracle.Standings(w.oracle.now).Of(cluster).Warm[classOf[cluster]]
		owed, _ := w.oracle.owed(cluster)
		for _, name := range owed {
			w.remove(t, cluster, name)
		}
	}
	for len(w.nodes[cluster]) < min(max(load.wanted[now], least), most) && now >= w.retry[cluster] && w.add(t, cluster, now) {
		continue
	}
	ready := 0
	for i, n := range slices.Backward(slices.Clone(w.nodes[cluster])) {
		switch {
		case i < max(load.wanted[now], pinned, least):
			w.nodes[cluster][i].idleAt = now
		case now-n.idleAt >= idleTime:
			w.remove(t, cluster, n.name)
			continue
		}
		w.workerGiBHours += float64(sizes[classOf[cluster]].Memory/model.GiB) / 60
		if now >= n.ready {
			ready++
		}
	}
	w.podMinutes += max(load.wanted[now]-ready, 0) * podsPerNode
}

// strategy is one row of a table. least and most are each cluster's number of machines.
type strategy struct {
	least, most map[string]int
	// policy is the oracle's file, or empty for a site without Headroom.
	policy string
	// noSamples takes the live memory figures away.
	noSamples bool
}

func playWeek(t *testing.T, arcFloor int64, s strategy) *week {
	host := demo.NAS()
	host.VMs = append(host.VMs, nassim.VM{Name: "control_planes", VCPUs: 8, Memory: 16 * nassim.GiB, State: nassim.Running})
	// The week's reads are minutes apart, and so within the host's limit on logins.
	host.LoginWindow = time.Nanosecond
	nas, err := nassim.Start(host)
	require.NoError(t, err)
	defer nas.Close()
	nas.TouchAll()
	nas.SetRealtimeZero(s.noSamples)
	w := &week{nas: nas, nodes: map[string][]node{}, retry: map[string]int{}}
	if s.policy != "" {
		w.oracle = newSite(loadPolicy(t, s.policy), model.Bytes(host.Memory))
		w.readHost(t)
	}
	load := drawLoad()
	for now := range minutes {
		if w.oracle != nil {
			w.oracle.at(monday.Add(time.Duration(now) * time.Minute))
		}
		for _, cluster := range []string{"dev", "batch"} {
			w.minute(t, now, cluster, load[cluster], s.least[cluster], s.most[cluster])
		}
		if nas.ARC() < arcFloor {
			w.underFloor++
		}
	}
	return w
}

// weekPolicy takes the host's memory section, and the number of machines that batch is guaranteed at night.
const weekPolicy = `hosts: [{defaultPool: tank, memory: %s}]
timezone: UTC
clusters:
  batch:
    reclaim: true
    guarantee: {etl: 1}
    shifts:
      - {from: "22:00", to: "06:00", guarantee: {etl: %[2]d}}
      - {from: "21:55", to: "22:00", guarantee: {etl: %[2]d}, warm: {etl: %[2]d}}
  dev:
    reclaim: true
    guarantee: {medium: 1}
    shifts: [{days: [mon, tue, wed, thu, fri], from: "08:00", to: "18:00", guarantee: {medium: 5}}]`

// The tables in the manual are this test's output.
func TestASimulatedWeek(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/week.md")
	require.NoError(t, err)
	peaks := map[string]int{"batch": 8, "dev": 6}
	const atPeaks = (8*16 + 6*12) * minutes / 60

	for name, c := range map[string]struct {
		arcFloor       int64
		policy         string
		fitted         map[string]int
		alsoUnmeasured bool
	}{
		"default settings": {
			arcFloor: 32 * nassim.GiB, policy: fmt.Sprintf(weekPolicy, "{}", 7),
			fitted: map[string]int{"batch": 5, "dev": 4}, alsoUnmeasured: true,
		},
		"a lower floor": {
			arcFloor: 24 * nassim.GiB, policy: fmt.Sprintf(weekPolicy, "{arcFloor: 24Gi}", 8),
			fitted: map[string]int{"batch": 5, "dev": 5},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var table strings.Builder
			row := func(name string, s strategy) *week {
				w := playWeek(t, c.arcFloor, s)
				fmt.Fprintf(&table, "| %s | %d | %d | %d | %.0f |\n", name, w.failed, w.underFloor, w.podMinutes, atPeaks-w.workerGiBHours)
				return w
			}
			cutToFit := fmt.Sprintf("cut to fit (%d + %d)", c.fitted["batch"], c.fitted["dev"])
			row("Static, each cluster at its peak (8 + 6)", strategy{least: peaks, most: peaks})
			row("Static, "+cutToFit, strategy{least: c.fitted, most: c.fitted})
			row("Autoscaler, max at the peaks (8 + 6)", strategy{most: peaks})
			row("Autoscaler, max "+cutToFit, strategy{most: c.fitted})
			headroom := []*week{row("Headroom", strategy{most: peaks, policy: c.policy})}
			if c.alsoUnmeasured {
				headroom = append(headroom, row("Headroom, with no live memory figures", strategy{most: peaks, policy: c.policy, noSamples: true}))
			}

			for _, w := range headroom {
				assert.Zero(t, w.failed)
				assert.GreaterOrEqual(t, w.nas.LowestARC(), c.arcFloor)
			}
			assert.True(t, strings.Contains(string(manual), table.String()), "docs/week.md should have:\n%s", table.String())
		})
	}
}
