package catalog

import (
	"slices"
	"sort"
)

// The least and the most that TrueNAS and its provider give one VM. The most memory is only a bound on what is sane.
const (
	mostCPUs    = 255
	leastMemory = gibibyte
	mostMemory  = 16 << 40
)

// cpuSteps are the vCPU counts that a VM is cut to, from 1 to most.
func cpuSteps(most int64) (steps []int64) {
	for cpus := int64(1); cpus <= most; cpus++ {
		steps = append(steps, cpus)
	}
	return steps
}

// memorySteps are the sizes that a VM is cut to, ending with most. They lie 512 MiB apart,
// and above 16 GiB at most a sixteenth. Round sizes let machines share a generated class.
func memorySteps(most int64) (steps []int64) {
	const stepsPerDoubling = 16
	step := int64(512 * mebibyte)
	for size := int64(leastMemory); size < most; size += step {
		steps = append(steps, size)
		if size == 2*stepsPerDoubling*step {
			step *= 2
		}
	}
	return append(steps, most)
}

// rungs are 1, 2, 3, 4, 6, 8, 12, 16 and so on, in the unit, ending with most.
func rungs(unit, most int64) (list []int64) {
	for power := int64(1); power*unit < most; power *= 2 {
		list = append(list, power*unit)
		if between := (power + power/2) * unit; power > 1 && between < most {
			list = append(list, between)
		}
	}
	return append(list, most)
}

// first is the index of the first step that is enough, or len(steps). All later steps must be enough too.
func first(steps []int64, enough func(int64) bool) int {
	return sort.Search(len(steps), func(i int) bool { return enough(steps[i]) })
}

// largest is the last step that fits, or 0. All earlier steps must fit too.
// It tries the top first, since that is often the answer and each try may be a call to the oracle.
func largest(steps []int64, fits func(int64) bool) int64 {
	if top := steps[len(steps)-1]; fits(top) {
		return top
	}
	if i := first(steps, func(step int64) bool { return !fits(step) }); i > 0 {
		return steps[i-1]
	}
	return 0
}

// within sorts values, and keeps each one once if it is from least to most.
func within(values []int64, least, most int64) []int64 {
	values = slices.DeleteFunc(values, func(value int64) bool { return value < least || value > most })
	slices.Sort(values)
	return slices.Compact(values)
}
