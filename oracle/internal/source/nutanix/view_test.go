package nutanix

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/sim/nutanixsim"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

func TestViewOfOneCluster(t *testing.T) {
	c := lab()
	c.OtherUse = 100 * gib
	c.Hosts[0].InMaintenance = true
	c.VMs = []nutanixsim.VM{
		{Name: "db", Memory: 16 * gib, Sockets: 2, Cores: 3, Host: "ahv-1", Disks: []nutanixsim.Disk{
			{Container: "vms", Size: 40 * gib, Written: 10 * gib}, {Container: "vms", Size: 200 * gib, Written: 50 * gib},
		}},
		{Name: "off", Memory: 8 * gib, Disks: []nutanixsim.Disk{{Container: "vms", Size: 20 * gib}}},
	}
	s := start(t, c)
	view := s.read()

	slices.SortFunc(view.VMs, func(a, b model.VM) int { return strings.Compare(a.Name, b.Name) })
	for i := range view.VMs {
		assert.Len(t, view.VMs[i].UUID, 36)
		view.VMs[i].UUID = ""
	}
	groups := []string{"lab", s.ClusterID(0)}
	assert.Equal(t, model.HostView{
		Version: "Prism Central 7.3 (experimental)",
		Nodes: []model.NodeView{
			{Name: "ahv-1", Groups: groups, Balanced: true, Memory: 128 * model.GiB, Cores: 48, WithoutZFS: true},
			{Name: "ahv-2", Groups: groups, Balanced: true, Memory: 128 * model.GiB, Cores: 32, WithoutZFS: true, Problem: "is in maintenance"},
		},
		VMs: []model.VM{
			{Name: "db", State: model.VMRunning, CPUs: 6, Memory: 16 * model.GiB, Node: "ahv-1", Disks: []model.Disk{
				{Pool: "vms", Size: 40 * model.GiB}, {Pool: "vms", Size: 200 * model.GiB},
			}},
			{Name: "off", State: model.VMStopped, CPUs: 1, Memory: 8 * model.GiB, Disks: []model.Disk{{Pool: "vms", Size: 20 * model.GiB}}},
		},
		// Two copies of 60 GiB are written, and two of 200 GiB may still be.
		Storages: []model.Storage{{
			Name: "vms", Aliases: []string{"vms", s.ContainerID(0, "vms")}, Type: "container", Nodes: []string{"ahv-1", "ahv-2"},
			Shared: true, Backing: s.ClusterID(0), Used: 220 * model.GiB, Available: 3780 * model.GiB, Growth: 400 * model.GiB, Copies: 2,
		}},
	}, view)
	for _, call := range s.TakeCalls() {
		assert.True(t, strings.HasPrefix(call, "GET "), call)
	}
}

func TestJoinTokenIsNotKept(t *testing.T) {
	s := start(t, lab())
	require.NoError(t, s.Build("request", "{cpu: 1, cores: 2, memory_mb: 2048, disk_gb: 20, cluster_name: lab, container_name: vms}"))
	view := s.read()
	require.Equal(t, []string{"request"}, namesOfVMs(view))
	assert.NotContains(t, fmt.Sprint(view, s.session.sightings), nutanixsim.JoinToken)
}

func TestRepeatedNamesAreToldApart(t *testing.T) {
	edge := lab()
	edge.Name, edge.Hosts[0].Name = "edge", "no host name"
	edge.VMs = []nutanixsim.VM{{Name: "web", Memory: gib, Host: "ahv-1", Disks: []nutanixsim.Disk{{Container: "vms", Size: gib}}}}
	view := start(t, lab(), edge).read()

	var nodes []string
	for _, node := range view.Nodes {
		nodes = append(nodes, node.Name)
	}
	assert.True(t, slices.IsSorted(nodes))
	assert.Len(t, slices.Compact(nodes), 4)
	assert.Contains(t, nodes, "ahv-2")
	assert.NotContains(t, nodes, "no host name")
	assert.Equal(t, []string{"edge/vms", "lab/vms"}, []string{view.Storages[0].Name, view.Storages[1].Name})
	assert.Contains(t, view.Storages[0].Aliases, "vms")
	assert.Contains(t, view.Storages[0].Nodes, view.VMs[0].Node)
	assert.Equal(t, "edge/vms", view.VMs[0].Disks[0].Pool)
}

func TestNameOfTwoClustersChoosesNeither(t *testing.T) {
	view := start(t, lab(), lab()).read()
	require.Len(t, view.Nodes, 4)
	for _, node := range view.Nodes {
		assert.NotContains(t, node.Groups, "lab")
	}
	assert.NotEqual(t, view.Storages[0].Name, view.Storages[1].Name)
}

func TestNodesThatTakeNoVM(t *testing.T) {
	for want, change := range map[string]func(*hostRow){
		"":                                     func(*hostRow) {},
		"is disconnected":                      func(h *hostRow) { h.Hypervisor.Connection = "DISCONNECTED" },
		"is in maintenance":                    func(h *hostRow) { h.Maintenance = "entering_maintenance_mode" },
		`is in the state "HA_FAILOVER_SOURCE"`: func(h *hostRow) { h.Hypervisor.State = "HA_FAILOVER_SOURCE" },
		`is in the state ""`:                   func(h *hostRow) { h.Hypervisor.State = "" },
		`has the status "TO_BE_REMOVED"`:       func(h *hostRow) { h.Status = "TO_BE_REMOVED" },
		"is degraded":                          func(h *hostRow) { h.IsDegraded = true },
		"reports no memory or no CPUs":         func(h *hostRow) { h.Memory = 0 },
	} {
		host := hostRow{Memory: model.GiB, Threads: 2}
		host.Hypervisor.State = "ACROPOLIS_NORMAL"
		change(&host)
		assert.Equal(t, want, new(cluster).problemOf(host))
	}
}

func TestOnlyAVMThatIsOffGivesUpItsNode(t *testing.T) {
	known := names{nodes: map[string]string{"id": "ahv-1"}}
	for power, want := range map[string]model.VM{
		"OFF":          {State: model.VMStopped},
		"PAUSED":       {State: model.VMSuspended, Node: "ahv-1"},
		"UNDETERMINED": {State: model.VMUnknown, Node: "ahv-1"},
	} {
		// The one disk stands for a volume group, and has no size.
		vm := vmRow{PowerState: power, Host: reference{"id"}, Disks: []diskRow{{}}}
		assert.Equal(t, want, vm.describe(known), power)
	}
}

func TestUnreachableClusterStopsNoOther(t *testing.T) {
	edge := lab()
	edge.Name, edge.IsUnreachable = "edge", true
	view := start(t, lab(), edge).read()
	assert.Len(t, view.Nodes, 2)
	assert.Contains(t, view.Warnings, `cluster "edge" cannot be reached by Prism Central, so nothing fits there: check its connection`)
}

func TestCapsAndReservationsOfContainers(t *testing.T) {
	c := lab()
	c.Containers = []nutanixsim.Container{
		{Name: "capped", ReplicationFactor: 2, Advertised: 300 * gib},
		{Name: "kept", ReplicationFactor: 3, Reserved: 500 * gib},
		{Name: "plain", ReplicationFactor: 2},
	}
	c.VMs = []nutanixsim.VM{{Name: "db", Disks: []nutanixsim.Disk{{Container: "capped", Size: 100 * gib}, {Container: "kept", Size: 100 * gib}}}}
	s := start(t, c)
	// The disks may grow to 500 GiB of the pool, and 1,200 GiB more are kept for one container.
	assert.Equal(t, map[string]model.Bytes{"capped": 400 * model.GiB, "kept": 3500 * model.GiB, "plain": 2300 * model.GiB}, roomIn(s.read()))

	s.Hide("capped", "plain")
	assert.Equal(t, map[string]model.Bytes{"kept": 3400 * model.GiB}, roomIn(s.read()), "a hidden container counts with three copies")
}

// roomIn is what each storage of one pool has left once all disks are full.
func roomIn(view model.HostView) map[string]model.Bytes {
	room := map[string]model.Bytes{}
	for _, storage := range view.Storages {
		room[storage.Name] = storage.Available
		for _, peer := range view.Storages {
			room[storage.Name] -= peer.Growth
		}
	}
	return room
}

func TestHostThatOnlyServesStorageIsNoNode(t *testing.T) {
	s := start(t, lab())
	s.answer("/hosts", http.StatusOK, `{"metadata": {"totalAvailableResults": 2}, "data": [
		{"extId": "1", "hostName": "disks", "hostType": "STORAGE_ONLY"}, {"extId": "2", "hostName": "both", "hostType": "HYPER_CONVERGED"}]}`)
	view := s.read()
	require.Len(t, view.Nodes, 1)
	assert.Equal(t, []string{"both"}, view.Storages[0].Nodes)
}

func TestWithoutStatisticsOfVMsTheirDisksCountAsEmpty(t *testing.T) {
	c := lab()
	c.VMs = []nutanixsim.VM{{Name: "db", Memory: gib, Host: "ahv-1", Disks: []nutanixsim.Disk{{Container: "vms", Size: 100 * gib, Written: 90 * gib}}}}
	s := start(t, c)
	s.answer(vmStatsPath, http.StatusForbidden, "")
	view := s.read()
	assert.Equal(t, 200*model.GiB, view.Storages[0].Growth)
	assert.Contains(t, strings.Join(view.Warnings, "\n"), "what VMs have written is not known")

	s.Intercept(nil)
	view = s.read()
	assert.Equal(t, 20*model.GiB, view.Storages[0].Growth)
	assert.Empty(t, view.Warnings)
}

func TestWithoutStatisticsOfThePoolNoDiskFits(t *testing.T) {
	s := start(t, lab())
	s.answer(newClusterStatsPath, http.StatusOK, `{"data": {"freePhysicalStorageBytes": [{"timestamp": "2026-01-01T00:00:00Z"}]}}`)
	assert.Contains(t, s.read().Storages[0].Problem, "has no recent statistics")
}

func TestHAReserveIsOneNodeAndComesOutOfFreeMemory(t *testing.T) {
	c := lab()
	c.ReservesForHA = true
	c.VMs = []nutanixsim.VM{{Name: "db", Memory: 64 * gib, Host: "ahv-1"}}
	s := start(t, c)
	view := s.read()
	// The nodes have 32 and 96 GiB free, of which a whole node's 96 must stay so.
	assert.Equal(t, []model.Bytes{24 * model.GiB, 72 * model.GiB}, []model.Bytes{view.Nodes[0].Failover, view.Nodes[1].Failover})
	assert.Empty(t, view.Warnings)

	s.session.spareNodes = 1
	assert.Zero(t, s.read().Nodes[1].Failover, "spareNodes keeps the same room")
}

func TestOlderAPIDoesNotTellTheHAReserve(t *testing.T) {
	s := startWith(t, nutanixsim.Config{Clusters: []nutanixsim.Cluster{lab()}})
	view := s.read()
	assert.Equal(t, 4000*model.GiB, view.Storages[0].Available)
	assert.Contains(t, strings.Join(view.Warnings, "\n"), "does not tell its HA reserve without the v4.3 API")

	s.TakeCalls()
	s.session.spareNodes = 1
	assert.Empty(t, s.read().Warnings)
	assert.Zero(t, s.callsTo(newClusterStatsPath+s.ClusterID(0)))

	s.skew = newAPIRetry
	s.read()
	assert.Equal(t, 1, s.callsTo(newClusterStatsPath+s.ClusterID(0)))
}

func TestIdleClusterDoesNotTellTheHAReserve(t *testing.T) {
	c := lab()
	c.ReservesForHA = true
	assert.Contains(t, strings.Join(start(t, c).read().Warnings, "\n"), "does not tell its HA reserve while no VM runs")
}

func TestGPUs(t *testing.T) {
	c := lab()
	c.Hosts[0].GPUs, c.Hosts[1].GPUs = []string{"T4", "T4", "T4"}, []string{"T4", "L40", "T4"}
	c.VMs = []nutanixsim.VM{
		{Name: "whole", Memory: gib, Host: "ahv-2", GPUs: []string{"T4"}},
		{Name: "part", Memory: gib, Host: "ahv-2", VGPU: "T4-2Q"},
	}
	s := start(t, c)
	view := s.read()
	assert.Equal(t, map[string]int{"T4": 2, "L40": 1}, view.Nodes[0].Devices)
	assert.Equal(t, map[string]int{"T4": 1}, view.Nodes[1].Devices, "beside a vGPU, no card is free")
	assert.Equal(t, []string{"T4"}, view.VMs[slices.Index(namesOfVMs(view), "whole")].Devices)

	s.answer("gpu-profiles", http.StatusOK, `{"data": [{"extId": "1", "physicalGpuConfig": {"deviceName": "T4"}}], "metadata": {"totalAvailableResults": 1}}`)
	view = s.read()
	assert.Equal(t, map[string]int{"T4": 2}, view.Nodes[0].Devices)
	assert.Contains(t, strings.Join(view.Warnings, "\n"), "no physical GPU profile has (L40)")
}
