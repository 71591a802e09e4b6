package talosnode

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

const (
	mebibyte = 1 << 20
	gibibyte = 1 << 30
)

// Size is the hardware of a machine, in vCPUs and bytes. Disk is its system disk. Zero means not known.
type Size struct{ CPUs, Memory, Disk int64 }

// Hardware is a Size with the machine's other disks.
type Hardware struct {
	Size
	OtherDisks []int64
	// AllDisksKnown is false for a machine that may have disks that are not listed.
	AllDisksKnown bool
}

// Template is what a Node will look like. Its figures err on the low side, since
// an overstated node is bought for a pod that it cannot hold.
type Template struct {
	// Capacity counts huge pages twice, as a Node does: in memory, and as a resource of their own.
	Capacity corev1.ResourceList
	// Reserved is what the kubelet keeps from pods. The huge pages in Capacity are not part of it.
	Reserved corev1.ResourceList
	Labels   map[string]string
	Taints   []corev1.Taint
	// Warnings say what the user's patches ask for and the Node will not get. Each names its patch.
	Warnings []string
}

// Allocatable is Capacity less Reserved, and its memory is also less the huge pages.
func (t Template) Allocatable() corev1.ResourceList {
	left := t.Capacity.DeepCopy()
	subtract := func(name corev1.ResourceName, taken resource.Quantity) {
		amount := left[name]
		if amount.Sub(taken); amount.Sign() < 0 {
			amount = resource.Quantity{}
		}
		left[name] = amount
	}
	for name, reserved := range t.Reserved {
		subtract(name, reserved)
	}
	for name, amount := range t.Capacity {
		if isHugePages(name) {
			subtract(corev1.ResourceMemory, amount)
		}
	}
	return left
}

func isHugePages(name corev1.ResourceName) bool {
	return strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
}

// isExtended is true of a resource such as nvidia.com/gpu, which a device plugin reports.
func isExtended(name corev1.ResourceName) bool { return strings.Contains(string(name), "/") }
