package fleet

import (
	"fmt"
	"slices"

	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
)

// labelDisabled marks a patch that Omni 1.10 and later skips.
const labelDisabled = omni.SystemLabelPrefix + "disabled"

// layers finds the patches and extension lists of one cluster. Omni applies them
// in layers: first those of the whole cluster, and then those of a machine's set.
type layers struct {
	cluster string
	mirror  *mirror
}

// inLayer says whether a patch or extension list applies to all of a set, or with "" to all of the cluster.
func (l layers) inLayer(h header, setID string) bool {
	inForce := !h.tearingDown && !has(h.labels, labelDisabled)
	forOneMachine := has(h.labels, omni.LabelMachine) || has(h.labels, omni.LabelClusterMachine)
	return inForce && !forOneMachine && h.labels[omni.LabelCluster] == l.cluster && h.labels[omni.LabelMachineSet] == setID
}

// clusterPatches returns the patches of the whole cluster, in the order in which Omni applies them.
func (l layers) clusterPatches() []patch {
	return slices.DeleteFunc(l.mirror.patches.List(), func(p patch) bool { return !l.inLayer(p.header, "") })
}

// setPatches is clusterPatches for one set. Without a set there are none.
func (l layers) setPatches(setID string) []patch {
	if setID == "" {
		return nil
	}
	return slices.DeleteFunc(l.mirror.patches.List(), func(p patch) bool { return !l.inLayer(p.header, setID) })
}

// setExtensions returns the list in force for a set. An empty list still replaces the cluster's.
func (l layers) setExtensions(setID string) (names []string, listed bool) {
	for _, list := range l.mirror.extensions.List() {
		if setID != "" && l.inLayer(list.header, setID) {
			names, listed = list.names, true
		}
	}
	return names, listed
}

// digestOfSet covers the given patches of a set, and its extensions.
func (l layers) digestOfSet(setID string, patches []patch) string {
	extensions, listed := l.setExtensions(setID)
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
