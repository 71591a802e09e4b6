package catalog

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/v1alpha1"
	"github.com/headroom-oracle/headroom/internal/fleet"
)

// sizeInName matches what sizeSuffix writes.
var sizeInName = regexp.MustCompile(`-(\d{1,3})c-(\d{1,8})([gm])$`)

func sizeSuffix(cpus, memory int64) string {
	if memory%gibibyte == 0 {
		return fmt.Sprintf("-%dc-%dg", cpus, memory/gibibyte)
	}
	return fmt.Sprintf("-%dc-%dm", cpus, memory/mebibyte)
}

func shapeName(base string, cpus, memory int64) string {
	return fleet.LabelValue(base + sizeSuffix(cpus, memory))
}

// sizedName is shapeName, except that a long name still ends in its size, which is stored nowhere else.
func sizedName(base string, cpus, memory int64) string {
	const longestStem, digestLength = 48, 9
	stem := fleet.LabelValue(base)
	if len(stem) > longestStem {
		// The padding makes the name too long for a label, so that it ends in a digest.
		digested := fleet.LabelValue(fmt.Sprintf("%-64s", base))
		stem = stem[:longestStem-digestLength] + digested[len(digested)-digestLength:]
	}
	return stem + sizeSuffix(cpus, memory)
}

// withSize returns a sized type in another size.
func withSize(t v1alpha1.InstanceType, cpus, memory int64) v1alpha1.InstanceType {
	t.Name, t.CPUs, t.Memory = sizedName(t.Class, cpus, memory), cpus, bytes(memory)
	return t
}

// Find returns the type of a name. A size above the ceiling is found too, since a lower ceiling drifts no node.
// Where a shape and a size have the same name, it means the shape.
func Find(status v1alpha1.Status, name string) (v1alpha1.InstanceType, bool) {
	if t, found := named(status.InstanceTypes, name); found {
		return t, true
	}
	for _, sizes := range status.Sized {
		if t, found := sizeNamed(sizes, name); found {
			return t, true
		}
	}
	return v1alpha1.InstanceType{}, false
}

// IsAboveCeiling says that a size, which a node may still have, is no longer made.
func IsAboveCeiling(status v1alpha1.Status, t v1alpha1.InstanceType) bool {
	allows := func(sizes v1alpha1.SizeRange) bool {
		return sizes.Ceiling.Class == t.Class && isWithin(t, sizes.Ceiling)
	}
	return t.Sized && !slices.ContainsFunc(status.Sized, allows)
}

func named(types []v1alpha1.InstanceType, name string) (v1alpha1.InstanceType, bool) {
	if i := slices.IndexFunc(types, func(t v1alpha1.InstanceType) bool { return t.Name == name }); i >= 0 {
		return types[i], true
	}
	return v1alpha1.InstanceType{}, false
}

// sizeNamed reads a size from its name, if the name is one of the range's.
func sizeNamed(sizes v1alpha1.SizeRange, name string) (v1alpha1.InstanceType, bool) {
	match := sizeInName.FindStringSubmatch(name)
	if match == nil {
		return v1alpha1.InstanceType{}, false
	}
	// The pattern admits only short numbers.
	cpus, _ := strconv.ParseInt(match[1], 10, 64)
	amount, _ := strconv.ParseInt(match[2], 10, 64)
	unit := int64(mebibyte)
	if match[3] == "g" {
		unit = gibibyte
	}
	t := withSize(sizes.Ceiling, cpus, amount*unit)
	return t, t.Name == name && cpus >= 1 && t.Memory.Value() >= leastMemory
}

// samples has each fixed type, and one size in each category for each range. Together they show every label that is only a name.
func samples(status v1alpha1.Status) []v1alpha1.InstanceType {
	types := slices.Clone(status.InstanceTypes)
	for _, sizes := range status.Sized {
		for _, memory := range []int64{2 * gibibyte, 4 * gibibyte, 8 * gibibyte} {
			types = append(types, withSize(sizes.Ceiling, 1, memory))
		}
	}
	return types
}
