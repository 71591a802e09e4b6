package classes

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
)

// Dialects says, by provider ID, how other providers write a machine's size. Any other is read as TrueNAS's.
type Dialects map[string]Dialect

// Dialect names the fields of a provider's data. A path has dots, and passes through lists.
type Dialect struct {
	// CPUs are multiplied, and each value of Disks is a disk.
	CPUs, Disks          []string
	Memory               string
	MemoryUnit, DiskUnit ledger.Bytes
}

// KnownDialects are those of Sidero's providers, by the name that the configuration uses.
func KnownDialects() map[string]Dialect {
	dialect := func(cpus, disks string) Dialect {
		return Dialect{CPUs: strings.Fields(cpus), Disks: strings.Fields(disks), Memory: "memory", MemoryUnit: ledger.MiB, DiskUnit: ledger.GiB}
	}
	return map[string]Dialect{
		"proxmox":  dialect("cores sockets", "disk_size additional_disks.disk_size"),
		"vsphere":  dialect("cpu", "disk_size"),
		"libvirt":  dialect("cores", "disk_size additional_disks.size"),
		"kubevirt": dialect("cores", "disk_size"),
	}
}

// RequestedShape sizes a machine that Omni has already ordered.
func (d Dialects) RequestedShape(providerID, text string) (ledger.Shape, error) {
	if dialect, ok := d[providerID]; ok {
		return dialect.shape(text)
	}
	return requestedShape(text)
}

// fill gives a provider's class its shape, or else a problem.
func (d Dialects) fill(class *ledger.Class, text string) {
	var err error
	if dialect, ok := d[class.ProviderID]; ok {
		class.Shape, err = dialect.shape(text)
	} else {
		err = readClass(class, text)
	}
	if err != nil {
		class.Problem = err.Error()
		class.Intended, _ = d.RequestedShape(class.ProviderID, text) // It stays empty if the sizes are the problem.
	}
}

// shape needs the first CPU field and memory, since a provider's defaults are not known here.
func (d Dialect) shape(text string) (ledger.Shape, error) {
	var data map[string]any
	if len(text) > maxDataSize || yaml.Unmarshal([]byte(text), &data) != nil {
		return ledger.Shape{}, fmt.Errorf("providerdata cannot be read: it must be YAML or JSON of up to %s", ledger.Bytes(maxDataSize))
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
	shape := ledger.Shape{CPUs: 1, Memory: d.MemoryUnit.Times(read(d.Memory, true)[0])}
	for i, path := range d.CPUs {
		for _, factor := range read(path, i == 0) {
			shape.CPUs = min(shape.CPUs, 1<<20) * min(factor, 1<<20)
		}
	}
	for _, path := range d.Disks {
		for _, size := range read(path, false) {
			shape.Disks = append(shape.Disks, ledger.Disk{Size: d.DiskUnit.Times(size)})
		}
	}
	if failure != nil {
		return ledger.Shape{}, failure
	}
	return shape, nil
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
