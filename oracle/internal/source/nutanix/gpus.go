package nutanix

import (
	"slices"
	"strings"
)

func (h hostRow) cards() []string {
	return filter(h.GPUs, func(name string) bool { return name != "" })
}

func (h hostRow) hasGPU() bool { return len(h.cards()) > 0 }

// wholeGPUs names the cards that are passed through. hasOthers says that the VM also has a vGPU, or a GPU without a name.
func (vm vmRow) wholeGPUs() (names []string, hasOthers bool) {
	for _, gpu := range vm.GPUs {
		if gpu.Name != "" && strings.HasPrefix(gpu.Mode, "PASSTHROUGH") {
			names = append(names, gpu.Name)
		}
	}
	slices.Sort(names)
	return names, len(names) < len(vm.GPUs)
}

// gpusOf counts a host's cards by the names of their profiles, which is how a class asks for one.
//
// Nothing tells which card a vGPU is cut from. So on a host that runs one, or any GPU that matches no card,
// only the cards that are already passed through are counted, and none is free.
func (c *cluster) gpusOf(host hostRow) map[string]int {
	cards := host.cards()
	if len(cards) == 0 {
		return nil
	}
	counts, taken, isUnclear := map[string]int{}, map[string]int{}, false
	for _, card := range cards {
		if slices.Contains(c.gpuProfiles, card) {
			counts[card]++
		}
	}
	for _, vm := range c.vmsOn(host) {
		names, hasOthers := vm.wholeGPUs()
		isUnclear = isUnclear || hasOthers
		for _, name := range names {
			taken[name]++
			isUnclear = isUnclear || !slices.Contains(cards, name)
		}
	}
	if isUnclear {
		clear(counts)
	}
	// A card that a VM has is there, whatever the lists say.
	for name, count := range taken {
		counts[name] = max(counts[name], count)
	}
	return counts
}

func (c *cluster) gpusWithoutProfile() (names []string) {
	for _, host := range c.hosts {
		names = append(names, filter(host.cards(), func(card string) bool { return !slices.Contains(c.gpuProfiles, card) })...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
