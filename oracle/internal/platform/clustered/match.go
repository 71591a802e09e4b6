package clustered

import (
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/platform"
)

// match finds each request's VM by its name. Of several with that name, the others belong to nobody and are charged by themselves.
func match(vms []model.VM, orders []platform.Order) (progress []platform.Progress, unordered []platform.Guest) {
	byName := make(map[string][]*model.VM, len(orders))
	for _, order := range orders {
		byName[order.Request] = nil
	}
	for i := range vms {
		if named, isWanted := byName[vms[i].Name]; isWanted && vms[i].Name != "" {
			byName[vms[i].Name] = append(named, &vms[i])
		}
	}

	isOrdered := make(map[*model.VM]bool, len(orders))
	for _, order := range orders {
		vm := likeliest(byName[order.Request], order)
		if vm == nil || isOrdered[vm] {
			progress = append(progress, platform.Progress{Unbuilt: order.Shape.Disks})
			continue
		}
		isOrdered[vm] = true
		progress = append(progress, progressOf(order, vm))
	}
	for i := range vms {
		if vm := &vms[i]; !isOrdered[vm] {
			unordered = append(unordered, platform.Guest{VM: vm, Disks: vm.Disks})
		}
	}
	return progress, unordered
}

// likeliest returns nil if each of the VMs has another UUID than the one that the provider reported.
func likeliest(named []*model.VM, order platform.Order) (found *model.VM) {
	for _, vm := range named {
		switch {
		case order.UUID != "" && vm.UUID == order.UUID:
			return vm
		case found == nil && (order.UUID == "" || vm.UUID == ""):
			found = vm
		}
	}
	return found
}

// progressOf takes a VM that does not run for one that may still grow, since a clone has its template's size at first.
func progressOf(order platform.Order, vm *model.VM) platform.Progress {
	if vm.State == model.VMRunning || order.IsLeaving() {
		return platform.Progress{Guest: platform.Guest{VM: vm, Disks: vm.Disks}}
	}
	wanted, whole := order.Shape, *vm
	whole.CPUs, whole.Memory = max(vm.CPUs, wanted.CPUs), max(vm.Memory, wanted.Memory)
	whole.HugePages = vm.HugePages || wanted.HugePages
	if len(wanted.Devices) > len(vm.Devices) {
		whole.Devices = wanted.Devices
	}
	if lacksDisks(vm.Disks, wanted.Disks) {
		return platform.Progress{Guest: platform.Guest{VM: &whole}, Unbuilt: wanted.Disks}
	}
	return platform.Progress{Guest: platform.Guest{VM: &whole, Disks: vm.Disks}}
}

func lacksDisks(has, wanted []model.Disk) bool {
	for i, disk := range wanted {
		if i >= len(has) || has[i].Size < disk.Size {
			return true
		}
	}
	return false
}
