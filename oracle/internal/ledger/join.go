package ledger

import (
	"fmt"
	"strings"
)

// charge is a Machine with what the arithmetic needs to know about it.
type charge struct {
	Machine
	// started says that its RAM is taken already, not still to be admitted.
	started bool
	incus   bool
	// unbuilt are the disks, of each machine, that the host does not show.
	unbuilt []Disk
	// kind is the same for holds that differ only in their count.
	kind string
}

// join pairs the host's VMs with Omni's orders, so that a machine which both
// show is charged once.
func (h *host) join() []charge {
	vms := indexVMs(h.view.VMs)
	charges := make([]charge, 0, len(h.view.VMs)+len(h.orders))
	add := func(o order) {
		c := charge{Machine: o.Machine, unbuilt: h.storage.unbuilt(o.Request, o.Shape.Disks)}
		c.Line = LinePending
		if vm, ok := vms.take(o, h.cfg.ProviderID); ok {
			c = h.withVM(c, vm)
		} else if h.cfg.Declared && o.uuid != "" && o.State != MachineDropped {
			if c.Line = LineVMs; c.State == MachineProvisioning {
				c.State = MachineState(VMRunning)
			}
		}
		charges = append(charges, c)
	}
	for _, o := range h.orders {
		add(o)
	}
	for _, g := range h.ghosts {
		add(g.order)
	}
	for i, vm := range h.view.VMs {
		if !vms.taken[i] && (vm.State != VMStopped || vm.Autostart) {
			charges = append(charges, h.withVM(charge{Machine: Machine{Count: 1, State: MachineProvisioning, Request: vm.RequestID}}, vm))
		}
	}
	return charges
}

// withVM moves c to the vms line, at the size that the VM really has.
func (h *host) withVM(c charge, vm VM) charge {
	if len(vm.Zvols) >= len(c.Shape.Disks) {
		c.unbuilt = nil
	}
	c.Name, c.Host, c.Line = vm.Name, h.cfg.Name, LineVMs
	c.Shape = Shape{
		CPUs: vm.CPUs, Memory: vm.Memory, MinMemory: vm.MinMemory,
		Disks: append(h.storage.disks(vm.Zvols), c.unbuilt...),
	}
	c.started, c.incus = vm.State != VMStopped, vm.Incus
	if c.State == MachineProvisioning {
		c.State = MachineState(vm.State)
	}
	return c
}

// vmIndex finds the VM of a request, and hands each VM out once.
type vmIndex struct {
	vms                       []VM
	byRequest, byUUID, byName map[string]int
	taken                     []bool
}

func indexVMs(vms []VM) vmIndex {
	x := vmIndex{
		vms: vms, taken: make([]bool, len(vms)),
		byRequest: map[string]int{}, byUUID: map[string]int{}, byName: map[string]int{},
	}
	for i, vm := range vms {
		switch {
		case vm.Incus:
		case vm.RequestID != "":
			x.byRequest[vm.RequestID] = i
		default:
			// Old providers wrote no request ID. A name is not unique to one
			// request, so it is trusted only where there is nothing better.
			x.byUUID[vm.UUID], x.byName[vm.Name] = i, i
		}
	}
	return x
}

func (x vmIndex) take(o order, providerID string) (VM, bool) {
	if o.Request == "" {
		return VM{}, false
	}
	i, ok := x.byRequest[o.Request]
	if !ok && o.uuid != "" {
		i, ok = x.byUUID[o.uuid]
	}
	if !ok {
		i, ok = x.byName[vmName(providerID+"_"+o.Request)]
	}
	if !ok {
		i, ok = x.byName[vmName(o.Request)]
	}
	if !ok || x.taken[i] {
		return VM{}, false
	}
	x.taken[i] = true
	return x.vms[i], true
}

// vmName is the name that the provider derives from id.
func vmName(id string) string {
	words := strings.FieldsFunc(id, func(c rune) bool {
		return (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9')
	})
	return "omni_" + strings.Join(words, "_")
}

// zvolName is the last element of the zvol that the provider makes for the
// nth disk of a request, the root disk being the 0th.
func zvolName(request string, n int) string {
	if n == 0 {
		return request
	}
	return fmt.Sprintf("%s-disk-%d", request, n)
}
