package ledger

import (
	"fmt"
	"math"
)

// bound is what one rule allows. The reason is worded only if it is asked for.
type bound struct {
	fits   int
	reason func() string
}

func unbounded() bound { return bound{fits: math.MaxInt32} }

func none(format string, args ...any) bound {
	return bound{reason: func() string { return fmt.Sprintf(format, args...) }}
}

// least returns the tightest bound, and of equals the first.
func least(bounds ...bound) bound {
	tightest := bounds[0]
	for _, b := range bounds[1:] {
		if b.fits < tightest.fits {
			tightest = b
		}
	}
	return tightest
}

// leastSystemUse is what TrueNAS is taken to use while no sample proves more, unless systemReserve is lower.
const leastSystemUse = 2 * GiB

// keptFree is the RAM that must be free for the cache to reach its floor and stay there.
// ZFS grows the cache only while a 32nd of its size is free, on top of what it always keeps.
func (h *host) keptFree() Bytes {
	if h.view.KeptFree <= 0 {
		return 0
	}
	return sum(h.view.KeptFree, h.cfg.ARCFloor.Of(h.view.Memory)/32)
}

// excess is how far a system that uses so much, and the RAM that ZFS keeps free, pass systemReserve.
func (h *host) excess(systemUse Bytes) Bytes {
	systemUse = max(systemUse, min(leastSystemUse, h.cfg.SystemReserve))
	return max(0, sum(systemUse, h.keptFree())-h.cfg.SystemReserve)
}

// memoryBudget has no merely suspected use in it, since debts are worked out from it.
func (h *host) memoryBudget(t tally) MemoryBudget {
	b := MemoryBudget{
		Total:         sum(h.view.Memory),
		ARCFloor:      h.cfg.ARCFloor.Of(h.view.Memory),
		SystemReserve: h.cfg.SystemReserve,
		SystemExcess:  h.excess(h.use.Measured),
		SystemUse:     h.use.Measured,
	}
	suspected := max(h.use.Suspected, h.use.Unlisted-h.base.unstarted)
	b.InDoubt = h.excess(suspected) - b.SystemExcess
	if !h.view.LiveStopped {
		b.ARC = h.view.Live.ARC
	}
	b.Lines = t.memory.outOf(b.Total - sum(b.ARCFloor, b.SystemReserve, b.SystemExcess))
	return b
}

func (h *host) memoryBound(t tally, shape Shape) bound {
	if h.cfg.Declared {
		return h.budgetBound(t, shape)
	}
	return least(h.providerSizeGate(shape), h.budgetBound(t, shape), h.providerLoadGate(t, shape), h.startGate(t, shape))
}

func (h *host) budgetBound(t tally, shape Shape) bound {
	b, each := h.memoryBudget(t), sum(shape.Memory, h.cfg.VMOverhead)
	return bound{howMany(b.Free-b.InDoubt, each), func() string {
		reason := fmt.Sprintf("%s is free for guests and each VM needs %s", b.Free, each)
		if b.Free < 0 {
			reason = fmt.Sprintf("memory is overcommitted by %s and each VM needs %s", -b.Free, each)
		}
		if b.SystemUse > b.SystemReserve {
			reason += fmt.Sprintf("; the system and its apps use %s more than systemReserve", b.SystemUse-b.SystemReserve)
		}
		if b.SystemExcess > 0 && h.keptFree() > 0 {
			reason += fmt.Sprintf("; ZFS keeps %s free", h.keptFree())
		}
		if howMany(b.Free-b.InDoubt, each) < howMany(b.Free, each) {
			reason += fmt.Sprintf("; %s is held back, since it is not yet clear whether VMs or apps use it", b.InDoubt)
		}
		return reason
	}}
}

// providerSizeGate mirrors the provider's refusal of a VM over 80% of the host.
// The provider counts in whole MiB.
func (h *host) providerSizeGate(shape Shape) bound {
	if largest := scale(h.view.Memory/MiB, 80, 100) * MiB; shape.Memory > largest && !h.cfg.Declared {
		return none("the provider builds no VM over 80%% of the host's RAM (%s), and this one has %s", largest, shape.Memory)
	}
	return unbounded()
}

// providerLoadGate mirrors the provider's refusal of a VM that needs over 90%
// of what running VMs leave. Any unstarted VM may be the last to start.
func (h *host) providerLoadGate(t tally, shape Shape) bound {
	room := h.view.Memory/MiB*MiB - t.gated - max(providerSlack(shape), providerSlack(t.hardest), 0)
	return bound{howMany(room, shape.Memory), func() string {
		return fmt.Sprintf("the provider starts a VM only within 90%% of the RAM that other VMs leave, "+
			"which allows %s more, and each VM has %s", max(room, 0), shape.Memory)
	}}
}

// providerSlack is the RAM that must be left once a VM has started last.
func providerSlack(shape Shape) Bytes {
	return times(ceilDiv(times(ceilDiv(shape.need(), MiB), 10), 9), int64(MiB)) - shape.Memory
}

// startGate mirrors TrueNAS's own check at vm.start, for the worst order: every
// other guest has touched all its memory by the time the last one starts.
func (h *host) startGate(t tally, shape Shape) bound {
	if h.view.Startable == nil {
		return unbounded()
	}
	startable := sum(*h.view.Startable)
	// roomIfLast is what new VMs may add up to if last is to start after them.
	roomIfLast := func(last Shape) Bytes {
		if startable < last.need() {
			return 0
		}
		return sum(h.touchable(startable-last.need()), last.Memory, h.cfg.VMOverhead) - sum(h.use.Untouched, t.unstarted)
	}
	room := roomIfLast(shape)
	if t.hardest.Memory > 0 {
		room = min(room, roomIfLast(t.hardest))
	}
	return bound{howMany(room, sum(shape.Memory, h.cfg.VMOverhead)), func() string {
		return fmt.Sprintf("TrueNAS has %s to start VMs with, guests have yet to take %s, and each VM needs %s to start",
			startable, sum(h.use.Untouched, t.unstarted), shape.need())
	}}
}

// touchable is how much guests can touch before TrueNAS's figure has fallen by
// drop. It counts ARC in full and free memory at 90%, so ARC going first is worst.
func (h *host) touchable(drop Bytes) Bytes {
	arc := h.view.Live.ARC
	if arc <= 0 || drop <= arc {
		return drop
	}
	return sum(arc, scale(drop-arc, 10, 9))
}
