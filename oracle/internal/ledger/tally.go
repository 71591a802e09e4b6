package ledger

import (
	"maps"
	"strings"
)

// tally sums the charges on one host. The Free of its Lines is not kept.
type tally struct {
	// memory includes each VM's overhead.
	memory Lines[Bytes]
	cpus   Lines[int64]
	// gated is the configured memory that the provider's gate may come to see.
	gated Bytes
	// unstarted is the part of memory that has yet to be admitted.
	unstarted Bytes
	// hardest is the unstarted shape that needs most slack to be admitted last.
	hardest Shape
	// datasets holds, for each filesystem, what is still to come below it.
	datasets map[string]datasetLoad
	// use is each cluster's workers and reservations.
	use map[string]room
}

type datasetLoad struct {
	Lines[Bytes]
	// slack is the most that an unbuilt disk must leave over to be created last.
	slack Bytes
	// growth is the part of the vms line that existing zvols may still take.
	growth Bytes
}

func newTally() tally { return tally{datasets: map[string]datasetLoad{}, use: map[string]room{}} }

func (t tally) clone() tally {
	t.datasets, t.use = maps.Clone(t.datasets), maps.Clone(t.use)
	for cluster, r := range t.use {
		t.use[cluster] = maps.Clone(r)
	}
	return t
}

func (t *tally) add(h *host, c charge) {
	n := int64(c.Count)
	memory := times(sum(c.Shape.Memory, h.cfg.VMOverhead), n)
	t.memory.add(c.Line, memory)
	t.cpus.add(c.Line, times(c.Shape.CPUs, n))
	if !c.incus {
		t.gated = sum(t.gated, times(c.Shape.Memory, n))
	}
	if !c.started {
		t.unstarted = sum(t.unstarted, memory)
		t.noteUnstarted(c.Shape)
	}
	if c.isWorker() {
		if t.use[c.Cluster] == nil {
			t.use[c.Cluster] = room{}
		}
		h.addRoom(t.use[c.Cluster], c.Shape, c.Count)
	}
	line := LinePending
	if c.Line == LineHeld {
		line = LineHeld
	}
	for _, disk := range c.unbuilt {
		reserved, _ := h.storage.cost(disk)
		t.addDisk(h, disk, line, times(reserved, n))
	}
}

func (t *tally) noteUnstarted(shape Shape) {
	if t.hardest.Memory == 0 || providerSlack(shape) > providerSlack(t.hardest) {
		t.hardest = shape
	}
}

// addDisk charges space for unbuilt disks like this one.
func (t *tally) addDisk(h *host, disk Disk, line Line, space Bytes) {
	_, slack := h.storage.cost(disk)
	for dataset := range h.storage.ancestors(disk.parent()) {
		load := t.datasets[dataset.Name]
		load.add(line, space)
		load.slack = max(load.slack, slack)
		t.datasets[dataset.Name] = load
	}
}

// refund credits room that machines will give back. It is for projections only:
// it cannot know below which dataset the space is freed, and credits all of the pool.
func (t *tally) refund(r room) {
	memory := Bytes(r[memoryDimension])
	t.memory.credit, t.cpus.credit, t.gated = memory, r[cpuDimension], sum(t.gated-memory)
	for name, load := range t.datasets {
		pool, _, _ := strings.Cut(name, "/")
		load.credit = Bytes(r[dimension{LimitDisk, pool}])
		t.datasets[name] = load
	}
}

// addGrowth charges what an existing zvol may still take from its pool.
func (t *tally) addGrowth(s storage, zvol growingZvol) {
	for dataset := range s.ancestors(zvol.name) {
		load := t.datasets[dataset.Name]
		load.add(LineVMs, zvol.growth)
		load.growth = sum(load.growth, zvol.growth)
		t.datasets[dataset.Name] = load
	}
}

func (l *Lines[T]) add(line Line, amount T) {
	switch line {
	case LineVMs:
		l.VMs = sum(l.VMs, amount)
	case LinePending:
		l.Pending = sum(l.Pending, amount)
	case LineHeld:
		l.Held = sum(l.Held, amount)
	}
}

// outOf returns l with Free set to what its charges leave of room.
func (l Lines[T]) outOf(room T) Lines[T] {
	l.Free = room + l.credit - sum(l.VMs, l.Pending, l.Held)
	return l
}
