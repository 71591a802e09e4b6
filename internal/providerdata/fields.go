package providerdata

import (
	"fmt"
	"strings"
)

// Fields names where another provider's data has a machine's size. A path has dots, and passes through lists.
type Fields struct {
	// The values of CPUs are multiplied, and each value of Disks is a disk.
	CPUs, Disks []string
	Memory      string
}

// Read is a Dialect, in the provider's own units. It needs the first CPU field and memory, since a provider's defaults are not known here.
func (f Fields) Read(text string) (Machine, error) {
	var data map[string]any
	if err := decodeOther(text, &data); err != nil {
		return Machine{}, err
	}
	var failure error
	read := func(path string, required bool) []int64 {
		values, ok := numbersAt(data, strings.Split(path, "."))
		if len(values) > mostDisks {
			failure = fmt.Errorf("providerdata has over %d values at %s: give a VM fewer disks", mostDisks, path)
			return []int64{1}
		}
		if !ok || required && len(values) != 1 {
			failure = fmt.Errorf("providerdata needs a whole number above 0 at %s: set it, or correct the host's declared fields", path)
			return []int64{1}
		}
		return values
	}
	machine := Machine{CPUs: 1, Memory: read(f.Memory, true)[0]}
	for i, path := range f.CPUs {
		for _, factor := range read(path, i == 0) {
			machine.CPUs = multiplyCPUs(machine.CPUs, factor)
		}
	}
	for _, path := range f.Disks {
		for _, size := range read(path, false) {
			machine.Disks = append(machine.Disks, Volume{Size: size})
		}
	}
	if len(f.Disks) > 0 && len(machine.Disks) == 0 {
		machine.refuse("providerdata has no disk at %s, so its cost is not known: give its size", strings.Join(f.Disks, " or "))
	}
	if failure != nil {
		return Machine{}, failure
	}
	return machine, nil
}

// numbersAt skips what is absent or 0.
func numbersAt(value any, path []string) (numbers []int64, ok bool) {
	switch value := value.(type) {
	case nil:
		return nil, true
	case int:
		if value != 0 {
			numbers = []int64{int64(value)}
		}
		return numbers, len(path) == 0 && value >= 0
	case map[string]any:
		if len(path) > 0 {
			return numbersAt(value[path[0]], path[1:])
		}
	case []any:
		for _, item := range value {
			more, ok := numbersAt(item, path)
			if numbers = append(numbers, more...); !ok {
				return nil, false
			}
		}
		return numbers, true
	}
	return nil, false
}
