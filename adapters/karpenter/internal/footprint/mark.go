package footprint

import (
	"context"
	"fmt"
	"time"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/cosi-project/runtime/pkg/state"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"

	"github.com/headroom-oracle/headroom/internal/omniconn"
)

// The mark says in Omni that a cluster has been served. By it, an adapter that was down
// while the annotation went still finds the cluster, and tells it from one that a chart serves.
//
// It cannot be an annotation of the Cluster, which a template sync replaces. So it is an empty config patch for
// a set that does not exist. That reaches no machine, outlasts a sync, and is deleted along with its cluster.
const (
	annotationDefaultsSettled = "headroom.dev/defaults-settled"
	writeTimeout              = 10 * time.Second
)

func markID(cluster string) string { return "headroom-serves-" + cluster }

// Writer changes the footprint.
type Writer struct {
	// Dial is called for each change.
	Dial func() (*omniconn.Conn, error)
}

// Mark notes that a cluster is served. It may be repeated.
func (w Writer) Mark(ctx context.Context, cluster string) error {
	mark := omni.NewConfigPatch(markID(cluster))
	labels, annotations := mark.Metadata().Labels(), mark.Metadata().Annotations()
	labels.Set(omni.LabelCluster, cluster)
	labels.Set(omni.LabelMachineSet, cluster+"-no-machine-of-headroom")
	labels.Set(omni.LabelManagedByMachineSetNodeController, "")
	annotations.Set(omni.ConfigPatchName, "Headroom serves this cluster")
	annotations.Set(omni.ConfigPatchDescription, "This patch reaches no machine. Headroom removes it when it has left the cluster.")
	if err := mark.TypedSpec().Value.SetUncompressedData([]byte("machine: {}\n")); err != nil {
		return err
	}
	return w.write(ctx, "note in Omni that the cluster is served", func(ctx context.Context, st state.State) error {
		err := st.Create(ctx, mark)
		// COSI also calls a refusal a conflict.
		if state.IsConflictError(err) && !state.IsOwnerConflictError(err) && !state.IsPhaseConflictError(err) {
			return nil
		}
		return err
	})
}

// SettleDefaults notes on the mark that the cluster has had a NodePool.
func (w Writer) SettleDefaults(ctx context.Context, cluster string) error {
	return w.write(ctx, "note in Omni that the cluster has a NodePool", func(ctx context.Context, st state.State) error {
		_, err := st.UpdateWithConflicts(ctx, omni.NewConfigPatch(markID(cluster)).Metadata(), func(mark resource.Resource) error {
			mark.Metadata().Annotations().Set(annotationDefaultsSettled, "true")
			return nil
		})
		return err
	})
}

// Unmark removes the mark, if there is one.
func (w Writer) Unmark(ctx context.Context, cluster string) error {
	return w.remove(ctx, omni.NewConfigPatch(markID(cluster)))
}

// RemoveClass removes a class, if it exists.
func (w Writer) RemoveClass(ctx context.Context, name string) error {
	return w.remove(ctx, omni.NewMachineClass(name))
}

func (w Writer) remove(ctx context.Context, r resource.Resource) error {
	return w.write(ctx, "remove "+r.Metadata().ID()+" from Omni", func(ctx context.Context, st state.State) error {
		// Omni destroys a resource that is torn down, once nothing holds it.
		_, err := st.Teardown(ctx, r.Metadata())
		if state.IsNotFoundError(err) {
			// Teardown may read from Omni's cache, which can lack a new resource.
			err = st.Destroy(ctx, r.Metadata())
		}
		if state.IsNotFoundError(err) {
			return nil
		}
		return err
	})
}

func (w Writer) write(ctx context.Context, what string, change func(context.Context, state.State) error) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	conn, err := w.Dial()
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := change(ctx, conn.State()); err != nil {
		return fmt.Errorf("%s: %w", what, conn.Explain(err))
	}
	return nil
}
