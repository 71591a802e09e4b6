package providerdata

import "cmp"

// VSphere is the Dialect of omni-infra-provider-vsphere. Its Group is the datacenter, a slash, and the resource pool.
func VSphere(text string) (Machine, error) {
	var data struct {
		CPU          int64  `yaml:"cpu"`
		Memory       int64  `yaml:"memory"`
		DiskSize     int64  `yaml:"disk_size"`
		Datacenter   string `yaml:"datacenter"`
		ResourcePool string `yaml:"resource_pool"`
		Datastore    string `yaml:"datastore"`
		Template     string `yaml:"template"`
		LibraryItem  string `yaml:"library_item"`
		Devices      []struct {
			Label   string `yaml:"label"`
			Address string `yaml:"address"`
		} `yaml:"pci_devices"`
	}
	if err := decodeOther(text, &data); err != nil {
		return Machine{}, err
	}
	m := Machine{CPUs: data.CPU, Memory: data.Memory, Template: data.Template, Disks: []Volume{{Size: data.DiskSize, Storage: data.Datastore}}}
	m.require("cpu", data.CPU)
	m.require("memory", data.Memory)
	m.require("disk_size", data.DiskSize)
	if data.ResourcePool != "" {
		m.Group = data.Datacenter + "/" + data.ResourcePool
	}
	if data.LibraryItem != "" {
		m.Doubts = append(m.Doubts, "the disks of a library item cannot be read, so only disk_size is counted")
	}
	for _, device := range data.Devices {
		m.Devices = append(m.Devices, cmp.Or(device.Label, device.Address))
	}
	return m.checked()
}
