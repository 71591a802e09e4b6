package omnisim

import (
	"time"

	"github.com/siderolabs/omni/client/api/omni/specs"
	"github.com/siderolabs/omni/client/pkg/constants"
	"github.com/siderolabs/omni/client/pkg/omni/resources/infra"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
)

// heartbeatTimeout is how long a provider counts as connected after a heartbeat.
const heartbeatTimeout = constants.InfraProviderHealthCheckInterval + time.Second

func (p *pass) reportStatuses() {
	p.reportSets()
	p.reportRequests()
	p.reportProviders()
}

func (p *pass) reportSets() {
	members := groupBy[*omni.ClusterMachine](p.journal, omni.LabelMachineSet)
	nodes := groupBy[*omni.MachineSetNode](p.journal, omni.LabelMachineSet)
	for _, set := range all[*omni.MachineSet](p.journal) {
		id := set.Metadata().ID()
		if tearingDown(set) && len(members[id])+len(nodes[id]) == 0 {
			if p.remove(omni.NewMachineSetStatus(id).Metadata()) {
				p.release(set, setStatusController)
			}
		} else if p.hold(set, setStatusController) {
			p.put(p.setStatus(set, members[id], len(nodes[id])), setStatusController)
		}
	}
}

func (p *pass) setStatus(set *omni.MachineSet, members []*omni.ClusterMachine, nodes int) *omni.MachineSetStatus {
	allocation := omni.GetMachineAllocation(set)
	count := &specs.Machines{Total: uint32(len(members)), Requested: uint32(nodes)}
	if allocation != nil && allocation.AllocationType == specs.MachineSetSpec_MachineAllocation_Static {
		count.Requested = allocation.MachineCount
	}
	leaving := false
	for _, member := range members {
		leaving = leaving || tearingDown(member)
		reported := find[*omni.ClusterMachineStatus](p.journal, member.Metadata().ID())
		if reported != nil && hasLabel(reported, omni.MachineStatusLabelConnected) {
			count.Connected++
		}
		if reported != nil && reported.TypedSpec().Value.Ready {
			count.Healthy++
		}
	}
	status := omni.NewMachineSetStatus(set.Metadata().ID())
	copyMembership(status, set)
	spec := status.TypedSpec().Value
	spec.Machines, spec.MachineAllocation = count, allocation
	switch {
	case tearingDown(set):
		spec.Phase = specs.MachineSetPhase_Destroying
	case leaving || count.Total > count.Requested:
		spec.Phase = specs.MachineSetPhase_ScalingDown
	case count.Total < count.Requested:
		spec.Phase = specs.MachineSetPhase_ScalingUp
	default:
		spec.Phase, spec.Ready = specs.MachineSetPhase_Running, count.Healthy == count.Total
	}
	return status
}

// reportRequests mirrors each request of a MachineSet in a ClusterMachineRequestStatus.
func (p *pass) reportRequests() {
	for _, request := range all[*infra.MachineRequest](p.journal) {
		set := find[*omni.MachineSet](p.journal, label(request, omni.LabelMachineRequestSet))
		finalizers := *request.Metadata().Finalizers()
		if tearingDown(request) && len(finalizers) == 1 && finalizers.Has(requestStatusController) {
			if p.remove(omni.NewClusterMachineRequestStatus(request.Metadata().ID()).Metadata()) {
				p.release(request, requestStatusController)
			}
		} else if set != nil && p.hold(request, requestStatusController) {
			p.put(p.requestStatus(request, set), requestStatusController)
		}
	}
}

func (p *pass) requestStatus(request *infra.MachineRequest, set *omni.MachineSet) *omni.ClusterMachineRequestStatus {
	status := omni.NewClusterMachineRequestStatus(request.Metadata().ID())
	copyMembership(status, set)
	status.Metadata().Labels().Set(omni.LabelMachineSet, set.Metadata().ID())
	spec := status.TypedSpec().Value
	spec.ProviderId, spec.Stage = label(request, omni.LabelInfraProviderID), specs.ClusterMachineRequestStatusSpec_PENDING
	if reported := find[*infra.MachineRequestStatus](p.journal, request.Metadata().ID()); reported != nil {
		from := reported.TypedSpec().Value
		spec.MachineUuid, spec.Status, spec.Error = from.Id, from.Status, from.Error
		switch from.Stage {
		case specs.MachineRequestStatusSpec_PROVISIONING:
			spec.Stage = specs.ClusterMachineRequestStatusSpec_PROVISIONING
		case specs.MachineRequestStatusSpec_PROVISIONED:
			spec.Stage = specs.ClusterMachineRequestStatusSpec_PROVISIONED
		case specs.MachineRequestStatusSpec_FAILED:
			spec.Stage = specs.ClusterMachineRequestStatusSpec_FAILED
		}
	}
	if tearingDown(request) {
		spec.Stage = specs.ClusterMachineRequestStatusSpec_DEPROVISIONING
	}
	if find[*omni.ClusterMachine](p.journal, spec.MachineUuid) != nil {
		status.Metadata().Labels().Set(omni.LabelMachineRequestInUse, "")
	}
	return status
}

func (p *pass) reportProviders() {
	for _, provider := range all[*infra.ProviderStatus](p.journal) {
		id, from := provider.Metadata().ID(), provider.TypedSpec().Value
		health := &specs.InfraProviderCombinedStatusSpec_Health{Initialized: true}
		if heartbeat := find[*infra.ProviderHealthStatus](p.journal, id); heartbeat != nil {
			health.Error = heartbeat.TypedSpec().Value.Error
			health.Connected = !p.elapsed(heartbeat.TypedSpec().Value.LastHeartbeatTimestamp.AsTime(), heartbeatTimeout)
		}
		p.mu.Lock()
		if connected, pinned := p.providers[id]; pinned {
			health.Connected = connected
		}
		p.mu.Unlock()
		status := omni.NewInfraProviderCombinedStatus(id)
		spec := status.TypedSpec().Value
		spec.Name, spec.Description, spec.Icon, spec.Health = from.Name, from.Description, from.Icon, health
		p.put(status, providerController)
	}
}
