// Package replace shows which of a cluster's machines are outdated, and replaces those and underused ones, for both adapters.
//
// A cluster has at most one plan at a time. It goes through these stages:
//
//	with room       starting → joining → draining
//	on a full host  asking → draining → starting → joining
//
// The drain itself is the handover's. The plan is kept in Omni from the first step that changes anything, so a restart goes on with it.
package replace

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/headroom-oracle/headroom/internal/demand"
	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/handover"
	"github.com/headroom-oracle/headroom/internal/kubeview"
	"github.com/headroom-oracle/headroom/internal/oraclefeed"
	"github.com/headroom-oracle/headroom/internal/rounds"
)

// roundTimeout bounds the time that a round takes from the handover.
const roundTimeout = 20 * time.Second

// Waits set the pace of replacements.
type Waits struct {
	// Settle is how long a machine must differ before it is called outdated, and how long a doubt may pause a plan.
	Settle time.Duration
	// Look is the time between two searches for a machine to replace.
	Look time.Duration
	// Underused is how long a node's pods must have fitted a smaller one.
	Underused time.Duration
	// Retry is how long a machine is left alone after its replacement was called off.
	Retry time.Duration
	// Patience is how long the oracle may refuse to keep the room of a machine that has gone.
	Patience time.Duration
	// Join is how long a new machine may take to become ready, and Removal how long an old one may take to go.
	Join, Removal time.Duration
}

// Parts are what a Replacer works with.
type Parts struct {
	Cluster  *fleet.Cluster
	Feed     *oraclefeed.Feed
	Handover *handover.Handover
	// Kube is nil if the adapter has no access to Kubernetes. Outdated machines are then only shown.
	Kube *kubeview.View
	// AddSurroundings adds the DaemonSets and volumes that decide where pods can run.
	AddSurroundings func(context.Context, *demand.Cluster) error
	Waits           Waits
	Log             *slog.Logger
}

// Replacer serves one cluster. Round and Skip belong to the loop that runs the handover. The other methods may be called from anywhere.
type Replacer struct {
	parts   Parts
	warning rounds.Warning
	timers  rounds.Timers
	// underuse has its own timers, since it is seen only at each look.
	underuse rounds.Timers
	lookedAt time.Time
	// startedAt is when the new machine was last ordered.
	startedAt time.Time
	setbacks  setbacks
	// spare is a new machine whose old one stayed after all. It may serve for the next.
	spare string

	mu sync.Mutex
	// plan is read from Omni once. From then on it is newer than the view of Omni.
	plan    plan
	loaded  bool
	verdict oraclefeed.Verdict
	// outdated holds the machines that are shown as outdated.
	outdated map[string]outdatedMachine
}

// New makes no call.
func New(parts Parts) *Replacer {
	r := &Replacer{
		parts:    parts,
		warning:  rounds.Warning{Log: parts.Log, Message: "machines cannot be replaced; trying again"},
		setbacks: setbacks{},
	}
	if err := r.registerMetrics(); err != nil {
		parts.Log.Warn("there are no metrics of outdated machines", "error", err)
	}
	return r
}

// Round takes one step, and then runs a round of the handover. It returns what that does: the machines to remove at once.
func (r *Replacer) Round(ctx context.Context, autoscaler Autoscaler) []fleet.Machine {
	bounded, cancel := context.WithTimeout(ctx, roundTimeout)
	defer cancel()
	mayDrain, err := r.step(bounded, autoscaler)
	r.warning.Report(ctx, err)

	var drain handover.Replacement
	if p, _ := r.current(); p.Stage == draining {
		drain = handover.Replacement{Machine: p.Old, Purpose: "a new node in its place, because " + p.Why, Paused: !mayDrain}
	}
	r.parts.Handover.Replace(drain)
	return r.parts.Handover.Round(ctx, autoscaler.Plans)
}

// Skip takes the place of a round in which the adapter cannot tell what its autoscaler plans.
func (r *Replacer) Skip(ctx context.Context, why error) {
	r.timers.Skip()
	r.underuse.Skip()
	r.parts.Handover.Skip(ctx, why)
}

// step says whether the plan's drain may go on in this round. Each view logs its own gaps.
func (r *Replacer) step(ctx context.Context, autoscaler Autoscaler) (mayDrain bool, err error) {
	p, known := r.current()
	isCurrent := r.parts.Cluster.Current() == nil
	if !known || !isCurrent {
		r.timers.Skip()
		r.underuse.Skip()
		return false, nil
	}
	r.timers.Start(time.Now())
	now := situation{Autoscaler: autoscaler, machines: r.parts.Cluster.Machines.List(), report: r.parts.Feed.Latest()}
	var policyErr error
	now.policy, policyErr = parsePolicy(r.parts.Cluster.Annotation(AnnotationReplace))
	now.calm = r.isCalm(now)
	r.setbacks.forgetGone(now)
	r.noteOutdated(ctx, now)

	switch {
	case r.parts.Kube == nil:
		if now.policy != (policy{}) {
			err = errors.New("the adapter cannot drain nodes: give it access to Kubernetes")
		}
	case !r.canSee(ctx, now):
		r.pause(p)
	case r.parts.Cluster.GrowthHalted() != nil && p.Stage != joining:
		err = r.yieldToHalt(ctx, p)
	case p.Stage == idle:
		err = r.look(ctx, now)
	default:
		mayDrain, err = r.advance(ctx, now, p)
	}
	return mayDrain, errors.Join(policyErr, err, r.annotateOutdated(ctx, now))
}

func (r *Replacer) canSee(ctx context.Context, now situation) bool {
	return cmp.Or(r.parts.Cluster.Blocked(), r.parts.Kube.Gap(ctx), now.report.Away) == nil
}

// pause holds a plan's timers where they are. The oracle may have forgotten its verdict by the end of a gap.
func (r *Replacer) pause(p plan) {
	r.timers.Pause(p.stageCondition())
	r.timers.Pause(p.doubtCondition())
	r.underuse.Skip()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.verdict = oraclefeed.Verdict{}
}
