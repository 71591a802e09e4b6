package omnisim

import (
	"maps"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/omni/client/api/omni/specs"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
)

// joinAndReset gives each MachineSetNode a ClusterMachine, and brings that into Kubernetes.
// A MachineSetNode that is torn down goes at once. Its ClusterMachine stays until the machine is wiped.
func (p *pass) joinAndReset() {
	for _, node := range all[*omni.MachineSetNode](p.journal) {
		uuid := node.Metadata().ID()
		isNew := find[*omni.ClusterMachine](p.journal, uuid) == nil
		if tearingDown(node) {
			p.release(node, setStatusController)
		} else if isNew && p.linked(uuid) && p.hold(node, setStatusController) {
			member := omni.NewClusterMachine(uuid)
			copyMembership(member, node)
			p.create(member, setStatusController)
		}
	}
	for _, member := range all[*omni.ClusterMachine](p.journal) {
		node := find[*omni.MachineSetNode](p.journal, member.Metadata().ID())
		if tearingDown(member) || node == nil || tearingDown(node) {
			p.reset(member)
		} else {
			p.join(member)
		}
	}
}

func (p *pass) join(member *omni.ClusterMachine) {
	uuid := member.Metadata().ID()
	reachable := p.reachable(uuid)
	if node, joined := p.member(uuid); joined {
		p.setConnected(node, reachable)
		p.reportMember(member, specs.ClusterMachineStatusSpec_RUNNING, nil)
		return
	}
	if !reachable || !p.elapsed(member.Metadata().Created(), p.Delays().Join) {
		p.reportMember(member, specs.ClusterMachineStatusSpec_BOOTING, nil)
		return
	}
	status := find[*omni.MachineStatus](p.journal, uuid)
	if status == nil {
		return
	}
	node, refusal := p.bootKubelet(member, status)
	switch {
	case refusal != nil:
		// The machine stays in maintenance mode, which Omni calls configuring.
		p.reportMember(member, specs.ClusterMachineStatusSpec_CONFIGURING, refusal)
	case p.stallOf(node) == Installing:
		p.reportMember(member, specs.ClusterMachineStatusSpec_INSTALLING, nil)
	case p.joinBlocked(node):
		p.reportMember(member, specs.ClusterMachineStatusSpec_BOOTING, nil)
	case p.stallOf(node) == Unregistered, node.Kubelet.Failure != "":
		p.identify(member, node)
		p.reportMember(member, specs.ClusterMachineStatusSpec_BOOTING, nil)
	default:
		_ = p.changeMachine(uuid, func(m *machine) { m.nodeLost = false }) // It may just have been halted.
		p.identify(member, node)
		p.reportMember(member, specs.ClusterMachineStatusSpec_RUNNING, nil)
		p.announce(Joined, node)
	}
}

// identify records the node's name, which Omni learns from Talos and not from Kubernetes.
func (p *pass) identify(member *omni.ClusterMachine, node Node) {
	identity := omni.NewClusterMachineIdentity(node.UUID)
	copyMembership(identity, member)
	identity.TypedSpec().Value.Nodename = node.Name
	p.put(identity, identityController)
}

// bootKubelet describes the node that a machine becomes. An error is Talos's refusal of its config.
func (p *pass) bootKubelet(member *omni.ClusterMachine, status *omni.MachineStatus) (Node, error) {
	uuid := member.Metadata().ID()
	m, _ := p.machine(uuid)
	kubelet, err := p.kubeletOf(member)
	return Node{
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
	}, err
}

// reset wipes a machine and lets it go. It waits for ever for one that is disconnected or
// is installing. Only the teardown of its Link skips the wipe.
func (p *pass) reset(member *omni.ClusterMachine) {
	uuid := member.Metadata().ID()
	if !tearingDown(member) {
		p.teardown(member.Metadata())
		return
	}
	p.reportMember(member, specs.ClusterMachineStatusSpec_DESTROYING, nil)
	node, joined := p.member(uuid)
	wipe, reachable := p.linked(uuid), p.reachable(uuid)
	if joined {
		node = p.setConnected(node, reachable)
	}
	if wipe && (!reachable || p.installing(member) || !p.elapsed(member.Metadata().Updated(), p.Delays().Reset)) {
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

func (p *pass) installing(member *omni.ClusterMachine) bool {
	uuid := member.Metadata().ID()
	status := find[*omni.MachineStatus](p.journal, uuid)
	if _, joined := p.member(uuid); joined || status == nil {
		return false
	}
	node, refusal := p.bootKubelet(member, status)
	return refusal == nil && p.stallOf(node) == Installing
}

func (p *pass) reportMember(member *omni.ClusterMachine, stage specs.ClusterMachineStatusSpec_Stage, configError error) {
	uuid := member.Metadata().ID()
	status := omni.NewClusterMachineStatus(uuid)
	spec, labels := status.TypedSpec().Value, status.Metadata().Labels()
	copyMembership(status, member)
	labels.Set(omni.LabelHostname, hostname(uuid))
	if identity := find[*omni.ClusterMachineIdentity](p.journal, uuid); identity != nil {
		labels.Set(omni.ClusterMachineStatusLabelNodeName, identity.TypedSpec().Value.Nodename)
	}
	spec.Stage, spec.ConfigUpToDate = stage, stage == specs.ClusterMachineStatusSpec_RUNNING
	if configError != nil {
		spec.LastConfigError = configError.Error()
	}
	if p.reachable(uuid) {
		labels.Set(omni.MachineStatusLabelConnected, "")
		m, _ := p.machine(uuid)
		spec.Ready = stage == specs.ClusterMachineStatusSpec_RUNNING && !m.nodeLost
	}
	if link := p.journal.get(linkPointer(uuid)); link != nil && hasLabel(link, omni.LabelMachineRequest) {
		spec.ProvisionStatus = &specs.ClusterMachineStatusSpec_ProvisionStatus{
			ProviderId: label(link, omni.LabelInfraProviderID),
			RequestId:  label(link, omni.LabelMachineRequest),
		}
	}
	p.put(status, memberStatusController)
}
