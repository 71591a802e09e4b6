package scenario

import (
	"fmt"
	"slices"
)

// The rules of the week's clusters and autoscalers. Times are in minutes.
const (
	podsPerNode = 4
	bootTime    = 3
	idleTime    = 10
	retryTime   = 5
)

// weekNode is a worker.
type weekNode struct {
	name string
	// readyAt is when it has booted, and lastUsed when it last had a pod.
	readyAt, lastUsed int
	// isFull says that it runs podsPerNode pods that somebody needs.
	isFull, hasForgottenPod bool

	// handover is nil unless the node is cordoned.
	handover *weekHandover
}

func (n *weekNode) pods() (pods int) {
	if n.isFull {
		pods += podsPerNode
	}
	if n.hasForgottenPod {
		pods++
	}
	return pods
}

// weekCluster is a cluster with a simple scheduler and autoscaler.
type weekCluster struct {
	name, class string
	load        *workload
	host        *weekHost
	// least and most bound its number of nodes.
	least, most int

	// nodes are oldest first.
	nodes []*weekNode
	// waiting has an entry for each node's worth of pending pods, oldest first.
	// The entry is the score's count of the minutes for which they have waited beside room.
	waiting []int

	made, retryAt, evicted int
}

func (c *weekCluster) count(test func(*weekNode) bool) (count int) {
	for _, n := range c.nodes {
		if test(n) {
			count++
		}
	}
	return count
}

// schedule lets pods come and go, and puts the pending ones on nodes that can take them.
func (c *weekCluster) schedule(now int) {
	c.followLoad(now)
	for _, n := range c.nodes {
		if len(c.waiting) > 0 && !n.isFull && n.handover == nil && now >= n.readyAt {
			n.isFull, c.waiting = true, c.waiting[1:]
		}
		if n.pods() > 0 {
			n.lastUsed = now
		}
	}
}

// followLoad ends the newest work first.
func (c *weekCluster) followLoad(now int) {
	wanted, running := c.load.wanted[now], c.count(func(n *weekNode) bool { return n.isFull })
	for len(c.waiting) < wanted-running {
		c.waiting = append(c.waiting, 0)
	}
	c.waiting = c.waiting[:max(wanted-running, 0)]

	toForget := c.load.forgotten[now] - c.load.forgotten[max(now-1, 0)]
	for _, n := range slices.Backward(c.nodes) {
		if n.isFull && running > wanted {
			n.isFull, n.hasForgottenPod = false, toForget > 0
			running, toForget = running-1, toForget-1
		}
		if c.load.forgotten[now] == 0 {
			n.hasForgottenPod = false
		}
	}
}

// onTheirWay counts the nodes that will take pending pods once they have booted.
func (c *weekCluster) onTheirWay(now int) int {
	return c.count(func(n *weekNode) bool { return now < n.readyAt && n.handover == nil })
}

// lacks is how many more nodes the pending pods need, as far as the cluster may grow.
func (c *weekCluster) lacks(now int) int {
	return max(0, min(len(c.waiting)-c.onTheirWay(now), c.most-len(c.nodes)))
}

func (c *weekCluster) scaleUp(now int) {
	for range max(c.lacks(now), c.least-len(c.nodes)) {
		if now < c.retryAt || !c.add(now) {
			return
		}
	}
}

func (c *weekCluster) add(now int) bool {
	c.made++
	name := fmt.Sprint(c.name, "-", c.made)
	if oracle := c.host.oracle; oracle != nil {
		granted := oracle.grow(c.name, c.class, 1)
		if len(granted) == 0 {
			return false
		}
		name = granted[0]
	}
	if !c.host.build(name, sizes[c.class]) {
		c.retryAt = now + retryTime
		return false
	}
	c.nodes = append(c.nodes, &weekNode{name: name, readyAt: now + bootTime, lastUsed: now + bootTime})
	return true
}

func (c *weekCluster) scaleDown(now int) {
	for _, n := range slices.Backward(slices.Clone(c.nodes)) {
		if len(c.nodes) > c.least && n.handover == nil && now-n.lastUsed > idleTime {
			c.remove(n)
		}
	}
}

func (c *weekCluster) remove(n *weekNode) {
	c.nodes = slices.DeleteFunc(c.nodes, func(other *weekNode) bool { return other == n })
	c.host.remove(n.name)
}
