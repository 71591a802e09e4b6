package providersim

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	mostMemoryMiB  = 1 << 24
	mostDiskGiB    = 1 << 20
	mostExtraDisks = 16
)

var safeName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]*$`)

// providerData is the part of a request's provider data that costs capacity. Other keys are ignored.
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
}

type disk struct {
	GiB       int64  `yaml:"size"`
	Pool      string `yaml:"pool"`
	Prefix    string `yaml:"dataset_prefix"`
	Encrypted bool   `yaml:"encrypted"`
}

func (d disk) base() string { return path.Join(d.Pool, d.Prefix) }

func (p providerData) root() disk {
	return disk{GiB: p.DiskGiB, Pool: p.Pool, Prefix: p.Prefix, Encrypted: p.Encrypted}
}

func (p providerData) disks() []disk { return append([]disk{p.root()}, p.Extra...) }

func parseData(text, defaultPool string) (providerData, error) {
	var data providerData
	if err := yaml.Unmarshal([]byte(text), &data); err != nil {
		return data, fmt.Errorf("failed to unmarshal provider data: %w", err)
	}
	data.CPUs = cmp.Or(data.CPUs, 2)
	data.MemoryMiB = cmp.Or(data.MemoryMiB, 4096)
	data.DiskGiB = cmp.Or(data.DiskGiB, 40)
	data.Pool = cmp.Or(data.Pool, defaultPool, "default")
	if data.StorageDiskGiB != 0 {
		data.Extra = slices.Insert(data.Extra, 0, disk{GiB: data.StorageDiskGiB})
	}
	for i := range data.Extra {
		extra := &data.Extra[i]
		extra.Pool, extra.Prefix = cmp.Or(extra.Pool, data.Pool), cmp.Or(extra.Prefix, data.Prefix)
	}
	if err := data.validate(); err != nil {
		return data, fmt.Errorf("invalid MachineClass config: %w", err)
	}
	return data, nil
}

func (p providerData) validate() error {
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
	}
	for i, extra := range p.Extra {
		bounds = append(bounds, bound{fmt.Sprintf("additional_disks[%d].size", i), extra.GiB, 5, mostDiskGiB})
	}
	for _, b := range bounds {
		if b.value < b.least || b.value > b.most {
			return fmt.Errorf("%s must be from %d to %d, got %d", b.field, b.least, b.most, b.value)
		}
	}
	for _, d := range p.disks() {
		names := []string{d.Pool}
		if d.Prefix != "" {
			names = append(names, strings.Split(d.Prefix, "/")...)
		}
		for _, name := range names {
			if !safeName.MatchString(name) {
				return fmt.Errorf("%q in pool or dataset_prefix is empty or contains unsafe characters", name)
			}
		}
	}
	return nil
}
