package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

const (
	mebibyte = 1 << 20
	gibibyte = 1 << 30
	// systemPartitions is what Talos takes of the system disk before EPHEMERAL.
	systemPartitions = 2202 * mebibyte
)

func (k *kubelet) template(size Size) (Template, error) {
	// The kernel keeps a part of RAM, and XFS of the partition.
	memory := max(size.Memory/100*97-100*mebibyte, 0)
	partition := max(size.Disk-systemPartitions, 0)
	if limit, err := humanize.ParseBytes(k.ephemeralLimit); err == nil {
		partition = int64(min(uint64(partition), limit))
	} else if strings.HasSuffix(k.ephemeralLimit, "%") {
		limit, _ := amountOf(k.ephemeralLimit, partition)
		partition = min(partition, limit.Value())
	}
	disk := partition / 100 * 98
	pods, _ := strconv.ParseInt(k.maxPods, 10, 32)
	t := Template{
		Capacity: corev1.ResourceList{
			corev1.ResourceCPU:              *resource.NewQuantity(size.CPUs, resource.DecimalSI),
			corev1.ResourceMemory:           *resource.NewQuantity(memory/mebibyte*mebibyte, resource.BinarySI),
			corev1.ResourceEphemeralStorage: *resource.NewQuantity(disk/mebibyte*mebibyte, resource.BinarySI),
			corev1.ResourcePods:             *resource.NewQuantity(cmp.Or(pods, 110), resource.DecimalSI),
		},
		Reserved: corev1.ResourceList{}, Labels: map[string]string{}, Taints: k.taints,
	}
	maps.Copy(t.Labels, k.labels)

	system := k.systemReserved
	if len(system) == 0 {
		system = map[string]string{"cpu": "50m", "memory": "384Mi", "ephemeral-storage": "256Mi"}
	}
	pages, _ := strconv.ParseInt(k.hugePages, 10, 32)
	eviction := map[string]string{
		"memory": cmp.Or(k.evictionHard["memory.available"], "100Mi"), "ephemeral-storage": cmp.Or(k.evictionHard["nodefs.available"], "10%"),
	}
	var errs []error
	for _, kept := range []map[string]string{system, k.kubeReserved, eviction, {"memory": fmt.Sprint(2*pages, "Mi")}} {
		for name, capacity := range t.Capacity {
			amount, err := amountOf(kept[string(name)], capacity.Value())
			amount.Add(t.Reserved[name])
			t.Reserved[name], errs = amount, append(errs, err)
		}
	}
	return t, errors.Join(errs...)
}

// amountOf reads a quantity, or a percentage of whole.
func amountOf(text string, whole int64) (resource.Quantity, error) {
	number, isPercent := strings.CutSuffix(cmp.Or(text, "0"), "%")
	amount, err := resource.ParseQuantity(number)
	if err != nil {
		return amount, fmt.Errorf("a config patch has the kubelet reserve %.40q, which is no quantity: write it like 500Mi", text)
	}
	if isPercent {
		amount = *resource.NewQuantity(int64(float64(whole)*amount.AsApproximateFloat64()/100)+1, resource.BinarySI)
	}
	return amount, nil
}
