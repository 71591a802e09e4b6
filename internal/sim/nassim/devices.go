package nassim

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// VMDeviceRead opens vm.device.nic_attach_choices.
const VMDeviceRead Role = "VM_DEVICE_READ"

func (n *NAS) interfaceChoices() any {
	choices := row{}
	for _, name := range n.cfg.Interfaces {
		choices[name] = name
	}
	return choices
}

// AttachNIC gives a VM a NIC on one of the host's interfaces, or on none. The NIC shows in no reply.
func (n *NAS) AttachNIC(name, hostInterface string) error {
	return n.changeVM("vm.device.create", name, func(*VM) *Error {
		if hostInterface != "" && !slices.Contains(n.cfg.Interfaces, hostInterface) {
			return invalid("vm_device_create.attributes.nic_attach", "Not a valid choice.")
		}
		return nil
	})
}

// listInstanceDevices is virt.instance.device_list.
func (n *NAS) listInstanceDevices(_ *session, p params) (any, error) {
	var name string
	if err := p.decode(&name); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(n.instances, func(instance *Instance) bool { return instance.Name == name }) {
		return nil, &Error{Errno: ENOENT, Field: "id", Reason: "VirtInstance " + name + " does not exist"}
	}
	devices := []row{{"name": "eth0", "dev_type": "NIC", "network": "incusbr0", "readonly": true}}
	for _, zvol := range slices.Sorted(maps.Keys(n.datasets)) {
		if n.datasets[zvol].instance == name {
			devices = append(devices, n.instanceDisk(zvol))
		}
	}
	return devices, nil
}

// instanceDisk describes a root disk, a volume that Incus keeps, or a zvol that was passed through.
func (n *NAS) instanceDisk(zvol string) row {
	pool, below, _ := strings.Cut(zvol, "/")
	disk := row{"name": path.Base(zvol), "dev_type": "DISK", "source": nil, "destination": nil, "storage_pool": pool, "readonly": false}
	volume, isVolume := strings.CutPrefix(below, ".ix-virt/custom/default_")
	switch {
	case path.Dir(below) == ".ix-virt/virtual-machines":
		disk["name"], disk["destination"] = "root", "/"
	case isVolume && n.cfg.Release == Release2504:
		disk["source"] = volume
	case isVolume:
		disk["source"] = pool + "_" + volume
	default:
		disk["source"], disk["storage_pool"] = "/dev/zvol/"+strings.ReplaceAll(zvol, " ", "+"), nil
	}
	return disk
}
