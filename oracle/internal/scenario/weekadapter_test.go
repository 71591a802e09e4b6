package scenario

import (
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// The pace of a handover, in minutes.
const (
	// debtTime is how long a machine must be owed before it loses a pod or is removed.
	debtTime = 1
	// evictAhead is how long before the deadline the pods are evicted.
	evictAhead = 10
	// leaveTime is how long evicted pods take to stop.
	leaveTime = 2
	// drainTime is the whole drain of a machine that is due at once.
	drainTime = debtTime + leaveTime
)

// weekHandover is the way of one owed node.
type weekHandover struct {
	cordonedAt int
	// emptyAt is when its evicted pods have stopped. It is 0 until they are evicted.
	emptyAt int
}

// reportDemand tells the oracle what the pending pods need, and what each node has to lose.
func (c *weekCluster) reportDemand(now int) {
	demand := model.Demand{Machines: map[string]int{c.class: c.lacks(now)}, Pods: map[string]int{}}
	for _, n := range c.nodes {
		if now >= n.readyAt {
			demand.Pods[n.name] = n.pods()
		}
	}
	_, err := c.host.oracle.SetDemand(c.name, demand, c.host.oracle.now)
	require.NoError(c.host.t, err)
}

// handOver cordons the nodes that are owed, evicts their pods when the time has come, and uncordons the others.
func (c *weekCluster) handOver(now int, debts []model.Debt) {
	remaining := map[string]time.Duration{}
	for _, debt := range debts {
		for _, machine := range debt.Machines {
			if debt.Enforced {
				remaining[machine.Set] = debt.Remaining
			}
		}
	}
	for _, n := range c.nodes {
		left, isOwed := remaining[n.name]
		switch {
		case !isOwed:
			n.handover = nil
			c.host.oracle.set(n.name).Handover = ""
		case n.handover == nil:
			n.handover = &weekHandover{cordonedAt: now}
			c.host.oracle.set(n.name).Handover = model.HandoverCordoned
		case n.pods() > 0 && now-n.handover.cordonedAt >= debtTime && left <= evictAhead*time.Minute:
			c.evict(n, now)
		}
	}
}

// evict leaves the pods that somebody needs pending again.
func (c *weekCluster) evict(n *weekNode, now int) {
	c.evicted += n.pods()
	n.isFull, n.hasForgottenPod = false, false
	n.handover.emptyAt = now + leaveTime
	c.host.oracle.set(n.name).Handover = model.HandoverEvicting
}

// removeDrained removes each owed node as soon as it is empty.
func (c *weekCluster) removeDrained(now int) {
	for _, n := range slices.Clone(c.nodes) {
		if n.handover != nil && n.pods() == 0 && now >= max(n.handover.cordonedAt+debtTime, n.handover.emptyAt) {
			c.remove(n)
		}
	}
}
