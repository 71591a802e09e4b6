package vcentersim

import (
	"slices"

	"github.com/vmware/govmomi/vim25/types"
)

// compatibleHosts knows nothing of devices, which the provider adds only after the clone has its host.
func (c *cluster) compatibleHosts(d *datastore, cpus int32) []*host {
	return slices.DeleteFunc(slices.Clone(c.hosts), func(h *host) bool {
		return !h.isWorking() || h.isKeptForFailover() || !d.isMountedOn(h) || cpus > int32(h.Threads)
	})
}

// hostByDRS picks any host with room. If none has, it picks any on which the VM can start at all.
func (v *VCenter) hostByDRS(m *vm) *host {
	able := slices.DeleteFunc(m.host.cluster.compatibleHosts(m.datastore, m.CPUs), func(h *host) bool {
		_, hasDevices := v.freeDevices(h, m.Labels)
		return !hasDevices
	})
	roomy := slices.DeleteFunc(slices.Clone(able), func(h *host) bool { return v.memoryOn(h)+m.Memory > h.Memory })
	for _, hosts := range [][]*host{roomy, able} {
		if len(hosts) > 0 {
			return hosts[v.random.IntN(len(hosts))]
		}
	}
	return m.host
}

// memoryOn includes suspended VMs, which come back where they were.
func (v *VCenter) memoryOn(h *host) (total int64) {
	for _, m := range v.vms {
		if m.host == h && m.Power != types.VirtualMachinePowerStatePoweredOff {
			total += m.Memory
		}
	}
	return total
}

// freeDevices finds a device on the host for each label.
func (v *VCenter) freeDevices(h *host, labels []string) (addresses []string, ok bool) {
	var taken []string
	for _, m := range v.vms {
		if m.host == h {
			taken = append(taken, m.addresses...)
		}
	}
	for _, label := range labels {
		i := slices.IndexFunc(h.Devices, func(d Device) bool { return d.Label == label && !slices.Contains(taken, d.Address) })
		if i < 0 {
			return nil, false
		}
		taken, addresses = append(taken, h.Devices[i].Address), append(addresses, h.Devices[i].Address)
	}
	return addresses, true
}
