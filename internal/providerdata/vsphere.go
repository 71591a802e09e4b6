package providerdata

import (
	"cmp"
	"path"
	"strings"
)

type vSphereData struct {
	CPU            int64  `yaml:"cpu"`
	Memory         int64  `yaml:"memory"`
	DiskSize       int64  `yaml:"disk_size"`
	Datacenter     string `yaml:"datacenter"`
	ResourcePool   string `yaml:"resource_pool"`
	Datastore      string `yaml:"datastore"`
	Template       string `yaml:"template"`
	ContentLibrary string `yaml:"content_library"`
	LibraryItem    string `yaml:"library_item"`
	Devices        []struct {
		Label   string `yaml:"label"`
		Address string `yaml:"address"`
	} `yaml:"pci_devices"`
}

// VSphere is the Dialect of omni-infra-provider-vsphere. Its Group is the datacenter, a slash, and the resource pool.
func VSphere(text string) (Machine, error) {
	var data vSphereData
	if err := decodeOther(text, &data); err != nil {
		return Machine{}, err
	}
	m := Machine{
		CPUs: data.CPU, Memory: data.Memory, Template: inventoryPath(data.Template),
		Disks: []Volume{{Size: data.DiskSize, Storage: inventoryPath(data.Datastore)}},
	}
	m.require("cpu", data.CPU)
	m.require("memory", data.Memory)
	m.require("disk_size", data.DiskSize)
	if data.Datacenter == "" || data.ResourcePool == "" {
		m.refuse("providerdata needs both datacenter and resource_pool, for which the provider has no default: set them")
	} else {
		m.Group = inventoryPath(data.Datacenter) + "/" + inventoryPath(data.ResourcePool)
	}
	data.checkSource(&m)
	data.addDevices(&m)
	return m.checked()
}

func (data vSphereData) checkSource(m *Machine) {
	switch usesLibrary := data.ContentLibrary != "" || data.LibraryItem != ""; {
	case usesLibrary == (data.Template != ""):
		m.refuse("providerdata needs either a template, or a content_library and a library_item: set one of the two")
	case usesLibrary && (data.ContentLibrary == "" || data.LibraryItem == ""):
		m.refuse("providerdata has only one of content_library and library_item: set both")
	case usesLibrary:
		m.Doubts = append(m.Doubts, "the disks of a library item cannot be read, so only disk_size is counted")
	}
}

func (data vSphereData) addDevices(m *Machine) {
	var hasAddress bool
	for _, device := range data.Devices {
		if (device.Label == "") == (device.Address == "") {
			m.refuse("each of pci_devices needs either a label or an address: set one of the two")
		}
		hasAddress = hasAddress || device.Address != ""
		m.Devices = append(m.Devices, cmp.Or(device.Label, device.Address))
	}
	if hasAddress {
		m.Doubts = append(m.Doubts, "a device that is named by its address must be free on whichever host gets the clone: in a cluster, name it by a label")
	}
}

// inventoryPath gives one spelling to paths that mean the same. A path never becomes a bare name, which is searched for in every folder.
func inventoryPath(text string) string {
	if !strings.Contains(text, "/") {
		return text
	}
	if text = path.Clean(text); !strings.Contains(text, "/") {
		return "./" + text
	}
	return text
}
