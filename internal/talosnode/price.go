package talosnode

import (
	corev1 "k8s.io/api/core/v1"
)

// Prices per hour. Memory weighs most, since that is what a host runs out of.
const (
	pricePerCPU       = 0.02
	pricePerMemoryGiB = 0.01
	pricePerDiskGiB   = 0.0001
)

// Price is a stable figure per hour for a Node's capacity. It grows with size, and only ranks machines.
// Huge pages add nothing, because the Node's memory includes them.
func Price(capacity corev1.ResourceList) float64 {
	price := pricePerCPU*capacity.Cpu().AsApproximateFloat64() +
		pricePerMemoryGiB*capacity.Memory().AsApproximateFloat64()/gibibyte +
		pricePerDiskGiB*capacity.StorageEphemeral().AsApproximateFloat64()/gibibyte
	for name, amount := range capacity {
		if isExtended(name) {
			price += amount.AsApproximateFloat64()
		}
	}
	return price
}

// PodPrice is the Price of a machine of exactly a pod's requests. A pod asks for huge pages on top of its memory.
func PodPrice(requests corev1.ResourceList) float64 {
	price := Price(requests)
	for name, amount := range requests {
		if isHugePages(name) {
			price += pricePerMemoryGiB * amount.AsApproximateFloat64() / gibibyte
		}
	}
	return price
}
