package replace

import (
	"context"
	"errors"
	"fmt"

	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/omniconn"
)

// This file shows which machines are outdated, whether or not the cluster has them replaced.

type outdatedMachine struct {
	fleet.Difference
	group string
}

// noteOutdated believes a difference only once it has lasted. Omni's tables lag each on its own, and a template sync edits them one by one.
func (r *Replacer) noteOutdated(ctx context.Context, now situation) {
	outdated := map[string]outdatedMachine{}
	for _, m := range now.machines {
		condition, difference := "differs "+m.Name, now.Machines[m.Name].Difference
		before, wasOutdated := r.outdated[m.Name]
		switch {
		case m.Removing:
		case difference.Unknown:
			r.timers.Pause(condition)
			if wasOutdated {
				outdated[m.Name] = before
			}
		case difference.IsOutdated() && r.timers.Held(condition) >= r.parts.Waits.Settle:
			outdated[m.Name] = outdatedMachine{difference, m.Group}
			if difference != before.Difference {
				r.parts.Log.InfoContext(ctx, "a machine is outdated", "machine", m.Name, "node", m.NodeName, "why", difference.Why)
			}
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.outdated = outdated
}

// isOutdated says that a machine has differed for a while, and is known to differ still.
func (r *Replacer) isOutdated(now situation, m fleet.Machine) bool {
	_, lasted := r.outdated[m.Name]
	return lasted && now.Machines[m.Name].Difference.IsOutdated()
}

// annotateOutdated leaves what an earlier run has noted until the machine has been judged.
func (r *Replacer) annotateOutdated(ctx context.Context, now situation) error {
	if r.parts.Cluster.Blocked() != nil {
		return nil //nolint:nilerr // The fleet logs why nothing can be written.
	}
	var errs []error
	for _, m := range now.machines {
		noted, isNoted := m.Annotations[omniconn.AnnotationOutdated]
		switch {
		case m.Removing:
		case r.isOutdated(now, m):
			if text := r.describe(now, m); text != noted {
				errs = append(errs, r.parts.Cluster.Sets.Annotate(ctx, m.Name, omniconn.AnnotationOutdated, text))
			}
		case isNoted && now.Machines[m.Name].Difference == fleet.Difference{}:
			errs = append(errs, r.parts.Cluster.Sets.RemoveAnnotation(ctx, m.Name, omniconn.AnnotationOutdated))
		}
	}
	return errors.Join(errs...)
}

// describe says why a machine is outdated and, if it is meant to be replaced, what keeps it.
func (r *Replacer) describe(now situation, m fleet.Machine) string {
	why, stays := now.Machines[m.Name].Difference.Why, r.setbacks[m.Name].why
	if p, _ := r.current(); p.Stage == stopped {
		stays = "replacement has stopped: " + p.Failure
	}
	if stays == "" || !now.policy.outdated {
		return why
	}
	return fmt.Sprintf("%s; it stays, because %.400s", why, stays)
}
