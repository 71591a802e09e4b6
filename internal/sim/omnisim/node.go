package omnisim

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
)

// Node is a machine that has joined a cluster, with what a kubelet needs to register it.
// Its maps and slices are shared and must not be modified.
type Node struct {
	Cluster      string
	Set          string
	ControlPlane bool
	UUID         string
	// Request is the ID of the MachineRequest, or empty for a ready-made machine.
	Request string
	// Name is the name of the Kubernetes Node.
	Name string
	Hardware
	// MachineLabels are the machine's labels in Omni. Kubernetes never sees them.
	MachineLabels map[string]string
	// Kubelet is what the config patches said when the machine joined.
	Kubelet   Kubelet
	Connected bool
}

// NodeChange is what happened to a node.
type NodeChange string

// The changes. After Left, a real Omni deletes the Kubernetes Node.
const (
	Joined       NodeChange = "joined"
	Disconnected NodeChange = "disconnected"
	Reconnected  NodeChange = "reconnected"
	Left         NodeChange = "left"
)

// NodeEvent is one change to one node.
type NodeEvent struct {
	Change NodeChange
	Node   Node
}

// Fate is how a machine lost its data.
type Fate string

// A provisioned node that is removed is first wiped and then deleted.
const (
	Wiped   Fate = "wiped"
	Deleted Fate = "deleted"
)

// Loss records that a machine was reset or that its VM was deleted.
type Loss struct {
	Fate    Fate
	UUID    string
	Set     string
	Request string
}

// Nodes returns the machines that are in a cluster now, ordered by set and UUID.
func (o *Omni) Nodes() []Node {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.SortedFunc(maps.Values(o.members), func(a, b Node) int {
		return cmp.Or(cmp.Compare(a.Set, b.Set), cmp.Compare(a.UUID, b.UUID))
	})
}

// AwaitNodes blocks until exactly count nodes are in the set, and returns them.
func (o *Omni) AwaitNodes(ctx context.Context, set string, count int) ([]Node, error) {
	for {
		changed := o.nodesChanged.next()
		nodes := slices.DeleteFunc(o.Nodes(), func(n Node) bool { return n.Set != set })
		if len(nodes) == count {
			return nodes, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, fmt.Errorf("machine set %q has %d nodes and not %d: %w", set, len(nodes), count, ctx.Err())
		}
	}
}

// OnNode calls handle for each change to a node: first a Joined for every present node,
// then the rest in order. Calls come from one goroutine, which holds up nothing else.
// stop returns once no call is running, and must not be called from handle.
func (o *Omni) OnNode(handle func(NodeEvent)) (stop func()) {
	var pending []NodeEvent
	o.mu.Lock()
	seen := len(o.nodeEvents)
	for _, uuid := range slices.Sorted(maps.Keys(o.members)) {
		pending = append(pending, NodeEvent{Joined, o.members[uuid]})
	}
	o.mu.Unlock()

	ctx, cancel := context.WithCancel(o.ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for ctx.Err() == nil {
			changed := o.nodesChanged.next()
			o.mu.Lock()
			pending, seen = append(pending, o.nodeEvents[seen:]...), len(o.nodeEvents)
			o.mu.Unlock()
			for ; len(pending) > 0 && ctx.Err() == nil; pending = pending[1:] {
				handle(pending[0])
			}
			select {
			case <-changed:
			case <-ctx.Done():
			}
		}
	}()
	return func() {
		cancel()
		<-done
	}
}

// BlockJoins keeps the machines for which blocked is true from becoming nodes: they are
// adopted and stay in the BOOTING stage. Nil lets them all join.
func (o *Omni) BlockJoins(blocked func(Node) bool) {
	o.mu.Lock()
	o.joinBlock = blocked
	o.mu.Unlock()
	o.journal.changed.fire()
}

// Losses returns every wipe and deletion so far, in order.
func (o *Omni) Losses() []Loss {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.losses)
}

func (o *Omni) joinBlocked(node Node) bool {
	o.mu.Lock()
	blocked := o.joinBlock
	o.mu.Unlock()
	return blocked != nil && blocked(node)
}

func (o *Omni) member(uuid string) (node Node, joined bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	node, joined = o.members[uuid]
	return node, joined
}

func (o *Omni) announce(change NodeChange, node Node) {
	defer o.nodesChanged.fire()
	o.mu.Lock()
	defer o.mu.Unlock()
	if change == Left {
		delete(o.members, node.UUID)
	} else {
		o.members[node.UUID] = node
	}
	o.nodeEvents = append(o.nodeEvents, NodeEvent{change, node})
}

func (o *Omni) setConnected(node Node, connected bool) Node {
	if node.Connected != connected {
		change := Disconnected
		if connected {
			change = Reconnected
		}
		node.Connected = connected
		o.announce(change, node)
	}
	return node
}

func (o *Omni) recordLoss(loss Loss) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.losses = append(o.losses, loss)
}
