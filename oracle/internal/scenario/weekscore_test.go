package scenario

import (
	"github.com/headroom-oracle/headroom/internal/sim/nassim"
)

// spareMargin is what a new machine must leave above the ARC floor, for its room to count as idle.
const spareMargin = 2 * nassim.GiB

// spell follows a condition from minute to minute.
type spell struct{ total, current, longest int }

func (s *spell) note(holds bool) {
	if !holds {
		s.current = 0
		return
	}
	s.total++
	s.current++
	s.longest = max(s.longest, s.current)
}

// weekScore judges a week by the simulated host and clusters. It never asks the oracle.
type weekScore struct {
	arcFloor int64
	// guarantee is a cluster's number of machines at a minute. It is nil on a host without Headroom.
	guarantee func(cluster string, now int) int

	// squeezed is for an ARC under its floor, and squeezedByBorrowers for that while a borrowed machine runs.
	squeezed, squeezedByBorrowers spell
	podMinutes                    int
	// longestWait is that of a pod beside room that is idle, or that its cluster has lent. It includes the boot.
	longestWait      int
	workerGiBMinutes int64
}

func memoryOf(c *weekCluster) int64 { return int64(sizes[c.class].Memory) }

func (s *weekScore) note(now int, arc int64, clusters []*weekCluster) {
	var borrowed int64
	for _, c := range clusters {
		borrowed += int64(max(0, s.overGuarantee(c, now))) * memoryOf(c)
	}
	s.squeezed.note(arc < s.arcFloor)
	s.squeezedByBorrowers.note(arc < s.arcFloor && borrowed > 0)

	spare := arc - s.arcFloor - spareMargin
	for _, c := range clusters {
		s.workerGiBMinutes += int64(len(c.nodes)) * memoryOf(c) / nassim.GiB
		s.podMinutes += len(c.waiting) * podsPerNode

		idle := int(spare / memoryOf(c))
		lent := min(-s.overGuarantee(c, now), int((spare+borrowed)/memoryOf(c)))
		s.noteWaits(c, c.onTheirWay(now)+max(0, idle, lent))
	}
}

// overGuarantee is negative for a cluster that has fewer machines than it is guaranteed.
func (s *weekScore) overGuarantee(c *weekCluster, now int) int {
	if s.guarantee == nil {
		return 0
	}
	return len(c.nodes) - s.guarantee(c.name, now)
}

// noteWaits counts a minute for the pending pods that would fit on so many machines. The others wait for lack of room.
func (s *weekScore) noteWaits(c *weekCluster, machines int) {
	for i := range c.waiting {
		if i >= machines {
			c.waiting[i] = 0
			continue
		}
		c.waiting[i]++
		s.longestWait = max(s.longestWait, c.waiting[i])
	}
}
