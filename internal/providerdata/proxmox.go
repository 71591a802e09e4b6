package providerdata

import "slices"

type proxmoxData struct {
	Node            string `yaml:"node"`
	Cores           int64  `yaml:"cores"`
	Sockets         int64  `yaml:"sockets"`
	Memory          int64  `yaml:"memory"`
	DiskSize        int64  `yaml:"disk_size"`
	StorageSelector string `yaml:"storage_selector"`
	HugePages       string `yaml:"hugepages"`
	NUMA            bool   `yaml:"numa"`
	Disks           []struct {
		Size     int64  `yaml:"disk_size"`
		Selector string `yaml:"storage_selector"`
	} `yaml:"additional_disks"`
	Devices []struct {
		Mapping string `yaml:"mapping"`
		MDev    string `yaml:"mdev"`
	} `yaml:"pci_devices"`
	HA *struct {
		Nodes  []string `yaml:"node_affinity_nodes"`
		Strict bool     `yaml:"node_affinity_strict"`
	} `yaml:"ha"`
}

// Proxmox is the Dialect of omni-infra-provider-proxmox.
func Proxmox(text string) (Machine, error) {
	var data proxmoxData
	if err := decodeOther(text, &data); err != nil {
		return Machine{}, err
	}
	m := Machine{
		CPUs: multiplyCPUs(data.Cores, max(data.Sockets, 1)), Memory: data.Memory, Node: data.Node,
		Disks: []Volume{{Size: data.DiskSize, Selector: data.StorageSelector}}, HugePages: data.HugePages != "",
	}
	m.require("cores", data.Cores)
	m.require("memory", data.Memory)
	m.require("sockets", data.Sockets)
	m.require("disk_size", data.DiskSize)
	for _, disk := range data.Disks {
		m.require("additional_disks.disk_size", disk.Size)
		m.Disks = append(m.Disks, Volume{Size: disk.Size, Selector: disk.Selector})
	}
	for _, disk := range m.Disks {
		if _, err := CompileSelector(disk.Selector); err != nil && disk.Selector != "" {
			m.refuse("%s", err)
		}
	}
	data.readDevices(&m)
	data.checkHugePages(&m)
	if data.HA != nil && (!data.HA.Strict || len(data.HA.Nodes) != 1) {
		m.Doubts = append(m.Doubts, "with ha, Proxmox may move a VM to a node whose room is promised: hold it to one node with a strict affinity")
	}
	return m.checked()
}

func (d proxmoxData) readDevices(m *Machine) {
	for _, device := range d.Devices {
		if device.Mapping == "" {
			m.refuse("an entry of pci_devices has no mapping: name one of Proxmox's resource mappings")
		}
		if device.MDev != "" && len(m.Doubts) == 0 {
			m.Doubts = append(m.Doubts, "a mediated device counts as the whole device, so more may fit")
		}
		m.Devices = append(m.Devices, device.Mapping)
	}
}

func (d proxmoxData) checkHugePages(m *Machine) {
	var pageMiB int64
	switch {
	case d.HugePages == "":
		return
	case slices.Contains([]string{"2", "2MB", "any"}, d.HugePages):
		pageMiB = 2
	case slices.Contains([]string{"1024", "1GB"}, d.HugePages):
		pageMiB = 1024
	default:
		m.refuse("hugepages is %.40q, which Proxmox refuses: write 2MB, 1GB or any", d.HugePages)
		return
	}
	if !d.NUMA {
		m.refuse("Proxmox starts a VM with hugepages only if it has NUMA: set numa to true")
	}
	// Each socket is a NUMA node of its own, which takes whole pages.
	if each := pageMiB * multiplyCPUs(1, max(d.Sockets, 1)); d.Memory%each != 0 {
		m.refuse("with these huge pages, memory must be a multiple of %d: change it", each)
	}
}
