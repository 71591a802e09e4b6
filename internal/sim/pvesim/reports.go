package pvesim

import (
	"maps"
	"time"
)

// Upstream's nodes report every 10 seconds, and a report is dropped after 5 minutes.
const reportsUntilExpiry = 30

// reports holds what the nodes last told the cluster, which is all that /cluster/resources and /nodes know.
type reports struct {
	lag    time.Duration
	due    time.Time
	byNode map[string]*report
	guests map[int]guestReport
}

type report struct {
	at       time.Time
	node     node
	memory   memoryUse
	storages map[string]StorageStatus
}

type guestReport struct {
	at time.Time
	guestStatus
}

// reportIfDue runs before each change and each read of the reports.
// No timer is needed, because nothing has changed since the report fell due.
func (c *Cluster) reportIfDue() {
	if c.reports.lag > 0 && !time.Now().Before(c.reports.due) {
		c.report()
	}
}

func (c *Cluster) report() {
	now := time.Now()
	if c.reports.guests == nil {
		c.reports.guests = map[int]guestReport{}
	}
	all, byNode := c.loads(), map[string][]*guest{}
	for _, g := range c.guests {
		byNode[g.Node] = append(byNode[g.Node], g)
	}
	for _, n := range c.nodes {
		if !n.answers() {
			continue
		}
		guests := byNode[n.Name]
		r := &report{at: now, node: *n, memory: n.measure(guests), storages: map[string]StorageStatus{}}
		for _, s := range c.storages {
			r.storages[s.Name] = c.storageStatus(s, n.Name, all)
		}
		for _, g := range guests {
			c.reports.guests[g.ID] = guestReport{now, g.status(n)}
		}
		c.reports.byNode[n.Name] = r
	}
	// Until then a dead node's guests still seem to run, and a reused ID shows the guest that had it before.
	expired := func(at time.Time) bool { return now.Sub(at) > max(0, reportsUntilExpiry*c.reports.lag) }
	maps.DeleteFunc(c.reports.byNode, func(_ string, r *report) bool { return expired(r.at) })
	maps.DeleteFunc(c.reports.guests, func(_ int, r guestReport) bool { return expired(r.at) })
	c.reports.due = time.Now().Add(c.reports.lag)
}

// latestReports is for readers. Without a lag, reports are made only when somebody looks.
func (c *Cluster) latestReports() reports {
	if c.reports.lag <= 0 {
		c.report()
	}
	c.reportIfDue()
	return c.reports
}

// Report makes every node that can do so report now. With a long Config.Lag, it lets a test decide when.
func (c *Cluster) Report() { c.locked(c.report) }

// SetLag makes the nodes report now, and from then on at another interval.
func (c *Cluster) SetLag(lag time.Duration) {
	c.locked(func() {
		c.reports.lag = lag
		c.report()
	})
}

// NodeStatus is a node as /nodes lists it, so its figures lag.
type NodeStatus struct {
	Name               string
	Status             string // "online", "offline" or "unknown"
	Memory, MemoryUsed int64
}

// NodeStatuses is what /nodes tells a client with all rights.
func (c *Cluster) NodeStatuses() (list []NodeStatus) {
	c.locked(func() {
		latest := c.latestReports()
		for _, n := range c.nodes {
			list = append(list, n.status(latest.byNode[n.Name]))
		}
	})
	return shuffled(list)
}

func (n *node) status(r *report) NodeStatus {
	status := NodeStatus{Name: n.Name, Status: "unknown"}
	if r != nil {
		status.Status, status.Memory, status.MemoryUsed = "online", r.node.Memory, r.memory.used
	}
	if !n.isMember() {
		status.Status, status.MemoryUsed = "offline", 0
	}
	return status
}
