package vsphere

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/vmware/govmomi/vim25/types"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// vm is a virtual machine or a template.
type vm struct {
	isTemplate bool
	host       ref
	state      model.VMState
	cpus       int64
	memory     model.Bytes
	// created and booted are zero where vCenter does not say.
	created, booted time.Time

	// disks are in the order of the VM's devices, so the first is the one that the provider enlarges.
	disks []disk
	// swap is the size of its swap file, on the one of its datastores that has the name home.
	swap       model.Bytes
	home       string
	datastores []ref
	usage      []types.VirtualMachineUsageOnDatastore

	devices []device
}

type disk struct {
	datastore ref
	size      model.Bytes
	// isRaw marks a mapped LUN, which takes no room on the datastore.
	isRaw bool
}

// device is one that is passed through. One that is chosen by its label has an address only while the VM runs.
type device struct{ address, label string }

func readVM(v *values) vm {
	m := vm{
		isTemplate: get[bool](v, "summary.config.template"), host: get[ref](v, "runtime.host"), state: stateOf(v),
		cpus: int64(max(get[int32](v, "summary.config.numCpu"), 0)), memory: mebibytes(get[int32](v, "summary.config.memorySizeMB")),
		created: v.time("config.createDate"), booted: v.time("runtime.bootTime"), datastores: v.refs("datastore"),
		usage: get[types.ArrayOfVirtualMachineUsageOnDatastore](v, "storage.perDatastoreUsage").VirtualMachineUsageOnDatastore,
	}
	if !m.isTemplate {
		m.swap = max(m.memory-mebibytes(get[int32](v, "summary.config.memoryReservation")), 0)
	}
	// The path is like "[datastore] folder/name.vmx".
	m.home, _, _ = strings.Cut(strings.TrimPrefix(get[string](v, "summary.config.vmPathName"), "["), "] ")

	for _, attached := range get[types.ArrayOfVirtualDevice](v, "config.hardware.device").VirtualDevice {
		switch attached := attached.(type) {
		case *types.VirtualDisk:
			m.disks = append(m.disks, readDisk(attached))
		case *types.VirtualPCIPassthrough:
			switch backing := attached.Backing.(type) {
			case *types.VirtualPCIPassthroughDeviceBackingInfo:
				m.devices = append(m.devices, device{address: backing.Id})
			case *types.VirtualPCIPassthroughDynamicBackingInfo:
				m.devices = append(m.devices, device{address: backing.AssignedId, label: backing.CustomLabel})
			}
		}
	}
	return m
}

func mebibytes(count int32) model.Bytes { return model.MiB.Times(int64(max(count, 0))) }

func readDisk(attached *types.VirtualDisk) disk {
	d := disk{size: max(model.Bytes(attached.CapacityInBytes), model.KiB.Times(max(attached.CapacityInKB, 0)))}
	if backing, ok := attached.Backing.(types.BaseVirtualDeviceFileBackingInfo); ok {
		if datastore := backing.GetVirtualDeviceFileBackingInfo().Datastore; datastore != nil {
			d.datastore = *datastore
		}
	}
	_, d.isRaw = attached.Backing.(*types.VirtualDiskRawDiskMappingVer1BackingInfo)
	return d
}

// stateOf trusts the power state only while vCenter can see the VM. An orphan is one that its host is known not to have.
func stateOf(v *values) model.VMState {
	power := get[types.VirtualMachinePowerState](v, "runtime.powerState")
	connection := get[types.VirtualMachineConnectionState](v, "runtime.connectionState")
	switch {
	case connection == types.VirtualMachineConnectionStateOrphaned && power == types.VirtualMachinePowerStatePoweredOff:
		return model.VMStopped
	case connection != types.VirtualMachineConnectionStateConnected:
		return model.VMUnknown
	case power == types.VirtualMachinePowerStatePoweredOn:
		return model.VMRunning
	case power == types.VirtualMachinePowerStateSuspended:
		return model.VMSuspended
	case power == types.VirtualMachinePowerStatePoweredOff:
		return model.VMStopped
	}
	return model.VMUnknown
}

func (all *inventory) autostarts(id ref) bool {
	return slices.Contains(all.hosts[all.vms[id].host].autostarts, id)
}

func (all *inventory) takesRoom(id ref) bool {
	guest := model.VM{State: all.vms[id].state, Autostart: all.autostarts(id)}
	return !all.vms[id].isTemplate && guest.TakesRoom()
}

// guests returns the VMs, and the names of those that may hold memory which cannot be charged.
//
// No VM gets a UUID. Talos may report it with its bytes in another order than vCenter, and then a request would not find its VM.
func (all *inventory) guests(nodeNames, storageNames map[ref]string) (guests []model.VM, uncounted []string) {
	for _, id := range inOrder(all, all.vms) {
		m := all.vms[id]
		if m.isTemplate {
			continue
		}
		h, hasHost := all.hosts[m.host]
		guest := model.VM{
			Name: all.name(id), State: m.state, Autostart: all.autostarts(id),
			CPUs: m.cpus, Memory: m.memory, Node: nodeNames[m.host], Passthrough: len(m.devices) > 0,
		}
		if guest.TakesRoom() && (!hasHost || m.memory == 0) {
			uncounted = append(uncounted, guest.Name)
		}
		for _, d := range m.disks {
			if storage, isListed := storageNames[d.datastore]; isListed && !d.isRaw {
				guest.Disks = append(guest.Disks, model.Disk{Pool: storage, Size: d.size})
			}
		}
		for _, d := range m.devices {
			if name := cmp.Or(h.devices[d.address], d.label); name != "" {
				guest.Devices = append(guest.Devices, name)
			}
		}
		slices.Sort(guest.Devices)
		if hasHost {
			guests = append(guests, guest)
		}
	}
	return guests, uncounted
}
