package fleet

import (
	"cmp"
	"slices"
	"time"

	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"

	"github.com/headroom-oracle/headroom/internal/providerdata"
)

// Inventory lists a cluster's machines, as last seen. It answers from memory.
type Inventory struct {
	mirror      *mirror
	ownership   ownership
	notes       *notes
	nodes       nodeMatcher
	joinTimeout time.Duration
	// hearsay is nil for an adapter that can read Kubernetes itself.
	hearsay *hearsay
}

func newInventory(c *Cluster) *Inventory {
	inventory := &Inventory{
		mirror:      &c.fleet.mirror,
		ownership:   c.ownership,
		notes:       c.notes,
		nodes:       nodeMatcher{names: c.Names, roster: roster{c.fleet}},
		joinTimeout: c.fleet.opts.Waits.Join,
	}
	if c.kube == nil {
		inventory.hearsay = &hearsay{notes: c.notes, nodes: inventory.nodes, patience: c.fleet.opts.Waits.Orphan}
	}
	return inventory
}

// List returns the machines, oldest first.
func (inv *Inventory) List() []Machine {
	notes, sets := inv.notes.withSets()
	machines := map[string]*Machine{}
	for name, group := range inv.ownership.ownSets(sets) {
		machines[name] = machineOfSet(sets[name], group, notes[name])
		machines[name].unlabelled = !inv.ownership.hasAllLabels(sets[name])
	}
	addRequests(machines, inv.mirror)
	addMembers(machines, inv.mirror)
	addLocks(machines, inv.mirror)

	list := make([]Machine, 0, len(machines))
	for name, m := range machines {
		judgeJoin(m, notes[name], inv.joinTimeout)
		list = append(list, *m)
	}
	slices.SortFunc(list, func(a, b Machine) int {
		return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.Name, b.Name))
	})
	return list
}

// Get finds a machine by its set.
func (inv *Inventory) Get(name string) (Machine, bool) {
	for _, m := range inv.List() {
		if m.Name == name {
			return m, true
		}
	}
	return Machine{}, false
}

// OfNode finds the machine behind a Node that exists, and notes that it has joined.
// A Node that another machine of the same set left behind belongs to none.
func (inv *Inventory) OfNode(nodeName, providerID string) (Machine, bool) {
	machines := inv.List()
	if inv.hearsay != nil {
		inv.hearsay.noteShown(machines, nodeName, providerID)
	}
	return inv.noteJoin(machines, nodeName, providerID)
}

// noteJoin notes that one of the machines has joined, if the Node is surely its own.
func (inv *Inventory) noteJoin(machines []Machine, nodeName, providerID string) (Machine, bool) {
	m, found := inv.nodes.machineOf(machines, nodeName, providerID)
	if !found {
		return Machine{}, false
	}
	inv.notes.change(m.Name, func(n *note) { n.registered, n.registeredRequest = true, m.request.id })
	m.Joined, m.Overdue, m.Failure = true, false, ""
	return m, true
}

// sets returns the names of the machines' sets.
func (inv *Inventory) sets() map[string]bool {
	_, sets := inv.notes.withSets()
	names := map[string]bool{}
	for name := range inv.ownership.ownSets(sets) {
		names[name] = true
	}
	return names
}

func machineOfSet(s set, group string, noted note) *Machine {
	m := &Machine{
		Name:        s.id,
		Group:       group,
		Class:       providerdata.UnpinnedName(s.class),
		Created:     s.created,
		Annotations: s.annotations,
		Removing:    s.tearingDown || noted.removed,
		stuck:       noted.stuck,
	}
	if s.count > 1 || s.unlimited {
		m.Pinned = "its set was scaled by hand, so other machines would go with it: set its count back to 1"
	}
	return m
}

// addRequests gives each machine the oldest running request of its set, and that request's failure.
func addRequests(machines map[string]*Machine, from *mirror) {
	for _, request := range from.requests.List() {
		m := machines[request.labels[omni.LabelMachineRequestSet]]
		if m == nil || request.tearingDown {
			continue
		}
		if m.request.id == "" || request.created.Before(m.request.created) {
			m.request = request
			m.Failure, _ = from.failures.Get(request.id)
		}
	}
}

// addMembers adds what Talos reports of each machine.
func addMembers(machines map[string]*Machine, from *mirror) {
	for _, member := range from.members.List() {
		if m := machines[member.set]; m != nil {
			m.NodeName = cmp.Or(member.nodeName, m.NodeName)
			m.ready = m.ready || member.ready
			m.configError = cmp.Or(member.configError, m.configError)
			m.Failure = cmp.Or(m.Failure, member.configError)
		}
	}
}

// addLocks pins the machines that someone has locked in Omni.
func addLocks(machines map[string]*Machine, from *mirror) {
	for _, node := range from.setNodes.List() {
		m := machines[node.labels[omni.LabelMachineSet]]
		if m != nil && has(node.annotations, omni.MachineLocked) {
			m.Pinned = "it is locked in Omni: run `omnictl cluster machine unlock " + node.id + "`"
		}
	}
}

// judgeJoin works out whether a machine has joined, and if not, whether it is overdue.
func judgeJoin(m *Machine, noted note, timeout time.Duration) {
	markedRequest, marked := m.Annotations[annotationJoined]
	joinedByMark := marked && m.isOfRequest(markedRequest)
	joinedByNote := noted.registered && m.isOfRequest(noted.registeredRequest)
	m.Joined = m.ready || joinedByMark || joinedByNote
	if m.Joined {
		m.Failure = ""
		return
	}
	ordered := m.Created
	if m.request.created.After(ordered) {
		ordered = m.request.created
	}
	m.Overdue = time.Since(ordered)-noted.excused > timeout
}
