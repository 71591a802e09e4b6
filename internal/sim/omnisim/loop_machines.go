package omnisim

import (
	"cmp"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/omni/client/api/omni/specs"
	"github.com/siderolabs/omni/client/pkg/constants"
	"github.com/siderolabs/omni/client/pkg/omni/resources/infra"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"github.com/siderolabs/omni/client/pkg/omni/resources/siderolink"
)

// trackMachines gives each booted machine a Link, and each Link a Machine and a MachineStatus.
func (p *pass) trackMachines() {
	for _, m := range p.unregistered() {
		if p.elapsed(m.poweredOn, p.Delays().Boot) {
			p.register(m)
		}
	}
	for _, link := range all[*siderolink.Link](p.journal) {
		if tearingDown(link) {
			p.forget(link)
		} else if p.hold(link, machineController) {
			p.describe(link)
		}
	}
}

func (p *pass) register(m machine) {
	link := siderolink.NewLink(m.UUID, &specs.SiderolinkSpec{Connected: true})
	if m.request != "" {
		setLabels(link, m.Labels)
	}
	link.Metadata().Finalizers().Add(machineController)
	if p.linked(m.UUID) || p.create(link, "") {
		_ = p.changeMachine(m.UUID, func(m *machine) { m.registered = true }) // It may just have been halted.
	}
}

// forget removes all trace of a machine whose Link is torn down. Its request goes
// too, so a set that still wants the machine gets a replacement.
func (p *pass) forget(link *siderolink.Link) {
	uuid := link.Metadata().ID()
	if !p.leaveCluster(uuid) {
		return
	}
	p.teardown(infra.NewMachineRequest(label(link, omni.LabelMachineRequest)).Metadata())
	if each([]resource.Resource{omni.NewMachineLabels(uuid), omni.NewMachineStatus(uuid), omni.NewMachine(uuid)}, p.remove) {
		p.release(link, machineController)
	}
}

func (p *pass) describe(link *siderolink.Link) {
	uuid := link.Metadata().ID()
	m, exists := p.machine(uuid)
	connected := exists && !m.disconnected

	current := siderolink.NewLink(uuid, link.TypedSpec().Value.CloneVT())
	*current.Metadata().Labels() = *link.Metadata().Labels()
	current.TypedSpec().Value.Connected = connected
	p.put(current, "")

	described := omni.NewMachine(uuid)
	described.TypedSpec().Value.Connected = connected
	status := omni.NewMachineStatus(uuid)
	for _, r := range []resource.Resource{described, status} {
		copyLabels(r, link, omni.LabelMachineRequest, omni.LabelMachineRequestSet, omni.LabelInfraProviderID)
		if hasLabel(link, omni.LabelMachineRequest) {
			r.Metadata().Labels().Set(omni.LabelNoManualAllocation, "")
		}
	}
	p.put(described, machineController)

	spec := status.TypedSpec().Value
	spec.Connected, spec.TalosVersion = connected, "v"+cmp.Or(m.TalosVersion, constants.DefaultTalosVersion)
	spec.Network = &specs.MachineStatusSpec_NetworkStatus{Hostname: hostname(uuid)}
	if exists {
		spec.Hardware = m.status()
	} else if last := find[*omni.MachineStatus](p.journal, uuid); last != nil {
		spec.Hardware = last.TypedSpec().Value.Hardware
	}
	omni.ReconcileMachineStatusLabels(status)
	setLabels(status, m.Labels)
	if user := find[*omni.MachineLabels](p.journal, uuid); user != nil {
		setLabels(status, user.Metadata().Labels().Raw())
	}
	p.describeUse(status)
	p.put(status, machineStatusController)
}

// describeUse adds whether a machine is reachable and which cluster has it.
func (p *pass) describeUse(status *omni.MachineStatus) {
	uuid, spec, labels := status.Metadata().ID(), status.TypedSpec().Value, status.Metadata().Labels()
	labels.Set(omni.MachineStatusLabelReportingEvents, "")
	if spec.Connected {
		labels.Set(omni.MachineStatusLabelConnected, "")
		labels.Set(omni.MachineStatusLabelReadyToUse, "")
	} else {
		labels.Set(omni.MachineStatusLabelDisconnected, "")
	}
	var member resource.Resource
	if node := find[*omni.MachineSetNode](p.journal, uuid); node != nil {
		member = node
	} else if leaving := find[*omni.ClusterMachineStatus](p.journal, uuid); leaving != nil {
		member = leaving
	} else {
		spec.Maintenance = true
		labels.Set(omni.MachineStatusLabelAvailable, "")
		return
	}
	labels.Delete(omni.MachineStatusLabelAvailable)
	copyMembership(status, member)
	spec.Cluster, spec.Role = label(member, omni.LabelCluster), specs.MachineStatusSpec_WORKER
	if hasLabel(member, omni.LabelControlPlaneRole) {
		spec.Role = specs.MachineStatusSpec_CONTROL_PLANE
	}
}

func (m Machine) status() *specs.MachineStatusSpec_HardwareStatus {
	return &specs.MachineStatusSpec_HardwareStatus{
		Arch:          "amd64",
		Processors:    []*specs.MachineStatusSpec_HardwareStatus_Processor{{CoreCount: uint32(m.CPUs), ThreadCount: uint32(m.CPUs)}},
		MemoryModules: []*specs.MachineStatusSpec_HardwareStatus_MemoryModule{{SizeMb: uint32(m.MemoryMiB)}},
		Blockdevices: []*specs.MachineStatusSpec_HardwareStatus_BlockDevice{
			{Size: uint64(m.DiskGiB) << 30, LinuxName: "/dev/vda", Transport: "virtio", SystemDisk: !m.Uninstalled},
		},
	}
}

func setLabels(r resource.Resource, labels map[string]string) {
	for key, value := range labels {
		r.Metadata().Labels().Set(key, value)
	}
}

func copyMembership(to, from resource.Resource) {
	copyLabels(to, from, omni.LabelCluster, omni.LabelMachineSet, omni.LabelControlPlaneRole, omni.LabelWorkerRole)
}
