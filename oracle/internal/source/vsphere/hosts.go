package vsphere

import (
	"cmp"
	"slices"
	"strings"

	"github.com/vmware/govmomi/vim25/types"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/source"
)

// host is an ESXi host.
type host struct {
	memory  model.Bytes
	threads int64
	// problem is as in a model.NodeView.
	problem string
	vms     []ref
	// autostarts are the VMs that it starts as it boots.
	autostarts []ref
	// devices has the name of each device that can be passed through, by its PCI address.
	devices map[string]string
}

func readHost(v *values) host {
	hardware := get[types.HostHardwareSummary](v, "summary.hardware")
	h := host{memory: model.Bytes(max(hardware.MemorySize, 0)), threads: int64(max(hardware.NumCpuThreads, 0)), vms: v.refs("vm"), devices: map[string]string{}}
	if h.problem = hostProblem(v); h.problem == "" && (h.memory == 0 || h.threads == 0) {
		h.problem = "has not told vCenter its size"
	}
	for _, info := range get[types.ArrayOfHostPciPassthruInfo](v, "config.pciPassthruInfo").HostPciPassthruInfo {
		// A device gets one name only, or it could be promised once under each.
		if device := info.GetHostPciPassthruInfo(); device.PassthruEnabled && device.PassthruActive {
			h.devices[device.Id] = cmp.Or(device.HardwareLabel, device.Id)
		}
	}
	if autostart := get[types.HostAutoStartManagerConfig](v, "config.autoStart"); autostart.Defaults != nil && isTrue(autostart.Defaults.Enabled) {
		for _, entry := range autostart.PowerInfo {
			if strings.EqualFold(entry.StartAction, "powerOn") {
				h.autostarts = append(h.autostarts, entry.Key)
			}
		}
	}
	return h
}

func hostProblem(v *values) string {
	power := get[types.HostSystemPowerState](v, "runtime.powerState")
	connection := get[types.HostSystemConnectionState](v, "runtime.connectionState")
	switch {
	case power == types.HostSystemPowerStateStandBy:
		return "is in standby"
	case connection == types.HostSystemConnectionStateNotResponding:
		return "is not responding"
	case connection != types.HostSystemConnectionStateConnected:
		return "is disconnected"
	case power == types.HostSystemPowerStatePoweredOff:
		return "is powered off"
	case get[bool](v, "runtime.inMaintenanceMode"):
		return "is in maintenance mode"
	case get[bool](v, "runtime.inQuarantineMode"):
		return "is in quarantine"
	}
	return ""
}

// nodeNames names a host by its ID if its own name cannot be a node's, or is another's too.
func (all *inventory) nodeNames() map[ref]string {
	count := map[string]int{}
	for id := range all.hosts {
		count[all.name(id)]++
	}
	names := make(map[ref]string, len(all.hosts))
	for id := range all.hosts {
		if names[id] = all.name(id); count[names[id]] > 1 || !source.IsNodeName(names[id]) {
			names[id] = id.Value
		}
	}
	return names
}

func (all *inventory) nodes(names map[ref]string) (nodes []model.NodeView) {
	groups, failovers := all.groups(), all.failovers()
	for id, h := range all.hosts {
		owner := all.entities[id].parent
		c := all.clusters[owner]
		node := model.NodeView{
			Name: names[id], Problem: h.problem, Groups: groups[owner], Balanced: c.isBalanced,
			Memory: h.memory, Cores: h.threads, Failover: failovers[id], WithoutZFS: true,
		}
		if slices.Contains(c.failoverHosts, id) {
			node.Problem = cmp.Or(node.Problem, "is kept for failover by vSphere HA")
		}
		for _, name := range h.devices {
			if node.Devices == nil {
				node.Devices = map[string]int{}
			}
			node.Devices[name]++
		}
		nodes = append(nodes, node)
	}
	slices.SortFunc(nodes, func(a, b model.NodeView) int { return cmp.Compare(a.Name, b.Name) })
	return nodes
}
