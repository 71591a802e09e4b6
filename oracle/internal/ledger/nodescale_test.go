package ledger_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/figures"
	"github.com/headroom-oracle/headroom/oracle/internal/hypervisors"
	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// largeCluster has 32 Proxmox nodes with 2,000 VMs that Omni ordered. Its class and terms are like those of fleetOf.
func largeCluster(now time.Time) manyHosts {
	const nodes, guests = 32, 2000
	shape := small.Shape
	shape.Disks = []model.Disk{{Selector: `storageType == "lvmthin"`, Size: 40 * model.GiB}}
	cfg := model.Config{
		MaxAge: time.Hour, Omni: true, Hosts: []model.HostConfig{{Name: "h0", ProviderID: "h0", Platform: "proxmox", CPURatio: 4}},
		Policy: model.Policy{Clusters: map[string]model.ClusterPolicy{"h0": {Terms: model.Terms{Guarantee: map[string]int{"h0": guests + 5}}}}},
	}
	omni := model.OmniView{
		Bootstrapped: now, AsOf: now,
		Classes: []model.Class{{Name: "h0", ProviderID: "h0", Shape: shape}}, Sets: []model.Set{{ID: "h0", Cluster: "h0", Class: "h0", Count: guests}},
	}
	view, shared := model.HostView{Began: now, Pins: true}, model.Storage{Name: "ceph", Type: "rbd", Shared: true, Available: 100 * model.TiB}
	for i := range nodes {
		name := fmt.Sprintf("node%02d", i)
		view.Nodes, shared.Nodes = append(view.Nodes, model.NodeView{Name: name, Memory: 512 * model.GiB, Cores: 64}), append(shared.Nodes, name)
		view.Storages = append(view.Storages, model.Storage{Name: "local-lvm", Type: "lvmthin", Nodes: []string{name}, Available: 10 * model.TiB})
	}
	view.Storages = append(view.Storages, shared)
	for i := range guests {
		id := fmt.Sprint("h0-", i)
		omni.Requests = append(omni.Requests, model.MachineRequest{ID: id, Set: "h0", ProviderID: "h0", Shape: shape})
		view.VMs = append(view.VMs, model.VM{
			Name: id, Node: view.Nodes[i%nodes].Name, State: model.VMRunning, CPUs: 2, Memory: 4 * model.GiB,
			Disks: []model.Disk{{Pool: "local-lvm", Size: 40 * model.GiB}},
		})
	}
	l := ledger.New(cfg, hypervisors.Platform, time.Time{}, nil)
	l.ObserveOmni(omni, now)
	l.ObserveHost("h0", view)
	return manyHosts{l, 1, omni, view}
}

// BenchmarkManyNodes prints each cost for one TrueNAS host with 50 VMs, and for a large cluster as a ratio to that.
func BenchmarkManyNodes(b *testing.B) {
	now, request := time.Now(), model.Request{Kind: model.KindHold, Class: "h0", Count: 1, MinCount: 1, TTL: time.Hour}
	l, omni, view := fleetOf(1, now)
	nas, cluster := manyHosts{l, 1, omni, view}, largeCluster(now)
	var f figures.Table
	compare := func(name string, work func(manyHosts)) {
		alone := f.Add(name+", µs", microsOf(func() { work(nas) }))
		f.Add("  "+name+", ratio", microsOf(func() { work(cluster) })/alone)
	}
	for range 5 {
		compare("A query", func(l manyHosts) { _, _ = l.FitClass("h0", "", now) })
		compare("A grant and its release", func(l manyHosts) {
			r, err := l.Reserve("r", model.Origin{}, request, now)
			require.NoError(b, err)
			l.Release(r, now)
		})
		compare("The host's view", func(l manyHosts) { l.ObserveHost("h0", l.view) })
		compare("Omni's view", func(l manyHosts) { l.ObserveOmni(l.omni, now) })
		compare("The debts", func(l manyHosts) { l.Debts(now) })
	}
	f.Print(b)
}
