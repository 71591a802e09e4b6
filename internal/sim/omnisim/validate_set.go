package omnisim

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/omni/client/api/omni/specs"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
)

func lockedError(cluster string) error {
	return fmt.Errorf("changing cluster %q is not allowed: the cluster is locked", cluster)
}

// checkUnlocked refuses changes to a member of a locked cluster.
func (o *Omni) checkUnlocked(member resource.Resource) error {
	cluster := find[*omni.Cluster](o.journal, label(member, omni.LabelCluster))
	if cluster != nil && !tearingDown(cluster) && hasAnnotation(cluster, omni.ClusterLocked) {
		return lockedError(cluster.Metadata().ID())
	}
	return nil
}

func (o *Omni) checkSet(old, set *omni.MachineSet) error {
	if tearingDown(set) {
		return nil
	}
	name := label(set, omni.LabelCluster)
	switch cluster := find[*omni.Cluster](o.journal, name); {
	case cluster == nil:
		return fmt.Errorf("the cluster %q does not exist", name)
	case old == nil && tearingDown(cluster):
		return fmt.Errorf("the cluster %q is tearing down", name)
	}
	return cmp.Or(o.checkUnlocked(set), checkSetIdentity(set), o.checkAllocation(old, set))
}

func checkSetIdentity(set *omni.MachineSet) error {
	id, cluster := set.Metadata().ID(), label(set, omni.LabelCluster)
	controlPlane, reserved := hasLabel(set, omni.LabelControlPlaneRole), omni.ControlPlanesResourceID(cluster)
	switch {
	case !controlPlane && !hasLabel(set, omni.LabelWorkerRole):
		return fmt.Errorf("machine set %q has no role label", id)
	case !strings.HasPrefix(id, cluster+"-"):
		return fmt.Errorf("machine set ID %q lacks the prefix %q", id, cluster+"-")
	case controlPlane != (id == reserved):
		return fmt.Errorf("the control plane machine set, and no other, has the ID %q", reserved)
	default:
		return nil
	}
}

func (o *Omni) checkAllocation(old, set *omni.MachineSet) error {
	wanted := omni.GetMachineAllocation(set)
	var previous *specs.MachineSetSpec_MachineAllocation
	if old != nil {
		previous = omni.GetMachineAllocation(old)
		nodes := groupBy[*omni.MachineSetNode](o.journal, omni.LabelMachineSet)[set.Metadata().ID()]
		if (previous == nil) != (wanted == nil) && len(nodes) > 0 {
			return errors.New("a machine set with nodes cannot switch between a machine class and manual nodes")
		}
	}
	if wanted == nil {
		return nil
	}
	unlimited := wanted.AllocationType == specs.MachineSetSpec_MachineAllocation_Unlimited
	if unlimited && wanted.MachineCount != 0 {
		return errors.New("an unlimited allocation takes no machine count")
	}
	if previous != nil && previous.Name == wanted.Name {
		return nil
	}
	switch class := find[*omni.MachineClass](o.journal, wanted.Name); {
	case class == nil:
		return fmt.Errorf("machine class with name %q doesn't exist", wanted.Name)
	case unlimited && class.TypedSpec().Value.AutoProvision != nil:
		return fmt.Errorf("machine class %q provisions its machines and cannot be unlimited", wanted.Name)
	default:
		return nil
	}
}

func (o *Omni) checkNode(isNew bool, node *omni.MachineSetNode) error {
	if tearingDown(node) {
		return nil
	}
	name := label(node, omni.LabelMachineSet)
	switch set := find[*omni.MachineSet](o.journal, name); {
	case set == nil:
		return fmt.Errorf("the machine set %q does not exist", name)
	case tearingDown(set):
		return fmt.Errorf("the machine set %q is tearing down", name)
	case isNew && omni.GetMachineAllocation(set) != nil:
		return fmt.Errorf("the machine set %q is using automated machine allocation", name)
	case hasLabel(set, omni.LabelControlPlaneRole) && hasAnnotation(node, omni.MachineLocked):
		return errors.New("a control plane node cannot be locked")
	default:
		return o.checkUnlocked(node)
	}
}

func (o *Omni) checkNodeRemoval(node *omni.MachineSetNode) error {
	if set := find[*omni.MachineSet](o.journal, label(node, omni.LabelMachineSet)); set == nil || tearingDown(set) {
		return nil
	}
	if hasAnnotation(node, omni.MachineLocked) {
		return errors.New("machine set node is locked")
	}
	return o.checkUnlocked(node)
}
