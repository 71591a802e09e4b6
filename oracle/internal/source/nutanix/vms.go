package nutanix

import (
	"cmp"
	"slices"
	"strings"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// describe gives a VM that is off no node, since AHV picks one each time that it starts.
func (vm vmRow) describe(names names) model.VM {
	cpus := model.Times(int64(max(vm.Sockets, 0))*int64(max(vm.Cores, 1)), int64(max(vm.Threads, 1)))
	guest := model.VM{Name: vm.Name, UUID: strings.ToLower(vm.BIOSUUID), State: vm.state(), CPUs: cpus, Memory: max(vm.Memory, 0)}
	if !vm.isOff() {
		guest.Node = names.nodes[vm.Host.ID]
	}
	for _, disk := range vm.ownDisks() {
		container := disk.Backing.Container.ID
		guest.Disks = append(guest.Disks, model.Disk{Pool: cmp.Or(names.storages[container], container), Size: disk.Backing.Size})
	}
	guest.Devices, _ = vm.wholeGPUs()
	guest.Passthrough = len(vm.GPUs) > 0
	return guest
}

func (vm vmRow) state() model.VMState {
	switch vm.PowerState {
	case "ON":
		return model.VMRunning
	case "OFF":
		return model.VMStopped
	case "PAUSED":
		return model.VMSuspended
	default:
		return model.VMUnknown
	}
}

// ownDisks leaves out volume groups. The root disk comes first: the provider puts it at SCSI 0, and the list has no order.
func (vm vmRow) ownDisks() []diskRow {
	disks := filter(vm.Disks, func(disk diskRow) bool { return disk.Backing.Size > 0 })
	rank := func(disk diskRow) int {
		if disk.Address.Bus == "SCSI" {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(disks, func(a, b diskRow) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Address.Index, b.Address.Index))
	})
	return disks
}

// vmsOn lists those that hold memory and devices on a host.
func (c *cluster) vmsOn(host hostRow) []vmRow {
	return filter(c.vms, func(vm vmRow) bool { return !vm.isOff() && vm.Host.ID == host.ID })
}
