package faults

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/cosi-project/runtime/pkg/resource"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// The resources of a host. Memory and disk are counted in GiB.
const (
	memory = iota
	cpus
	disk
)

// size is an amount of each resource.
type size [3]int

func (s size) String() string {
	return fmt.Sprintf("%d GiB, %d vCPUs, %d GiB of disk", s[memory], s[cpus], s[disk])
}

func (s size) combine(other size, each func(a, b int) int) size {
	for r := range s {
		s[r] = each(s[r], other[r])
	}
	return s
}

func (s size) plus(other size) size  { return s.combine(other, func(a, b int) int { return a + b }) }
func (s size) minus(other size) size { return s.combine(other, func(a, b int) int { return a - b }) }
func (s size) atLeast(other size) size {
	return s.combine(other, func(a, b int) int { return max(a, b) })
}
func (s size) atMost(other size) size {
	return s.combine(other, func(a, b int) int { return min(a, b) })
}

func (s size) times(count int) size {
	return size{s[memory] * count, s[cpus] * count, s[disk] * count}
}

// covers says that s is at least other in every resource.
func (s size) covers(other size) bool { return s.atLeast(other) == s }

// holds says how many of each go into s.
func (s size) holds(each size) int {
	return max(0, min(s[memory]/each[memory], s[cpus]/each[cpus], s[disk]/each[disk]))
}

func (s size) shape() model.Shape {
	return model.Shape{
		CPUs: int64(s[cpus]), Memory: model.GiB.Times(int64(s[memory])),
		Disks: []model.Disk{{Size: model.GiB.Times(int64(s[disk]))}},
	}
}

func sizeOfShape(shape model.Shape) size {
	return size{int(shape.Memory / model.GiB), int(shape.CPUs), int(shape.Disks[0].Size / model.GiB)}
}

// setSize writes a label that stands for the provider data of a class or a request.
func setSize(r resource.Resource, s size) {
	r.Metadata().Labels().Set("size", fmt.Sprint(s[memory], s[cpus], s[disk]))
}

func sizeOf(r resource.Resource) (s size) {
	for i, amount := range strings.Fields(labelOf(r, "size")) {
		s[i], _ = strconv.Atoi(amount)
	}
	return s
}
