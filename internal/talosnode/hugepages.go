package talosnode

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

const usualPageSize = 2 * mebibyte

// pageSizes are those that both amd64 and arm64 have. The kernel ignores a count for a size that it lacks.
var pageSizes = []int64{usualPageSize, gibibyte}

// addHugePages offers the pages that the machine is sure to have, and reserves memory for those that it may have.
func (t *Template) addHugePages(c config, kernelArgs []string) error {
	// A machine that boots with GRUB gets the installer's arguments, and one that boots with UEFI does not.
	installed := c.machine().at("install.extraKernelArgs")
	withGRUB := slices.Clone(kernelArgs)
	for _, argument := range installed.each() {
		withGRUB = append(withGRUB, argument.text())
	}
	uefi, grub := c.hugePages(kernelArgs), c.hugePages(withGRUB)
	var offered int64
	for _, size := range pageSizes {
		if pool := min(uefi[size], grub[size]) * size; pool > 0 {
			name := corev1.ResourceHugePagesPrefix + resource.NewQuantity(size, resource.BinarySI).String()
			t.Capacity[corev1.ResourceName(name)] = wholeMebibytes(pool)
			offered += pool
		}
	}
	if unsure := max(uefi.bytes(), grub.bytes()) - offered; unsure > 0 {
		t.addReserved(corev1.ResourceMemory, wholeMebibytes(unsure))
		t.Warnings = append(t.Warnings, fmt.Sprintf("config patch %s asks for huge pages in install.extraKernelArgs, "+
			"which only GRUB honors, so they are taken from memory and not offered: "+
			"use the class's kernel arguments or a sysctl", installed.origin))
	}
	if memory := t.Capacity.Memory(); !memory.IsZero() && offered >= memory.Value() {
		return fmt.Errorf("%d MiB of huge pages leave nothing of a machine's %d MiB: use a larger class, or fewer pages",
			offered/mebibyte, memory.Value()/mebibyte)
	}
	return nil
}

// pools counts huge pages by their size in bytes.
type pools map[int64]int64

func (p pools) bytes() (total int64) {
	for _, size := range pageSizes {
		total += p[size] * size
	}
	return total
}

// sysfsPool matches the key of a pool's file, with dots. The first group is the NUMA node, and the second the size in KiB.
var sysfsPool = regexp.MustCompile(`^(?:kernel\.mm|devices\.system\.node\.node(\d+))\.hugepages\.hugepages-(\d+)kB\.nr_hugepages$`)

// hugePages applies the kernel's arguments, then sysctls, then sysfs. Each sets a pool anew.
func (c config) hugePages(kernelArgs []string) pools {
	arguments := strings.Fields(strings.Join(kernelArgs, " "))
	counts, defaultSize := bootPools(arguments)
	setSysctl := func(key, value string) {
		if key = dotted(key); key == "vm.nr_hugepages" || key == "vm.nr_hugepages_mempolicy" {
			counts[defaultSize] = pageCount(value)
		}
	}
	for _, argument := range arguments {
		if setting, isSysctl := strings.CutPrefix(argument, "sysctl."); isSysctl {
			key, value, _ := strings.Cut(setting, "=")
			setSysctl(key, value)
		}
	}
	sysctls := c.kernelParameters("sysctls", kindSysctl)
	for _, key := range slices.Sorted(maps.Keys(sysctls)) {
		setSysctl(key, sysctls[key])
	}
	sysfs := c.kernelParameters("sysfs", kindSysfs)
	for _, key := range slices.Sorted(maps.Keys(sysfs)) {
		match := sysfsPool.FindStringSubmatch(dotted(key))
		if match == nil {
			continue
		}
		node, size := match[1], pageSize(match[2]+"K")
		// The keys are sorted, so the first NUMA node starts the pool and the others add to it.
		if node == "" || node == "0" {
			counts[size] = 0
		}
		counts[size] += pageCount(sysfs[key])
	}
	return counts
}

// kernelParameters joins a field under machine with the document of Talos 1.14 that wins over it.
func (c config) kernelParameters(field, kind string) map[string]string {
	parameters := c.machine().field(field).texts()
	maps.Copy(parameters, c.document(kind).field("params").texts())
	return parameters
}

func dotted(key string) string { return strings.ReplaceAll(key, "/", ".") }

// bootPools reads the kernel's arguments. A count is for the size that stands before it, and only a size's first count holds.
func bootPools(arguments []string) (counts pools, defaultSize int64) {
	const noSizeYet = -1
	counts, defaultSize = pools{}, usualPageSize
	size := int64(noSizeYet)
	for _, argument := range arguments {
		switch name, value, _ := strings.Cut(argument, "="); name {
		case "default_hugepagesz":
			size, defaultSize = pageSize(value), cmp.Or(pageSize(value), usualPageSize)
		case "hugepagesz":
			size = pageSize(value)
		case "hugepages":
			if _, isSet := counts[size]; !isSet {
				counts[size] = pageCount(value)
			}
		}
	}
	if count, isSet := counts[noSizeYet]; isSet {
		counts[defaultSize] = count
	}
	return counts, defaultSize
}

// pageSize reads 2M, 1GB or 2048K, and is 0 for a size that is not in pageSizes.
func pageSize(text string) int64 {
	text = strings.TrimSuffix(strings.ToUpper(text), "B")
	if strings.ContainsAny(text, "KMG") {
		text += "i"
	}
	size, err := resource.ParseQuantity(text)
	if err != nil || !slices.Contains(pageSizes, size.Value()) {
		return 0
	}
	return size.Value()
}

// pageCount reads a count, or counts by NUMA node such as 0:512,1:512.
func pageCount(text string) (total int64) {
	// This many pages of any size still fit an int64, and no machine.
	const most = 1 << 30
	for _, part := range splitList(text) {
		count, _ := strconv.ParseUint(strings.TrimSpace(part[strings.Index(part, ":")+1:]), 10, 32)
		total = min(total+int64(count), most)
	}
	return total
}
