package ledger

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// shareBound is what the other clusters' guarantees and the cluster's own limit allow.
// It is not in force on a host that no terms name. chargedAt gives the host's total at each moment.
func (l *Ledger) shareBound(z horizon, h *host, chargedAt func(time.Time) tally, shape Shape, cluster string) (b bound, inForce bool) {
	if !slices.ContainsFunc(z.moments, func(m moment) bool { return len(m.stakes[h]) > 0 }) {
		return b, false
	}
	t := chargedAt(z.moments[0].at)
	each, use, current := h.roomOf(shape, 1), t.use[cluster], z.moments[0].stakeOf(h, cluster)
	b = unbounded()
	if current.limit != nil {
		limit := h.roomOfAll(current.limit)
		b = bound{limit.beyond(use).holds(each, LimitMemory, LimitCPU), func() string {
			return fmt.Sprintf("cluster %s is limited to %s and %d vCPUs on this host, and uses %s and %d",
				cluster, limit.amount().Memory, limit[cpuDimension], use.amount().Memory, use[cpuDimension])
		}}
	}
	ownNow := h.roomOfAll(current.guarantee).beyond(use)
	for i, m := range z.moments {
		if i > 0 {
			t = chargedAt(m.at)
		}
		// Taking what one is guaranteed, now or then, is no borrowing. Without this,
		// two clusters that are both short would each keep the free room from the other.
		ownThen := h.roomOfAll(m.stakeOf(h, cluster).guarantee).beyond(t.use[cluster])
		kept, unmet := h.keepGuarantees(t, m, cluster)
		for _, left := range h.limits(kept, shape) {
			fits := max(left.fits, ownNow.holds(each, left.limit), ownThen.holds(each, left.limit))
			b = least(b, bound{fits, func() string { return l.keptFor(unmet, left, m, i > 0) }})
		}
	}
	return b, true
}

// unmet is the part of a cluster's guarantee that it does not use.
type unmet struct {
	stake
	room room
}

func (h *host) unmetGuarantees(m moment, use map[string]room, except string) (list []unmet) {
	for _, s := range m.stakes[h] {
		if r := h.roomOfAll(s.guarantee).beyond(use[s.cluster]); s.cluster != except && len(r) > 0 {
			list = append(list, unmet{s, r})
		}
	}
	return list
}

// keepGuarantees charges the unmet guarantees as if they were reserved, so that they must pass every gate too.
func (h *host) keepGuarantees(t tally, m moment, except string) (tally, []unmet) {
	list := h.unmetGuarantees(m, t.use, except)
	if len(list) > 0 {
		t.datasets = maps.Clone(t.datasets)
	}
	for _, u := range list {
		memory := Bytes(u.room[memoryDimension])
		t.memory.add(LineHeld, memory)
		t.cpus.add(LineHeld, u.room[cpuDimension])
		t.gated, t.unstarted = sum(t.gated, memory), sum(t.unstarted, memory)
		uncharged := maps.Clone(u.room)
		for _, b := range u.guarantee {
			if memory > 0 && b.count > 0 {
				t.noteUnstarted(b.shape)
			}
			for _, disk := range b.shape.Disks {
				if d := (dimension{LimitDisk, disk.Pool}); u.room[d] > 0 && b.count > 0 {
					reserved, _ := h.storage.cost(disk)
					part := min(times(reserved, int64(b.count)), Bytes(uncharged[d]))
					t.addDisk(h, disk, LineHeld, part)
					uncharged[d] -= int64(part)
				}
			}
		}
	}
	return t, list
}

func (l *Ledger) keptFor(list []unmet, left limited, m moment, upcoming bool) string {
	var parts []string
	for _, u := range list {
		if kept := u.room.only(left.limit); len(kept) > 0 {
			parts = append(parts, fmt.Sprintf("%s is kept for cluster %s", kept, u.cluster))
		}
	}
	if len(parts) == 0 {
		return left.reason()
	}
	if upcoming {
		return fmt.Sprintf("from %s, %s; beside that, %s", l.clock(m.at), strings.Join(parts, " and "), left.reason())
	}
	return fmt.Sprintf("%s; beside that, %s", strings.Join(parts, " and "), left.reason())
}

// clock writes a calendar time as the operator wrote the shifts.
func (l *Ledger) clock(at time.Time) string {
	return at.In(l.cfg.Timezone.location()).Format("Mon 15:04 MST")
}
