package omnisim

import (
	"errors"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
)

// UpdateInUI does what "Cluster Scaling > Update" does when nothing was edited: every running set
// of the cluster is left with its cluster and role labels alone. Annotations and patches stay.
func (o *Omni) UpdateInUI(cluster string) error {
	var errs []error
	for _, set := range groupBy[*omni.MachineSet](o.journal, omni.LabelCluster)[cluster] {
		if tearingDown(set) {
			continue
		}
		_, err := o.store.UpdateWithConflicts(o.ctx, set.Metadata(), func(r resource.Resource) error {
			*r.Metadata().Labels() = resource.Labels{}
			copyLabels(r, set, omni.LabelCluster, omni.LabelControlPlaneRole, omni.LabelWorkerRole)
			return nil
		})
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
