package omnisim

import (
	"maps"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/omni/client/api/omni/specs"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
)

// joinAndReset gives each MachineSetNode a ClusterMachine, brings that into Kubernetes,
// and wipes it when the MachineSetNode is torn down.
func (p *pass) joinAndReset() {
	for _, node := range all[*omni.MachineSetNode](p.journal) {
		uuid := node.Metadata().ID()
		member := find[*omni.ClusterMachine](p.journal, uuid)
		switch {
		case tearingDown(node) && member == nil:
			p.release(node, setStatusController)
		case tearingDown(node):
			p.reset(member)
		case member != nil:
			p.join(member)
		case p.linked(uuid) && p.hold(node, setStatusController):
			member = omni.NewClusterMachine(uuid)
			copyMembership(member, node)
			p.create(member, setStatusController)
		}
	}
}

func (p *pass) join(member *omni.ClusterMachine) {
	uuid := member.Metadata().ID()
	reachable := p.reachable(uuid)
	node, joined := p.member(uuid)
	switch {
	case joined:
		p.setConnected(node, reachable)
	case reachable && p.elapsed(member.Metadata().Created(), p.Delays().Join):
		node, joined = p.bootKubelet(member)
		if joined {
			defer p.announce(Joined, node)
		}
	}
	if !joined {
		p.reportMember(member, specs.ClusterMachineStatusSpec_BOOTING)
		return
	}
	identity := omni.NewClusterMachineIdentity(uuid)
	copyMembership(identity, member)
	identity.TypedSpec().Value.Nodename = node.Name
	p.put(identity, identityController)
	p.reportMember(member, specs.ClusterMachineStatusSpec_RUNNING)
}

// bootKubelet describes the node that a machine becomes, if nothing keeps it from joining.
func (p *pass) bootKubelet(member *omni.ClusterMachine) (node Node, ok bool) {
	uuid := member.Metadata().ID()
	m, _ := p.machine(uuid)
	status := find[*omni.MachineStatus](p.journal, uuid)
	if status == nil {
		return Node{}, false
	}
	kubelet, err := p.kubeletOf(member)
	if err != nil {
		p.log.Warn("a machine cannot apply its config patches", "machine", uuid, "error", err)
		return Node{}, false
	}
	node = Node{
		Cluster:       label(member, omni.LabelCluster),
		Set:           label(member, omni.LabelMachineSet),
		ControlPlane:  hasLabel(member, omni.LabelControlPlaneRole),
		UUID:          uuid,
		Request:       m.request,
		Name:          hostname(uuid),
		Hardware:      m.Hardware,
		MachineLabels: maps.Clone(status.Metadata().Labels().Raw()),
		Kubelet:       kubelet,
		Connected:     true,
	}
	return node, !p.joinBlocked(node)
}

// reset wipes a machine and lets it go. Only the teardown of its Link skips the wipe.
func (p *pass) reset(member *omni.ClusterMachine) {
	uuid := member.Metadata().ID()
	if !tearingDown(member) {
		p.teardown(member.Metadata())
		return
	}
	p.reportMember(member, specs.ClusterMachineStatusSpec_DESTROYING)
	node, joined := p.member(uuid)
	wipe, reachable := p.linked(uuid), p.reachable(uuid)
	if joined {
		node = p.setConnected(node, reachable)
	}
	if wipe && (!reachable || !p.elapsed(member.Metadata().Updated(), p.Delays().Reset)) {
		return
	}
	if wipe {
		m, _ := p.machine(uuid)
		p.recordLoss(Loss{Fate: Wiped, UUID: uuid, Set: label(member, omni.LabelMachineSet), Request: m.request})
	}
	if joined {
		p.announce(Left, node)
	}
	each([]resource.Resource{omni.NewClusterMachineIdentity(uuid), omni.NewClusterMachineStatus(uuid), member}, p.remove)
}

func (p *pass) reportMember(member *omni.ClusterMachine, stage specs.ClusterMachineStatusSpec_Stage) {
	uuid := member.Metadata().ID()
	status := omni.NewClusterMachineStatus(uuid)
	spec, labels := status.TypedSpec().Value, status.Metadata().Labels()
	copyMembership(status, member)
	labels.Set(omni.LabelHostname, hostname(uuid))
	if identity := find[*omni.ClusterMachineIdentity](p.journal, uuid); identity != nil {
		labels.Set(omni.ClusterMachineStatusLabelNodeName, identity.TypedSpec().Value.Nodename)
	}
	spec.Stage, spec.ConfigUpToDate = stage, stage == specs.ClusterMachineStatusSpec_RUNNING
	if p.reachable(uuid) {
		labels.Set(omni.MachineStatusLabelConnected, "")
		spec.Ready = stage == specs.ClusterMachineStatusSpec_RUNNING
	}
	if link := p.journal.get(linkPointer(uuid)); link != nil && hasLabel(link, omni.LabelMachineRequest) {
		spec.ProvisionStatus = &specs.ClusterMachineStatusSpec_ProvisionStatus{
			ProviderId: label(link, omni.LabelInfraProviderID),
			RequestId:  label(link, omni.LabelMachineRequest),
		}
	}
	p.put(status, memberStatusController)
}
