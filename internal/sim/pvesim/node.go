package pvesim

import (
	"cmp"
	"slices"
	"time"
)

type node struct {
	Node
	bootedAt time.Time
}

func newNode(spec Node) *node {
	spec.Memory = cmp.Or(spec.Memory, 64*GiB)
	spec.CPUs = cmp.Or(spec.CPUs, 16)
	return &node{Node: spec, bootedAt: time.Now().Add(-time.Hour)}
}

// isMember tells whether the other nodes count its vote.
func (n *node) isMember() bool { return n.State != Offline && n.State != Unreachable }

func (n *node) answers() bool { return n.State == Online || n.State == Maintenance }

// silence is what a caller gets in place of the node's answer, or nil if it answers.
func (n *node) silence() *Error {
	switch n.State {
	case Offline:
		return &Error{Status: statusNoConnection, Message: "No route to host"}
	case Unreachable:
		return &Error{Status: statusNoConnection, Message: "Connection timed out"}
	case Hung:
		return &Error{Status: statusNoAnswer, Message: "Connection timed out"}
	default:
		return nil
	}
}

func (c *Cluster) node(name string) *node {
	for _, n := range c.nodes {
		if n.Name == name {
			return n
		}
	}
	return nil
}

func (c *Cluster) quorate() bool {
	if c.quorum != nil {
		return *c.quorum
	}
	votes := 0
	for _, n := range c.nodes {
		if n.isMember() {
			votes++
		}
	}
	return 2*votes > len(c.nodes)
}

func (c *Cluster) runsHA() bool {
	for _, g := range c.guests {
		if g.HA {
			return true
		}
	}
	return c.cfg.HA || slices.ContainsFunc(c.nodes, func(n *node) bool { return n.State == Maintenance })
}

// Nodes lists the nodes in the order in which they joined.
func (c *Cluster) Nodes() (nodes []Node) {
	c.locked(func() {
		for _, n := range c.nodes {
			nodes = append(nodes, n.Node)
		}
	})
	return nodes
}

// SetNodeState changes how well a node is. Going Offline stops its guests, and coming back starts those with OnBoot.
// Quorum follows the votes, so two nodes lose it when one goes. While the entry node is silent, so is URL.
func (c *Cluster) SetNodeState(name string, state NodeState) error {
	return c.UpdateNode(name, func(n *Node) { n.State = state })
}

// UpdateNode changes anything about a node but its name. The function must not call the cluster.
func (c *Cluster) UpdateNode(name string, update func(*Node)) error {
	return c.change(func() *Error {
		n := c.node(name)
		if n == nil {
			return unknownNode(name)
		}
		wasOff := n.State == Offline
		update(&n.Node)
		n.Name = name
		switch {
		case n.State == Offline:
			for _, g := range c.guestsOn(name) {
				g.powerOff()
			}
		case wasOff:
			c.boot(n)
		}
		return nil
	})
}

func (c *Cluster) boot(n *node) {
	n.bootedAt = time.Now()
	for _, g := range c.guestsByID() {
		if g.Node == n.Name && g.OnBoot && !g.Template {
			_ = c.noteRefusal("start", g.Name, c.start(g))
		}
	}
}

// SetQuorate overrules the votes from now on. Without quorum, reads go on and changes to guests fail.
func (c *Cluster) SetQuorate(quorate bool) { c.locked(func() { c.quorum = &quorate }) }
