package fleet

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

// orphansLifetime is how long a list of orphans counts. After that, the adapter cannot tell.
const orphansLifetime = 10 * time.Second

// Orphans are the machines that the autoscaler has no record of. After Waits.Orphan, those without
// a Node are removed. The others may hold pods, as after a restore, so they are reported and left.
type Orphans struct {
	mu    sync.Mutex
	names []string
	setAt time.Time
}

// Set names all orphans. Call it every few seconds, and not when they cannot be told.
func (o *Orphans) Set(names []string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.names, o.setAt = slices.Clone(names), time.Now()
}

func (o *Orphans) get() (names []string, current bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.names, time.Since(o.setAt) <= orphansLifetime
}

// endOrphans removes the orphans that have no Node, and leaves the others in keptOrphans.
func (u *upkeep) endOrphans(ctx context.Context) error {
	const condition = "orphan "
	names, current := u.cluster.Orphans.get()
	if !current {
		for _, name := range names {
			u.timers.Pause(condition + name)
		}
		return nil
	}
	var errs []error
	kept := map[string]bool{}
	for _, name := range names {
		kept[name] = u.keptOrphans[name]
		if u.timers.Lasted(condition+name, u.cluster.fleet.opts.Waits.Orphan) {
			err := u.cluster.Remover.Cancel(ctx, name, "it has no NodeClaim")
			kept[name] = errors.Is(err, ErrJoined)
			errs = append(errs, unlessRefused(err))
		}
	}
	u.keptOrphans = kept
	return errors.Join(errs...)
}
