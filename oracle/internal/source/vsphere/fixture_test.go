package vsphere

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/headroom-oracle/headroom/internal/sim/vcentersim"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/source/remote"
)

const gib = vcentersim.GiB

var rightLogin = remote.Login{User: vcentersim.User, Secret: vcentersim.Password}

// lab has three hosts under DRS, a template, and one VM that runs.
func lab() vcentersim.Config {
	return vcentersim.Config{
		Clusters: []vcentersim.Cluster{{Datacenter: "lab", Name: "main", DRS: types.DrsBehaviorFullyAutomated, Hosts: []vcentersim.Host{
			{Name: "esx-c", Memory: 128 * gib, Threads: 32},
			{Name: "esx-a", Memory: 64 * gib, Threads: 16},
			{Name: "esx-b", Memory: 64 * gib, Threads: 16},
		}}},
		Datastores: []vcentersim.Datastore{{Name: "san", Hosts: []string{"esx-a", "esx-b", "esx-c"}, Size: 1000 * gib, Files: 100 * gib}},
		VMs: []vcentersim.VM{
			{Name: "talos", Host: "esx-a", Datastore: "san", CPUs: 2, Memory: 2 * gib, Disks: []vcentersim.Disk{{Size: 10 * gib}, {Size: 5 * gib}}, IsTemplate: true},
			{Name: "db", Host: "esx-b", Datastore: "san", CPUs: 4, Memory: 8 * gib, Disks: []vcentersim.Disk{{Size: 100 * gib, Thin: true}, {Size: 20 * gib}}, Power: "poweredOn"},
		},
	}
}

func start(t *testing.T, config vcentersim.Config) *vcentersim.VCenter {
	t.Helper()
	vCenter, err := vcentersim.Start(config)
	require.NoError(t, err)
	t.Cleanup(vCenter.Close)
	return vCenter
}

func connect(t *testing.T, vCenter *vcentersim.VCenter, login remote.Login) remote.Session {
	s := api{}.Connect(&remote.Conn{Origin: vCenter.URL, Client: vCenter.Client()}, login, slog.New(slog.DiscardHandler))
	t.Cleanup(s.Close)
	return s
}

func read(t *testing.T, vCenter *vcentersim.VCenter) model.HostView {
	t.Helper()
	view, err := connect(t, vCenter, rightLogin).Read(t.Context())
	require.NoError(t, err)
	return view
}

// calls lists the names of the methods that were called, in order.
func calls(vCenter *vcentersim.VCenter) (names []string) {
	for _, exchange := range vCenter.Exchanges() {
		_, body, _ := strings.Cut(exchange.Request, "<Body><")
		name, _, _ := strings.Cut(body, " ")
		names = append(names, name)
	}
	return names
}

func each[Item, Part any](items []Item, part func(Item) Part) (parts []Part) {
	for _, item := range items {
		parts = append(parts, part(item))
	}
	return parts
}
