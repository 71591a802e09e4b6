package providersim

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

const (
	mostMemoryMiB  = 1 << 24
	mostDiskGiB    = 1 << 20
	mostExtraDisks = 16
)

var (
	safeName     = regexp.MustCompile(`^[A-Za-z0-9][\w.-]*$`)
	badExtension = regexp.MustCompile(`^$|^/|[ \t\r\n]|\.\.|//`)
)

// providerData has every key that the provider decodes, so that a value of the wrong kind fails as it does there.
type providerData struct {
	CPUs           int64  `yaml:"cpus"`
	MemoryMiB      int64  `yaml:"memory"`
	MinMemoryMiB   int64  `yaml:"min_memory"`
	DiskGiB        int64  `yaml:"disk_size"`
	StorageDiskGiB int64  `yaml:"storage_disk_size"`
	Pool           string `yaml:"pool"`
	Prefix         string `yaml:"dataset_prefix"`
	Encrypted      bool   `yaml:"encrypted"`
	Extra          []disk `yaml:"additional_disks"`

	BootMethod   string   `yaml:"boot_method"`
	Architecture string   `yaml:"architecture"`
	Extensions   []string `yaml:"extensions"`
	Interface    string   `yaml:"network_interface"`
	NICs         []nic    `yaml:"additional_nics"`
	Subnets      string   `yaml:"advertised_subnets"`
}

type nic struct {
	Interface string `yaml:"network_interface"`
	Type      string `yaml:"type"`
	MTU       int64  `yaml:"mtu"`
	DHCP      *bool  `yaml:"dhcp"`
}

type disk struct {
	GiB       int64  `yaml:"size"`
	Pool      string `yaml:"pool"`
	Prefix    string `yaml:"dataset_prefix"`
	Encrypted bool   `yaml:"encrypted"`

	Name       string `yaml:"name"`
	Filesystem string `yaml:"filesystem"`
}

// base is joined as it is written, with any stray slash.
func (d disk) base() string {
	if d.Prefix == "" {
		return d.Pool
	}
	return d.Pool + "/" + d.Prefix
}

func (p providerData) root() disk {
	return disk{GiB: p.DiskGiB, Pool: p.Pool, Prefix: p.Prefix, Encrypted: p.Encrypted}
}

func (p providerData) disks() []disk { return append([]disk{p.root()}, p.Extra...) }

// decodeData applies the defaults and validates nothing: the provider does that only when it comes to create the VM.
func decodeData(unmarshal func(any) error, defaultPool string) (providerData, error) {
	var data providerData
	if err := unmarshal(&data); err != nil {
		return data, fmt.Errorf("failed to unmarshal provider data: %w", err)
	}
	data.CPUs = cmp.Or(data.CPUs, 2)
	data.MemoryMiB = cmp.Or(data.MemoryMiB, 4096)
	data.DiskGiB = cmp.Or(data.DiskGiB, 40)
	data.Pool = cmp.Or(data.Pool, defaultPool, "default")
	data.Architecture = cmp.Or(data.Architecture, "amd64")
	if data.StorageDiskGiB != 0 {
		data.Extra = slices.Insert(data.Extra, 0, disk{GiB: data.StorageDiskGiB, Name: "longhorn"})
	}
	for i := range data.Extra {
		extra := &data.Extra[i]
		extra.Pool, extra.Prefix = cmp.Or(extra.Pool, data.Pool), cmp.Or(extra.Prefix, data.Prefix)
		extra.Name = cmp.Or(extra.Name, fmt.Sprint("data-", i+1))
	}
	return data, nil
}

func parseData(text, defaultPool string) (providerData, error) {
	return decodeData(func(into any) error { return yaml.Unmarshal([]byte(text), into) }, defaultPool)
}

// validate is the provider's own validation, with ALLOW_UNSIGNED_EXTENSIONS set.
func (p providerData) validate() error {
	if err := cmp.Or(p.validateBounds(), p.validateNames(), p.validateDevices()); err != nil {
		return fmt.Errorf("invalid MachineClass config: %w", err)
	}
	return nil
}

func (p providerData) validateBounds() error {
	type bound struct {
		field              string
		value, least, most int64
	}
	bounds := []bound{
		{"cpus", p.CPUs, 1, 512},
		{"memory", p.MemoryMiB, 1024, mostMemoryMiB},
		{"min_memory", cmp.Or(p.MinMemoryMiB, p.MemoryMiB), 1024, p.MemoryMiB},
		{"disk_size", p.DiskGiB, 20, mostDiskGiB},
		{"the number of additional_disks", int64(len(p.Extra)), 0, mostExtraDisks},
		{"the number of additional_nics", int64(len(p.NICs)), 0, 16},
	}
	for i, nic := range p.NICs {
		bounds = append(bounds, bound{fmt.Sprintf("additional_nics[%d].mtu", i), cmp.Or(nic.MTU, 1500), 576, 9216})
	}
	for i, extra := range p.Extra {
		bounds = append(bounds, bound{fmt.Sprintf("additional_disks[%d].size", i), extra.GiB, 5, mostDiskGiB})
	}
	for _, b := range bounds {
		if b.value < b.least || b.value > b.most {
			return fmt.Errorf("%s must be from %d to %d, got %d", b.field, b.least, b.most, b.value)
		}
	}
	return nil
}

func (p providerData) validateNames() error {
	if p.Prefix != "" && slices.Contains(strings.Split(p.Prefix, "/"), "") {
		return errors.New("dataset_prefix has an empty segment")
	}
	names := p.interfaces()
	for _, d := range p.disks() {
		names = append(names, d.Pool, d.Name)
		names = append(names, strings.Split(d.Prefix, "/")...)
	}
	for _, name := range names {
		if name != "" && !safeName.MatchString(name) {
			return fmt.Errorf("%q contains unsafe characters", name)
		}
	}
	for i, extension := range p.Extensions {
		if badExtension.MatchString(extension) {
			return fmt.Errorf("extensions[%d] is empty, or contains whitespace or invalid path characters", i)
		}
	}
	return nil
}

func (p providerData) validateDevices() error {
	for i, extra := range p.Extra {
		if slices.ContainsFunc(p.Extra[:i], func(earlier disk) bool { return earlier.Name == extra.Name }) {
			return fmt.Errorf("additional_disks[%d].name %q collides with an earlier one", i, extra.Name)
		}
		if !slices.Contains([]string{"", "xfs", "ext4"}, extra.Filesystem) {
			return fmt.Errorf("additional_disks[%d].filesystem must be xfs or ext4", i)
		}
	}
	for i, nic := range p.NICs {
		if nic.Interface == "" || slices.Contains(p.interfaces()[:i+1], nic.Interface) {
			return fmt.Errorf("additional_nics[%d]: network_interface is missing or a duplicate", i)
		}
		if !slices.Contains([]string{"", "VIRTIO", "E1000"}, nic.Type) {
			return fmt.Errorf("additional_nics[%d]: type must be VIRTIO or E1000", i)
		}
	}
	return nil
}

// interfaces lists the primary NIC's, which may be empty, and then the others'.
func (p providerData) interfaces() []string {
	names := []string{p.Interface}
	for _, nic := range p.NICs {
		names = append(names, nic.Interface)
	}
	return names
}
