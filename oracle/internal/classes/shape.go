// Package classes turns Omni's MachineClasses and the TrueNAS provider's data
// into ledger values.
package classes

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/headroom-oracle/headroom/internal/userfile"
	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
)

// The provider's defaults and limits.
const (
	defaultCPUs      = 2
	defaultMemoryMiB = 4096
	defaultDiskGiB   = 40

	maxCPUs         = 512
	minMemoryMiB    = 1024
	maxMemoryMiB    = 16 << 20
	minRootDiskGiB  = 20
	minExtraDiskGiB = 5
	maxDiskGiB      = 1 << 20
	maxExtraDisks   = 16
)

const maxDataSize = 1 << 20

var zfsName = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9._-]*$`)

// providerData is the part of the provider's settings that takes room. It is
// read as the provider reads it, with the same library and exact keys, since
// that decides what is built.
type providerData struct {
	CPUs            int64       `yaml:"cpus"`
	Memory          int64       `yaml:"memory"`
	MinMemory       int64       `yaml:"min_memory"`
	DiskSize        int64       `yaml:"disk_size"`
	Pool            string      `yaml:"pool"`
	Prefix          string      `yaml:"dataset_prefix"`
	StorageDiskSize int64       `yaml:"storage_disk_size"`
	AdditionalDisks []extraDisk `yaml:"additional_disks"`
}

type extraDisk struct {
	Size   int64  `yaml:"size"`
	Pool   string `yaml:"pool"`
	Prefix string `yaml:"dataset_prefix"`
}

// requestedShape sizes a machine that Omni has already ordered. Unlike a class,
// it may be under the provider's minimums or break its naming rules: another
// version of the provider may build it, so it must still be charged.
func requestedShape(text string) (ledger.Shape, error) {
	data, err := parseData(text)
	if err == nil {
		err = data.checkSizes(false)
	}
	if err != nil {
		return ledger.Shape{}, err
	}
	return data.shape(), nil
}

// classShape sizes a machine that the provider would agree to build.
func classShape(text string) (ledger.Shape, []string, error) {
	data, err := parseData(text)
	if err != nil {
		return ledger.Shape{}, nil, err
	}
	warnings := ignoredKeys(text)
	if err := cmp.Or(data.checkSizes(true), data.checkRules()); err != nil {
		return ledger.Shape{}, warnings, err
	}
	shape := data.shape()
	if strings.TrimSpace(text) == "" {
		warnings = append(warnings, fmt.Sprintf("providerdata is empty, so the provider's defaults apply: %d vCPUs, %s of memory and %s of disk",
			shape.CPUs, shape.Memory, shape.Disks[0].Size))
	}
	if data.MinMemory > 0 && data.MinMemory < data.Memory {
		warnings = append(warnings, fmt.Sprintf("min_memory makes no more room: a guest can grow to its memory, so each is charged %s, not %s",
			shape.Memory, shape.MinMemory))
	}
	return shape, warnings, nil
}

func parseData(text string) (providerData, error) {
	var data providerData
	if len(text) > maxDataSize {
		return data, fmt.Errorf("providerdata is larger than %s: shorten it", ledger.Bytes(maxDataSize))
	}
	if err := yaml.Unmarshal([]byte(text), &data); err != nil {
		return data, fmt.Errorf("providerdata cannot be read (%.200q): it must be YAML or JSON, with memory in MiB and disks in GiB as whole numbers without a unit or quotes",
			strings.Join(strings.Fields(err.Error()), " "))
	}
	data.CPUs = cmp.Or(data.CPUs, defaultCPUs)
	data.Memory = cmp.Or(data.Memory, defaultMemoryMiB)
	data.DiskSize = cmp.Or(data.DiskSize, defaultDiskGiB)
	return data, nil
}

// extraDisks returns the disks after the root disk, in the order of their zvols.
func (d providerData) extraDisks() []extraDisk {
	if d.StorageDiskSize == 0 {
		return d.AdditionalDisks
	}
	return append([]extraDisk{{Size: d.StorageDiskSize}}, d.AdditionalDisks...)
}

func (d providerData) checkSizes(withMinimums bool) error {
	var first error
	check := func(key string, value, least, most int64, unit string) {
		if first == nil && (value < 0 || value > most || withMinimums && value < least) {
			first = fmt.Errorf("providerdata has %s: %d, which the provider refuses: use %d to %d (%s)", key, value, least, most, unit)
		}
	}
	check("cpus", d.CPUs, 1, maxCPUs, "vCPUs")
	check("memory", d.Memory, minMemoryMiB, maxMemoryMiB, "MiB")
	check("disk_size", d.DiskSize, minRootDiskGiB, maxDiskGiB, "GiB")
	if d.MinMemory != 0 {
		check("min_memory", d.MinMemory, minMemoryMiB, d.Memory, "MiB, at most memory")
	}
	if d.StorageDiskSize != 0 {
		check("storage_disk_size", d.StorageDiskSize, minExtraDiskGiB, maxDiskGiB, "GiB")
	}
	for i, disk := range d.AdditionalDisks {
		check(fmt.Sprintf("additional_disks[%d].size", i), disk.Size, minExtraDiskGiB, maxDiskGiB, "GiB")
	}
	if count := len(d.extraDisks()); count > maxExtraDisks {
		return fmt.Errorf("providerdata has %d extra disks, storage_disk_size included: the provider allows %d", count, maxExtraDisks)
	}
	return first
}

func (d providerData) checkRules() error {
	if d.Prefix != "" && slices.Contains(strings.Split(d.Prefix, "/"), "") {
		return fmt.Errorf("providerdata has dataset_prefix %.80q: remove the leading, trailing or doubled slash", d.Prefix)
	}
	for _, disk := range d.shape().Disks {
		if disk.Pool != "" {
			if err := CheckPool(disk.Pool); err != nil {
				return fmt.Errorf("providerdata: %w", err)
			}
		}
		for name := range strings.SplitSeq(disk.Prefix, "/") {
			if name != "" && !zfsName.MatchString(name) {
				return fmt.Errorf("providerdata has dataset_prefix %.80q: use letters, digits and . _ - between the slashes, starting with a letter or digit", disk.Prefix)
			}
		}
	}
	return nil
}

// CheckPool says whether the provider accepts a pool's name.
func CheckPool(name string) error {
	switch {
	case strings.Contains(name, "/"):
		return fmt.Errorf("pool %.80q is a path: name the pool alone; a dataset under it goes in a class's dataset_prefix", name)
	case !zfsName.MatchString(name):
		return fmt.Errorf("pool %.80q is not a name that the provider accepts: use letters, digits and . _ -", name)
	}
	return nil
}

func (d providerData) shape() ledger.Shape {
	shape := ledger.Shape{CPUs: d.CPUs, Memory: ledger.MiB.Times(d.Memory), MinMemory: ledger.MiB.Times(d.MinMemory)}
	for _, disk := range append([]extraDisk{{Size: d.DiskSize}}, d.extraDisks()...) {
		datasets := strings.FieldsFunc(cmp.Or(disk.Prefix, d.Prefix), func(r rune) bool { return r == '/' })
		shape.Disks = append(shape.Disks, ledger.Disk{
			Pool: cmp.Or(disk.Pool, d.Pool), Prefix: strings.Join(datasets, "/"), Size: ledger.GiB.Times(disk.Size),
		})
	}
	return shape
}

// ignoredKeys warns of keys that the provider skips, such as "Memory" or "cpu".
func ignoredKeys(text string) []string {
	const maxWarnings = 10
	var warnings []string
	check := func(block map[string]yaml.Node, where string, known ...string) {
		for _, key := range slices.Sorted(maps.Keys(block)) {
			if !slices.Contains(known, key) && len(warnings) < maxWarnings {
				warnings = append(warnings, fmt.Sprintf("the provider ignores %.64q in %s: the nearest key it knows is %q", key, where, userfile.Nearest(key, known)))
			}
		}
	}
	var top map[string]yaml.Node
	var nested struct {
		Disks []map[string]yaml.Node `yaml:"additional_disks"`
	}
	if err := errors.Join(yaml.Unmarshal([]byte(text), &top), yaml.Unmarshal([]byte(text), &nested)); err != nil {
		return []string{"providerdata has keys that are not plain names, which the provider ignores"}
	}
	check(top, "providerdata", "cpus", "memory", "min_memory", "disk_size", "pool", "dataset_prefix", "storage_disk_size", "additional_disks",
		"network_interface", "additional_nics", "boot_method", "architecture", "extensions", "encrypted", "advertised_subnets")
	for i, disk := range nested.Disks {
		check(disk, fmt.Sprintf("additional_disks[%d]", i), "size", "pool", "dataset_prefix", "encrypted", "name", "filesystem")
	}
	return warnings
}
