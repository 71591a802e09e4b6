package fleet

import (
	"maps"
	"time"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/omni/client/api/omni/specs"
	"github.com/siderolabs/omni/client/pkg/omni/resources/infra"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"github.com/siderolabs/omni/client/pkg/omni/resources/siderolink"

	"github.com/headroom-oracle/headroom/internal/omniconn"
)

// mirror holds what the adapters need of Omni. Each table may lag on its own.
type mirror struct {
	clusters   *omniconn.Table[clusterState]
	classes    *omniconn.Table[Class]
	sets       *omniconn.Table[set]
	patches    *omniconn.Table[patch]
	extensions *omniconn.Table[extensionList]
	requests   *omniconn.Table[header]
	failures   *omniconn.Table[string]
	setNodes   *omniconn.Table[header]
	members    *omniconn.Table[member]
	links      *omniconn.Table[link]
	// configVersions holds the Talos version that each cluster was created on, which decides the form of its config.
	configVersions *omniconn.Table[string]
}

// header is a resource's metadata.
type header struct {
	id                  string
	labels, annotations map[string]string
	created             time.Time
	tearingDown         bool
}

// clusterState is an Omni Cluster.
type clusterState struct {
	header
	// talosVersion is what its new machines run.
	talosVersion string
}

type set struct {
	header
	class     string
	count     int
	unlimited bool
}

type patch struct {
	header
	data string
	err  error
}

type extensionList struct {
	header
	names []string
}

// member is a machine that is, or is becoming, part of a cluster.
type member struct {
	cluster, set, nodeName string
	// ready implies that its Node was registered and Ready.
	ready bool
	// configError is why Talos refused its config, if it did.
	configError string
}

type link struct {
	header
	connected bool
}

func newMirror() mirror {
	return mirror{
		clusters: omniconn.NewTable(func(r *omni.Cluster) clusterState {
			return clusterState{headerOf(r), r.TypedSpec().Value.GetTalosVersion()}
		}),
		classes: omniconn.NewTable(toClass),
		sets:    omniconn.NewTable(toSet),
		patches: omniconn.NewTable(toPatch),
		extensions: omniconn.NewTable(func(r *omni.ExtensionsConfiguration) extensionList {
			return extensionList{headerOf(r), r.TypedSpec().Value.GetExtensions()}
		}),
		requests: omniconn.NewTable(headerOf[*infra.MachineRequest]),
		failures: omniconn.NewTable(failureOf),
		setNodes: omniconn.NewTable(headerOf[*omni.MachineSetNode]),
		members:  omniconn.NewTable(toMember),
		links: omniconn.NewTable(func(r *siderolink.Link) link {
			return link{headerOf(r), r.TypedSpec().Value.GetConnected()}
		}),
		configVersions: omniconn.NewTable(func(r *omni.ClusterConfigVersion) string {
			return r.TypedSpec().Value.GetVersion()
		}),
	}
}

func (m mirror) tables() []omniconn.AnyTable {
	return []omniconn.AnyTable{
		m.clusters, m.classes, m.sets, m.patches, m.extensions, m.requests,
		m.failures, m.setNodes, m.members, m.links, m.configVersions,
	}
}

func headerOf[R resource.Resource](r R) header {
	md := r.Metadata()
	return header{
		id:          md.ID(),
		labels:      maps.Clone(md.Labels().Raw()),
		annotations: maps.Clone(md.Annotations().Raw()),
		created:     md.Created(),
		tearingDown: md.Phase() == resource.PhaseTearingDown,
	}
}

func toSet(r *omni.MachineSet) set {
	allocation := omni.GetMachineAllocation(r)
	return set{
		header:    headerOf(r),
		class:     allocation.GetName(),
		count:     int(allocation.GetMachineCount()),
		unlimited: allocation.GetAllocationType() == specs.MachineSetSpec_MachineAllocation_Unlimited,
	}
}

func toMember(r *omni.ClusterMachineStatus) member {
	labels, spec := r.Metadata().Labels().Raw(), r.TypedSpec().Value
	return member{
		cluster:     labels[omni.LabelCluster],
		set:         labels[omni.LabelMachineSet],
		nodeName:    labels[omni.ClusterMachineStatusLabelNodeName],
		ready:       spec.GetReady() && spec.GetStage() == specs.ClusterMachineStatusSpec_RUNNING,
		configError: omniconn.ConfigError(r),
	}
}

func toPatch(r *omni.ConfigPatch) patch {
	data, err := r.TypedSpec().Value.GetUncompressedData()
	if err != nil {
		return patch{header: headerOf(r), err: err}
	}
	defer data.Free()
	return patch{header: headerOf(r), data: string(data.Data())}
}

func failureOf(r *infra.MachineRequestStatus) string {
	switch spec := r.TypedSpec().Value; {
	case spec.GetStage() != specs.MachineRequestStatusSpec_FAILED:
		return ""
	case spec.GetError() == "":
		return "the provider gave no reason"
	default:
		return spec.GetError()
	}
}

func has(pairs map[string]string, key string) bool {
	_, ok := pairs[key]
	return ok
}
