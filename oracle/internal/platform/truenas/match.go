package truenas

import (
	"path"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/platform"
	"github.com/headroom-oracle/headroom/oracle/internal/platform/zfs"
)

// match pairs the host's VMs and zvols with Omni's orders, so that a machine which both show is charged once.
func (n *node) match(orders []platform.Order) (progress []platform.Progress, unordered []platform.Guest) {
	built := map[string]bool{}
	for _, zvol := range n.view.Zvols {
		if IsProviderZvol(zvol.Name) {
			built[path.Base(zvol.Name)] = true
		}
	}
	vms := indexVMs(n.view.VMs)
	progress = make([]platform.Progress, len(orders))
	for i, order := range orders {
		vm := vms.take(order, n.cfg.ProviderID)
		if vm != nil {
			progress[i].Guest = n.guest(vm)
		}
		if hasAllItsDisks := vm != nil && len(vm.Zvols) >= len(order.Shape.Disks); !hasAllItsDisks {
			progress[i].Unbuilt = unbuiltDisks(order, built)
		}
	}
	for i := range n.view.VMs {
		if !vms.taken[i] {
			unordered = append(unordered, n.guest(&n.view.VMs[i]))
		}
	}
	return progress, unordered
}

func (n *node) guest(vm *model.VM) platform.Guest {
	guest := platform.Guest{VM: vm}
	for _, name := range vm.Zvols {
		if zvol, exists := n.storage.Zvols[name]; exists {
			guest.Disks = append(guest.Disks, model.Disk{Pool: zfs.PoolOf(name), Size: zvol.Size})
		}
	}
	return guest
}

// unbuiltDisks returns the disks of an order that have no zvol yet. built holds the last elements of the provider's zvols.
func unbuiltDisks(order platform.Order, built map[string]bool) (missing []model.Disk) {
	if order.Request == "" {
		return order.Shape.Disks
	}
	for i, disk := range order.Shape.Disks {
		if !built[zvolName(order.Request, i)] {
			missing = append(missing, disk)
		}
	}
	return missing
}

// vmIndex finds the VM of a request, and hands each VM out once.
type vmIndex struct {
	vms                       []model.VM
	byRequest, byUUID, byName map[string]int
	taken                     []bool
}

func indexVMs(vms []model.VM) vmIndex {
	index := vmIndex{
		vms: vms, taken: make([]bool, len(vms)),
		byRequest: map[string]int{}, byUUID: map[string]int{}, byName: map[string]int{},
	}
	for i, vm := range vms {
		switch {
		case vm.Incus:
		case vm.RequestID != "":
			index.byRequest[vm.RequestID] = i
		default:
			// Old providers wrote no request ID. A name is not unique to one
			// request, so it is trusted only where there is nothing better.
			index.byUUID[vm.UUID] = i
			index.byName[vm.Name] = i
		}
	}
	return index
}

// take returns nil if the order has no VM.
func (x vmIndex) take(order platform.Order, providerID string) *model.VM {
	if order.Request == "" {
		return nil
	}
	i, found := x.byRequest[order.Request]
	if !found && order.UUID != "" {
		i, found = x.byUUID[order.UUID]
	}
	if !found {
		i, found = x.byName[vmName(providerID+"_"+order.Request)]
	}
	if !found {
		i, found = x.byName[vmName(order.Request)]
	}
	if !found || x.taken[i] {
		return nil
	}
	x.taken[i] = true
	return &x.vms[i]
}
