package talossim

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/siderolabs/talos/pkg/machinery/kernel"
)

// memTotal follows two kernel logs of Talos: 85 MiB reserved of 2 GiB, and 466 MiB of 16 GiB.
func (b boot) memTotal() int64 {
	return int64(b.MemoryMiB-85-(b.MemoryMiB-2048)*381/14336) << 20
}

func (b boot) cmdline() []string {
	arguments := b.KernelArgs
	if b.GRUB {
		arguments = slices.Concat(arguments, b.machine().texts("install", "extraKernelArgs"))
	}
	return strings.Fields(strings.Join(arguments, " "))
}

// hugetlb is the kernel's pools of huge pages.
type hugetlb struct {
	defaultSize int64
	// pages is by the size of a page in bytes.
	pages map[int64]int64
}

// hugePages follows the kernel's admin guide, hugetlbpage.rst.
func (b boot) hugePages() map[int64]int64 {
	pools := hugetlb{defaultSize: 2 << 20, pages: map[int64]int64{}}
	// A count belongs to the size before it. The first may come without one, and is for the default size.
	var size int64
	for _, argument := range b.cmdline() {
		switch name, value, _ := strings.Cut(argument, "="); name {
		case "default_hugepagesz":
			pools.defaultSize = memparse(value)
			size = pools.defaultSize
		case "hugepagesz":
			size = memparse(value)
		case "hugepages":
			if _, given := pools.pages[size]; !given {
				pools.pages[size], _ = strconv.ParseInt(strings.TrimPrefix(value, "0:"), 10, 64)
			}
		}
	}
	if count, given := pools.pages[0]; given {
		pools.pages[pools.defaultSize] = count
	}
	for _, argument := range b.cmdline() {
		if setting, isSysctl := strings.CutPrefix(argument, "sysctl."); isSysctl {
			key, value, _ := strings.Cut(setting, "=")
			pools.write(kernel.Sysctl+"."+key, value)
		}
	}
	parameters := b.kernelParameters()
	for _, key := range slices.Sorted(maps.Keys(parameters)) {
		pools.write(key, parameters[key])
	}
	maps.DeleteFunc(pools.pages, func(size, count int64) bool { return count == 0 || size != 2<<20 && size != 1<<30 })
	return pools.pages
}

// kernelParameters follows KernelParamConfigController. The documents of 1.14 win over the older fields.
func (b boot) kernelParameters() map[string]string {
	parameters := map[string]string{}
	add := func(prefix string, pairs map[string]string) {
		for key, value := range pairs {
			parameters[prefix+"."+key] = value
		}
	}
	add(kernel.Sysctl, b.machine().strings("sysctls"))
	add(kernel.Sysctl, b.config["SysctlConfig"].strings("params"))
	add(kernel.Sysfs, b.machine().strings("sysfs"))
	add(kernel.Sysfs, b.config["SysfsConfig"].strings("params"))
	return parameters
}

// poolFile matches the files of a machine with one NUMA node.
var poolFile = regexp.MustCompile(`^/sys/(?:kernel/mm|devices/system/node/node0)/hugepages/hugepages-(\d+)kB/nr_hugepages$`)

func (h hugetlb) write(key, value string) {
	count, _ := strconv.ParseInt(value, 10, 64)
	path := (&kernel.Param{Key: key}).Path()
	if match := poolFile.FindStringSubmatch(path); match != nil {
		h.pages[memparse(match[1]+"K")] = count
	} else if path == "/proc/sys/vm/nr_hugepages" {
		h.pages[h.defaultSize] = count
	}
}

// memparse reads a size as the kernel does, in powers of 1024.
func memparse(text string) int64 {
	text = strings.TrimSuffix(strings.ToUpper(text), "B")
	if strings.ContainsAny(text, "KMG") {
		text += "iB"
	}
	size, _ := humanize.ParseBytes(text)
	return int64(size)
}
