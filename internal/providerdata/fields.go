package providerdata

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/headroom-oracle/headroom/internal/bytesize"
)

// Fields names where another provider's data has a machine's size. A path has dots, and passes through lists.
type Fields struct {
	// The values of CPUs are multiplied, and each value of Disks is a disk.
	CPUs, Disks []string
	Memory      string
}

// Sizes are in the provider's own units.
type Sizes struct {
	CPUs, Memory int64
	Disks        []int64
}

// KnownFields are those of Sidero's providers, by the name that the configuration uses. All count in MiB and GiB.
func KnownFields() map[string]Fields {
	fields := func(cpus, disks string) Fields {
		return Fields{CPUs: strings.Fields(cpus), Disks: strings.Fields(disks), Memory: "memory"}
	}
	return map[string]Fields{
		"proxmox":  fields("cores sockets", "disk_size additional_disks.disk_size"),
		"vsphere":  fields("cpu", "disk_size"),
		"libvirt":  fields("cores", "disk_size additional_disks.size"),
		"kubevirt": fields("cores", "disk_size"),
	}
}

// Read needs the first CPU field and memory, since a provider's defaults are not known here.
func (f Fields) Read(text string) (Sizes, error) {
	var data map[string]any
	if len(text) > maxDataSize || yaml.Unmarshal([]byte(text), &data) != nil {
		return Sizes{}, fmt.Errorf("providerdata cannot be read: it must be YAML or JSON of up to %s", bytesize.Format(maxDataSize))
	}
	var failure error
	read := func(path string, required bool) []int64 {
		values, ok := numbersAt(data, strings.Split(path, "."))
		if !ok || len(values) > maxExtraDisks || required && len(values) != 1 {
			failure = fmt.Errorf("providerdata needs a whole number above 0 at %s: set it, or correct the host's declared fields", path)
			return []int64{1}
		}
		return values
	}
	sizes := Sizes{CPUs: 1, Memory: read(f.Memory, true)[0]}
	for i, path := range f.CPUs {
		for _, factor := range read(path, i == 0) {
			// No host has this many, and the product cannot overflow.
			const absurd = 1 << 20
			sizes.CPUs = min(sizes.CPUs, absurd) * min(factor, absurd)
		}
	}
	for _, path := range f.Disks {
		sizes.Disks = append(sizes.Disks, read(path, false)...)
	}
	if failure != nil {
		return Sizes{}, failure
	}
	return sizes, nil
}

// numbersAt skips what is absent or 0.
func numbersAt(value any, path []string) (numbers []int64, ok bool) {
	switch value := value.(type) {
	case nil:
		return nil, true
	case int:
		if value != 0 {
			numbers = []int64{int64(value)}
		}
		return numbers, len(path) == 0 && value >= 0
	case map[string]any:
		if len(path) > 0 {
			return numbersAt(value[path[0]], path[1:])
		}
	case []any:
		for _, item := range value {
			more, ok := numbersAt(item, path)
			if numbers = append(numbers, more...); !ok {
				return nil, false
			}
		}
		return numbers, true
	}
	return nil, false
}
