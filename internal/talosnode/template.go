// Package talosnode writes the Talos patch that a new machine needs, and predicts the Node that results.
package talosnode

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

const gibibyte = 1 << 30

// Size is the hardware of a machine, in vCPUs and bytes. Disk is its system disk.
type Size struct{ CPUs, Memory, Disk int64 }

// Template is what a Node will look like. Its figures err on the low side, since
// an overstated node is bought for a pod that it cannot hold.
type Template struct {
	Capacity corev1.ResourceList
	// Reserved is what the kubelet keeps from pods.
	Reserved corev1.ResourceList
	Labels   map[string]string
	Taints   []corev1.Taint
	// Warnings say what the user's patches ask for and the Node will not get. Each names its patch.
	Warnings []string
}

// Allocatable is Capacity less Reserved.
func (t Template) Allocatable() corev1.ResourceList {
	left := t.Capacity.DeepCopy()
	for name, reserved := range t.Reserved {
		amount := left[name]
		if amount.Sub(reserved); amount.Sign() < 0 {
			amount = resource.Quantity{}
		}
		left[name] = amount
	}
	return left
}

// Price is a stable figure per hour that grows with size. It only ranks machines;
// memory weighs most, since that is what a host runs out of.
func Price(resources corev1.ResourceList) float64 {
	price := 0.02*resources.Cpu().AsApproximateFloat64() +
		0.01*resources.Memory().AsApproximateFloat64()/gibibyte +
		0.0001*resources.StorageEphemeral().AsApproximateFloat64()/gibibyte
	for name, amount := range resources {
		if strings.Contains(string(name), "/") {
			price += amount.AsApproximateFloat64()
		}
	}
	return price
}
