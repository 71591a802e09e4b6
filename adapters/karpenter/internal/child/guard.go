package child

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/awslabs/operatorpkg/status"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/defaults"
	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/link"
	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/rivals"
	"github.com/headroom-oracle/headroom/internal/adapter"
	"github.com/headroom-oracle/headroom/internal/rounds"
	"github.com/headroom-oracle/headroom/internal/sleep"
)

// startGrace is how long the first reads of Omni, the oracle and Kubernetes may take before the cluster counts as blocked.
const startGrace = 15 * time.Second

// guard runs beside Karpenter. It says how the cluster is doing, and ends Karpenter when that must stop.
type guard struct {
	*stay
	cluster *adapter.Cluster
	timers  rounds.Timers
	// hadPool says that a NodePool has been seen or made. The order may not show that yet.
	hadPool              bool
	metClusterAutoscaler atomic.Bool
}

func yielding(rival string) link.Status {
	return link.Status{State: link.Yielding, Reason: rival + ": stop that autoscaler, or take the annotation away"}
}

// inTheWay names the rival that Karpenter must not run beside, if there is one.
// Without the annotation it only gives back its own machines, which a Cluster Autoscaler would never do.
func inTheWay(found rivals.Found, order link.Order) string {
	if !order.Wanted {
		return found.Karpenter
	}
	return cmp.Or(found.Karpenter, found.ClusterAutoscaler)
}

// run returns why Karpenter must stop, or nil when ctx ends.
func (g *guard) run(ctx context.Context) error {
	warning := rounds.Warning{Log: g.log, Message: "Omni cannot be told that the cluster is served; trying again"}
	starting := true
	for began, pause := time.Now(), time.Second; sleep.For(ctx, pause); {
		now, err := g.round(ctx)
		switch {
		case ctx.Err() != nil:
			return nil //nolint:nilerr // A round that was cut short is no reason to stop.
		case lacksInstall(err):
			return fmt.Errorf("the adapter's rights or CRDs have gone, and are installed again (%w)", err)
		case err != nil:
			g.timers.Skip()
			now = unreachable(err)
		case now.State == link.Yielding || now.State == link.Left:
			return ending(now)
		case starting && now.State == link.Blocked && time.Since(began) < startGrace:
			continue
		}
		starting, pause = false, lookInterval
		g.report(now)
		warning.Report(ctx, g.updateMark(ctx))
	}
	return nil
}

// round returns an error if Kubernetes cannot be read.
func (g *guard) round(ctx context.Context) (link.Status, error) {
	order := g.latestOrder()
	found, err := g.lookout.Look(ctx, order.Foreign)
	if err != nil {
		return link.Status{}, err
	}
	_, holder := g.lease.Held()
	if rival := cmp.Or(holder, inTheWay(found, order)); rival != "" {
		g.metClusterAutoscaler.Store(rival == found.ClusterAutoscaler)
		return yielding(rival), nil
	}
	g.timers.Start(time.Now())
	if !order.Wanted {
		return g.leaveRound(ctx, order)
	}
	if err := g.cluster.Blocked(); err != nil {
		return blocked(err.Error()), nil
	}
	var pools karpv1.NodePoolList
	if err := g.kube.List(ctx, &pools); err != nil {
		return link.Status{}, fmt.Errorf("list NodePools: %w", err)
	}
	if len(pools.Items) == 0 {
		return g.withoutPool(ctx, order), nil
	}
	g.hadPool = true
	if err := g.cluster.OracleAway(); err != nil {
		return blocked(err.Error()), nil
	}
	if !slices.ContainsFunc(pools.Items, func(pool karpv1.NodePool) bool { return pool.StatusConditions().IsTrue(status.ConditionReady) }) {
		return blocked("no NodePool is ready: see `kubectl get nodepools,omninodeclasses`"), nil
	}
	return link.Status{State: link.Serving}, nil
}

func blocked(why string) link.Status { return link.Status{State: link.Blocked, Reason: why} }

// withoutPool makes the defaults, unless the cluster has had a NodePool and its owner has deleted that.
func (g *guard) withoutPool(ctx context.Context, order link.Order) link.Status {
	if g.hadPool || order.DefaultsSettled {
		return blocked("its NodePools have been deleted: apply one, or take the annotation away until the cluster is left, and then put it back to get the defaults")
	}
	plan, err := defaults.NewPlan(ctx, g.kube, g.cluster)
	if err == nil {
		err = plan.Create(ctx, g.kube)
	}
	if err != nil {
		return blocked("it has no NodePool, and no default can be made, because " + err.Error())
	}
	g.hadPool = true
	g.log.InfoContext(ctx, "the cluster had no NodePool, so a default was made", "extends", plan.Extends)
	return blocked("its default NodePool is not ready yet")
}

// leaveRound waits a little after the last machine, since its Link may still have to be swept up.
func (g *guard) leaveRound(ctx context.Context, order link.Order) (link.Status, error) {
	left, err := g.whatIsLeft(ctx, order)
	if err != nil {
		return link.Status{}, err
	}
	if left == "" && g.timers.Lasted("nothing left", g.cluster.Waits.Fleet.Leftover+lookInterval) {
		return link.Status(errNothingLeft), nil
	}
	why := whyNotWanted(order) + "; nothing is added"
	if left != "" {
		why += ", and the adapter stays for " + left
	}
	return link.Status{State: link.Leaving, Reason: why}, nil
}

// updateMark writes the mark again if someone has deleted it, and notes on it that no defaults are needed any more.
func (g *guard) updateMark(ctx context.Context) error {
	order := g.latestOrder()
	switch {
	case order.Stale:
		return nil
	case order.Marked && g.hadPool && !order.DefaultsSettled:
		return g.omni.SettleDefaults(ctx, order.Name)
	}
	return g.keepMark(ctx)
}
