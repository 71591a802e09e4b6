package fleet

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/cosi-project/runtime/pkg/safe"
	"github.com/siderolabs/omni/client/pkg/omni/resources/infra"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"

	"github.com/headroom-oracle/headroom/internal/talosnode"
)

// annotationOrigin holds an Origin as JSON. Sets made by the first release lack it.
const annotationOrigin = "headroom.dev/origin"

// Origin is what a machine is made from. Machines of equal origins become equal Nodes.
type Origin struct {
	Build Build `json:"build"`
	// Size is the hardware that the Node was predicted from. It tells the shapes of one base class apart.
	Size talosnode.Size `json:"size"`
	// ClusterPatches is a digest of the cluster-wide patches. Later edits to them reach the machine.
	ClusterPatches string `json:"clusterPatches"`
}

// Build is the part of an origin that a machine keeps for life.
type Build struct {
	Class    string `json:"class"`
	Revision string `json:"revision"`
	// Copies is a digest of the patches and extensions of the set that the spec extends.
	Copies string `json:"copies"`
}

// RecordedOn returns the spec with an annotation that puts the origin on each machine's set.
func (o Origin) RecordedOn(spec Spec) (Spec, error) {
	encoded, err := json.Marshal(o)
	if err != nil {
		return spec, err
	}
	annotations := map[string]string{annotationOrigin: string(encoded)}
	maps.Copy(annotations, spec.Annotations)
	spec.Annotations = annotations
	return spec, nil
}

// Origin reads the record on the machine's set. A damaged record counts as none.
func (m Machine) Origin() (origin Origin, recorded bool) {
	err := json.Unmarshal([]byte(m.Annotations[annotationOrigin]), &origin)
	return origin, err == nil
}

// Origins works out what one cluster's machines are made from.
type Origins struct {
	fleet  *Fleet
	layers layers
}

// Of is the origin of a machine that is made now. The spec must name its class.
func (o Origins) Of(spec Spec, size talosnode.Size) Origin {
	return Origin{Build: o.BuildOf(spec), Size: size, ClusterPatches: digestOfPatches(o.layers.clusterPatches())}
}

// BuildOf is the build of a machine that is made now. While the spec's class is missing, it has no revision.
func (o Origins) BuildOf(spec Spec) Build {
	class, _ := o.fleet.Class(spec.Class)
	copies := o.layers.digestOfSet(spec.Extends, o.layers.setPatches(spec.Extends))
	return Build{Class: spec.Class, Revision: class.Revision, Copies: copies}
}

// Unedited returns the origin of a machine, if its Node is sure to be what that origin gives.
// After an edit to its patches, a Node may show the old ones or the new, depending on whether it has rebooted.
func (o Origins) Unedited(m Machine) (Origin, bool) {
	origin, recorded := m.Origin()
	return origin, recorded && origin.ClusterPatches == digestOfPatches(o.layers.clusterPatches()) && !o.patchedByHand(m)
}

// patchedByHand says whether the user has given this one machine, or its set, a patch.
func (o Origins) patchedByHand(m Machine) bool {
	members := o.fleet.mirror.members
	return slices.ContainsFunc(o.fleet.mirror.patches.List(), func(p patch) bool {
		if has(p.labels, labelOwner) || has(p.labels, labelDisabled) {
			return false
		}
		byMachine, _ := members.Get(p.labels[omni.LabelMachine])
		byClusterMachine, _ := members.Get(p.labels[omni.LabelClusterMachine])
		return slices.Contains([]string{p.labels[omni.LabelMachineSet], byMachine.set, byClusterMachine.set}, m.Name)
	})
}

// Reconstruct works out the build of a machine whose set has no record of it. The machine's request keeps the
// provider data that its class had at the time. A ready-made machine has none, and is taken to be of the class as it is now.
func (o Origins) Reconstruct(ctx context.Context, m Machine, class Class) (Build, error) {
	copies := slices.DeleteFunc(o.layers.setPatches(m.Name), func(p patch) bool {
		return !has(p.labels, labelOwner) || p.id == ownPatchID(m.Name)
	})
	build := Build{Class: m.Class, Revision: class.Revision, Copies: o.layers.digestOfSet(m.Name, copies)}
	if m.request.id == "" || class.spec.GetAutoProvision() == nil {
		return build, nil
	}
	// A key that may not write may still read, so only the connection matters here.
	conn, _ := o.fleet.writer()
	request, err := safe.StateGetByID[*infra.MachineRequest](ctx, conn.State(), m.request.id)
	if err != nil {
		return build, fmt.Errorf("read the request of machine %s: %w", m.Name, conn.Explain(err))
	}
	then := omni.NewMachineClass(class.Name)
	then.TypedSpec().Value = class.spec.CloneVT()
	then.TypedSpec().Value.AutoProvision.ProviderData = request.TypedSpec().Value.GetProviderData()
	build.Revision = toClass(then).Revision
	return build, nil
}
