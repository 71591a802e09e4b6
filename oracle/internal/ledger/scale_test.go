package ledger_test

import (
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/oracle/internal/hypervisors"
	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// fleetOf has on each host 50 VMs that Omni ordered, a class, and a cluster with a guarantee.
func fleetOf(hosts int, now time.Time) (*ledger.Ledger, model.OmniView, model.NodeView) {
	cfg := model.Config{MaxAge: time.Hour, Omni: true, Policy: model.Policy{Clusters: map[string]model.ClusterPolicy{}}}
	omni, views := model.OmniView{Bootstrapped: now, AsOf: now}, map[string]model.NodeView{}
	for i := range hosts {
		name := fmt.Sprint("h", i)
		cfg.Hosts = append(cfg.Hosts, model.HostConfig{Name: name, ProviderID: name, DefaultPool: "tank", CPURatio: 4})
		cfg.Clusters[name] = model.ClusterPolicy{Terms: model.Terms{Guarantee: map[string]int{name: 55}}}
		omni.Classes = append(omni.Classes, model.Class{Name: name, ProviderID: name, Shape: small.Shape})
		omni.Sets = append(omni.Sets, model.Set{ID: name, Cluster: name, Class: name, Count: 50})
		view := model.NodeView{Began: now, Memory: 512 * model.GiB, Cores: 64, Pools: []model.Pool{{Name: "tank"}}, Datasets: []model.Dataset{{Name: "tank", Available: 10 * model.TiB}}}
		for vm := range 50 {
			id := fmt.Sprint(name, "-", vm)
			omni.Requests = append(omni.Requests, model.MachineRequest{ID: id, Set: name, ProviderID: name, Shape: small.Shape})
			view.Zvols = append(view.Zvols, thick("tank/omni-vms/"+id, 40*model.GiB))
			view.VMs = append(view.VMs, model.VM{Name: id, RequestID: id, State: model.VMRunning, CPUs: 2, Memory: 4 * model.GiB, Zvols: []string{"tank/omni-vms/" + id}})
		}
		views[name] = view
	}
	l := ledger.New(cfg, hypervisors.Platform, time.Time{}, nil)
	l.ObserveOmni(omni, now)
	for name, view := range views {
		l.ObserveHost(name, view)
	}
	return l, omni, views["h0"]
}

func heap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// BenchmarkManyHosts prints each cost for one host, and as a ratio to that. A grant's write to disk is the same at any size, and is left out.
func BenchmarkManyHosts(b *testing.B) {
	now, request := time.Now(), model.Request{Kind: model.KindHold, Class: "h0", Count: 1, MinCount: 1, TTL: time.Hour}
	base := map[string]float64{}
	for _, hosts := range []int{1, 100, 1000} {
		report := func(name, unit string, values ...float64) {
			slices.Sort(values)
			if hosts == 1 {
				base[name] = values[len(values)/2]
			}
			fmt.Printf("%4d hosts, %-22s %8.1f %-3s  %.2f× (%.2f to %.2f)\n", hosts, name, values[len(values)/2], unit,
				values[len(values)/2]/base[name], values[0]/base[name], values[len(values)-1]/base[name])
		}
		measure := func(name string, per int, work func()) {
			var micros []float64
			for range 5 {
				count, began := 0, time.Now()
				for ; time.Since(began) < 400*time.Millisecond; count++ {
					work()
				}
				micros = append(micros, time.Since(began).Seconds()*1e6/float64(count*per))
			}
			report(name, "µs", micros...)
		}
		before := heap()
		l, omni, view := fleetOf(hosts, now)
		report("memory per host", "KiB", (heap()-before)/1024/float64(hosts))
		measure("query", 1, func() { _, _ = l.FitClass("h0", "", now) })
		measure("grant and release", 1, func() {
			r, err := l.Reserve("r", model.Origin{}, request, now)
			require.NoError(b, err)
			l.Release(r, now)
		})
		measure("one host's read", 1, func() { l.ObserveHost("h0", view) })
		measure("Omni's view per host", hosts, func() { l.ObserveOmni(omni, now) })
	}
	b.ReportMetric(0, "ns/op")
}
