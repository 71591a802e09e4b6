package providerdata

import (
	"cmp"
	"fmt"

	"go.yaml.in/yaml/v4"

	"github.com/headroom-oracle/headroom/internal/bytesize"
)

// mostDisks is far above what any hypervisor's controller takes.
const mostDisks = 256

// Dialect reads the data of a provider other than TrueNAS's. Its error means that no size can be told.
type Dialect func(text string) (Machine, error)

// Dialects are those that are known, by the name that the configuration uses. All count in MiB and GiB.
func Dialects() map[string]Dialect {
	return map[string]Dialect{"proxmox": Proxmox, "vsphere": VSphere, "nutanix": Nutanix, "libvirt": libvirt, "kubevirt": kubeVirt}
}

// Machine is what such a provider would build.
type Machine struct {
	CPUs, Memory int64
	// Disks has the root disk first.
	Disks []Volume
	// Node, Group and Template are empty unless the data names them. A group is some of the nodes, such as a cluster.
	Node, Group, Template string
	// Devices has a name for each device that is passed through.
	Devices   []string
	HugePages bool

	// Refusal, when set, says why the provider would build nothing, and how to mend that.
	Refusal string
	// Doubts say why a count of such machines may be off.
	Doubts []string
}

// Volume is one disk. It names its storage, or has a selector for it, or has neither.
type Volume struct {
	Size              int64
	Storage, Selector string
}

// refuse keeps the first reason.
func (m *Machine) refuse(format string, args ...any) {
	m.Refusal = cmp.Or(m.Refusal, fmt.Sprintf(format, args...))
}

// require refuses a number that is missing. No provider has a default for one.
func (m *Machine) require(key string, value int64) {
	if value < 1 {
		m.refuse("providerdata needs a whole number above 0 at %s, for which the provider has no default: set it", key)
	}
}

// checked ends a dialect. Without memory or vCPUs there is no size.
func (m Machine) checked() (Machine, error) {
	switch {
	case len(m.Disks) > mostDisks || len(m.Devices) > mostDisks:
		return Machine{}, fmt.Errorf("providerdata has over %d disks or devices: give a VM fewer", mostDisks)
	case m.CPUs < 1 || m.Memory < 1:
		return Machine{}, fmt.Errorf("%s", m.Refusal)
	}
	return m, nil
}

func decodeOther[T any](text string, data *T) error {
	if len(text) > maxDataSize {
		return fmt.Errorf("providerdata cannot be read: it must be YAML or JSON of up to %s", bytesize.Format(maxDataSize))
	}
	if err := yaml.Unmarshal([]byte(text), data); err != nil {
		return fmt.Errorf("providerdata cannot be read (%.200q): write YAML or JSON, with sizes as plain numbers", err.Error())
	}
	return nil
}

// multiplyCPUs cannot overflow, and is exact for any number that a host could have.
func multiplyCPUs(a, b int64) int64 {
	const absurd = 1 << 20
	return min(max(a, 0), absurd) * min(max(b, 0), absurd)
}

func libvirt(text string) (Machine, error) {
	var data struct {
		Cores       int64  `yaml:"cores"`
		Memory      int64  `yaml:"memory"`
		DiskSize    int64  `yaml:"disk_size"`
		StoragePool string `yaml:"storage_pool"`
		Disks       []struct {
			Size int64 `yaml:"size"`
		} `yaml:"additional_disks"`
	}
	if err := decodeOther(text, &data); err != nil {
		return Machine{}, err
	}
	m := Machine{CPUs: data.Cores, Memory: data.Memory, Disks: []Volume{{Size: data.DiskSize, Storage: data.StoragePool}}}
	m.require("cores", data.Cores)
	m.require("memory", data.Memory)
	m.require("disk_size", data.DiskSize)
	for _, disk := range data.Disks {
		m.require("additional_disks.size", disk.Size)
		m.Disks = append(m.Disks, Volume{Size: disk.Size, Storage: data.StoragePool})
	}
	return m.checked()
}

func kubeVirt(text string) (Machine, error) {
	return Fields{CPUs: []string{"cores"}, Memory: "memory", Disks: []string{"disk_size"}}.Read(text)
}
