package fleet

import (
	"context"

	"github.com/cosi-project/runtime/pkg/safe"
	"github.com/cosi-project/runtime/pkg/state"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
)

// SetEditor changes the labels and annotations of a cluster's sets.
// It does nothing to a set that is gone, or while the adapter only observes.
type SetEditor struct{ cluster *Cluster }

// Annotate sets an annotation.
func (e SetEditor) Annotate(ctx context.Context, name, key, value string) error {
	return e.edit(ctx, name, func(r *omni.MachineSet) { r.Metadata().Annotations().Set(key, value) })
}

// RemoveAnnotation deletes an annotation.
func (e SetEditor) RemoveAnnotation(ctx context.Context, name, key string) error {
	return e.edit(ctx, name, func(r *omni.MachineSet) { r.Metadata().Annotations().Delete(key) })
}

func (e SetEditor) relabel(ctx context.Context, m Machine) error {
	return e.edit(ctx, m.Name, func(r *omni.MachineSet) { e.cluster.ownership.label(r, m.Group) })
}

func (e SetEditor) edit(ctx context.Context, name string, change func(*omni.MachineSet)) error {
	if e.cluster.fleet.Observing() {
		return nil
	}
	conn, err := e.cluster.writer()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, writeDeadline)
	defer cancel()
	_, err = safe.StateUpdateWithConflicts(ctx, conn.State(), omni.NewMachineSet(name).Metadata(), func(r *omni.MachineSet) error {
		change(r)
		return nil
	})
	if state.IsNotFoundError(err) {
		return nil
	}
	return conn.Explain(err)
}
