package nassim

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/google/uuid"
)

const (
	bootTouch     = 512 * MiB
	leastVMMemory = 20 * MiB
	mostVCPUs     = 255
)

var vmNamePattern = regexp.MustCompile(`^[A-Za-z0-9_]+$`)

// State is what a guest is really doing, whatever libvirt can tell.
type State string

// Running and suspended guests hold RAM.
const (
	Stopped   State = "STOPPED"
	Running   State = "RUNNING"
	Suspended State = "SUSPENDED"
)

func (s State) active() bool { return s == Running || s == Suspended }

// VM is a libvirt guest.
type VM struct {
	ID          int    // assigned by the host
	Name        string // letters, digits and underscores
	Description string
	UUID        string // default: a random one
	Memory      int64  // whole MiB
	MinMemory   int64  // whole MiB; 0 for no balloon
	VCPUs       int    // sockets; default 1
	Cores       int    // default 1
	Threads     int    // default 1
	Autostart   bool
	Bootloader  string   // UEFI or UEFI_CSM; empty for the default, UEFI
	Disks       []string // zvol names
	PCIDevices  []string
	State       State // default Stopped
	Touched     int64 // RAM in use; a guest touches 512 MiB when it boots
}

func (vm *VM) clone() VM {
	c := *vm
	c.Disks, c.PCIDevices = slices.Clone(vm.Disks), slices.Clone(vm.PCIDevices)
	return c
}

func (n *NAS) boot(vm *VM) {
	n.domains[vm.ID] = true
	vm.State, vm.Touched = Running, min(bootTouch, vm.Memory)
	if len(vm.PCIDevices) > 0 {
		vm.Touched = vm.Memory // passthrough locks every page
	}
}

func (n *NAS) populateGuests() error {
	for _, spec := range n.cfg.VMs {
		vm, err := n.defineVM(spec)
		if err != nil {
			return fmt.Errorf("VM %q: %w", spec.Name, err)
		}
		if spec.State.active() {
			n.boot(vm)
			vm.State, vm.Touched = spec.State, max(vm.Touched, min(spec.Touched, vm.Memory))
		}
	}
	for _, spec := range n.cfg.Instances {
		if err := n.defineInstance(spec); err != nil {
			return fmt.Errorf("instance %q: %w", spec.Name, err)
		}
	}
	n.observeMemory()
	return nil
}

func (n *NAS) defineVM(spec VM) (*VM, *Error) {
	vm := spec.clone()
	vm.VCPUs, vm.Cores, vm.Threads = cmp.Or(vm.VCPUs, 1), cmp.Or(vm.Cores, 1), cmp.Or(vm.Threads, 1)
	switch {
	case !slices.Contains([]string{"", "UEFI", "UEFI_CSM"}, vm.Bootloader):
		return nil, invalid("vm_create.bootloader", "Input should be 'UEFI_CSM' or 'UEFI'")
	case !vmNamePattern.MatchString(vm.Name):
		return nil, invalid("vm_create.name", "Only alphanumeric characters and underscores are allowed.")
	case n.findVM(vm.Name) != nil:
		return nil, &Error{Errno: EEXIST, Field: "vm_create.name", Reason: "This name already exists."}
	case vm.Memory < leastVMMemory || vm.Memory%MiB != 0:
		return nil, invalid("vm_create.memory", "%d bytes is not a whole number of MiB from 20 up", vm.Memory)
	case vm.MinMemory != 0 && vm.MinMemory < leastVMMemory || vm.MinMemory > vm.Memory || vm.MinMemory%MiB != 0:
		return nil, invalid("vm_create.min_memory", "Minimum memory must be whole MiB, from 20 up to the memory")
	case min(vm.VCPUs, vm.Cores, vm.Threads) < 1 || vm.VCPUs*vm.Cores*vm.Threads > mostVCPUs:
		return nil, invalid("vm_create.vcpus", "Between 1 and %d vcpus are supported", mostVCPUs)
	}
	n.lastVMID++
	vm.ID, vm.UUID = n.lastVMID, cmp.Or(vm.UUID, uuid.NewString())
	vm.State, vm.Touched = Stopped, 0
	n.vms = append(n.vms, &vm)
	return &vm, nil
}

func (n *NAS) findVM(name string) *VM {
	if i := slices.IndexFunc(n.vms, func(vm *VM) bool { return vm.Name == name }); i >= 0 {
		return n.vms[i]
	}
	return nil
}

func (n *NAS) changeVM(method, name string, apply func(*VM) *Error) error {
	return n.change(method, name, func() *Error {
		vm := n.findVM(name)
		if vm == nil {
			return refuse(ENOENT, "VM %s does not exist", name)
		}
		return apply(vm)
	})
}

// CreateVM defines a VM, which checks neither the host's RAM nor its CPUs. If spec is active it
// is then started; a VM that the start gate refuses stays defined.
func (n *NAS) CreateVM(spec VM) error {
	err := n.change("vm.create", spec.Name, func() *Error {
		vm, err := n.defineVM(spec)
		if err == nil {
			n.publish(event{Msg: "added", Collection: "vm.query", ID: vm.ID, Fields: n.vmRow(vm)})
		}
		return err
	})
	if err != nil || !spec.State.active() {
		return err
	}
	if err := n.StartVM(spec.Name); err != nil {
		return err
	}
	if err := n.Touch(spec.Name, spec.Touched); err != nil || spec.State == Running {
		return err
	}
	return n.SuspendVM(spec.Name)
}

// AttachDisk gives a VM a zvol. As on TrueNAS, vm.query subscribers are not told.
func (n *NAS) AttachDisk(name, zvol string) error {
	return n.changeVM("vm.device.create", name, func(vm *VM) *Error {
		if d := n.datasets[zvol]; d == nil || !d.isVolume() {
			return refuse(ENOENT, "Zvol %s does not exist", zvol)
		}
		vm.Disks = append(vm.Disks, zvol)
		return nil
	})
}

// StartVM starts a VM if it passes TrueNAS's memory gate, and fails with ENOMEM if not.
func (n *NAS) StartVM(name string) error {
	return n.changeVM("vm.start", name, func(vm *VM) *Error { return n.start(vm, false) })
}

// StartVMOvercommitted starts a VM whatever RAM is left, and takes the shortfall off the ARC's maximum.
func (n *NAS) StartVMOvercommitted(name string) error {
	return n.changeVM("vm.start", name, func(vm *VM) *Error { return n.start(vm, true) })
}

func (n *NAS) start(vm *VM, overcommit bool) *Error {
	shortfall := cmp.Or(vm.MinMemory, vm.Memory) - n.availableForGuests(false)
	switch {
	case n.faults.libvirtDown:
		return refuse(EFAULT, "Failed to connect to libvirt")
	case vm.State.active():
		return refuse(EFAULT, "VM %s is already running", vm.Name)
	case shortfall > 0 && !overcommit:
		return refuse(ENOMEM, "Cannot guarantee memory for guest %s", vm.Name)
	}
	for _, disk := range vm.Disks {
		if d := n.datasets[disk]; d != nil && !n.usable(d) {
			return refuse(EFAULT, "VM will not start as DISK Device: /dev/zvol/%s is not available", disk)
		}
	}
	n.memory.arcMax = max(n.cfg.ARCMin, n.memory.arcMax-max(0, shortfall))
	n.boot(vm)
	n.publishLifecycle(vm)
	return nil
}

// SuspendVM pauses a running VM, which keeps its RAM.
func (n *NAS) SuspendVM(name string) error { return n.moveVM("vm.suspend", name, Running, Suspended) }

// ResumeVM continues a suspended VM.
func (n *NAS) ResumeVM(name string) error { return n.moveVM("vm.resume", name, Suspended, Running) }

func (n *NAS) moveVM(method, name string, from, to State) error {
	return n.changeVM(method, name, func(vm *VM) *Error {
		if vm.State != from {
			return refuse(EFAULT, "VM %s is %s, not %s", name, vm.State, from)
		}
		vm.State = to
		n.publishLifecycle(vm)
		return nil
	})
}

// StopVM powers a VM off, if it is on.
func (n *NAS) StopVM(name string) error {
	return n.changeVM("vm.stop", name, func(vm *VM) *Error {
		n.powerOff(vm)
		return nil
	})
}

func (n *NAS) powerOff(vm *VM) {
	if !vm.State.active() {
		return
	}
	vm.State, vm.Touched = Stopped, 0
	n.memory.arcMax = min(n.cfg.ARCMax, n.memory.arcMax+vm.Memory)
	n.publishLifecycle(vm)
}

// DeleteVM powers a VM off and removes it. Its zvols stay.
func (n *NAS) DeleteVM(name string) error {
	return n.changeVM("vm.delete", name, func(vm *VM) *Error {
		n.powerOff(vm)
		n.vms = slices.DeleteFunc(n.vms, func(other *VM) bool { return other == vm })
		n.publish(event{Msg: "removed", Collection: "vm.query", ID: vm.ID})
		return nil
	})
}

// VM finds a VM by name.
func (n *NAS) VM(name string) (VM, bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if vm := n.findVM(name); vm != nil {
		return vm.clone(), true
	}
	return VM{}, false
}

// VMs lists the VMs, oldest first.
func (n *NAS) VMs() []VM {
	n.mu.Lock()
	defer n.mu.Unlock()
	vms := make([]VM, len(n.vms))
	for i, vm := range n.vms {
		vms[i] = vm.clone()
	}
	return vms
}
