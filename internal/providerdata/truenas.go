// Package providerdata reads and edits the `providerdata` of a MachineClass, for the oracle and the adapters.
// It knows the TrueNAS provider's data in full, and the sizes in other providers' data by the names of their fields.
package providerdata

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/headroom-oracle/headroom/internal/bytesize"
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

// maxTrueNASCPUs is the most that vm.create takes, which is less than the provider lets through.
const maxTrueNASCPUs = 255

const (
	mebibyte    = 1 << 20
	gibibyte    = 1 << 30
	maxDataSize = mebibyte
)

// VM is what the TrueNAS provider would build. Its sizes are in bytes.
type VM struct {
	CPUs, Memory int64
	// MinMemory is the balloon's starting size, or 0 without a balloon.
	MinMemory int64
	// Disks holds the root disk, then the others in the provider's order.
	Disks []Disk
	// Interfaces are the host's network interfaces that it is attached to.
	Interfaces []string
}

// Disk is one zvol. Pool is empty for the provider's default, and Prefix is its dataset_prefix.
type Disk struct {
	Pool, Prefix string
	Size         int64
}

var safeName = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9._-]*$`)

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

// ReadRequest sizes a machine that Omni has already ordered. Unlike a class, it may be under the provider's
// minimums or break its naming rules: another version of the provider may build it, so it must still be charged.
func ReadRequest(text string) (VM, error) {
	data, err := parseData(text)
	if err == nil {
		err = data.checkSizes(false)
	}
	if err != nil {
		return VM{}, err
	}
	return data.vm(), nil
}

// ReadClass fails if the provider or TrueNAS would refuse the data.
// The warnings name what works but is probably not meant, and can come with an error.
func ReadClass(text string) (vm VM, warnings []string, err error) {
	data, err := parseData(text)
	if err != nil {
		return VM{}, nil, err
	}
	var settings vmSettings
	if err := decode(text, &settings); err != nil {
		return VM{}, nil, err
	}
	warnings = ignoredKeys(text)
	if err := cmp.Or(data.checkSizes(true), data.checkLocations(), settings.check(data), checkDates(text)); err != nil {
		return VM{}, warnings, err
	}
	vm = data.vm()
	vm.Interfaces = settings.interfaces()
	warnings = append(warnings, settings.warnings()...)
	if strings.TrimSpace(text) == "" {
		warnings = append(warnings, fmt.Sprintf("providerdata is empty, so the provider's defaults apply: %d vCPUs, %s of memory and %s of disk",
			vm.CPUs, bytesize.Format(vm.Memory), bytesize.Format(vm.Disks[0].Size)))
	}
	if vm.MinMemory > 0 && vm.MinMemory < vm.Memory {
		warnings = append(warnings, fmt.Sprintf("min_memory makes no more room: a guest can grow to its memory, so each is charged %s, not %s",
			bytesize.Format(vm.Memory), bytesize.Format(vm.MinMemory)))
	}
	return vm, warnings, nil
}

func decode[T providerData | vmSettings | names](text string, into *T) error {
	if len(text) > maxDataSize {
		return fmt.Errorf("providerdata is larger than %s: shorten it", bytesize.Format(maxDataSize))
	}
	if err := yaml.Unmarshal([]byte(text), into); err != nil {
		return fmt.Errorf("providerdata cannot be read (%.200q): it must be YAML or JSON, with memory in MiB and disks in GiB as whole numbers without a unit or quotes, "+
			"encrypted and dhcp as true or false, and extensions, additional_disks and additional_nics as lists",
			strings.Join(strings.Fields(err.Error()), " "))
	}
	return nil
}

func parseData(text string) (providerData, error) {
	var data providerData
	if err := decode(text, &data); err != nil {
		return data, err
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

func (d providerData) checkSizes(ofAClass bool) error {
	var first error
	check := func(key string, value, least, most int64, unit string) {
		if first == nil && (value < 0 || value > most || ofAClass && value < least) {
			first = fmt.Errorf("providerdata has %s: %d, which the provider refuses: use %d to %d (%s)", key, value, least, most, unit)
		}
	}
	if ofAClass && d.CPUs > maxTrueNASCPUs {
		return fmt.Errorf("providerdata has cpus: %d, which TrueNAS refuses: use 1 to %d", d.CPUs, maxTrueNASCPUs)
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

func (d providerData) checkLocations() error {
	for _, disk := range append([]extraDisk{{Pool: d.Pool, Prefix: d.Prefix}}, d.AdditionalDisks...) {
		if disk.Pool != "" {
			if err := CheckPool(disk.Pool); err != nil {
				return fmt.Errorf("providerdata: %w", err)
			}
		}
		if disk.Prefix == "" {
			continue
		}
		for name := range strings.SplitSeq(disk.Prefix, "/") {
			switch {
			case name == "":
				// The provider lets this pass for an extra disk, and TrueNAS then refuses the dataset's name.
				return fmt.Errorf("providerdata has dataset_prefix %.80q: remove the leading, trailing or doubled slash", disk.Prefix)
			case !safeName.MatchString(name):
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
	case !safeName.MatchString(name):
		return fmt.Errorf("pool %.80q is not a name that the provider accepts: use letters, digits and . _ -", name)
	}
	return nil
}

// vm needs sizes that have passed checkSizes.
func (d providerData) vm() VM {
	vm := VM{CPUs: d.CPUs, Memory: d.Memory * mebibyte, MinMemory: d.MinMemory * mebibyte}
	for _, disk := range append([]extraDisk{{Size: d.DiskSize}}, d.extraDisks()...) {
		datasets := strings.FieldsFunc(cmp.Or(disk.Prefix, d.Prefix), func(r rune) bool { return r == '/' })
		vm.Disks = append(vm.Disks, Disk{Pool: cmp.Or(disk.Pool, d.Pool), Prefix: strings.Join(datasets, "/"), Size: disk.Size * gibibyte})
	}
	return vm
}
