package scenario

import (
	"fmt"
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
	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
)

const (
	minutes     = 7 * 24 * 60
	bootTime    = 3
	idleTime    = 10
	retryTime   = 5
	podsPerNode = 4
	arcFloor    = 32 * nassim.GiB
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

func (w *week) add(cluster string, now int) bool {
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
	if builder.Build(name, fmt.Sprintf("{cpus: %d, memory: %d, disk_size: %d}", shape.CPUs, shape.Memory/ledger.MiB, shape.Disks[0].Size/ledger.GiB)) != nil {
		w.failed, w.retry[cluster] = w.failed+1, now+retryTime
		_ = builder.Remove(name)
		return false
	}
	w.nas.TouchAll()
	w.nodes[cluster] = append(w.nodes[cluster], node{name, now + bootTime, now + bootTime})
	return true
}

func (w *week) remove(t *testing.T, cluster, name string) {
	require.NoError(t, providersim.Builder{NAS: w.nas, DefaultPool: "tank"}.Remove(name))
	w.nodes[cluster] = slices.DeleteFunc(w.nodes[cluster], func(n node) bool { return n.name == name })
	if w.oracle != nil {
		w.oracle.remove(name)
	}
}

func (w *week) minute(t *testing.T, now int, cluster string, load *demand, least, most int) {
	pinned := min(load.wanted[now]+load.forgotten[now], len(w.nodes[cluster]))
	if w.oracle != nil {
		least = w.oracle.Share(cluster, w.oracle.now).Warm[classOf[cluster]]
		owed, _ := w.oracle.owed(cluster)
		for _, name := range owed {
			w.remove(t, cluster, name)
		}
	}
	for len(w.nodes[cluster]) < min(max(load.wanted[now], least), most) && now >= w.retry[cluster] && w.add(cluster, now) {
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
		w.workerGiBHours += float64(sizes[classOf[cluster]].Memory/ledger.GiB) / 60
		if now >= n.ready {
			ready++
		}
	}
	w.podMinutes += max(load.wanted[now]-ready, 0) * podsPerNode
}

func playWeek(t *testing.T, withOracle bool, least, most map[string]int) *week {
	host := demo.NAS()
	host.VMs = append(host.VMs, nassim.VM{Name: "control_planes", VCPUs: 8, Memory: 16 * nassim.GiB, State: nassim.Running})
	nas, err := nassim.Start(host)
	require.NoError(t, err)
	defer nas.Close()
	nas.TouchAll()
	w := &week{nas: nas, nodes: map[string][]node{}, retry: map[string]int{}}
	if withOracle {
		w.oracle = newSite(loadPolicy(t, `hosts: [{}]
timezone: UTC
clusters:
  batch: {reclaim: true, guarantee: {etl: 1}, shifts: [{from: "22:00", to: "06:00", guarantee: {etl: 8}}, {from: "21:55", to: "22:00", warm: {etl: 8}, guarantee: {etl: 8}}]}
  dev: {reclaim: true, guarantee: {medium: 1}, shifts: [{days: [mon, tue, wed, thu, fri], from: "08:00", to: "18:00", guarantee: {medium: 5}}]}`), ledger.Bytes(host.Memory))
		for _, vm := range host.VMs {
			w.oracle.nas.VMs = append(w.oracle.nas.VMs, ledger.VM{Name: vm.Name, State: ledger.VMRunning, CPUs: int64(vm.VCPUs), Memory: ledger.Bytes(vm.Memory)})
		}
	}
	load := drawLoad()
	for now := range minutes {
		if withOracle {
			w.oracle.at(monday.Add(time.Duration(now) * time.Minute))
		}
		for _, cluster := range []string{"dev", "batch"} {
			w.minute(t, now, cluster, load[cluster], least[cluster], most[cluster])
		}
		if nas.ARC() < arcFloor {
			w.underFloor++
		}
	}
	return w
}

// The table in the manual is this test's output.
func TestASimulatedWeek(t *testing.T) {
	fitted, peaks := map[string]int{"batch": 5, "dev": 5}, map[string]int{"batch": 8, "dev": 6}
	const atPeaks = (8*16 + 6*12) * minutes / 60
	var table strings.Builder
	row := func(name string, w *week) {
		fmt.Fprintf(&table, "| %s | %d | %d | %d | %.0f |\n", name, w.failed, w.underFloor, w.podMinutes, atPeaks-w.workerGiBHours)
	}
	row("Static, each cluster at its peak (8 + 6)", playWeek(t, false, peaks, peaks))
	row("Static, cut to fit (5 + 5)", playWeek(t, false, fitted, fitted))
	row("Autoscaler, max at the peaks (8 + 6)", playWeek(t, false, nil, peaks))
	row("Autoscaler, max cut to fit (5 + 5)", playWeek(t, false, nil, fitted))
	headroom := playWeek(t, true, nil, peaks)
	row("Headroom", headroom)

	assert.Zero(t, headroom.failed)
	assert.Zero(t, headroom.underFloor)
	manual, err := os.ReadFile("../../../docs/benchmarks.md")
	require.NoError(t, err)
	assert.True(t, strings.Contains(string(manual), table.String()), "docs/benchmarks.md should have:\n%s", table.String())
}
