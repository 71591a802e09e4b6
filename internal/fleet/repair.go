package fleet

import (
	"context"
	"errors"

	"github.com/headroom-oracle/headroom/internal/rounds"
)

// repairs keep what our sets say in Omni true.
type repairs struct {
	cluster *Cluster
	timers  *rounds.Timers
}

// restoreLabels puts back what was taken from our sets. Until then, a template sync would delete them.
func (r repairs) restoreLabels(ctx context.Context) error {
	var errs []error
	for _, m := range r.cluster.Machines.List() {
		if !m.unlabelled || m.Removing {
			continue
		}
		if r.timers.IsNew("unlabelled " + m.Name) {
			r.logLostLabels(ctx, m)
		}
		errs = append(errs, r.cluster.Sets.relabel(ctx, m))
	}
	return errors.Join(errs...)
}

// logLostLabels tells the two causes apart: a template keeps the owner's label, and the UI does not.
func (r repairs) logLostLabels(ctx context.Context, m Machine) {
	if s, _ := r.cluster.fleet.mirror.sets.Get(m.Name); has(s.labels, labelOwner) {
		r.cluster.log.WarnContext(ctx, "a cluster template lists one of Headroom's machines, and will build it again after it has gone: "+
			"delete its Workers document from the template, which leaves the machine running", "machine", m.Name)
		return
	}
	r.cluster.log.InfoContext(ctx, "a machine has lost its labels, as it does when a cluster is updated in Omni's UI", "machine", m.Name)
}

// recordJoins notes each join in Omni, so that after a restart a rebooting node is not taken for one that never joined.
func (r repairs) recordJoins(ctx context.Context) error {
	var errs []error
	for _, m := range r.cluster.Machines.List() {
		recordedRequest, recorded := m.Annotations[annotationJoined]
		upToDate := recorded && (m.request.id == "" || recordedRequest == m.request.id)
		if m.Joined && !m.Removing && !upToDate {
			errs = append(errs, r.cluster.Sets.Annotate(ctx, m.Name, annotationJoined, m.request.id))
		}
	}
	return errors.Join(errs...)
}

// reportRebuiltSets warns of the sets that look like ours and that we did not make. They are left alone.
func (r repairs) reportRebuiltSets(ctx context.Context) {
	sets := r.cluster.fleet.mirror.sets.Map()
	own := r.cluster.ownership.ownSets(sets)
	for id, s := range sets {
		_, ours := own[id]
		if !ours && r.cluster.ownership.isLabelledOurs(s.header) && r.timers.IsNew("rebuilt "+id) {
			r.cluster.log.WarnContext(ctx, "a cluster template has rebuilt one of Headroom's machines, with no reservation, providerID or taint; "+
				"Headroom leaves it alone: drain its node, and delete its Workers document from the template", "set", id)
		}
	}
}
