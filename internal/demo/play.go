package demo

import (
	"context"
	"fmt"
	"time"

	"github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/api/restv1"
)

const (
	// StartsAt is the time of day at which the demo begins. Nothing changes for the next five hours.
	StartsAt = 13 * time.Hour
	// DefaultDay is how long a day takes, so that each scene can be read.
	DefaultDay = 5 * time.Minute

	fullDay = 24 * time.Hour
	tick    = 200 * time.Millisecond
)

// Stage is what the demo plays against.
type Stage struct {
	// Scaler and Admin reach the oracle.
	Scaler headroomv1.OracleClient
	Admin  *restv1.Client
	// Elapsed is how far the oracle's calendar has moved on from StartsAt.
	Elapsed func() time.Duration
	// Hour is the real time that an hour of that calendar takes.
	Hour time.Duration
	// DrainTime is the real time for which a machine is owed before it goes.
	DrainTime time.Duration
	// Say shows a line to the user.
	Say func(line string)
}

// report says what has come of a scene, under that scene's line.
func (s Stage) report(line string) { s.Say("       " + line) }

// Play plays the script, day after day, until ctx ends.
func (d *Demo) Play(ctx context.Context, stage Stage) {
	d.markWorkers(ctx)
	for ticks := time.Tick(tick); ctx.Err() == nil; <-ticks {
		d.step(ctx, stage)
	}
}

// markWorkers tells the oracle that the first workers can be asked for.
// Start does not, because an oracle with a new store that finds an adapter's sets grants nothing for a while.
func (d *Demo) markWorkers(ctx context.Context) {
	for _, c := range d.clusters() {
		_ = c.markAll(ctx) // It fails only once ctx has ended.
	}
}

// step lets everybody act once. A refusal is part of the play, and the next step tries again.
func (d *Demo) step(ctx context.Context, stage Stage) {
	d.beginScenes(ctx, stage)
	d.owner.nas.TouchAll()
	d.owner.watchARC(stage)
	for _, c := range d.clusters() {
		_ = c.step(ctx, stage)
	}
	_ = d.owner.startClaimedVM(ctx, stage)
}

// beginScenes begins each scene whose time has come.
func (d *Demo) beginScenes(ctx context.Context, stage Stage) {
	for ; ; d.played++ {
		days, next := time.Duration(d.played/len(script)), script[d.played%len(script)]
		if stage.Elapsed() < days*fullDay+sinceStart(next.at) {
			return
		}
		stage.Say(next.at + "  " + next.says)
		if err := next.begin(ctx, d, stage); err != nil && ctx.Err() == nil {
			stage.report("This did not work: " + err.Error())
		}
	}
}

// sinceStart is how long after StartsAt a time of day, such as 18:00, first comes.
func sinceStart(timeOfDay string) time.Duration {
	var hours, minutes time.Duration
	_, _ = fmt.Sscanf(timeOfDay, "%d:%d", &hours, &minutes) // The times are the script's own.
	return (hours*time.Hour + minutes*time.Minute - StartsAt + fullDay) % fullDay
}
