package talosnode

import (
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
)

// maxSelectorCost bounds the work for one disk, in CEL's steps. A real selector takes a few dozen.
const maxSelectorCost = 10_000

var selectorEnv = sync.OnceValues(func() (*cel.Env, error) { return cel.NewEnv() })

// possibleDisks returns the indexes of the disks that a volume's selector may match. The first is the system disk.
// Only a disk's size is known here, so a disk counts unless the selector is false whatever its other fields hold.
func possibleDisks(selector string, disks []int64) (possible []int, err error) {
	if selector == "" {
		return []int{0}, nil
	}
	env, err := selectorEnv()
	if err != nil {
		return nil, err
	}
	parsed, issues := env.Parse(selector)
	if issues.Err() != nil {
		return nil, issues.Err()
	}
	program, err := env.Program(parsed, cel.CostLimit(maxSelectorCost))
	if err != nil {
		return nil, err
	}
	variables := map[string]any{}
	binary, decimal := uint64(1), uint64(1)
	for _, unit := range [][2]string{{"KiB", "kB"}, {"MiB", "MB"}, {"GiB", "GB"}, {"TiB", "TB"}, {"PiB", "PB"}, {"EiB", "EB"}} {
		binary, decimal = binary*1024, decimal*1000
		variables[unit[0]], variables[unit[1]] = binary, decimal
	}
	for i, size := range disks {
		variables["system_disk"], variables["disk"] = i == 0, map[string]uint64{"size": uint64(size)}
		// A field that is not known is an error, which CEL drops where the rest of an && or || decides.
		if verdict, _, _ := program.Eval(variables); verdict != types.False {
			possible = append(possible, i)
		}
	}
	return possible, nil
}
