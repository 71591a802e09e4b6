package fleet

import (
	"context"
	"errors"
	"time"

	"github.com/headroom-oracle/headroom/internal/rounds"
	"github.com/headroom-oracle/headroom/internal/sleep"
)

const upkeepInterval = time.Second

// upkeep looks after one cluster's machines, once a second. Its timers live in memory: a restart only makes it wait longer.
type upkeep struct {
	cluster *Cluster
	timers  *rounds.Timers
	// keptOrphans holds the orphans that stay because they have a Node.
	keptOrphans map[string]bool
}

func newUpkeep(c *Cluster) *upkeep { return &upkeep{cluster: c, timers: &rounds.Timers{}} }

func (u *upkeep) run(ctx context.Context) {
	warning := rounds.Warning{Log: u.cluster.log, Message: "the cluster cannot be looked after; trying again"}
	for sleep.For(ctx, upkeepInterval) {
		u.cluster.notes.forgetSettled()
		err := u.round(ctx)
		// If it is Omni that cannot be written, the fleet has logged why.
		if _, omniErr := u.cluster.fleet.writer(); omniErr == nil {
			warning.Report(ctx, err)
		}
	}
}

// round looks at everything once. While the cluster cannot be changed, every timer waits where it is.
func (u *upkeep) round(ctx context.Context) error {
	c := u.cluster
	conn, err := c.writer()
	if err != nil {
		u.timers.Skip()
		u.excuseUnjoined()
		return err
	}
	u.timers.Start(time.Now())
	repair := repairs{cluster: c, timers: u.timers}
	deadline := deadlines{cluster: c, timers: u.timers, waits: c.fleet.opts.Waits}
	sweep := sweeper{cluster: c, timers: u.timers, waits: c.fleet.opts.Waits, conn: conn}

	repair.reportRebuiltSets(ctx)
	stuckReport{cluster: c, timers: u.timers, keptOrphans: u.keptOrphans}.update(ctx)
	return errors.Join(
		repair.restoreLabels(ctx),
		repair.recordJoins(ctx),
		deadline.endUnjoined(ctx),
		deadline.endNodeless(ctx),
		u.endOrphans(ctx),
		sweep.unresetLinks(ctx),
		sweep.layers(ctx),
		sweep.strayLinks(ctx),
		sweep.classes(ctx),
	)
}

// excuseUnjoined gives the machines that have not joined one more round, for a round in which Omni could not help them.
func (u *upkeep) excuseUnjoined() {
	for _, m := range u.cluster.Machines.List() {
		if !m.Joined {
			u.cluster.notes.change(m.Name, func(n *note) { n.excused += upkeepInterval })
		}
	}
}
