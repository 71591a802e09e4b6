package talosnode

import (
	"cmp"
	"fmt"
	"maps"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

const defaultMaxPods = 110

// setResources fills in Capacity and Reserved, even if it returns an error.
func (t *Template) setResources(c config, hardware Hardware, kernelArgs []string) error {
	disk, warnings, diskErr := c.ephemeralStorage(hardware)
	t.Warnings = append(t.Warnings, warnings...)
	t.Capacity = corev1.ResourceList{
		corev1.ResourceCPU:              *resource.NewQuantity(hardware.CPUs, resource.DecimalSI),
		corev1.ResourceMemory:           wholeMebibytes(usableMemory(hardware.Memory)),
		corev1.ResourceEphemeralStorage: wholeMebibytes(disk),
		corev1.ResourcePods:             *resource.NewQuantity(c.maxPods(hardware.CPUs), resource.DecimalSI),
	}
	t.Reserved = corev1.ResourceList{}
	return cmp.Or(diskErr, t.reserve(c), t.reserveCPUs(c), t.addHugePages(c, kernelArgs))
}

// usableMemory is a low estimate of what the kernel leaves of RAM.
func usableMemory(ram int64) int64 { return ram/100*97 - 100*mebibyte }

func wholeMebibytes(bytes int64) resource.Quantity {
	return *resource.NewQuantity(max(bytes, 0)/mebibyte*mebibyte, resource.BinarySI)
}

func (c config) maxPods(cpus int64) int64 {
	pods, _ := strconv.ParseInt(c.kubeletSetting("max-pods", "maxPods").text(), 10, 32)
	pods = cmp.Or(pods, defaultMaxPods)
	if perCore, _ := strconv.ParseInt(c.kubeletSetting("pods-per-core", "podsPerCore").text(), 10, 32); perCore > 0 {
		return min(pods, perCore*cpus)
	}
	return pods
}

// reservation is one of the kubelet's maps of amounts to keep from pods.
type reservation struct {
	flag, key, separator string
	// defaults hold only while the map is empty.
	defaults map[string]string
	// resources says which resource each entry is for.
	resources map[string]corev1.ResourceName
}

var (
	reservable = map[string]corev1.ResourceName{
		"cpu": corev1.ResourceCPU, "memory": corev1.ResourceMemory, "ephemeral-storage": corev1.ResourceEphemeralStorage,
	}
	reservations = []reservation{
		{
			flag: "system-reserved", key: "systemReserved", separator: "=", resources: reservable,
			defaults: map[string]string{"cpu": "50m", "memory": "384Mi", "ephemeral-storage": "256Mi"},
		},
		{flag: "kube-reserved", key: "kubeReserved", separator: "=", resources: reservable},
		{
			flag: "eviction-hard", key: "evictionHard", separator: "<",
			defaults: map[string]string{"memory.available": "100Mi", "nodefs.available": "10%"},
			resources: map[string]corev1.ResourceName{
				"memory.available": corev1.ResourceMemory,
				"nodefs.available": corev1.ResourceEphemeralStorage,
			},
		},
	}
)

// entries returns the map that is in force. A flag replaces the config file's map whole.
func (r reservation) entries(c config) map[string]string {
	if pairs := c.flagPairs(r.flag, r.separator); pairs != nil {
		return pairs
	}
	set := c.kubeletConfig().field(r.key).texts()
	keepsDefaults := r.key == "evictionHard" && c.kubeletConfig().field("mergeDefaultEvictionSettings").is(true)
	entries := map[string]string{}
	if len(set) == 0 || keepsDefaults {
		maps.Copy(entries, r.defaults)
	}
	maps.Copy(entries, set)
	return entries
}

func (t *Template) reserve(c config) error {
	for _, r := range reservations {
		entries := r.entries(c)
		for entry, name := range r.resources {
			capacity := t.Capacity[name]
			amount, ok := amountOf(cmp.Or(entries[entry], "0"), capacity.Value())
			if !ok {
				return fmt.Errorf("config patch %s has an amount in %s that is no quantity: write it like 500Mi",
					c.kubeletSetting(r.flag, r.key).origin, r.key)
			}
			t.addReserved(name, amount)
		}
	}
	return nil
}

func (t *Template) addReserved(name corev1.ResourceName, amount resource.Quantity) {
	amount.Add(t.Reserved[name])
	t.Reserved[name] = amount
}

// amountOf reads a quantity, or a percentage of whole. The kubelet takes 100% to mean no threshold.
func amountOf(text string, whole int64) (amount resource.Quantity, ok bool) {
	if text == "100%" {
		return amount, true
	}
	number, isPercent := strings.CutSuffix(text, "%")
	amount, err := resource.ParseQuantity(number)
	if err != nil || amount.Sign() < 0 {
		return amount, false
	}
	if isPercent {
		amount = *resource.NewQuantity(int64(float64(whole)*amount.AsApproximateFloat64()/100)+1, resource.BinarySI)
	}
	return amount, true
}

// reserveCPUs applies a list of reserved CPUs such as 0-1,4. Their count replaces every other reservation of CPU.
func (t *Template) reserveCPUs(c config) error {
	// No Linux kernel has more.
	const mostCPUs = 8192
	list, cpus := c.kubeletSetting("reserved-cpus", "reservedSystemCPUs"), t.Capacity.Cpu().Value()
	reserved := map[int64]bool{}
	for _, span := range splitList(list.text()) {
		from, to, _ := strings.Cut(span, "-")
		first, firstErr := strconv.ParseInt(from, 10, 32)
		last, lastErr := strconv.ParseInt(cmp.Or(to, from), 10, 32)
		if cmp.Or(firstErr, lastErr) != nil || first > last || last >= mostCPUs {
			return fmt.Errorf("config patch %s reserves the CPUs %.40q, which is no list of CPUs: write it like 0-1,4",
				list.origin, list.text())
		}
		if cpus > 0 && last >= cpus {
			return fmt.Errorf("config patch %s reserves CPU %d, so the kubelet cannot start on %d vCPUs: use a larger class",
				list.origin, last, cpus)
		}
		for cpu := first; cpu <= last; cpu++ {
			reserved[cpu] = true
		}
	}
	if len(reserved) > 0 {
		t.Reserved[corev1.ResourceCPU] = *resource.NewQuantity(int64(len(reserved)), resource.DecimalSI)
	}
	return nil
}
