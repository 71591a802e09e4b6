// Package handover empties the nodes that a cluster owes, for both adapters.
//
// The adapter calls Round once a second, and removes the machines that it returns. Each round does these things:
//
//  1. It reads the oracle's debts, and times how long each machine has been owed.
//  2. It ends the drains that have failed or whose debt is over, and uncordons their nodes.
//  3. Now and then, it reviews the owed machines. It marks those that must stay, so that the oracle asks
//     for others, and starts a drain for the rest. It also judges which drains may begin to evict.
//  4. It takes each drain one step further: cordon, wait for the deadline, evict, wait until the node is empty.
//
// A machine that is being replaced counts as one that is owed at once.
//
// Nothing runs between two rounds. So a gap in the view of Omni, the oracle or Kubernetes pauses
// a drain simply by leaving out its step: the node stays cordoned, and no pod is evicted.
package handover

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/kubeview"
	"github.com/headroom-oracle/headroom/internal/oraclefeed"
	"github.com/headroom-oracle/headroom/internal/rounds"
)

const (
	// Interval is the time that an adapter leaves between two rounds.
	Interval = time.Second
	// roundTimeout bounds the calls of a round, and once more those of its last looks.
	roundTimeout = 10 * time.Second
)

// Waits set the pace of a handover.
type Waits struct {
	// Debt is how long a machine must be owed before a pod is evicted from it, or it is removed.
	Debt time.Duration
	// DebtCheck is the time between two reviews of the owed machines.
	DebtCheck time.Duration
	// Handover is the time that a drain and a boot take. Eviction begins so long before a debt is due.
	Handover time.Duration
	// BudgetWait is the least time that a disruption budget gets to lift after the cordon.
	BudgetWait time.Duration
	// CallOff is how long a machine must not be owed before its drain is undone.
	CallOff time.Duration
	// DrainRetry is how long the machines whose drains have failed stay, after the last such failure.
	DrainRetry time.Duration
	// DrainPatience is how long a drain that keeps failing is tried again, while no pod leaves.
	DrainPatience time.Duration
}

// Autoscaler is what an adapter knows of its autoscaler's plans, by the names of the machines.
type Autoscaler struct {
	// Keeps says why the autoscaler will not give up a machine.
	Keeps map[string]string
	// Removes holds the machines that the autoscaler is removing, which cannot be stopped any more.
	Removes map[string]bool
}

// Handover gives back what one cluster owes. It is not safe for concurrent use.
// All that must outlast a restart is a label on the cordoned Node, the stage on its set, and a mark on each set that stays.
type Handover struct {
	cluster      *fleet.Cluster
	feed         *oraclefeed.Feed
	kube         *kubeview.View
	waits        Waits
	log          *slog.Logger
	warning      rounds.Warning
	eventWarning rounds.Warning

	timers     rounds.Timers
	drains     map[string]*drain
	failures   failures
	uncordoner uncordoner
	events     events

	// awaiting holds the machines that stay cordoned while a new oracle learns the site. It is nil before the first round.
	awaiting map[string]bool

	replacement Replacement

	reviewDue bool
	// lastKept is when a machine was last marked to stay.
	lastKept time.Time
	// holding says that some drains could evict, and wait to see whether another machine is asked for.
	holding bool
}

// New returns a cluster's handover. If kube is nil, it can only log that machines are owed.
func New(cluster *fleet.Cluster, feed *oraclefeed.Feed, kube *kubeview.View, waits Waits, log *slog.Logger) *Handover {
	return &Handover{
		cluster:      cluster,
		feed:         feed,
		kube:         kube,
		waits:        waits,
		log:          log,
		warning:      rounds.Warning{Log: log, Message: "machines cannot be handed over; trying again"},
		eventWarning: rounds.Warning{Log: log, Message: "pods cannot be told of a handover, which goes on all the same"},
		drains:       map[string]*drain{},
		failures:     newFailures(waits.DrainRetry),
		uncordoner:   uncordoner{cluster: cluster, kube: kube},
	}
}

// Round returns the owed machines that hold no pods now. The caller must start their removal at once.
// Joined is false for one that had no Node to drain. Its removal must be refused if it has one after all.
// A machine whose removal does not begin is returned again.
func (h *Handover) Round(ctx context.Context, autoscaler Autoscaler) []fleet.Machine {
	bounded, cancel := context.WithTimeout(ctx, roundTimeout)
	defer cancel()
	// The fleet and the view log their own gaps.
	if h.kube != nil && h.kube.Gap(bounded) != nil {
		h.timers.Skip()
		return nil
	}
	if blocked := h.cluster.Blocked(); blocked != nil {
		h.timers.Skip()
		if errors.Is(blocked, fleet.ErrLocked) {
			// A lock may last for days, so the nodes go back to the scheduler.
			clear(h.drains)
			h.warning.Report(ctx, h.uncordoner.uncordonAllBut(bounded, autoscaler.Removes))
		}
		return nil
	}

	h.timers.Start(time.Now())
	machines := h.cluster.Machines.List()
	now := situation{
		machines:   machines,
		debts:      timeDebts(machines, h.report(), &h.timers, h.waits),
		autoscaler: autoscaler,
		stalled:    h.timeRemovals(machines, autoscaler),
	}
	h.awaitOracle(now)
	awaitErr := h.awaitRemoval(now)
	h.noteNews(now)
	h.endDrains(ctx, now)
	h.timeObstacles(now)

	mayBeLeaving := h.mayBeLeaving(now)
	undoErr := h.uncordoner.uncordonAllBut(bounded, mayBeLeaving)
	var (
		inTurn    map[string]bool
		reviewErr error
	)
	reviews := h.reviewDue && undoErr == nil
	if reviews {
		inTurn, reviewErr = h.review(bounded, now)
	}
	lookEmpty, drainErr := h.advanceDrains(bounded, now, reviews, inTurn)
	stageErr := h.updateStages(bounded, now, mayBeLeaving)
	if h.kube != nil {
		h.eventWarning.Report(ctx, h.events.post(ctx, h.kube.Client))
	}
	emptied, lookErr := h.takeLastLooks(ctx, lookEmpty)
	h.warning.Report(ctx, errors.Join(awaitErr, undoErr, reviewErr, drainErr, stageErr, lookErr))
	return emptied
}

// Skip takes the place of a round in which the adapter cannot tell what its autoscaler plans.
func (h *Handover) Skip(ctx context.Context, why error) {
	h.timers.Skip()
	h.warning.Report(ctx, why)
}

// endDrains forgets the drains that have failed, that have done their work, or whose debt is over.
func (h *Handover) endDrains(ctx context.Context, now situation) {
	if len(h.drains) == 0 {
		h.failures.forgetOld()
	}
	if now.owesNothing() {
		h.failures.forgetDebt()
	}
	for name, d := range h.drains {
		m, exists := now.machine(name)
		staysBecause := ""
		switch {
		case !exists || now.isLeaving(m):
		case d.failed != nil:
			h.log.WarnContext(ctx, "a machine could not be handed over", "machine", name, "error", d.failed)
			h.failures.add(name, d)
			h.reviewDue = true
			staysBecause = h.failures.reason(name)
		case now.debts[name].over:
			staysBecause = d.whyOver()
		default:
			continue
		}
		delete(h.drains, name)
		if d.announced && staysBecause != "" {
			h.events.calledOff(m.NodeName, staysBecause)
		}
	}
}

// mayBeLeaving returns the machines whose nodes must stay cordoned.
// A node that an earlier run cordoned stays so, until it is known that its machine stays.
func (h *Handover) mayBeLeaving(now situation) map[string]bool {
	leaving := map[string]bool{}
	for _, m := range now.machines {
		stays := isMarkedToStay(m) || h.failures.reason(m.Name) != "" || now.debts[m.Name].over
		leaving[m.Name] = !stays || h.drains[m.Name] != nil || now.isLeaving(m)
	}
	return leaving
}

// advanceDrains takes a step in each drain whose machine is known to be owed. It returns the machines that look empty and may go.
// A drain may wait for hours, so it looks at its node only in a round with a review.
func (h *Handover) advanceDrains(ctx context.Context, now situation, reviewed bool, inTurn map[string]bool) ([]fleet.Machine, error) {
	allCordoned := h.areAllCordoned(now)
	return filterSideBySide(now.machines, func(m fleet.Machine) (bool, error) {
		d, owed := h.drains[m.Name], now.debts[m.Name]
		if d == nil || d.hasFailed() || !owed.owed || d.isWaiting() && !reviewed {
			return false, nil
		}
		mayEvict := allCordoned && (d.evicting || inTurn[m.Name])
		looksEmpty, err := d.advance(ctx, m, orders{debt: owed, keptBecause: now.autoscaler.Keeps[m.Name], mayEvict: mayEvict})
		return looksEmpty && (owed.lasted || d.evicting), err
	})
}

// areAllCordoned says that no evicted pod can move to a node that is about to be drained too.
func (h *Handover) areAllCordoned(now situation) bool {
	return !h.reviewDue && !slices.ContainsFunc(now.machines, func(m fleet.Machine) bool {
		d := h.drains[m.Name]
		return d != nil && now.isOwed(m) && !d.cordoned && !d.lacksNode
	})
}

// takeLastLooks returns the machines that are still empty and still owed.
// It comes after all other steps of the round, since one of those may have taken seconds.
func (h *Handover) takeLastLooks(ctx context.Context, lookEmpty []fleet.Machine) (emptied []fleet.Machine, err error) {
	ctx, cancel := context.WithTimeout(ctx, roundTimeout)
	defer cancel()
	empty, err := filterSideBySide(lookEmpty, func(m fleet.Machine) (bool, error) { return h.drains[m.Name].isEmpty(ctx, m) })
	report := h.report()
	for _, m := range empty {
		d := h.drains[m.Name]
		if _, owed := report.Debt(m.Name); owed && report.CanJudge(m.Name, m.Class) && d.reportEmpty() {
			m.Joined = d.foundNode
			emptied = append(emptied, m)
		}
	}
	return emptied, err
}

// filterSideBySide runs a test on all the machines at once, and returns those that pass.
func filterSideBySide(machines []fleet.Machine, test func(fleet.Machine) (bool, error)) (passed []fleet.Machine, err error) {
	var running sync.WaitGroup
	passes, errs := make([]bool, len(machines)), make([]error, len(machines))
	for i, m := range machines {
		running.Go(func() { passes[i], errs[i] = test(m) })
	}
	running.Wait()
	for i, m := range machines {
		if passes[i] {
			passed = append(passed, m)
		}
	}
	return passed, errors.Join(errs...)
}
