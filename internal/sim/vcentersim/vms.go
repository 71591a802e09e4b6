package vcentersim

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
)

type vm struct {
	VM
	object    *mo.VirtualMachine
	host      *host
	datastore *datastore
	// addresses are those of the devices that it has while it runs, one for each of its Labels.
	addresses       []string
	created, booted *time.Time
	// isBuilt says that the provider made it.
	isBuilt bool
}

func (v *VCenter) addOldVM(config VM) {
	h := v.host(config.Host)
	i := slices.IndexFunc(v.datastores, func(d *datastore) bool { return d.Name == config.Datastore && d.isMountedOn(h) })
	m := v.addVM(config, h, v.datastores[i])
	if m.isRunning() {
		m.addresses, _ = v.freeDevices(h, m.Labels)
		m.booted = v.now()
		v.show(m)
	}
}

func (v *VCenter) addVM(config VM, h *host, d *datastore) *vm {
	config.Power = cmp.Or(config.Power, types.VirtualMachinePowerStatePoweredOff)
	m := &vm{VM: config, object: &mo.VirtualMachine{}, host: h, datastore: d, created: v.now()}
	folder := h.cluster.datacenter.vmFolder
	v.register(m.object, "VirtualMachine", "vm-", m.Name, folder.Self, &folder.ChildEntity)
	v.vms = append(v.vms, m)
	v.show(m)
	return m
}

func (m *vm) isRunning() bool { return m.Power == types.VirtualMachinePowerStatePoweredOn }

// reservation is all of the memory of a VM with a device, which vSphere demands.
func (m *vm) reservation() int64 {
	if len(m.Labels) > 0 {
		return m.Memory
	}
	return 0
}

// usage has the swap file as committed only while the VM runs.
func (m *vm) usage() types.VirtualMachineUsageOnDatastore {
	var committed, uncommitted int64
	for _, disk := range m.Disks {
		written := disk.Size
		if disk.Thin {
			written /= 10
		}
		committed += written
		uncommitted += disk.Size - written
	}
	if swap := m.Memory - m.reservation(); m.isRunning() {
		committed += swap
	} else if !m.IsTemplate {
		uncommitted += swap
	}
	d := m.datastore
	return types.VirtualMachineUsageOnDatastore{Datastore: d.object.Self, Committed: d.stored(committed), Uncommitted: d.stored(uncommitted)}
}

// show makes the API tell of a VM as it is now.
func (v *VCenter) show(m *vm) {
	object, home := m.object, m.datastore.object.Self
	object.Datastore = []ref{home}
	object.Config = &types.VirtualMachineConfigInfo{
		Name: m.Name, Template: m.IsTemplate, CreateDate: m.created,
		Hardware:    types.VirtualHardware{NumCPU: m.CPUs, MemoryMB: int32(m.Memory / MiB), Device: m.devices()},
		ExtraConfig: []types.BaseOptionValue{&types.OptionValue{Key: "guestinfo.talos.config", Value: JoinToken}},
	}
	object.Summary.Config = types.VirtualMachineConfigSummary{
		Name: m.Name, Template: m.IsTemplate, VmPathName: fmt.Sprintf("[%s] %s/%[2]s.vmx", m.datastore.Name, m.Name),
		NumCpu: m.CPUs, MemorySizeMB: int32(m.Memory / MiB), MemoryReservation: int32(m.reservation() / MiB),
	}
	object.Storage = &types.VirtualMachineStorageInfo{PerDatastoreUsage: []types.VirtualMachineUsageOnDatastore{m.usage()}}
	object.Runtime = types.VirtualMachineRuntimeInfo{
		Host: &m.host.object.Self, PowerState: m.Power, BootTime: m.booted, ConnectionState: types.VirtualMachineConnectionStateConnected,
	}
	if m.host.Disconnected {
		object.Runtime.ConnectionState = types.VirtualMachineConnectionStateDisconnected
	}
	for _, h := range v.hosts {
		h.object.Vm = slices.DeleteFunc(h.object.Vm, func(id ref) bool { return id == object.Self })
	}
	m.host.object.Vm = append(m.host.object.Vm, object.Self)
}

func (m *vm) devices() []types.BaseVirtualDevice {
	devices := []types.BaseVirtualDevice{&types.VirtualVmxnet3{}}
	for i, disk := range m.Disks {
		file := types.VirtualDeviceFileBackingInfo{FileName: fmt.Sprintf("[%s] %s/%d.vmdk", m.datastore.Name, m.Name, i), Datastore: &m.datastore.object.Self}
		devices = append(devices, &types.VirtualDisk{
			VirtualDevice: types.VirtualDevice{
				Key: int32(2000 + i), Backing: &types.VirtualDiskFlatVer2BackingInfo{VirtualDeviceFileBackingInfo: file, ThinProvisioned: new(disk.Thin)},
			},
			CapacityInKB: disk.Size / 1024, CapacityInBytes: disk.Size,
		})
	}
	for i, label := range m.Labels {
		backing := &types.VirtualPCIPassthroughDynamicBackingInfo{CustomLabel: label}
		if i < len(m.addresses) {
			backing.AssignedId = m.addresses[i]
		}
		devices = append(devices, &types.VirtualPCIPassthrough{VirtualDevice: types.VirtualDevice{Key: int32(13000 + i), Backing: backing}})
	}
	return devices
}
