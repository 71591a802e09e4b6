package identity

import (
	"fmt"
	"slices"
	"time"
)

// shownLifetime is how long a control plane that an autoscaler showed counts. It shows each in every loop.
const shownLifetime = 2 * time.Minute

// shownControlPlanes holds the control planes that the autoscaler has shown, by their Nodes' names.
type shownControlPlanes map[string]shownControlPlane

type shownControlPlane struct {
	at time.Time
	// unknownToAdapter says that the adapter's own Kubernetes had no such Node at the time.
	unknownToAdapter bool
}

// check has only names to go by. A name that Omni does not know may be left over from a machine that has gone.
// So it counts as foreign only if no other is this cluster's, or if the adapter's own Kubernetes has no such Node.
func (s shownControlPlanes) check(ours members) error {
	var own, unknown, foreign []string
	for name, shown := range s {
		here, elsewhere := ours.omni.CountNamed(name, ours.cluster)
		switch {
		case time.Since(shown.at) > shownLifetime:
			delete(s, name)
		case here > 0:
			own = append(own, name)
		case elsewhere > 0 || shown.unknownToAdapter:
			foreign = append(foreign, name)
		default:
			unknown = append(unknown, name)
		}
	}
	if len(own) == 0 {
		foreign = append(foreign, unknown...)
	}
	if len(foreign) == 0 {
		return nil
	}
	return fmt.Errorf("the autoscaler's control plane %.80q is no machine of Omni's cluster %s: "+
		"check the autoscaler's kubeconfig, and the address that it calls", slices.Min(foreign), ours.cluster)
}
