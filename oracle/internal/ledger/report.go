package ledger

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"
)

// Capacity returns the answer for every class and the budget of every host.
func (l *Ledger) Capacity(cluster string, now time.Time) Capacity {
	c := Capacity{Classes: make([]Fit, 0, len(l.classes)), Hosts: make([]Budget, 0, len(l.hosts))}
	for _, name := range slices.Sorted(maps.Keys(l.classes)) {
		c.Classes = append(c.Classes, l.fitClass(l.classes[name], cluster, now))
	}
	for _, name := range l.hostNames {
		c.Hosts = append(c.Hosts, l.budget(l.hosts[name], now))
	}
	if l.cfg.Omni {
		c.Omni = new(l.omniFreshness(now))
	}
	return c
}

func (l *Ledger) budget(h *host, now time.Time) Budget {
	b := Budget{Host: h.cfg.Name, ProviderID: h.cfg.ProviderID, Version: h.view.Version, Freshness: l.hostFreshness(h, now)}
	if !h.read {
		return b
	}
	b.Memory, b.CPU, b.Pools = h.memoryBudget(h.total), h.cpuBudget(h.total), h.poolBudgets(h.total)
	b.Warnings = slices.Clone(h.view.Warnings)
	warn := func(format string, args ...any) { b.Warnings = append(b.Warnings, fmt.Sprintf(format, args...)) }
	if h.failure != "" && !b.Stale {
		warn("the last read failed: %s", h.failure)
	}
	if over := -b.Memory.Free - h.lingering(); over > 0 {
		warn("memory is overcommitted by %s: stop or shrink a VM, or ARC will fall under its floor", over)
	}
	live := h.view.Live
	if hasZFS := h.view.KeptFree > 0; hasZFS && !live.Complete() {
		warn("TrueNAS has sent no live memory figures, so what the system and its apps use is not measured: " +
			"check that netdata runs on the host, and until then add the apps to systemReserve")
	}
	if h.view.LiveStopped {
		warn("live memory figures stopped, and the last measurement, which is %s old, still counts. "+
			"Apps that have grown since are not seen: check that netdata runs on the host", now.Sub(live.Arrived).Round(time.Second))
	}
	if b.Memory.Squeezed = h.squeezed(); b.Memory.Squeezed {
		warn("ARC is %s and has no room to reach its floor of %s: stop a VM or an app", live.ARC, b.Memory.ARCFloor)
	}
	if b.CPU.Free < 0 {
		warn("vCPUs are overcommitted by %d: stop a VM, or raise cpu.ratio", -b.CPU.Free)
	}
	for _, pool := range b.Pools {
		if pool.Free < 0 && pool.Problem == "" {
			warn("pool %s is %s short of what is promised plus keepFree: delete data or snapshots", pool.Pool, -pool.Free)
		}
	}
	b.Warnings = slices.Concat(b.Warnings, h.thinWarnings(), l.adriftWarnings())
	return b
}

// lingering is the memory still charged for machines that are leaving and have no VM. Nobody need act on it.
func (h *host) lingering() (memory Bytes) {
	for _, c := range h.charges {
		if c.Line == LinePending && c.leaving() {
			memory = sum(memory, times(sum(c.Shape.Memory, h.cfg.VMOverhead), int64(c.Count)))
		}
	}
	return memory
}

// squeezed says that a current sample shows the cache under its floor, with too little free RAM to get there.
func (h *host) squeezed() bool {
	live, floor := h.view.Live, h.cfg.ARCFloor.Of(h.view.Memory)
	if !live.Complete() || h.view.LiveStopped {
		return false
	}
	return sum(live.ARC, live.Available-h.view.KeptFree) < floor
}

// Machines lists everything that is charged, by host, line and name.
func (l *Ledger) Machines() []Machine {
	rows := l.readyMadeRows()
	for _, h := range l.hosts {
		rows = slices.AppendSeq(rows, h.rows())
	}
	lines := []Line{LineVMs, LinePending, LineHeld}
	slices.SortFunc(rows, func(a, b Machine) int {
		return cmp.Or(
			cmp.Compare(a.Host, b.Host),
			cmp.Compare(slices.Index(lines, a.Line), slices.Index(lines, b.Line)),
			cmp.Compare(a.Name, b.Name),
			cmp.Compare(a.State, b.State),
		)
	})
	return rows
}
