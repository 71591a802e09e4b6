package nassim

import (
	"cmp"
	"errors"
	"math"
	"slices"
)

// arcSysFree is the RAM that OpenZFS 2.3 and 2.4 keep free on Linux, as arc_set_sys_free has it.
// TrueNAS leaves the tunable alone.
func arcSysFree(allMemory int64) int64 {
	watermark := int64(math.Sqrt(float64(allMemory/KiB*16))) * KiB
	watermark = min(max(watermark, 128*KiB), 256*MiB)
	boosted := watermark + watermark*150/100
	return 3*boosted + allMemory/32
}

type memoryState struct {
	apps      int64
	arc       int64 // its size at the last change of the host
	arcMax    int64 // starts with overcommit lower it
	lowestARC int64
	exhausted bool
}

// unclaimed is the RAM left for the ARC and the free list. Pages that no guest has touched are part of it.
func (n *NAS) unclaimed() int64 {
	left := n.cfg.Memory - n.cfg.SystemUse - n.memory.apps
	for _, vm := range n.vms {
		if vm.State.active() {
			left -= vm.Touched + n.cfg.VMOverhead
		}
	}
	for _, instance := range n.instances {
		if instance.State.active() {
			left -= instance.Touched
			if !instance.Container {
				left -= n.cfg.VMOverhead
			}
		}
	}
	return left
}

// arcSize is that of a busy cache. It shrinks when less than KeptFree is free, and grows only
// while a 32nd of its own size is free on top of that (arc_no_grow_shift).
func (n *NAS) arcSize() int64 {
	room := n.unclaimed() - n.cfg.KeptFree
	shrunk, grown := min(n.memory.arc, room), room/33*32
	return max(n.cfg.ARCMin, min(n.memory.arcMax, max(shrunk, grown)))
}

// freeMemory is what ZFS takes to be free.
func (n *NAS) freeMemory() int64 { return max(0, n.unclaimed()-n.arcSize()) }

// memAvailable is the kernel's MemAvailable. Of the ARC it counts only the reclaimable slabs.
func (n *NAS) memAvailable() int64 {
	return n.freeMemory() + min(n.cfg.ReclaimableSlabs, n.arcSize())
}

// availableForGuests is vm.get_available_memory. Only ballooned-out RAM is held back, so a guest
// without min_memory is charged no more than it has touched.
func (n *NAS) availableForGuests(overcommit bool) int64 {
	available := int64(float64(n.memAvailable())*0.9) + n.arcSize() - n.cfg.ARCMin
	if overcommit {
		return available
	}
	for _, vm := range n.vms {
		if vm.State.active() && vm.MinMemory > 0 {
			available -= vm.Memory - max(vm.MinMemory, vm.Touched)
		}
	}
	return max(0, available)
}

// memoryUsage is vm.get_memory_usage as 26 has it. It asks libvirt, and passes on whatever goes wrong.
func (n *NAS) memoryUsage(_ *session, p params) (any, error) {
	var id int
	if err := p.decode(&id); err != nil {
		return nil, err
	}
	i := slices.IndexFunc(n.vms, func(vm *VM) bool { return vm.ID == id })
	switch {
	case i < 0:
		return nil, &Error{Errno: ENOENT, Field: "id", Reason: "VM does not exist"}
	case n.faults.libvirtDown:
		return nil, errors.New("Failed to open libvirt connection: Connection refused") //nolint:staticcheck // These are TrueNAS's words.
	case !n.domains[id]:
		return nil, errors.New("'NoneType' object has no attribute 'memoryStats'")
	case !n.vms[i].State.active():
		return nil, errors.New("Requested operation is not valid: domain is not running") //nolint:staticcheck // These are libvirt's words.
	}
	vm := n.vms[i]
	return max(cmp.Or(vm.MinMemory, vm.Memory), vm.Touched), nil
}

func (n *NAS) observeMemory() {
	n.memory.arc = n.arcSize()
	n.memory.lowestARC = min(n.memory.lowestARC, n.memory.arc)
	n.memory.exhausted = n.memory.exhausted || n.unclaimed() < n.cfg.ARCMin
}

// ARC is the size of the ZFS cache now.
func (n *NAS) ARC() (size int64) {
	n.locked(func() { size = n.arcSize() })
	return size
}

// LowestARC is the smallest that the cache has been since Start.
func (n *NAS) LowestARC() (size int64) {
	n.locked(func() { size = n.memory.lowestARC })
	return size
}

// RanOutOfMemory tells whether a real kernel would at some point have had to kill a process.
func (n *NAS) RanOutOfMemory() (exhausted bool) {
	n.locked(func() { exhausted = n.memory.exhausted })
	return exhausted
}

// SetAppMemory sets the RAM that apps use, on top of Config.SystemUse.
func (n *NAS) SetAppMemory(size int64) {
	n.locked(func() {
		n.memory.apps = max(0, size)
		n.observeMemory()
	})
}

// Touch has an active VM use size bytes of its RAM, or all it has. A guest never hands pages back.
func (n *NAS) Touch(name string, size int64) error {
	return n.changeVM("touch", name, func(vm *VM) *Error {
		if !vm.State.active() {
			return refuse(EFAULT, "VM %s is not running", name)
		}
		vm.Touched = max(vm.Touched, min(size, vm.Memory))
		return nil
	})
}

// TouchAll has every active guest use all of its RAM, which is the load that a grant must survive.
func (n *NAS) TouchAll() {
	n.locked(func() {
		for _, vm := range n.vms {
			if vm.State.active() {
				vm.Touched = vm.Memory
			}
		}
		for _, instance := range n.instances {
			if instance.State.active() && !instance.Container {
				instance.Touched = instance.limit()
			}
		}
		n.observeMemory()
	})
}
