package ledger_test

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/figures"
	"github.com/headroom-oracle/headroom/oracle/internal/hypervisors"
	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// fleetOf has on each host 50 VMs that Omni ordered, a class, and a cluster with a guarantee.
func fleetOf(hosts int, now time.Time) (*ledger.Ledger, model.OmniView, model.HostView) {
	cfg := model.Config{MaxAge: time.Hour, Omni: true, Policy: model.Policy{Clusters: map[string]model.ClusterPolicy{}}}
	omni, views := model.OmniView{Bootstrapped: now, AsOf: now}, map[string]model.HostView{}
	for i := range hosts {
		name := fmt.Sprint("h", i)
		cfg.Hosts = append(cfg.Hosts, model.HostConfig{Name: name, ProviderID: name, DefaultPool: "tank", CPURatio: 4})
		cfg.Clusters[name] = model.ClusterPolicy{Terms: model.Terms{Guarantee: map[string]int{name: 55}}}
		omni.Classes = append(omni.Classes, model.Class{Name: name, ProviderID: name, Shape: small.Shape})
		omni.Sets = append(omni.Sets, model.Set{ID: name, Cluster: name, Class: name, Count: 50})
		view := model.HostView{Began: now, Memory: 512 * model.GiB, Cores: 64, Pools: []model.Pool{{Name: "tank"}}, Datasets: []model.Dataset{{Name: "tank", Available: 10 * model.TiB}}}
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

// manyHosts is a ledger, with the views that it can be given again.
type manyHosts struct {
	*ledger.Ledger
	hosts int
	omni  model.OmniView
	view  model.HostView
}

// microsOf is the mean time of some work.
func microsOf(work func()) float64 {
	count, began := 0, time.Now()
	for ; time.Since(began) < 400*time.Millisecond; count++ {
		work()
	}
	return time.Since(began).Seconds() * 1e6 / float64(count)
}

// BenchmarkManyHosts prints each cost for one host, and for 1,000 as a ratio to that. A grant's write to disk is the same at any size, and is left out.
func BenchmarkManyHosts(b *testing.B) {
	now, request := time.Now(), model.Request{Kind: model.KindHold, Class: "h0", Count: 1, MinCount: 1, TTL: time.Hour}
	build := func(hosts int) (_ manyHosts, kibForEach float64) {
		before := heap()
		l, omni, view := fleetOf(hosts, now)
		return manyHosts{l, hosts, omni, view}, (heap() - before) / 1024 / float64(hosts)
	}
	one, oneKiB := build(1)
	many, manyKiB := build(1000)
	var f figures.Table
	f.Add("Memory for each host, KiB", oneKiB)
	f.Add("  Memory for each host, ratio", manyKiB/oneKiB)
	compare := func(name string, micros func(manyHosts) float64) {
		alone := f.Add(name+", µs", micros(one))
		f.Add("  "+name+", ratio", micros(many)/alone)
	}
	for range 5 {
		compare("A query", func(l manyHosts) float64 {
			return microsOf(func() { _, _ = l.FitClass("h0", "", now) })
		})
		compare("A grant and its release", func(l manyHosts) float64 {
			return microsOf(func() {
				r, err := l.Reserve("r", model.Origin{}, request, now)
				require.NoError(b, err)
				l.Release(r, now)
			})
		})
		compare("One host's view", func(l manyHosts) float64 {
			return microsOf(func() { l.ObserveHost("h0", l.view) })
		})
		compare("Omni's view, for each host", func(l manyHosts) float64 {
			return microsOf(func() { l.ObserveOmni(l.omni, now) }) / float64(l.hosts)
		})
	}
	f.Print(b)
}
