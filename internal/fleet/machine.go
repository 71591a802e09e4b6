package fleet

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
)

// maxLag is how long a change of ours is believed over a mirror that does not show it.
const maxLag = 2 * time.Minute

// Machine is a MachineSet that this adapter made.
type Machine struct {
	// Name is the set's ID.
	Name        string
	Group       string
	Class       string
	Created     time.Time
	Annotations map[string]string
	// NodeName is empty until the machine has its configuration.
	NodeName string
	// Joined says that it has had a Node at some time. A replacement that Omni orders must join anew.
	Joined bool
	// Removing says that its set is being torn down.
	Removing bool
	// Failure is the provider's error, until the machine has joined.
	Failure string
	// Overdue says that it has not joined within Timeouts.Join.
	Overdue bool
	// Pinned, if set, says why it must not be removed.
	Pinned string

	// request is the set's oldest running MachineRequest. Ready-made machines have none.
	request header
}

// wasJoined reads a note of a join: the ID of the request that joined, or nothing if that was not known.
func (m Machine) wasJoined(notes map[string]string, key string) bool {
	request, noted := notes[key]
	return noted && (request == "" || m.request.id == "" || request == m.request.id)
}

// Machines lists the cluster's machines, oldest first, as last seen.
func (c *Cluster) Machines() []Machine {
	machines := c.fromSets()
	m := c.fleet.mirror
	for _, member := range m.members.List() {
		if machine := machines[member.set]; machine != nil {
			machine.NodeName, machine.Joined = cmp.Or(member.nodeName, machine.NodeName), machine.Joined || member.ready
		}
	}
	for _, node := range m.setNodes.List() {
		if machine := machines[node.labels[omni.LabelMachineSet]]; machine != nil && has(node.annotations, omni.MachineLocked) {
			machine.Pinned = "it is locked in Omni: run `omnictl cluster machine unlock " + node.id + "`"
		}
	}
	list := make([]Machine, 0, len(machines))
	for _, machine := range machines {
		if machine.Joined {
			machine.Failure = ""
		}
		ordered := slices.MaxFunc([]time.Time{machine.Created, machine.request.created}, time.Time.Compare)
		machine.Overdue = !machine.Joined && time.Since(ordered) > time.Duration(c.fleet.opts.Timeouts.Join)
		list = append(list, *machine)
	}
	slices.SortFunc(list, func(a, b Machine) int { return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.Name, b.Name)) })
	return list
}

func (c *Cluster) fromSets() map[string]*Machine {
	c.mu.Lock()
	defer c.mu.Unlock()
	sets := maps.Clone(c.written)
	maps.Copy(sets, c.fleet.mirror.sets.Map())
	machines := map[string]*Machine{}
	for id, s := range sets {
		if !c.owns(s.header) {
			continue
		}
		machines[id] = &Machine{
			Name: id, Group: s.labels[LabelGroup], Class: s.class, Created: s.created, Annotations: s.annotations,
			Removing: s.tearingDown || c.removed[id],
		}
		if s.count > 1 || s.unlimited {
			machines[id].Pinned = "its set was scaled by hand, so other machines would go with it: set its count back to 1"
		}
	}
	for _, request := range c.fleet.mirror.requests.List() {
		m := machines[request.labels[omni.LabelMachineRequestSet]]
		if m != nil && !request.tearingDown && (m.request.id == "" || request.created.Before(m.request.created)) {
			m.request = request
			m.Failure, _ = c.fleet.mirror.failures.Get(request.id)
		}
	}
	for id, m := range machines {
		m.Joined = m.wasJoined(m.Annotations, annotationJoined) || m.wasJoined(c.registered, id)
	}
	return machines
}

// Machine finds a machine by its set.
func (c *Cluster) Machine(name string) (Machine, bool) {
	machines := c.Machines()
	if i := slices.IndexFunc(machines, func(m Machine) bool { return m.Name == name }); i >= 0 {
		return machines[i], true
	}
	return Machine{}, false
}

// MachineOfNode finds the machine behind a Node that exists, and notes that it has joined.
// A Node that another machine of the same set left behind belongs to none.
func (c *Cluster) MachineOfNode(nodeName, providerID string) (Machine, bool) {
	name, ours := c.SetOf(providerID)
	machines := slices.DeleteFunc(c.Machines(), func(m Machine) bool {
		if ours {
			return m.Name != name || m.NodeName != "" && m.NodeName != nodeName
		}
		return nodeName == "" || m.NodeName != nodeName
	})
	if len(machines) != 1 || !ours && c.countNodesNamed(nodeName) != 1 {
		return Machine{}, false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	machine := machines[0]
	c.registered[machine.Name] = machine.request.id
	machine.Joined, machine.Overdue, machine.Failure = true, false, ""
	return machine, true
}

// countNodesNamed can pass 1, because DHCP may give two machines one name.
func (c *Cluster) countNodesNamed(nodeName string) (count int) {
	for _, member := range c.fleet.mirror.members.List() {
		if s, _ := c.fleet.mirror.sets.Get(member.set); member.nodeName == nodeName && s.labels[omni.LabelCluster] == c.name {
			count++
		}
	}
	return count
}

// catchUp forgets the changes of ours that the mirror now shows.
func (c *Cluster) catchUp() {
	c.mu.Lock()
	defer c.mu.Unlock()
	sets := c.fleet.mirror.sets
	maps.DeleteFunc(c.written, func(id string, s set) bool {
		_, shown := sets.Get(id)
		return shown || time.Since(s.created) > maxLag
	})
	gone := func(id string) bool {
		_, shown := sets.Get(id)
		_, written := c.written[id]
		return !shown && !written
	}
	maps.DeleteFunc(c.removed, func(id string, _ bool) bool { return gone(id) })
	maps.DeleteFunc(c.registered, func(id, _ string) bool { return gone(id) })
}
