package ledger

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// dimension is one resource of a host: memory, vCPUs, or the space of a pool.
type dimension struct {
	limit Limit
	pool  string
}

var memoryDimension, cpuDimension = dimension{limit: LimitMemory}, dimension{limit: LimitCPU}

// room is an amount of each dimension. Shares are counted in it, so that any class can use them.
type room map[dimension]int64

// Amount is a room as it is reported. Disk adds up all pools.
type Amount struct {
	Memory Bytes
	CPUs   int64
	Disk   Bytes
}

// roomOf is what count machines take, with overhead and zvol reservations.
func (h *host) roomOf(shape Shape, count int) room {
	r := room{}
	h.addRoom(r, shape, count)
	return r
}

func (h *host) addRoom(r room, shape Shape, count int) {
	add := func(d dimension, each int64) { r[d] = sum(r[d], times(each, int64(count))) }
	add(memoryDimension, int64(sum(shape.Memory, h.cfg.VMOverhead)))
	add(cpuDimension, shape.CPUs)
	for _, disk := range shape.Disks {
		reserved, _ := h.storage.cost(disk)
		add(dimension{LimitDisk, disk.Pool}, int64(reserved))
	}
}

func (h *host) roomOfAll(batches []batch) room {
	r := room{}
	for _, b := range batches {
		h.addRoom(r, b.shape, b.count)
	}
	return r
}

// free is negative where the host is overcommitted.
func (h *host) free(t tally) room {
	r := room{memoryDimension: int64(h.memoryBudget(t).Free), cpuDimension: h.cpuBudget(t).Free}
	for _, pool := range h.poolBudgets(t) {
		r[dimension{LimitDisk, pool.Pool}] = int64(pool.Free)
	}
	return r
}

func (r room) plus(other room) room {
	total := room{}
	maps.Copy(total, r)
	for d, amount := range other {
		total[d] = min(total[d]+amount, ceiling)
	}
	return total
}

// atLeast returns the larger of r and other in each dimension.
func (r room) atLeast(other room) room { return r.plus(other.beyond(r)) }

// atMost returns the smaller of r and other in each dimension. Neither may be negative.
func (r room) atMost(other room) room { return r.beyond(r.beyond(other)) }

// beyond returns the dimensions in which r has something and exceeds other, and by how much.
func (r room) beyond(other room) room {
	excess := room{}
	for d, amount := range r {
		if amount > 0 && amount > other[d] {
			excess[d] = amount - other[d]
		}
	}
	return excess
}

// holds says how often each goes into r, looking only at the given limits, or at all.
func (r room) holds(each room, limits ...Limit) int {
	count := unbounded().fits
	for d, amount := range each {
		if len(limits) == 0 || slices.Contains(limits, d.limit) {
			count = min(count, howMany(r[d], amount))
		}
	}
	return count
}

func (r room) amount() (a Amount) {
	for d, amount := range r {
		if d.limit == LimitDisk {
			a.Disk = sum(a.Disk, Bytes(amount))
		}
	}
	a.Memory, a.CPUs = Bytes(r[memoryDimension]), r[cpuDimension]
	return a
}

// only keeps the dimensions of one limit.
func (r room) only(limit Limit) room {
	kept := maps.Clone(r)
	maps.DeleteFunc(kept, func(d dimension, _ int64) bool { return d.limit != limit })
	return kept
}

func (r room) String() string {
	var parts []string
	for _, d := range slices.SortedFunc(maps.Keys(r), func(a, b dimension) int { return cmp.Or(cmp.Compare(a.pool, b.pool), cmp.Compare(b.limit, a.limit)) }) {
		switch d.limit {
		case LimitMemory:
			parts = append(parts, Bytes(r[d]).String()+" of memory")
		case LimitCPU:
			parts = append(parts, fmt.Sprint(r[d], " vCPUs"))
		default:
			parts = append(parts, fmt.Sprintf("%s of pool %s", Bytes(r[d]), d.pool))
		}
	}
	return strings.Join(parts, " and ")
}
