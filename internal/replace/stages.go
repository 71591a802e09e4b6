package replace

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/kubeview"
	"github.com/headroom-oracle/headroom/internal/oraclefeed"
)

// This file takes a plan from one stage to the next.

// orderPause is the time between two orders for the new machine. By its end, the first has been written or has failed.
const orderPause = 15 * time.Second

// advance takes one step, and says whether the old machine's drain may go on.
func (r *Replacer) advance(ctx context.Context, now situation, p plan) (mayDrain bool, err error) {
	old, oldStays := now.staying(p.Old)
	switch {
	case p.Stage == stopped:
		return false, r.stayStopped(ctx, now, p)
	case p.Stage == joining:
		// A new machine is watched to the end, since its failure must stop the next.
		return false, r.awaitNode(ctx, now, p)
	case p.Stage == starting:
		return false, r.startNew(ctx, now, p)
	case !oldStays && p.Stage == asking:
		return false, r.save(ctx, plan{})
	case !oldStays && p.RemoveFirst:
		return false, r.save(ctx, p.at(starting))
	case !oldStays:
		return false, r.finish(ctx, p)
	}
	mayGoOn, err := r.checkOld(ctx, now, p, old)
	if mayGoOn && p.Stage == asking {
		return false, r.beginDrain(ctx, now, p, old)
	}
	return mayGoOn, err
}

// checkOld says whether the old machine may go now. It calls the plan off for an objection, or for a doubt that lasts.
func (r *Replacer) checkOld(ctx context.Context, now situation, p plan, old fleet.Machine) (mayGoOn bool, err error) {
	prospect, err := r.parts.Handover.Foresee(ctx, old)
	if err != nil {
		return false, err
	}
	if why := whyNeedless(now, p, old); why != "" {
		return false, r.withdraw(ctx, p, why)
	}
	if why := cmp.Or(prospect.Stays, now.Plans.Keeps[old.Name]); why != "" {
		return false, r.callOff(ctx, p, old, why)
	}
	if !now.report.CanJudge(old.Name, old.Class) {
		r.pause(p)
		return false, nil
	}
	doubt, patience, err := r.doubt(ctx, now, p)
	if doubt != "" && r.timers.Held(p.doubtCondition()) >= patience {
		return false, r.callOff(ctx, p, old, doubt)
	}
	return doubt == "" && err == nil, err
}

// whyNeedless says why a machine is no longer for this plan to remove, or is empty.
func whyNeedless(now situation, p plan, old fleet.Machine) string {
	switch standing := now.Machines[old.Name]; {
	case !now.policy.allows(p):
		return "the cluster has opted out"
	case !p.Swap && standing.Difference == fleet.Difference{}:
		return "it is no longer outdated"
	case now.isOwed(old):
		return "it is owed, and so is handed over"
	case standing.Disrupted:
		return "its autoscaler is removing it"
	}
	return ""
}

// doubt says why the old machine cannot go at this moment, and for how long that may last.
func (r *Replacer) doubt(ctx context.Context, now situation, p plan) (doubt string, patience time.Duration, err error) {
	waits := r.parts.Waits
	switch verdict := r.lastVerdict(); {
	case now.owesAny():
		return "its cluster must first hand over another machine", waits.Settle, nil
	case now.Machines[p.Old].Difference.Unknown:
		return "what a new machine would be made from is missing in Omni", waits.Settle, nil
	case p.RemoveFirst && verdict == oraclefeed.Verdict{}:
		return "the oracle has not said whether it keeps the room: see the adapter's log", waits.Join, nil
	case p.RemoveFirst:
		return verdict.Obstacle, waits.Settle, nil
	}
	ready, err := r.isReady(ctx, now, p.New)
	if ready || err != nil {
		return "", 0, err
	}
	return fmt.Sprintf("the new machine %s is no longer ready", p.New), waits.Settle, nil
}

func (r *Replacer) isReady(ctx context.Context, now situation, name string) (bool, error) {
	m, stays := now.staying(name)
	if !stays || !m.Joined || m.NodeName == "" || now.Machines[name].Opening {
		return false, nil
	}
	node, err := r.parts.Kube.Node(ctx, m.NodeName)
	return node != nil && kubeview.IsReady(node) && !node.Spec.Unschedulable, err
}

func (r *Replacer) beginDrain(ctx context.Context, now situation, p plan, old fleet.Machine) error {
	switch outgrown, err := r.hasOutgrown(ctx, now, p, old); {
	case err != nil:
		return err
	case outgrown:
		return r.callOff(ctx, p, old, "it is no longer underused")
	}
	err := r.save(ctx, p.at(draining))
	if err == nil && p.Stage == asking {
		r.announce(ctx, old, p)
	}
	return err
}

// startNew orders the new machine as soon as it fits.
func (r *Replacer) startNew(ctx context.Context, now situation, p plan) error {
	if m, exists := first(now.machines, func(m fleet.Machine) bool { return now.Machines[m.Name].Ticket == p.Ticket }); exists {
		p.New = m.Name
		return r.save(ctx, p.at(joining))
	}
	if !now.report.CanJudge(p.Old, p.Kind.Class) {
		r.pause(p)
		return nil
	}
	waited := r.timers.Held(p.stageCondition())
	if time.Since(r.startedAt) < orderPause {
		return nil
	}
	room := r.roomFor(ctx, now, p.Kind)
	if p.RemoveFirst {
		if p.New = r.takerOfRoom(now, p, room); p.New != "" {
			return r.save(ctx, p.at(joining))
		}
		if why := r.whyGrantIsLost(now, p, room, waited); why != "" {
			return r.stop(ctx, p, fmt.Sprintf("machine %s was removed, and no new one could be made: %s", p.Old, why))
		}
	} else if ended, err := r.endIfInVain(ctx, now, p, room, waited); ended {
		return err
	}
	if room.Fits == 0 {
		return nil
	}
	return r.order(ctx, now, p)
}

func (r *Replacer) roomFor(ctx context.Context, now situation, kind KindID) oraclefeed.Room {
	if kind.Resized == (oraclefeed.Resized{}) {
		return now.report.Room(kind.Class)
	}
	return r.parts.Feed.RoomResized(ctx, kind.Resized)
}

// takerOfRoom names a machine that the autoscaler has put in the kept room, by an order that was already on its way. It will do as the new one.
func (r *Replacer) takerOfRoom(now situation, p plan, room oraclefeed.Room) string {
	_, oldLingers := now.machine(p.Old)
	taker, exists := first(now.machines, func(m fleet.Machine) bool { return m.Group == p.Kind.Pool && m.Created.After(p.Newest) })
	if !exists || oldLingers || room.Fits > 0 || r.timers.Held("taken "+p.Ticket) < r.parts.Waits.Patience {
		return ""
	}
	return taker.Name
}

// whyGrantIsLost says why it is no use to wait any longer for the room of a removed machine, or is empty.
func (r *Replacer) whyGrantIsLost(now situation, p plan, room oraclefeed.Room, waited time.Duration) string {
	_, oldLingers := now.machine(p.Old)
	obstacle := r.lastVerdict().Obstacle
	switch {
	case obstacle != "" && !oldLingers && room.Fits == 0 && r.timers.Held(p.doubtCondition()) >= r.parts.Waits.Patience:
		return obstacle
	case waited < r.parts.Waits.Removal+r.parts.Waits.Join:
		return ""
	case room.Fits == 0:
		return room.Reason
	}
	return "see the adapter's log"
}

// endIfInVain ends a plan that starts its new machine first, if that machine is not needed or cannot be had.
func (r *Replacer) endIfInVain(ctx context.Context, now situation, p plan, room oraclefeed.Room, waited time.Duration) (ended bool, err error) {
	old, stays := now.staying(p.Old)
	switch why := whyNeedless(now, p, old); {
	case !stays:
		return true, r.withdraw(ctx, p, "it has gone by itself")
	case why != "":
		return true, r.withdraw(ctx, p, why)
	case now.owesAny():
		return true, r.withdraw(ctx, p, "its cluster must first hand over another machine")
	case room.Fits == 0:
		return true, r.withdraw(ctx, p, "the room for a new machine has been taken")
	case waited >= r.parts.Waits.Join:
		return true, r.callOff(ctx, p, old, "no new machine could be made: see the adapter's log")
	}
	return false, nil
}

func (r *Replacer) order(ctx context.Context, now situation, p plan) error {
	offer, err := now.Offer(ctx, p.Kind)
	if err != nil {
		return err
	}
	kind, offered := offer.find(p.Kind)
	switch {
	case !offered:
		return fmt.Errorf("%s no longer offers %s, which was to replace machine %s", p.Kind.Pool, p.Kind.Name, p.Old)
	case kind.Room.Fits == 0:
		return fmt.Errorf("no new machine can be made in place of %s: %s", p.Old, kind.Room.Reason)
	case !offer.Limits.Allow(kind.Pool, kind.Node.Status.Capacity):
		// The pool has grown by itself, so it has a new machine anyway.
		return r.withdraw(ctx, p, kind.Pool+" has reached its limit")
	case kind.Recipe != p.Recipe:
		// A stop must name the recipe that has failed, or it would end at once.
		p.Recipe = kind.Recipe
		if err := r.save(ctx, p); err != nil {
			return err
		}
	}
	r.startedAt = time.Now()
	if err := now.Start(ctx, kind, p.Ticket); err != nil {
		return fmt.Errorf("start a machine in place of %s: %w", p.Old, err)
	}
	return nil
}

// awaitNode waits until the new machine is ready for pods, and stops all replacement if it never will be.
func (r *Replacer) awaitNode(ctx context.Context, now situation, p plan) error {
	m, stays := now.staying(p.New)
	waited := r.timers.Held(p.stageCondition())
	ready, err := r.isReady(ctx, now, p.New)
	difference := now.Machines[p.New].Difference
	switch {
	case err != nil:
		return err
	case m.Failure != "":
		return r.stop(ctx, p, fmt.Sprintf("the new machine %s failed: %s", p.New, m.Failure))
	case !ready && (m.Overdue || waited >= r.parts.Waits.Join):
		return r.stop(ctx, p, fmt.Sprintf("the new machine %s was not ready within %s: see its console and its log in Omni", p.New, r.parts.Waits.Join))
	case !stays:
		return r.stop(ctx, p, fmt.Sprintf("the new machine %s was removed before it was ready: see the adapter's log", p.New))
	case !ready:
		return nil
	case difference.IsOutdated():
		// If the recipe has only changed meanwhile, the stop ends at the next look.
		return r.stop(ctx, p, fmt.Sprintf("the new machine %s is outdated already: %s", p.New, difference.Why))
	}
	old, oldStays := now.staying(p.Old)
	if p.RemoveFirst || !oldStays {
		return r.finish(ctx, p)
	}
	return r.beginDrain(ctx, now, p, old)
}
