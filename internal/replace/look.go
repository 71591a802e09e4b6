package replace

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/internal/fleet"
)

// This file picks the next machine to replace.

// candidate is a machine with a plan that could begin now.
type candidate struct {
	fleet.Machine
	plan plan
	// doubtful says that its drain may well be blocked.
	doubtful bool
}

// look begins a plan, if one is called for and nothing else is going on in the cluster.
func (r *Replacer) look(ctx context.Context, now situation) error {
	if now.policy == (policy{}) || !now.calm {
		r.forgetUnderuse()
		return nil
	}
	if time.Since(r.lookedAt) < r.parts.Waits.Look {
		return nil
	}
	r.lookedAt = time.Now()
	r.underuse.Start(r.lookedAt)
	machines := slices.DeleteFunc(slices.Clone(now.machines), func(m fleet.Machine) bool { return !r.isWorthALook(now, m) })
	if len(machines) == 0 {
		return nil
	}
	offer, err := now.Offer(ctx, KindID{})
	if err != nil {
		return err
	}
	// The oldest go first, after those that have not been tried.
	slices.SortStableFunc(machines, func(a, b fleet.Machine) int { return r.setbacks[a.Name].triedAt.Compare(r.setbacks[b.Name].triedAt) })
	var best *candidate
	for _, m := range machines {
		found, judgeErr := r.judge(ctx, now, offer, m)
		err = errors.Join(err, judgeErr)
		if found != nil && (best == nil || found.rank() < best.rank()) {
			best = found
		}
	}
	if best == nil {
		return err
	}
	return errors.Join(err, r.begin(ctx, *best))
}

// rank puts outdated machines before underused ones, and last those whose drain may be blocked.
func (c candidate) rank() (rank int) {
	if c.plan.Swap {
		rank++
	}
	if c.doubtful {
		rank += 2
	}
	return rank
}

// isCalm says that no machine is owed, on its way in or on its way out. One that is stuck on its way is waited for only so long.
func (r *Replacer) isCalm(now situation) bool {
	calm := !now.owesAny() && !r.parts.Handover.IsDraining()
	for _, m := range now.machines {
		standing := now.Machines[m.Name]
		isMoving := !m.Joined || standing.Opening || standing.Disrupted || now.isLeaving(m)
		if isMoving && r.timers.Held("moving "+m.Name) < max(r.parts.Waits.Join, r.parts.Waits.Removal) {
			calm = false
		}
	}
	return calm
}

func (r *Replacer) isWorthALook(now situation, m fleet.Machine) bool {
	standing := now.Machines[m.Name]
	isWanted := now.policy.outdated && r.isOutdated(now, m) || now.policy.underused && standing.NoSwap == "" && standing.AtFloor == ""
	isSettled := m.Joined && !now.isLeaving(m) && !standing.Disrupted && !standing.Difference.Unknown
	return isWanted && isSettled && r.setbacks.isDue(m.Name) && now.report.CanJudge(m.Name, m.Class)
}

// judge returns nil for a machine that stays for now.
func (r *Replacer) judge(ctx context.Context, now situation, offer Offer, m fleet.Machine) (*candidate, error) {
	standing := now.Machines[m.Name]
	prospect, err := r.parts.Handover.Foresee(ctx, m)
	if err != nil {
		return nil, err
	}
	var p plan
	stays := cmp.Or(standing.Keeps, prospect.Stays)
	if now.policy.outdated && r.isOutdated(now, m) {
		if stays = cmp.Or(stays, standing.NoRenewal); stays == "" {
			if p, stays, err = r.planRenewal(ctx, now, offer, m); err != nil {
				return nil, err
			}
		}
		if stays != "" {
			r.noteStays(ctx, m, stays)
		}
	} else if stays == "" {
		p, err = r.planSwap(ctx, now, offer, m)
	}
	if p.Stage == idle {
		return nil, err
	}
	return &candidate{Machine: m, plan: p, doubtful: prospect.Doubtful}, nil
}

func (r *Replacer) begin(ctx context.Context, c candidate) error {
	if r.parts.Cluster.Fleet().Observing() {
		r.parts.Log.InfoContext(ctx, "would replace a machine", c.plan.logged()...)
		r.setbacks.noteTry(c.Name, true, r.parts.Waits.Retry)
		return nil
	}
	if err := r.save(ctx, c.plan); err != nil {
		return err
	}
	r.startedAt = time.Time{}
	if c.plan.Stage != asking {
		r.announce(ctx, c.Machine, c.plan)
	}
	return nil
}

// announce marks the first step of a plan that changes anything.
func (r *Replacer) announce(ctx context.Context, old fleet.Machine, p plan) {
	r.noteStays(ctx, old, "")
	r.forgetUnderuse()
	r.parts.Log.InfoContext(ctx, "replacing a machine", p.logged()...)
}
