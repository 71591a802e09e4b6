package predictor

import (
	"context"
	"errors"
	"sync"

	"github.com/headroom-oracle/headroom/internal/fleet"
)

// reconstructedBuilds holds the build of each machine whose set has no record of its origin.
type reconstructedBuilds struct {
	mu    sync.Mutex
	bySet map[string]fleet.Build
}

func (r *reconstructedBuilds) of(set string) (fleet.Build, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	build, known := r.bySet[set]
	return build, known
}

// update works out the builds that are missing, and forgets those of machines that are gone.
func (r *reconstructedBuilds) update(ctx context.Context, cluster *fleet.Cluster, machines []fleet.Machine) error {
	var errs []error
	builds := map[string]fleet.Build{}
	for _, m := range machines {
		if build, known := r.of(m.Name); known {
			builds[m.Name] = build
			continue
		}
		_, recorded := m.Origin()
		class, classExists := cluster.Fleet().Class(m.Class)
		if recorded || !classExists || !m.Joined || m.Removing {
			continue
		}
		build, err := cluster.Origins.Reconstruct(ctx, m, class)
		if err != nil {
			errs = append(errs, err)
			continue
		}
		builds[m.Name] = build
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.bySet = builds
	return errors.Join(errs...)
}
