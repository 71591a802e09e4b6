package demand

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// ResourceNodes limits the number of machines. Karpenter's limits have the same name for that.
const ResourceNodes corev1.ResourceName = "nodes"

// Limits holds how much each group or NodePool may still grow. What is not listed has no limit.
type Limits map[string]corev1.ResourceList

// Clone returns a copy that shares nothing.
func (l Limits) Clone() Limits {
	clone := Limits{}
	for pool, left := range l {
		clone[pool] = left.DeepCopy()
	}
	return clone
}

// Allow says whether a pool may have one more machine of this capacity.
func (l Limits) Allow(pool string, capacity corev1.ResourceList) bool {
	for name, left := range l[pool] {
		if left.Cmp(useOf(name, capacity)) < 0 {
			return false
		}
	}
	return true
}

// Take counts one more machine against a pool's limits.
func (l Limits) Take(pool string, capacity corev1.ResourceList) {
	for name, left := range l[pool] {
		left.Sub(useOf(name, capacity))
		l[pool][name] = left
	}
}

// GiveBack is the reverse of Take.
func (l Limits) GiveBack(pool string, capacity corev1.ResourceList) {
	for name, left := range l[pool] {
		left.Add(useOf(name, capacity))
		l[pool][name] = left
	}
}

func useOf(name corev1.ResourceName, capacity corev1.ResourceList) resource.Quantity {
	if name == ResourceNodes {
		return *resource.NewQuantity(1, resource.DecimalSI)
	}
	return capacity[name]
}
