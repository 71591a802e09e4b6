package faults

import (
	"fmt"
	"slices"
	"time"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/omni/client/api/omni/specs"
	"github.com/siderolabs/omni/client/pkg/omni/resources/infra"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"github.com/siderolabs/omni/client/pkg/omni/resources/siderolink"
)

// machine is the truth about one name, from its grant on.
type machine struct {
	cluster, class string
	// promised is the least that it was ever to have: a class that grows under a grant is no promise of ours.
	promised, built size
	// writing says that its adapter has the grant, and has not finished with it.
	writing           bool
	vm, zvol, deleted bool
	doomedToFail      bool
	joined            time.Time
	// named says that its autoscaler has asked for its removal.
	named bool
}

func (w *world) names() []string { return sortedKeys(w.machines) }

func (w *world) class(name string) resource.Resource {
	return w.omni.kind(omni.MachineClassType).now[name]
}

func (w *world) set(name string) resource.Resource { return w.omni.kind(omni.MachineSetType).now[name] }

func (w *world) request(name string) resource.Resource {
	return w.omni.kind(infra.MachineRequestType).now[name]
}

// stays says that Omni has the machine, and is not removing it.
func (w *world) stays(name string) bool { return w.set(name) != nil && !tearingDown(w.set(name)) }

func (w *world) describe(name string) string {
	m := w.machines[name]
	text := fmt.Sprintf("%s of class %s (%s): set=%t stays=%t request=%t zvol=%t vm=%t",
		name, m.class, m.promised, w.set(name) != nil, w.stays(name), w.request(name) != nil, m.zvol, m.vm)
	if n := w.adapterOf(m.cluster).home.nodes[nodeName(name)]; n != nil {
		text += fmt.Sprintf(" ready=%t cordoned=%t pods=%v", n.ready, n.cordoned, n.pods)
	}
	return text
}

func (w *world) putClass(name string, s size) {
	class := omni.NewMachineClass(name)
	setSize(class, s)
	w.omni.put(class)
	for _, m := range w.machines {
		if m.class == name {
			m.promised = m.promised.atMost(s)
		}
	}
}

// work takes one machine one step along its life, as Omni and the provider would.
func (w *world) work(name string) {
	m, set, request := w.machines[name], w.set(name), w.request(name)
	switch {
	case set == nil && m.vm && (w.calm || w.oneIn(10)):
		m.vm, m.zvol, m.deleted = false, false, true
	case set == nil:
	case tearingDown(set):
		w.takeApart(name, m)
	case request == nil:
		request = infra.NewMachineRequest(name)
		m.built = sizeOf(w.class(m.class))
		setSize(request, m.built)
		request.Metadata().Labels().Set(omni.LabelMachineRequestSet, name)
		w.omni.put(request)
	case !m.zvol:
		m.zvol = true
	case m.doomedToFail:
		w.failProvision(name)
	case !m.vm:
		m.vm = true
	case m.joined.IsZero():
		m.joined = time.Now()
		w.showNode(name, true)
	case w.oneIn(20):
		w.showNode(name, !w.oneIn(3)) // It reboots, or is back.
	}
}

func (w *world) failProvision(name string) {
	if w.omni.kind(infra.MachineRequestStatusType).now[name] == nil {
		w.count("failed provisions")
		status := infra.NewMachineRequestStatus(name)
		status.TypedSpec().Value.Stage = specs.MachineRequestStatusSpec_FAILED
		w.omni.put(status)
	}
}

// showNode has a machine's kubelet stop or start. One that starts registers its Node, if there is none.
func (w *world) showNode(name string, ready bool) {
	cluster := w.machines[name].cluster
	nodes := w.adapterOf(cluster).home.nodes
	n := nodes[nodeName(name)]
	if n == nil {
		n = newWorker(cluster, name)
	}
	n.ready = ready
	if ready {
		nodes[n.name] = n
	}
	w.omni.put(newMember(cluster, n))
}

// newMember is what Omni says of the machine behind a Node.
func newMember(cluster string, n *node) resource.Resource {
	member := omni.NewClusterMachineStatus(n.uuid)
	member.Metadata().Labels().Set(omni.LabelCluster, cluster)
	member.Metadata().Labels().Set(omni.LabelMachineSet, n.set)
	member.Metadata().Labels().Set(omni.ClusterMachineStatusLabelNodeName, n.name)
	member.TypedSpec().Value.Ready, member.TypedSpec().Value.Stage = n.ready, specs.ClusterMachineStatusSpec_RUNNING
	return member
}

func (w *world) takeApart(name string, m *machine) {
	request := w.request(name)
	switch {
	case request != nil && !tearingDown(request):
		request = request.DeepCopy()
		request.Metadata().SetPhase(resource.PhaseTearingDown)
		w.omni.put(request)
		// The provider notices a teardown only on its next pass.
		m.vm = m.vm || m.zvol && !m.doomedToFail
	case request != nil && !m.deleted:
		m.vm, m.zvol, m.deleted = false, false, true
	default:
		w.forget(name)
		if m.deleted && w.oneIn(4) {
			w.leaveLink(name, m.cluster)
		}
	}
}

// forget drops a machine from Omni. If that is forced, its VM stays behind.
func (w *world) forget(name string) {
	for _, typ := range []resource.Type{omni.ClusterMachineStatusType, infra.MachineRequestStatusType, infra.MachineRequestType, omni.MachineSetType} {
		w.omni.destroy(typ, name)
	}
	m := w.machines[name]
	m.zvol = m.vm
	delete(w.adapterOf(m.cluster).home.nodes, nodeName(name))
}

// forceOut has a person destroy a machine in Omni, which leaves its VM. If it has
// none yet, the provider wins the race, so the VM is one that no read has shown.
func (w *world) forceOut(name string) {
	m := w.machines[name]
	if !w.stays(name) || m.doomedToFail {
		return
	}
	for !m.vm {
		w.work(name)
	}
	w.count("forced removals")
	w.forget(name)
}

// leaveLink is what a VM does that reached Omni while its set was being torn down.
func (w *world) leaveLink(name, cluster string) {
	link := siderolink.NewLink(name, &specs.SiderolinkSpec{})
	link.Metadata().Labels().Set(omni.LabelMachineRequest, name+"-x7k2p9")
	w.omni.put(link)
	w.linkOwners[name] = cluster
}

// destroyLeftovers ends the patches and Links that nothing holds any more.
func (w *world) destroyLeftovers() {
	for _, id := range w.omni.ids(omni.ConfigPatchType) {
		patch := w.omni.kind(omni.ConfigPatchType).now[id]
		if tearingDown(patch) || tearingDown(w.set(labelOf(patch, omni.LabelMachineSet))) {
			w.omni.destroy(omni.ConfigPatchType, id)
		}
	}
	for _, id := range w.omni.ids(siderolink.LinkType) {
		if tearingDown(w.omni.kind(siderolink.LinkType).now[id]) {
			w.omni.destroy(siderolink.LinkType, id)
		}
	}
}

// committed is what machines and holds have, or may yet take on a grant. It forgets those that are over.
func (w *world) committed() (total size) {
	for name, m := range w.machines {
		inFlight := slices.ContainsFunc(w.late, func(write lateWrite) bool { return write.resource.Metadata().ID() == name })
		willBuild := w.set(name) != nil && !m.deleted || m.writing || inFlight
		if willBuild || m.vm {
			total[memory] += m.promised[memory]
			total[cpus] += m.promised[cpus]
		}
		if willBuild || m.zvol {
			total[disk] += m.promised[disk]
		}
		if !willBuild && !m.vm && !m.zvol && w.set(name) == nil {
			delete(w.machines, name)
		}
	}
	w.expireHolds()
	for _, h := range w.holds {
		total = total.plus(h.size())
	}
	return total
}
