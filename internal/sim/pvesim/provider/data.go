package provider

import "go.yaml.in/yaml/v3"

// data is the part of a class's provider data that bears on capacity. No field has a default.
type data struct {
	Node     string `yaml:"node"`
	Strategy string `yaml:"placement_strategy"`
	Pool     string `yaml:"pool"`
	HA       any    `yaml:"ha"`

	Cores     int    `yaml:"cores"`
	Sockets   int    `yaml:"sockets"`
	MemoryMiB int64  `yaml:"memory"`
	HugePages string `yaml:"hugepages"`
	NUMA      bool   `yaml:"numa"`
	Balloon   *bool  `yaml:"balloon"`
	Machine   string `yaml:"machine_type"`
	BIOS      string `yaml:"bios"`

	BootDisk        disk     `yaml:",inline"`
	AdditionalDisks []disk   `yaml:"additional_disks"`
	Devices         []device `yaml:"pci_devices"`
}

type disk struct {
	SizeGiB  int    `yaml:"disk_size"`
	Selector string `yaml:"storage_selector"`
}

type device struct {
	Mapping string `yaml:"mapping"`
	MDev    string `yaml:"mdev"`
	PCIe    bool   `yaml:"pcie"`
}

func parseData(text string) (d data, err error) {
	err = yaml.Unmarshal([]byte(text), &d)
	return d, err
}
