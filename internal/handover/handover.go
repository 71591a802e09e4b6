// Package handover empties the nodes that a cluster owes, for both adapters.
//
// The adapter calls Round once a second, and removes the machines that it returns. Each round does four things:
//
//  1. It reads the oracle's debts, and times how long each machine has been owed.
//  2. It ends the drains that have failed or whose debt is over, and uncordons their nodes.
//  3. It marks the owed machines that must stay, so that the oracle asks for others, and starts a drain for the rest.
//  4. It takes each drain one step further: cordon, evict, wait until the node is empty.
//
// Nothing runs between two rounds. So a gap in the view of Omni, the oracle or Kubernetes pauses
// a drain simply by leaving out its step: the node stays cordoned, and no pod is evicted.
package handover

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/kubeview"
	"github.com/headroom-oracle/headroom/internal/omniconn"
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
	// Debt is how long a machine must be owed before it is drained.
	Debt time.Duration
	// DebtCheck is the time between two looks at whether owed machines can be drained.
	DebtCheck time.Duration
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
// All that must outlast a restart is a label on the cordoned Node, and a mark on each set that stays.
type Handover struct {
	cluster *fleet.Cluster
	feed    *oraclefeed.Feed
	kube    *kubeview.View
	waits   Waits
	log     *slog.Logger
	warning rounds.Warning

	timers     rounds.Timers
	drains     map[string]*drain
	uncordoner uncordoner

	// failures says why the last drain of a machine failed. It stays, so that the oracle asks for another.
	// All are forgotten together, at retryAt and while no drain runs. Otherwise two stuck
	// machines could take turns for ever, and a third would never be tried.
	failures map[string]string
	retryAt  time.Time
}

// New returns a cluster's handover. If kube is nil, it can only log that machines are owed.
func New(cluster *fleet.Cluster, feed *oraclefeed.Feed, kube *kubeview.View, waits Waits, log *slog.Logger) *Handover {
	return &Handover{
		cluster:    cluster,
		feed:       feed,
		kube:       kube,
		waits:      waits,
		log:        log,
		warning:    rounds.Warning{Log: log, Message: "machines cannot be handed over; trying again"},
		drains:     map[string]*drain{},
		failures:   map[string]string{},
		uncordoner: uncordoner{cluster: cluster, kube: kube},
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
		debts:      timeDebts(machines, h.feed.Latest(), &h.timers, h.waits),
		autoscaler: autoscaler,
	}
	h.endDrains(ctx, now)
	err := h.uncordoner.uncordonAllBut(bounded, h.mayBeLeaving(now))
	if err == nil {
		err = h.startDrains(bounded, now)
	}
	lookEmpty, drainErr := h.advanceDrains(bounded, now)
	emptied, lookErr := h.takeLastLooks(ctx, lookEmpty)
	h.warning.Report(ctx, errors.Join(err, drainErr, lookErr))
	return emptied
}

// Skip takes the place of a round in which the adapter cannot tell what its autoscaler plans.
func (h *Handover) Skip(ctx context.Context, why error) {
	h.timers.Skip()
	h.warning.Report(ctx, why)
}

// endDrains forgets the drains that have failed, that have done their work, or whose debt is over.
func (h *Handover) endDrains(ctx context.Context, now situation) {
	if len(h.drains) == 0 && time.Now().After(h.retryAt) {
		clear(h.failures)
	}
	for name, d := range h.drains {
		m, exists := now.machine(name)
		switch {
		case d.failed != nil:
			h.log.WarnContext(ctx, "a machine could not be handed over", "machine", name, "error", d.failed)
			h.failures[name] = fmt.Sprintf("its last drain failed: %.200s", d.failed.Error())
			h.retryAt = time.Now().Add(h.waits.DrainRetry)
			delete(h.drains, name)
		case !exists || now.isLeaving(m) || now.debts[name].over:
			delete(h.drains, name)
			h.timers.Restart(owedCondition(name))
		}
	}
}

// mayBeLeaving returns the machines whose nodes must stay cordoned.
// A node that an earlier run cordoned stays so, until it is known that its machine stays.
func (h *Handover) mayBeLeaving(now situation) map[string]bool {
	leaving := map[string]bool{}
	for _, m := range now.machines {
		_, failed := h.failures[m.Name]
		stays := isMarkedToStay(m) || failed || now.debts[m.Name].over
		leaving[m.Name] = !stays || h.drains[m.Name] != nil || now.isLeaving(m)
	}
	return leaving
}

// startDrains chooses among the owed machines, once in each Waits.DebtCheck.
func (h *Handover) startDrains(ctx context.Context, now situation) error {
	if !slices.ContainsFunc(now.machines, now.needsJudging) || !h.timers.Lasted("debt check", h.waits.DebtCheck) {
		return nil
	}
	if h.kube == nil {
		return errors.New("the cluster owes machines, and the adapter cannot drain them: give it a kubeconfig, or inCluster")
	}
	running, err := readWorkloads(ctx, h.kube)
	if err != nil {
		return err
	}
	chosen := choose(now, running, h.drains, h.failures)
	errs := []error{h.updateMarks(ctx, chosen.marks)}
	if chosen.waitFor != "" {
		for _, m := range now.machines {
			if !running.hasDrainBegun(m.NodeName) {
				h.timers.Restart(owedCondition(m.Name))
			}
		}
		errs = append(errs, fmt.Errorf("no machine is handed over until %s has left: if that lasts, see what blocks its drain", chosen.waitFor))
	}
	for _, m := range chosen.toDrain {
		if h.cluster.Fleet().Observing() {
			h.log.InfoContext(ctx, "would hand over a machine", "machine", m.Name, "node", m.NodeName)
			h.timers.Restart(owedCondition(m.Name))
			continue
		}
		h.log.InfoContext(ctx, "handing over a machine", "machine", m.Name, "node", m.NodeName)
		h.drains[m.Name] = &drain{kube: h.kube, machines: h.cluster.Machines, patience: h.waits.DrainPatience}
	}
	return errors.Join(errs...)
}

// updateMarks tells the oracle, through Omni, which machines must stay and why.
func (h *Handover) updateMarks(ctx context.Context, marks []mark) error {
	var errs []error
	for _, m := range marks {
		h.log.InfoContext(ctx, "whether a machine can be handed over has changed", "machine", m.machine, "staysBecause", m.why)
		if m.why == "" {
			errs = append(errs, h.cluster.Sets.RemoveAnnotation(ctx, m.machine, omniconn.AnnotationKeep))
		} else {
			errs = append(errs, h.cluster.Sets.Annotate(ctx, m.machine, omniconn.AnnotationKeep, m.why))
		}
	}
	return errors.Join(errs...)
}

// advanceDrains takes a step in each drain whose machine is known to be owed. It returns the machines that look empty.
func (h *Handover) advanceDrains(ctx context.Context, now situation) ([]fleet.Machine, error) {
	return filterSideBySide(now.machines, func(m fleet.Machine) (bool, error) {
		d := h.drains[m.Name]
		if d == nil || !now.isOwed(m) {
			return false, nil
		}
		return d.advance(ctx, m, now.autoscaler.Keeps[m.Name])
	})
}

// takeLastLooks returns the machines that are still empty and still owed.
// It comes after all other steps of the round, since one of those may have taken seconds.
func (h *Handover) takeLastLooks(ctx context.Context, lookEmpty []fleet.Machine) (emptied []fleet.Machine, err error) {
	ctx, cancel := context.WithTimeout(ctx, roundTimeout)
	defer cancel()
	empty, err := filterSideBySide(lookEmpty, func(m fleet.Machine) (bool, error) { return h.drains[m.Name].isEmpty(ctx, m) })
	report := h.feed.Latest()
	for _, m := range empty {
		d := h.drains[m.Name]
		if report.CanJudge(m.Name, m.Class) && report.Owes(m.Name) && d.reportEmpty() {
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
