package fleet

import (
	"context"
	"errors"
	"slices"
	"time"
)

// orphanNoteLifetime is how long a note of orphans counts. After that, the adapter cannot tell.
const orphanNoteLifetime = 10 * time.Second

// orphanNote is the last call of NoteOrphans.
type orphanNote struct {
	names []string
	at    time.Time
}

// NoteOrphans names the machines that the autoscaler has no record of. Call it every few seconds,
// and not when that cannot be told. After Waits.Orphan, those without a Node are removed.
// The others may hold pods, as after a restore, so they are reported and left.
func (c *Cluster) NoteOrphans(names []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.orphans = orphanNote{slices.Clone(names), time.Now()}
}

func orphanCondition(name string) string { return "orphan " + name }

// endOrphans removes the orphans that have no Node, and leaves the others in keptOrphans.
func (u *upkeep) endOrphans(ctx context.Context) error {
	u.mu.Lock()
	note := u.orphans
	u.mu.Unlock()
	if time.Since(note.at) > orphanNoteLifetime {
		for _, name := range note.names {
			u.pause(orphanCondition(name))
		}
		return nil
	}
	var errs []error
	kept := map[string]bool{}
	for _, name := range note.names {
		kept[name] = u.keptOrphans[name]
		if u.lasted(orphanCondition(name), u.fleet.waits.Orphan) {
			err := u.Cancel(ctx, name, "it has no NodeClaim")
			kept[name] = errors.Is(err, ErrJoined)
			errs = append(errs, ignoring(ignoring(err, ErrJoined), ErrObserving))
		}
	}
	u.keptOrphans = kept
	return errors.Join(errs...)
}
