package vsphere

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vmware/govmomi/find"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/headroom-oracle/headroom/internal/providerdata"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/source/remote"
)

// stockVCenter is govmomi's own inventory, with folders, nested pools, vApps and standalone hosts. All its VMs are off.
func stockVCenter(t *testing.T) (*vim25.Client, model.HostView) {
	stock := simulator.VPX()
	stock.Datacenter, stock.Folder, stock.Pool, stock.App, stock.Pod, stock.ClusterHost, stock.Machine, stock.Autostart = 2, 1, 1, 1, 1, 2, 1, false
	require.NoError(t, stock.Create())
	t.Cleanup(stock.Remove)
	server := stock.Service.NewServer()
	t.Cleanup(server.Close)
	client, err := vim25.NewClient(t.Context(), stock.Service)
	require.NoError(t, err)

	// The finder has more ways to a path that repeats a name, which nobody would write.
	top, err := find.NewFinder(client, false).Folder(t.Context(), "/F0")
	require.NoError(t, err)
	renaming, err := top.Rename(t.Context(), "sites")
	require.NoError(t, err)
	require.NoError(t, renaming.Wait(t.Context()))

	pool, err := find.NewFinder(client, false).ResourcePool(t.Context(), "/DC0/host/DC0_C0/Resources/DC0_C0_RP1")
	require.NoError(t, err)
	limited := types.DefaultResourceConfigSpec()
	limited.MemoryAllocation.Limit = new(int64(4096))
	_, err = pool.Create(t.Context(), "talos", limited)
	require.NoError(t, err)

	examination, err := remote.Host{API: api{}, Origin: "http://" + server.URL.Host, Access: remote.Access{Login: rightLogin}}.Examine(t.Context())
	require.NoError(t, err)
	return client, examination.View
}

// waysToWrite returns right and wrong ways to name an object: its ID, and each tail of its path.
func waysToWrite(id ref, path string) []string {
	ways := []string{id.Value, id.String(), path, path + "/"}
	for tail := path; strings.Contains(tail, "/"); {
		_, tail, _ = strings.Cut(tail, "/")
		ways = append(ways, tail, "./"+tail, tail+"/")
	}
	return ways
}

func machineOf(t *testing.T, format string, args ...any) providerdata.Machine {
	machine, err := providerdata.VSphere("{cpu: 1, memory: 2048, disk_size: 10, " + fmt.Sprintf(format, args...) + "}")
	require.NoError(t, err)
	return machine
}

// The provider finds objects with govmomi's finder, so that is the judge.
func TestNamesAreThoseThatTheProviderFinds(t *testing.T) {
	client, view := stockVCenter(t)
	ctx, finder := t.Context(), find.NewFinder(client, false)
	datacenters, err := finder.DatacenterList(ctx, "*")
	require.NoError(t, err)
	require.Len(t, datacenters, 2)

	hostsOf := func(datacenter, pool string) []string {
		dc, err := finder.Datacenter(ctx, datacenter)
		if err != nil {
			return nil
		}
		found, err := finder.SetDatacenter(dc).ResourcePool(ctx, pool)
		if err != nil {
			return nil
		}
		owner, err := found.Owner(ctx)
		require.NoError(t, err)
		hosts, err := object.NewComputeResource(client, owner.Reference()).Hosts(ctx)
		require.NoError(t, err)
		return each(hosts, func(h *object.HostSystem) string { return h.Name() })
	}
	var resolved int
	checkPool := func(datacenter, pool string) {
		group := machineOf(t, "datacenter: %q, resource_pool: %q", datacenter, pool).Group
		var nodes []string
		for _, node := range view.Nodes {
			if slices.Contains(node.Groups, group) {
				nodes = append(nodes, node.Name)
			}
		}
		assert.ElementsMatch(t, hostsOf(datacenter, pool), nodes, "datacenter %q, resource_pool %q", datacenter, pool)
		resolved += min(len(nodes), 1)
	}

	for _, dc := range datacenters {
		pools, err := finder.SetDatacenter(dc).ResourcePoolList(ctx, "*")
		require.NoError(t, err)
		clusters, err := finder.ComputeResourceList(ctx, "*")
		require.NoError(t, err)
		for _, way := range waysToWrite(dc.Reference(), dc.InventoryPath) {
			checkPool(way, pools[0].InventoryPath)
		}
		for _, pool := range pools {
			for _, way := range waysToWrite(pool.Reference(), pool.InventoryPath) {
				checkPool(dc.Name(), way)
			}
		}
		for _, cluster := range clusters {
			for _, way := range waysToWrite(cluster.Reference(), cluster.InventoryPath) {
				checkPool(dc.Name(), way)
			}
		}
		checkTemplatesAndDatastores(t, finder.SetDatacenter(dc), view)
	}
	assert.Greater(t, resolved, 50)
	require.Len(t, view.Warnings, 1)
	assert.Contains(t, view.Warnings[0], "have a memory limit (talos)")
}

func checkTemplatesAndDatastores(t *testing.T, finder *find.Finder, view model.HostView) {
	ctx := t.Context()
	vms, err := finder.VirtualMachineList(ctx, "*")
	require.NoError(t, err)
	for _, vm := range vms {
		for _, way := range waysToWrite(vm.Reference(), vm.InventoryPath) {
			_, err := finder.VirtualMachine(ctx, way)
			name := machineOf(t, "template: %q", way).Template
			assert.Equal(t, err == nil, slices.ContainsFunc(view.Templates, func(m model.Template) bool { return slices.Contains(m.Names, name) }), way)
		}
	}
	datastores, err := finder.DatastoreList(ctx, "*")
	require.NoError(t, err)
	for _, datastore := range datastores {
		i := slices.IndexFunc(view.Storages, func(s model.Storage) bool { return slices.Contains(s.Aliases, datastore.Reference().Value) })
		for _, way := range waysToWrite(datastore.Reference(), datastore.InventoryPath) {
			_, err := finder.Datastore(ctx, way)
			name := machineOf(t, "datastore: %q", way).Disks[0].Storage
			assert.Equal(t, err == nil, view.Storages[i].Name == name || slices.Contains(view.Storages[i].Aliases, name), way)
		}
	}
}
