package fleet

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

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

// OriginOf is the origin of a machine that is made now. The spec must name its class.
func (c *Cluster) OriginOf(spec Spec, size talosnode.Size) Origin {
	return Origin{Build: c.buildOf(spec), Size: size, ClusterPatches: digestOfPatches(c.patchesOf(""))}
}

func (c *Cluster) buildOf(spec Spec) Build {
	class, _ := c.fleet.Class(spec.Class)
	return Build{Class: spec.Class, Revision: class.Revision, Copies: c.digestOfLayer(c.basePatches(spec), spec.Extends)}
}

// digestOfLayer covers the patches, and the extensions of a set.
func (c *Cluster) digestOfLayer(patches []patch, setID string) string {
	extensions, listed := c.baseExtensions(Spec{Extends: setID})
	return digest(digestOfPatches(patches), fmt.Sprint(listed, extensions))[:10]
}

// digestOfPatches leaves out the IDs, so that a copy has the digest of its original.
func digestOfPatches(patches []patch) string {
	var texts []string
	for _, p := range patches {
		texts = append(texts, p.data)
	}
	return digest(texts...)[:10]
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

// origin reads the record on the machine's set. A damaged record counts as none.
func (m Machine) origin() (origin Origin, recorded bool) {
	err := json.Unmarshal([]byte(m.Annotations[annotationOrigin]), &origin)
	return origin, err == nil
}

// copiesOf returns the copies that a machine got of its base's patches.
func (c *Cluster) copiesOf(m Machine) []patch {
	return slices.DeleteFunc(c.patchesOf(m.Name), func(p patch) bool {
		return !has(p.labels, labelOwner) || p.id == "900-"+m.Name
	})
}

// patchedByHand says whether the user has given this one machine, or its set, a patch.
func (c *Cluster) patchedByHand(m Machine) bool {
	members := c.fleet.mirror.members
	return slices.ContainsFunc(c.fleet.mirror.patches.List(), func(p patch) bool {
		if has(p.labels, labelOwner) || has(p.labels, labelDisabled) {
			return false
		}
		byMachine, _ := members.Get(p.labels[omni.LabelMachine])
		byClusterMachine, _ := members.Get(p.labels[omni.LabelClusterMachine])
		return slices.Contains([]string{p.labels[omni.LabelMachineSet], byMachine.set, byClusterMachine.set}, m.Name)
	})
}
