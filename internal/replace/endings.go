package replace

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/internal/fleet"
)

// This file has the ways in which a plan ends.

func (p plan) logged() []any {
	return []any{
		slog.String("machine", p.Old), slog.String("why", p.Why), slog.String("with", p.Kind.Name), slog.Bool("removeFirst", p.RemoveFirst),
	}
}

func (r *Replacer) finish(ctx context.Context, p plan) error {
	if err := r.save(ctx, plan{}); err != nil {
		return err
	}
	r.spare = ""
	r.parts.Log.InfoContext(ctx, "replaced a machine", "machine", p.Old, "by", p.New, "why", p.Why)
	return nil
}

// withdraw ends a plan that is no longer called for. The handover then uncordons the node.
func (r *Replacer) withdraw(ctx context.Context, p plan, why string) error {
	if err := r.save(ctx, plan{}); err != nil {
		return err
	}
	r.spare = p.New
	if p.isSaved() {
		r.parts.Log.InfoContext(ctx, "a replacement is called off", "machine", p.Old, "why", why)
	}
	return nil
}

// yieldToHalt replaces nothing in a cluster that may not grow. It ends a plan once that has lasted.
func (r *Replacer) yieldToHalt(ctx context.Context, p plan) error {
	r.forgetUnderuse()
	if !p.isUnderWay() || r.timers.Held("halted") < r.parts.Waits.Settle {
		return nil
	}
	return r.withdraw(ctx, p, fmt.Sprint("its cluster may not grow: ", r.parts.Cluster.GrowthHalted()))
}

// callOff ends a plan whose old machine must stay for now, and lets the others go first.
func (r *Replacer) callOff(ctx context.Context, p plan, old fleet.Machine, why string) error {
	if err := r.withdraw(ctx, p, why); err != nil {
		return err
	}
	r.setbacks.noteTry(old.Name, p.isSaved(), r.parts.Waits.Retry)
	r.noteStays(ctx, old, why)
	return nil
}

// stop ends all replacement in the cluster, since the next new machine would fail as this one has.
func (r *Replacer) stop(ctx context.Context, p plan, failure string) error {
	p.Failure = fmt.Sprintf("%.400s", failure)
	return r.save(ctx, p.at(stopped))
}

// stayStopped ends a stop once the cluster opts out, or once new machines are made otherwise.
func (r *Replacer) stayStopped(ctx context.Context, now situation, p plan) error {
	if r.timers.IsNew(p.stageCondition()) {
		r.parts.Log.WarnContext(ctx, "replacement has stopped: mend the class or patch, or remove the cluster's annotation "+AnnotationReplace+
			" and add it again", "why", p.Failure)
	}
	if !now.policy.allows(p) {
		return r.save(ctx, plan{})
	}
	if time.Since(r.lookedAt) < r.parts.Waits.Look {
		return nil
	}
	r.lookedAt = time.Now()
	offer, err := now.Offer(ctx, p.Kind)
	if err != nil {
		return err
	}
	isAsBefore := slices.ContainsFunc(offer.Kinds, func(k Kind) bool { return k.Pool == p.Kind.Pool && k.Recipe == p.Recipe })
	// A pool that can get no machine at all may only be out of sight.
	if isAsBefore || len(offer.usable(func(k Kind) bool { return k.Pool == p.Kind.Pool })) == 0 {
		return nil
	}
	r.parts.Log.InfoContext(ctx, "replacement goes on, since new machines are now made otherwise")
	return r.save(ctx, plan{})
}
