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
	// HandingOver says that it is, or may be, on its way to another cluster, so that its node stays cordoned.
	HandingOver bool
	// Failure is the provider's error or Talos's refusal of its config, until the machine has joined.
	Failure string
	// Overdue says that it has not joined within Waits.Join.
	Overdue bool
	// Pinned, if set, says why it must not be removed.
	Pinned string

	// request is the set's oldest running MachineRequest. Ready-made machines have none.
	request header
	// ready and configError are what Omni says of it now.
	ready       bool
	configError string
	// unlabelled says that its set lacks a label of ours, and stuck that it has been reported.
	unlabelled, stuck bool
	// unwatched is how much of its time to join has passed while Omni was away or the cluster locked.
	unwatched time.Duration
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
			machine.NodeName = cmp.Or(member.nodeName, machine.NodeName)
			machine.ready = machine.ready || member.ready
			machine.Joined = machine.Joined || member.ready
			machine.configError = cmp.Or(member.configError, machine.configError)
			machine.Failure = cmp.Or(machine.Failure, member.configError)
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
		machine.Overdue = !machine.Joined && time.Since(ordered)-machine.unwatched > c.fleet.waits.Join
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
	for id, group := range c.ownSets(sets) {
		s := sets[id]
		machines[id] = &Machine{
			Name: id, Group: group, Class: s.class, Created: s.created, Annotations: s.annotations,
			Removing: s.tearingDown || c.removed[id], HandingOver: c.handingOver[id], stuck: c.stuck[id],
			unwatched:  c.unwatched[id],
			unlabelled: !c.owns(s.header) || !has(s.labels, labelHidden) || !has(s.labels, LabelGroup),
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
	maps.DeleteFunc(c.unwatched, func(id string, _ time.Duration) bool { return gone(id) })
	maps.DeleteFunc(c.missedSince, func(id string, _ time.Time) bool { return gone(id) })
	maps.DeleteFunc(c.registered, func(id, _ string) bool { return gone(id) })
}
