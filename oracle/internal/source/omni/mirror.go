package omni

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/omni/client/api/omni/specs"
	"github.com/siderolabs/omni/client/pkg/omni/resources/infra"
	omnires "github.com/siderolabs/omni/client/pkg/omni/resources/omni"

	"github.com/headroom-oracle/headroom/internal/omniconn"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/source/classes"
)

// mirror holds what the ledger needs of each watched kind, and nothing else, so
// that other updates are no change.
type mirror struct {
	classes     *omniconn.Table[classes.Class]
	sets        *omniconn.Table[model.Set]
	setOfNode   *omniconn.Table[string]
	requestSets *omniconn.Table[model.RequestSet]
	requests    *omniconn.Table[model.MachineRequest]
	statuses    *omniconn.Table[requestStatus]
	machines    *omniconn.Table[machine]
	providers   *omniconn.Table[providerStatus]
	clusters    *omniconn.Table[cluster]
	// refusals holds, by UUID, why Talos refused a machine's first config.
	refusals *omniconn.Table[string]
}

type cluster struct {
	name         string
	talos        model.TalosVersion
	wantsAdapter bool
	// mistake says why its annotation is not understood.
	mistake string
}

type requestStatus struct {
	uuid, err string
	failed    bool
}

func newMirror(platforms classes.Platforms) mirror {
	return mirror{
		classes: omniconn.NewTable(func(class *omnires.MachineClass) classes.Class {
			return platforms.FromSpec(class.Metadata().ID(), class.TypedSpec().Value)
		}),
		sets:        omniconn.NewTable(toSet),
		setOfNode:   omniconn.NewTable(func(node *omnires.MachineSetNode) string { return label(node, omnires.LabelMachineSet) }),
		requestSets: omniconn.NewTable(func(res *omnires.MachineRequestSet) model.RequestSet { return toRequestSet(platforms, res) }),
		requests:    omniconn.NewTable(func(res *infra.MachineRequest) model.MachineRequest { return toRequest(platforms, res) }),
		statuses:    omniconn.NewTable(toRequestStatus),
		machines:    omniconn.NewTable(toMachine),
		providers:   omniconn.NewTable(toProviderStatus),
		clusters:    omniconn.NewTable(toCluster),
		refusals:    omniconn.NewTable(toRefusal),
	}
}

func (m mirror) tables() []omniconn.AnyTable {
	return []omniconn.AnyTable{m.classes, m.sets, m.setOfNode, m.requestSets, m.requests, m.statuses, m.machines, m.providers, m.clusters, m.refusals}
}

// view joins the tables. It leaves the times and the providers to the caller.
func (m mirror) view() model.OmniView {
	view := model.OmniView{
		Sets: m.sets.List(), RequestSets: m.requestSets.List(), Requests: m.requests.List(), Clusters: map[string]model.TalosVersion{},
	}
	for _, c := range m.clusters.List() {
		if view.Clusters[c.name] = c.talos; c.wantsAdapter {
			view.Autoscaled = append(view.Autoscaled, c.name)
		}
	}
	// One copy serves both uses: a node that fills its set must also take its machine.
	setOfNode := m.setOfNode.Map()
	nodes := map[string]int{}
	for _, set := range setOfNode {
		nodes[set]++
	}
	for i := range view.Sets {
		view.Sets[i].Nodes = nodes[view.Sets[i].ID]
	}
	for i := range view.Requests {
		request := &view.Requests[i]
		status, _ := m.statuses.Get(request.ID)
		request.UUID, request.Failed, request.Error = status.uuid, status.failed, cmp.Or(request.Error, status.err)
		if refusal, _ := m.refusals.Get(status.uuid); refusal != "" {
			request.Failed, request.Error = true, refusal
		}
	}
	all := m.classes.List()
	for _, class := range all {
		view.Classes = append(view.Classes, class.Class)
	}
	view.ReadyMade = readyMade(m.machines.List(), all, setOfNode)
	return view
}

var handoverStages = map[string]model.Handover{
	omniconn.HandoverCordoned: model.HandoverCordoned,
	omniconn.HandoverEvicting: model.HandoverEvicting,
}

// toCluster counts an annotation that is written wrongly, since its owner expects an adapter and must hear that there is none.
func toCluster(res *omnires.Cluster) cluster {
	wanted, mistake := omniconn.Autoscales(res)
	c := cluster{
		name: res.Metadata().ID(), talos: toTalosVersion(res.TypedSpec().Value.GetTalosVersion()),
		wantsAdapter: (wanted || mistake != nil) && !tearingDown(res),
	}
	if mistake != nil && c.wantsAdapter {
		c.mistake = mistake.Error()
	}
	return c
}

func toSet(res *omnires.MachineSet) model.Set {
	allocation := omnires.GetMachineAllocation(res)
	_, controlPlane := res.Metadata().Labels().Get(omnires.LabelControlPlaneRole)
	stays, kept := res.Metadata().Annotations().Get(omniconn.AnnotationKeep)
	handover, _ := res.Metadata().Annotations().Get(omniconn.AnnotationHandover)
	outdated, _ := res.Metadata().Annotations().Get(omniconn.AnnotationOutdated)
	// A template that copies an adapter's set cannot copy this label.
	_, hidden := res.Metadata().Labels().Get(omnires.LabelManagedByMachineSetNodeController)
	byAdapter := label(res, omniconn.LabelOwner) != ""
	return model.Set{
		ByAdapter:    byAdapter,
		Removable:    byAdapter && hidden && !kept,
		Stays:        fmt.Sprintf("%.500s", stays),
		Outdated:     fmt.Sprintf("%.500s", outdated),
		Handover:     handoverStages[handover],
		ID:           res.Metadata().ID(),
		Cluster:      label(res, omnires.LabelCluster),
		Class:        allocation.GetName(),
		Count:        int(min(allocation.GetMachineCount(), math.MaxInt32)),
		Unlimited:    allocation.GetAllocationType() == specs.MachineSetSpec_MachineAllocation_Unlimited,
		ControlPlane: controlPlane,
		TearingDown:  tearingDown(res),
		Created:      res.Metadata().Created(),
	}
}

func toRequestSet(platforms classes.Platforms, res *omnires.MachineRequestSet) model.RequestSet {
	spec := res.TypedSpec().Value
	shape, _ := platforms.Of(spec.GetProviderId()).ReadRequest(spec.GetProviderData()) // Its requests carry the error.
	return model.RequestSet{
		ID:          res.Metadata().ID(),
		ProviderID:  spec.GetProviderId(),
		Count:       int(max(spec.GetMachineCount(), 0)),
		Shape:       shape,
		TearingDown: tearingDown(res),
		Created:     res.Metadata().Created(),
	}
}

func toRequest(platforms classes.Platforms, res *infra.MachineRequest) model.MachineRequest {
	request := model.MachineRequest{
		ID:          res.Metadata().ID(),
		Set:         label(res, omnires.LabelMachineRequestSet),
		ProviderID:  label(res, omnires.LabelInfraProviderID),
		TearingDown: tearingDown(res),
		Created:     res.Metadata().Created(),
	}
	var err error
	if request.Shape, err = platforms.Of(request.ProviderID).ReadRequest(res.TypedSpec().Value.GetProviderData()); err != nil {
		request.Error = err.Error()
	}
	return request
}

func toRequestStatus(res *infra.MachineRequestStatus) requestStatus {
	spec := res.TypedSpec().Value
	return requestStatus{
		uuid:   strings.ToLower(spec.GetId()),
		err:    spec.GetError(),
		failed: spec.GetStage() == specs.MachineRequestStatusSpec_FAILED,
	}
}

// toRefusal passes over a machine that runs on with an earlier config.
func toRefusal(res *omnires.ClusterMachineStatus) string {
	if res.TypedSpec().Value.GetStage() != specs.ClusterMachineStatusSpec_CONFIGURING {
		return ""
	}
	return omniconn.ConfigError(res)
}

func label(res resource.Resource, key string) string {
	value, _ := res.Metadata().Labels().Get(key)
	return value
}

func tearingDown(res resource.Resource) bool {
	return res.Metadata().Phase() == resource.PhaseTearingDown
}
