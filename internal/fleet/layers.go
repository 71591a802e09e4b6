package fleet

import (
	"errors"
	"fmt"
	"slices"

	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	corev1 "k8s.io/api/core/v1"
)

// labelDisabled marks a patch that Omni 1.10 and later skips.
const labelDisabled = omni.SystemLabelPrefix + "disabled"

// Spec says what a new machine is.
type Spec struct {
	Group string
	// Class defaults to that of the set in Extends.
	Class string
	// Extends names a MachineSet whose patches and extensions are copied.
	Extends string
	// Labels and Taints are for the Node, and win over the user's patches.
	Labels map[string]string
	Taints []corev1.Taint
	// DefaultLabels are for the Node too, but give way to Labels and to the user's patches.
	DefaultLabels map[string]string
	// Annotations are for the MachineSet.
	Annotations map[string]string
}

// WorkerSet is a set of the user's that takes its machines from a class.
type WorkerSet struct {
	ID, Class string
	Count     int
}

// WorkerSets lists the sets that a Spec can extend.
func (c *Cluster) WorkerSets() []WorkerSet {
	var sets []WorkerSet
	for _, s := range c.fleet.mirror.sets.List() {
		if c.checkBase(s) == nil {
			sets = append(sets, WorkerSet{s.id, s.class, s.count})
		}
	}
	return sets
}

func (c *Cluster) checkBase(base set) error {
	switch {
	case base.labels[omni.LabelCluster] != c.name || base.tearingDown:
		return fmt.Errorf("is no MachineSet of cluster %s: see `omnictl get machinesets`", c.name)
	case has(base.labels, omni.LabelControlPlaneRole):
		return errors.New("is a control plane: extend a set of workers")
	case madeByHeadroom(base):
		return errors.New("is one of Headroom's machines: extend a set of your own")
	case base.class == "":
		return errors.New("has no MachineClass: give it one, or use class in place of extends")
	}
	return nil
}

// Resolve fills in the class, or says why no machine can be made from the spec.
func (c *Cluster) Resolve(spec Spec) (Spec, error) {
	if spec.Extends == "" {
		return spec, nil
	}
	base, _ := c.fleet.mirror.sets.Get(spec.Extends)
	if err := c.checkBase(base); err != nil {
		return spec, fmt.Errorf("extends: %q %w", spec.Extends, err)
	}
	if spec.Class == "" {
		spec.Class = base.class
	}
	return spec, nil
}

// inLayer says whether a patch or extension list applies to all of a set, or with "" to all of the cluster.
func (c *Cluster) inLayer(h header, setID string) bool {
	return !h.tearingDown && h.labels[omni.LabelCluster] == c.name && h.labels[omni.LabelMachineSet] == setID &&
		!has(h.labels, omni.LabelMachine) && !has(h.labels, omni.LabelClusterMachine) && !has(h.labels, labelDisabled)
}

// patchesOf returns a layer in the order in which Omni applies it.
func (c *Cluster) patchesOf(setID string) []patch {
	return slices.DeleteFunc(c.fleet.mirror.patches.List(), func(p patch) bool { return !c.inLayer(p.header, setID) })
}

// basePatches are those that a machine of the spec gets a copy of.
func (c *Cluster) basePatches(spec Spec) []patch {
	if spec.Extends == "" {
		return nil
	}
	return c.patchesOf(spec.Extends)
}

// baseExtensions returns the list in force for the base. An empty one still replaces the cluster's.
func (c *Cluster) baseExtensions(spec Spec) (names []string, ok bool) {
	for _, list := range c.fleet.mirror.extensions.List() {
		if spec.Extends != "" && c.inLayer(list.header, spec.Extends) {
			names, ok = list.names, true
		}
	}
	return names, ok
}
