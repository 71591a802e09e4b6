package faults

import (
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// The reasons to owe, as the manual spells them.
const (
	forGuarantee = "guarantee"
	forLimit     = "limit"
	forHost      = "host"
	forPriority  = "priority"
)

var everyReason = []string{forGuarantee, forLimit, forHost, forPriority}

// manners say how a cluster gives way, beyond its guarantees.
type manners struct {
	// class is that of its terms, its claims and its pods.
	class string
	// reclaim is what the operator has written: "true", "all", some reasons, or nothing.
	reclaim  []string
	priority int
	lends    bool
	// nightLimit is the most machines that it may have outside its shift, or 0 for no limit.
	nightLimit int
}

// dayLimit is the limit in a shift. It is more than any host holds.
const dayLimit = 100

// hasEveryReason says that the story goes beyond guarantees.
func (w *world) hasEveryReason() bool { return w.manners != nil }

func (m manners) optsInTo(reason string) bool {
	return slices.Contains(m.reclaim, reason) || slices.Contains(m.reclaim, "all") || reason == forGuarantee && slices.Contains(m.reclaim, "true")
}

// machineOf is the size of one machine of a cluster's own class.
func (w *world) machineOf(cluster string) size { return sizeOf(w.class(w.manners[cluster].class)) }

// isWithinLimit says that a cluster may use so much now. A limit does not bound disks.
func (w *world) isWithinLimit(cluster string, use size) bool {
	m, now := w.manners[cluster], time.Now()
	if m.nightLimit == 0 || w.terms[cluster].isInShift(now) {
		return true
	}
	use[disk] = 0
	return w.machineOf(cluster).times(max(m.nightLimit, w.claimed(cluster, now, now))).covers(use)
}

// writeInto adds the manners to a policy that has only guarantees.
func (m manners) writeInto(policy *model.ClusterPolicy) {
	policy.Priority, policy.Lend = m.priority, m.lends
	if m.nightLimit > 0 {
		policy.Limit = map[string]int{m.class: m.nightLimit}
		policy.Shifts[0].Limit = map[string]int{m.class: dayLimit}
	}
	switch {
	case slices.Contains(m.reclaim, "true"):
		policy.Reclaim = model.ReclaimTrue()
	case slices.Contains(m.reclaim, "all"):
		policy.Reclaim = model.ReclaimAll()
	default:
		policy.Reclaim = model.Reclaim{}
		for _, reason := range m.reclaim {
			policy.Reclaim.Reasons = append(policy.Reclaim.Reasons, model.Reason(reason))
		}
	}
}
