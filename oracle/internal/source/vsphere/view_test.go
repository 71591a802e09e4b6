package vsphere

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/headroom-oracle/headroom/internal/sim/vcentersim"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

func TestViewOfACluster(t *testing.T) {
	view := read(t, start(t, lab()))

	require.Equal(t, []string{"esx-a", "esx-b", "esx-c"}, each(view.Nodes, func(n model.NodeView) string { return n.Name }))
	node := view.Nodes[2]
	assert.Subset(t, node.Groups, []string{"lab/Resources", "lab/main/Resources", "/lab//lab/host/main/Resources"})
	node.Groups = nil
	assert.Equal(t, model.NodeView{Name: "esx-c", Balanced: true, Memory: 128 * model.GiB, Cores: 32, WithoutZFS: true}, node)

	assert.Equal(t, []model.VM{{
		Name: "db", State: model.VMRunning, CPUs: 4, Memory: 8 * model.GiB, Node: "esx-b",
		Disks: []model.Disk{{Pool: "san", Size: 100 * model.GiB}, {Pool: "san", Size: 20 * model.GiB}},
	}}, view.VMs)

	require.Len(t, view.Storages, 1)
	storage := view.Storages[0]
	storage.Aliases = nil
	assert.Equal(t, model.Storage{
		Name: "san", Type: "VMFS", Nodes: []string{"esx-a", "esx-b", "esx-c"}, Shared: true,
		Used: 153 * model.GiB, Available: 847 * model.GiB, Growth: 90 * model.GiB,
	}, storage)

	require.Len(t, view.Templates, 1)
	assert.Subset(t, view.Templates[0].Names, []string{"talos", "/lab/vm/talos"})
	assert.Equal(t, []model.Bytes{10 * model.GiB, 5 * model.GiB}, view.Templates[0].Disks)
	assert.True(t, view.SwapsToDisk)
	assert.NotEmpty(t, view.Version)
	assert.Empty(t, view.Warnings)
}

func TestHostsThatTakeNoVM(t *testing.T) {
	for want, change := range map[string]func(*mo.HostSystem){
		"is disconnected": func(h *mo.HostSystem) {
			h.Runtime.ConnectionState, h.Config, h.Summary.Hardware = "disconnected", nil, nil
		},
		"is not responding":      func(h *mo.HostSystem) { h.Runtime.ConnectionState = "notResponding" },
		"is in standby":          func(h *mo.HostSystem) { h.Runtime.ConnectionState, h.Runtime.PowerState = "notResponding", "standBy" },
		"is in maintenance mode": func(h *mo.HostSystem) { h.Runtime.InMaintenanceMode = true },
		"is in quarantine":       func(h *mo.HostSystem) { h.Runtime.InQuarantineMode = new(true) },

		"has not told vCenter its size": func(h *mo.HostSystem) { h.Summary.Hardware = nil },
	} {
		vCenter := start(t, lab())
		vcentersim.Edit(vCenter, "esx-b", change)
		assert.Equal(t, []string{"", want, ""}, each(read(t, vCenter).Nodes, func(n model.NodeView) string { return n.Problem }))
	}
}

func TestOnlyFullyAutomatedDRSBalances(t *testing.T) {
	for behavior, want := range map[types.DrsBehavior]bool{"": false, "manual": false, "partiallyAutomated": false, "fullyAutomated": true} {
		config := lab()
		config.Clusters[0].DRS = behavior
		assert.Equal(t, want, read(t, start(t, config)).Nodes[0].Balanced, behavior)
	}
}

func TestFailover(t *testing.T) {
	keptGiB := func(vCenter *vcentersim.VCenter) []float64 {
		return each(read(t, vCenter).Nodes, func(n model.NodeView) float64 { return float64(n.Failover) / float64(model.GiB) })
	}
	withHA := func(ha vcentersim.HA) *vcentersim.VCenter {
		config := lab()
		config.Clusters[0].HA, config.VMs = &ha, nil
		return start(t, config)
	}
	editHA := func(vCenter *vcentersim.VCenter, change func(*types.ClusterDasConfigInfo)) {
		vcentersim.Edit(vCenter, "main", func(c *mo.ClusterComputeResource) { change(&c.ConfigurationEx.(*types.ClusterConfigInfoEx).DasConfig) })
	}

	t.Run("a percentage", func(t *testing.T) {
		assert.Equal(t, []float64{16, 16, 32}, keptGiB(withHA(vcentersim.HA{MemoryPercent: 25})))
	})
	t.Run("a computed percentage covers the largest host", func(t *testing.T) {
		vCenter := withHA(vcentersim.HA{})
		editHA(vCenter, func(ha *types.ClusterDasConfigInfo) {
			ha.AdmissionControlPolicy = &types.ClusterFailoverResourcesAdmissionControlPolicy{MemoryFailoverResourcesPercent: 33}
		})
		assert.Equal(t, []float64{32, 32, 64}, keptGiB(vCenter))
	})
	t.Run("slots", func(t *testing.T) {
		assert.Equal(t, []float64{48, 48, 96}, keptGiB(withHA(vcentersim.HA{HostFailures: 2})))
	})
	t.Run("a host in maintenance is no reserve", func(t *testing.T) {
		vCenter := withHA(vcentersim.HA{HostFailures: 1})
		vcentersim.Edit(vCenter, "esx-c", func(h *mo.HostSystem) { h.Runtime.InMaintenanceMode = true })
		assert.Equal(t, []float64{32, 32, 0}, keptGiB(vCenter))
	})
	t.Run("what a full host cannot keep falls to the others", func(t *testing.T) {
		config := lab()
		config.Clusters[0].HA, config.VMs[1].Memory = &vcentersim.HA{MemoryPercent: 25}, 72*gib
		assert.Equal(t, []float64{24, 0, 48}, keptGiB(start(t, config)))
	})
	t.Run("DRS will move what a host has too much", func(t *testing.T) {
		config := lab()
		config.VMs[1].Memory = 70 * gib
		assert.Equal(t, []float64{2, 0, 4}, keptGiB(start(t, config)))
	})
	t.Run("a dedicated host", func(t *testing.T) {
		nodes := read(t, withHA(vcentersim.HA{FailoverHost: "esx-c"})).Nodes
		assert.Equal(t, []string{"", "", "is kept for failover by vSphere HA"}, each(nodes, func(n model.NodeView) string { return n.Problem }))
		assert.Zero(t, nodes[0].Failover)
	})
	t.Run("without admission control", func(t *testing.T) {
		vCenter := withHA(vcentersim.HA{MemoryPercent: 25})
		editHA(vCenter, func(ha *types.ClusterDasConfigInfo) { ha.AdmissionControlEnabled = new(false) })
		assert.Equal(t, []float64{0, 0, 0}, keptGiB(vCenter))
	})
}

func TestStatesOfVMs(t *testing.T) {
	for _, c := range []struct {
		connection types.VirtualMachineConnectionState
		power      types.VirtualMachinePowerState
		want       model.VMState
	}{
		{"connected", "suspended", model.VMSuspended},
		{"connected", "poweredOff", model.VMStopped},
		{"orphaned", "poweredOff", model.VMStopped},
		{"orphaned", "poweredOn", model.VMUnknown},
		{"inaccessible", "poweredOff", model.VMUnknown},
		{"disconnected", "poweredOn", model.VMUnknown},
	} {
		vCenter := start(t, lab())
		vcentersim.Edit(vCenter, "db", func(m *mo.VirtualMachine) { m.Runtime.ConnectionState, m.Runtime.PowerState = c.connection, c.power })
		assert.Equal(t, c.want, read(t, vCenter).VMs[0].State, c)
	}
}

func TestVMWithoutASizeIsAWarning(t *testing.T) {
	vCenter := start(t, lab())
	vcentersim.Edit(vCenter, "db", func(m *mo.VirtualMachine) {
		m.Config, m.Storage, m.Summary.Config, m.Runtime.ConnectionState = nil, nil, types.VirtualMachineConfigSummary{}, "inaccessible"
	})
	warnings := read(t, vCenter).Warnings
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], "(db), so their memory is not counted")
}

func TestVMThatStartsWithItsHostTakesRoom(t *testing.T) {
	config := lab()
	config.VMs[1].Power = "poweredOff"
	vCenter := start(t, config)
	require.False(t, read(t, vCenter).VMs[0].TakesRoom())
	vcentersim.Edit(vCenter, "esx-b", func(h *mo.HostSystem) {
		h.Config.AutoStart = &types.HostAutoStartManagerConfig{
			Defaults: &types.AutoStartDefaults{Enabled: new(true)}, PowerInfo: []types.AutoStartPowerInfo{{Key: h.Vm[0], StartAction: "PowerOn"}},
		}
	})
	assert.True(t, read(t, vCenter).VMs[0].TakesRoom())
}

func TestDeviceHasOneName(t *testing.T) {
	config := lab()
	config.Clusters[0].Hosts[2].Devices = []vcentersim.Device{{Address: "0000:3b:00.0", Label: "gpu"}, {Address: "0000:3c:00.0", Label: "gpu"}, {Address: "0000:5e:00.0"}}
	config.VMs[1].Labels = []string{"gpu"}
	vCenter := start(t, config)
	vcentersim.Edit(vCenter, "db", func(m *mo.VirtualMachine) {
		byAddress := types.VirtualDevice{Backing: &types.VirtualPCIPassthroughDeviceBackingInfo{Id: "0000:3c:00.0"}}
		m.Config.Hardware.Device = append(m.Config.Hardware.Device, &types.VirtualPCIPassthrough{VirtualDevice: byAddress})
	})
	view := read(t, vCenter)
	assert.Equal(t, map[string]int{"gpu": 2, "0000:5e:00.0": 1}, view.Nodes[1].Devices)
	assert.Equal(t, []string{"gpu", "gpu"}, view.VMs[0].Devices)
}
