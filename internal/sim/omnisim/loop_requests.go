package omnisim

import (
	"cmp"
	"slices"

	"github.com/siderolabs/omni/client/pkg/omni/resources/infra"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
)

// sizeRequestSets is the size loop: a set of an auto-provision class has a
// MachineRequestSet as large as its count or its machines, whichever is more.
func (p *pass) sizeRequestSets() {
	for _, set := range all[*omni.MachineSet](p.journal) {
		id, allocation := set.Metadata().ID(), omni.GetMachineAllocation(set)
		class := find[*omni.MachineClass](p.journal, allocation.GetName())
		requestSet := omni.NewMachineRequestSet(id)
		if tearingDown(set) || class == nil || class.TypedSpec().Value.AutoProvision == nil {
			if set.Metadata().Finalizers().Has(sizeController) && p.remove(requestSet.Metadata()) {
				p.release(set, sizeController)
			}
			continue
		}
		if !p.hold(set, sizeController) {
			continue
		}
		size := allocation.MachineCount
		if status := find[*omni.MachineSetStatus](p.journal, id); status != nil {
			size = max(size, status.TypedSpec().Value.GetMachines().GetTotal())
		}
		spec, provision := requestSet.TypedSpec().Value, class.TypedSpec().Value.AutoProvision
		spec.MachineCount = int32(size)
		spec.ProviderId, spec.ProviderData = provision.ProviderId, provision.ProviderData
		spec.KernelArgs, spec.MetaValues, spec.GrpcTunnel = provision.KernelArgs, provision.MetaValues, provision.GrpcTunnel
		if cluster := find[*omni.Cluster](p.journal, label(set, omni.LabelCluster)); cluster != nil {
			spec.TalosVersion = cluster.TypedSpec().Value.TalosVersion
		}
		p.put(requestSet, sizeController)
	}
}

// fillRequestSets is the request loop: it keeps as many running requests as each
// MachineRequestSet asks for, whatever their provisioning stage.
func (p *pass) fillRequestSets() {
	bySet := groupBy[*infra.MachineRequest](p.journal, omni.LabelMachineRequestSet)
	for _, requestSet := range all[*omni.MachineRequestSet](p.journal) {
		var live []*infra.MachineRequest
		requests := bySet[requestSet.Metadata().ID()]
		if tearingDown(requestSet) {
			if each(requests, p.remove) {
				p.release(requestSet, requestController)
			}
			continue
		}
		if !p.hold(requestSet, requestController) {
			continue
		}
		for _, request := range requests {
			if tearingDown(request) {
				p.remove(request.Metadata())
			} else {
				live = append(live, request)
			}
		}
		missing := int(requestSet.TypedSpec().Value.MachineCount) - len(live)
		for range missing {
			p.create(p.newRequest(requestSet), "")
		}
		if missing < 0 {
			p.sortRequestVictims(live)
			each(live[:min(-missing, len(live))], p.teardown)
		}
	}
}

func (p *pass) newRequest(requestSet *omni.MachineRequestSet) *infra.MachineRequest {
	const alphabet = "abcdefghijklmnopqrstuvwxyz0123456789"
	suffix := make([]byte, 6)
	for i := range suffix {
		suffix[i] = alphabet[p.suffixes.IntN(len(alphabet))]
	}
	request := infra.NewMachineRequest(requestSet.Metadata().ID() + "-" + string(suffix))
	from, to := requestSet.TypedSpec().Value, request.TypedSpec().Value
	request.Metadata().Labels().Set(omni.LabelInfraProviderID, from.ProviderId)
	request.Metadata().Labels().Set(omni.LabelMachineRequestSet, requestSet.Metadata().ID())
	to.TalosVersion, to.ProviderData, to.GrpcTunnel = from.TalosVersion, from.ProviderData, from.GrpcTunnel
	to.Extensions, to.KernelArgs, to.MetaValues = from.Extensions, from.KernelArgs, from.MetaValues
	return request
}

// sortRequestVictims puts idle requests first, then workers, and the oldest first within each.
func (p *pass) sortRequestVictims(requests []*infra.MachineRequest) {
	const worker, controlPlane = 1, 2
	rank := map[string]int{}
	for _, machine := range all[*omni.MachineStatus](p.journal) {
		switch request := label(machine, omni.LabelMachineRequest); {
		case hasLabel(machine, omni.LabelControlPlaneRole):
			rank[request] = controlPlane
		case hasLabel(machine, omni.LabelCluster):
			rank[request] = worker
		}
	}
	slices.SortStableFunc(requests, func(a, b *infra.MachineRequest) int {
		return cmp.Or(cmp.Compare(rank[a.Metadata().ID()], rank[b.Metadata().ID()]), olderFirst(a, b))
	})
}

// requestEnded tells whether a machine was provisioned by a request that is gone or going.
func (p *pass) requestEnded(machine *omni.MachineStatus) bool {
	id := label(machine, omni.LabelMachineRequest)
	request := find[*infra.MachineRequest](p.journal, id)
	return id != "" && (request == nil || tearingDown(request))
}
