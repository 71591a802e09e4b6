package fleet

import (
	"context"
	"errors"
	"time"

	"github.com/cosi-project/runtime/pkg/safe"
	"github.com/cosi-project/runtime/pkg/state"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"

	"github.com/headroom-oracle/headroom/internal/omniconn"
	"github.com/headroom-oracle/headroom/internal/sleep"
)

const upkeepInterval = time.Second

// upkeep is the clean-up of one cluster. Its timers live in memory: a restart only makes it wait longer.
type upkeep struct {
	*Cluster
	timers
	conn *omniconn.Conn
	// keptOrphans holds the orphans that have a Node.
	keptOrphans map[string]bool
	// logged keeps a lasting failure from filling the log.
	logged string

	// evictions holds the drains that run or are paused, and failures those that failed lately.
	evictions map[string]*eviction
	failures  map[string]failure
	// tidied holds the machines that were not being handed over at the last Tidy. It is nil before the first.
	tidied map[string]bool
}

func (c *Cluster) newUpkeep() *upkeep {
	return &upkeep{Cluster: c, evictions: map[string]*eviction{}, failures: map[string]failure{}}
}

func (c *Cluster) keepUp(ctx context.Context) {
	u := c.newUpkeep()
	defer u.pauseEvictions()
	for sleep.For(ctx, upkeepInterval) {
		c.catchUp()
		err := u.round(ctx)
		if _, away := c.fleet.writer(); away != nil {
			continue // The fleet has logged why.
		}
		switch {
		case err == nil:
			u.logged = ""
		case err.Error() != u.logged && ctx.Err() == nil:
			u.logged = err.Error()
			c.log.Warn("the cluster cannot be looked after; trying again", "error", err)
		}
	}
}

// round looks at everything once. While Omni is away, every timer and drain waits where it is.
func (u *upkeep) round(ctx context.Context) error {
	conn, err := u.writer()
	if err != nil {
		u.skipRound()
		u.extendJoins(upkeepInterval)
		u.pauseEvictions()
		if errors.Is(err, errLocked) {
			return errors.Join(err, u.callOffEvictions(ctx))
		}
		return err
	}
	u.conn = conn
	u.startRound(time.Now())
	u.reportRebuiltSets(ctx)
	u.reportStuck(ctx)
	return errors.Join(
		u.repairLabels(ctx),
		u.markJoined(ctx),
		u.giveUpOnUnjoined(ctx),
		u.giveUpOnNodeless(ctx),
		u.endOrphans(ctx),
		u.unlinkUnreset(ctx),
		u.sweepLayers(ctx),
		u.sweepLinks(ctx),
		u.sweepClasses(ctx),
		u.reclaim(ctx),
	)
}

// markJoined records a join in Omni, so that after a restart a rebooting node is not taken for a stuck one.
func (u *upkeep) markJoined(ctx context.Context) error {
	var errs []error
	for _, machine := range u.Machines() {
		noted, marked := machine.Annotations[annotationJoined]
		if machine.Joined && !machine.Removing && (!marked || machine.request.id != "" && noted != machine.request.id) {
			errs = append(errs, u.annotate(ctx, machine.Name, annotationJoined, machine.request.id, true))
		}
	}
	return errors.Join(errs...)
}

// annotate sets or deletes an annotation of a set.
func (c *Cluster) annotate(ctx context.Context, name, key, value string, present bool) error {
	return c.changeSet(ctx, name, func(r *omni.MachineSet) {
		if present {
			r.Metadata().Annotations().Set(key, value)
		} else {
			r.Metadata().Annotations().Delete(key)
		}
	})
}

// changeSet edits a set, unless it is gone or the adapter only observes.
func (c *Cluster) changeSet(ctx context.Context, name string, change func(*omni.MachineSet)) error {
	if c.fleet.opts.Observe {
		return nil
	}
	conn, err := c.writer()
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
