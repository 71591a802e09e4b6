package fleet

import (
	"context"
	"errors"

	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
)

// Two things rewrite the labels of our sets. "Update" in Omni's UI leaves only the cluster and the
// role. Syncing a template that was exported with our sets in it drops the hiding label, and builds
// a set again, labels and all, once we have removed it. Neither touches or copies our patches,
// so a patch of ours is the proof that we made a set.

// ownSets returns the sets that this adapter made, each with its group.
func (c *Cluster) ownSets(sets map[string]set) map[string]string {
	groups := map[string]string{}
	var doubtful bool
	for id, s := range sets {
		// A set's patches go first when it is torn down.
		if c.owns(s.header) && (has(s.labels, labelHidden) || s.tearingDown) {
			groups[id] = s.labels[LabelGroup]
		} else if s.labels[omni.LabelCluster] == c.name && ourSet.MatchString(id) {
			doubtful = true
		}
	}
	if !doubtful {
		return groups
	}
	for _, p := range c.fleet.mirror.patches.Map() {
		id := p.labels[omni.LabelMachineSet]
		if _, known := groups[id]; !known && c.owns(p.header) && sets[id].labels[omni.LabelCluster] == c.name {
			groups[id] = p.labels[LabelGroup]
		}
	}
	return groups
}

// madeByHeadroom says whether any adapter made a set, or a template has copied one that it made.
func madeByHeadroom(s set) bool {
	return has(s.labels, labelOwner) || has(s.annotations, annotationJoined)
}

// repairLabels puts back what was taken from our sets. Until then, a template sync would delete them.
func (u *upkeep) repairLabels(ctx context.Context) error {
	var errs []error
	for _, machine := range u.Machines() {
		if !machine.unlabelled || machine.Removing {
			continue
		}
		isNew := u.isNew("unlabelled " + machine.Name)
		if s, _ := u.fleet.mirror.sets.Get(machine.Name); isNew && has(s.labels, labelOwner) {
			u.log.WarnContext(ctx, "a cluster template lists one of Headroom's machines, and will build it again after it has gone: "+
				"delete its Workers document from the template, which leaves the machine running", "machine", machine.Name)
		} else if isNew {
			u.log.InfoContext(ctx, "a machine has lost its labels, as it does when a cluster is updated in Omni's UI", "machine", machine.Name)
		}
		errs = append(errs, u.relabel(ctx, machine))
	}
	return errors.Join(errs...)
}

func (c *Cluster) relabel(ctx context.Context, machine Machine) error {
	return c.changeSet(ctx, machine.Name, func(r *omni.MachineSet) { c.claim(r, machine.Group) })
}

// reportRebuiltSets warns of the sets that look like ours and that we did not make. They are left alone.
func (u *upkeep) reportRebuiltSets(ctx context.Context) {
	sets := u.fleet.mirror.sets.Map()
	own := u.ownSets(sets)
	for id, s := range sets {
		if _, ours := own[id]; !ours && u.owns(s.header) && u.isNew("rebuilt "+id) {
			u.log.WarnContext(ctx, "a cluster template has rebuilt one of Headroom's machines, with no reservation, providerID or taint; "+
				"Headroom leaves it alone: drain its node, and delete its Workers document from the template", "set", id)
		}
	}
}
