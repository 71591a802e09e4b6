package fleet

import (
	"strings"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
)

// ownership tells which of Omni's resources one adapter has made for one cluster.
//
// Two things rewrite the labels of our sets. "Update" in Omni's UI leaves only the cluster and the
// role. Syncing a template that was exported with our sets in it drops the hiding label, and builds
// a set again, labels and all, once we have removed it. Neither touches or copies our patches,
// so a patch of ours is the proof that we made a set.
type ownership struct {
	owner, cluster string
	mirror         *mirror
}

// label marks a resource as ours, and as part of a group.
func (o ownership) label(r resource.Resource, group string) {
	labels := r.Metadata().Labels()
	labels.Set(omni.LabelCluster, o.cluster)
	labels.Set(labelOwner, o.owner)
	labels.Set(LabelGroup, group)
	labels.Set(labelHidden, "")
}

// isLabelledOurs goes by labels alone, which a template may have copied.
func (o ownership) isLabelledOurs(h header) bool {
	return h.labels[labelOwner] == o.owner && h.labels[omni.LabelCluster] == o.cluster
}

func (o ownership) hasAllLabels(s set) bool {
	return o.isLabelledOurs(s.header) && has(s.labels, labelHidden) && has(s.labels, LabelGroup)
}

// ownSets returns the sets that this adapter made, each with its group.
func (o ownership) ownSets(sets map[string]set) map[string]string {
	groups := map[string]string{}
	var needsProof bool
	for id, s := range sets {
		// A set's patches go first when it is torn down, so its labels must then do.
		if o.isLabelledOurs(s.header) && (has(s.labels, labelHidden) || s.tearingDown) {
			groups[id] = s.labels[LabelGroup]
		} else if s.labels[omni.LabelCluster] == o.cluster && ourSet.MatchString(id) {
			needsProof = true
		}
	}
	if !needsProof {
		return groups
	}
	for _, p := range o.mirror.patches.Map() {
		id := p.labels[omni.LabelMachineSet]
		_, known := groups[id]
		if !known && o.isLabelledOurs(p.header) && sets[id].labels[omni.LabelCluster] == o.cluster {
			groups[id] = p.labels[LabelGroup]
		}
	}
	return groups
}

// couldHaveNamed says whether a set's ID starts with this cluster's name, and not with the longer name of another.
func (o ownership) couldHaveNamed(set string) bool {
	for other := range o.mirror.clusters.Map() {
		if len(other) > len(o.cluster) && strings.HasPrefix(set, other+"-") {
			return false
		}
	}
	return strings.HasPrefix(set, o.cluster+"-")
}

// madeByHeadroom says whether any adapter made a set, or a template has copied one that it made.
func madeByHeadroom(s set) bool {
	return has(s.labels, labelOwner) || has(s.annotations, annotationJoined)
}
