package demo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"

	"github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/internal/omniconn"
)

const lastReplicaReason = "Longhorn still needs its node, for the last replica of a volume"

// handOver gives back the machines that have been owed for a drain's time.
func (c *cluster) handOver(ctx context.Context, stage Stage, debts []*headroomv1.Debt) (err error) {
	c.tellOf(debts, stage)
	var owed, gone []string
	for _, debt := range debts {
		owed = append(owed, c.setsOwedFor(debt)...)
	}
	for _, w := range slices.Clone(c.workers) {
		before, isOwed := *w, slices.Contains(owed, w.set)
		if isOwed && c.nextOwedHasLastReplica {
			w.hasLastReplica, c.nextOwedHasLastReplica = true, false
		}
		if isEmpty := w.drain(isOwed, stage.DrainTime); isEmpty {
			gone = append(gone, w.set)
			err = errors.Join(err, c.remove(w))
		} else if *w != before {
			err = errors.Join(err, c.mark(ctx, w))
		}
	}
	if len(gone) > 0 {
		stage.report(fmt.Sprintf("%s has handed over %s.", c.name, strings.Join(gone, ", ")))
	}
	return err
}

// setsOwedFor leaves out the workers that have gone, which the oracle may not have seen yet.
func (c *cluster) setsOwedFor(debt *headroomv1.Debt) (sets []string) {
	for _, w := range c.workers {
		if slices.ContainsFunc(debt.GetMachines(), func(m *headroomv1.Machine) bool { return m.GetSet() == w.set }) {
			sets = append(sets, w.set)
		}
	}
	return sets
}

// drain takes a worker's handover one step on. That Longhorn needs the worker shows only a while after the cordon.
func (w *worker) drain(isOwed bool, drainTime time.Duration) (isEmpty bool) {
	switch {
	case !isOwed || w.isKept:
		w.owedSince = time.Time{}
	case w.owedSince.IsZero():
		w.owedSince = time.Now()
	case !w.hasLastReplica:
		return time.Since(w.owedSince) >= drainTime
	case time.Since(w.owedSince) >= drainTime/2:
		w.owedSince, w.isKept = time.Time{}, true
	}
	return false
}

// tellOf says what is new in what the oracle asks for.
func (c *cluster) tellOf(debts []*headroomv1.Debt, stage Stage) {
	var lines []string
	for _, debt := range debts {
		for _, machine := range debt.GetStaying() {
			lines = append(lines, fmt.Sprintf("%s stays: %s.", machine.GetSet(), machine.GetStays()))
		}
		if sets := c.setsOwedFor(debt); len(sets) > 0 {
			lines = append(lines, fmt.Sprintf("%s owes %s for %s.", c.name, strings.Join(sets, ", "), debt.GetPurpose()))
		}
	}
	for _, line := range lines {
		if !slices.Contains(c.lastTold, line) {
			stage.report(line)
		}
	}
	c.lastTold = lines
}

// mark writes on a worker's set what a real adapter would: that it can be asked for, and how its handover stands.
func (c *cluster) mark(ctx context.Context, w *worker) error {
	_, err := c.omni.State().UpdateWithConflicts(ctx, omni.NewMachineSet(w.set).Metadata(), func(set resource.Resource) error {
		labels, notes := set.Metadata().Labels(), set.Metadata().Annotations()
		labels.Set(omniconn.LabelOwner, "demo")
		labels.Set(omni.LabelManagedByMachineSetNodeController, "")
		notes.Delete(omniconn.AnnotationKeep)
		notes.Delete(omniconn.AnnotationHandover)
		if w.isKept {
			notes.Set(omniconn.AnnotationKeep, lastReplicaReason)
		} else if !w.owedSince.IsZero() {
			notes.Set(omniconn.AnnotationHandover, omniconn.HandoverCordoned)
		}
		return nil
	})
	return err
}

// markAll marks every worker.
func (c *cluster) markAll(ctx context.Context) (err error) {
	for _, w := range c.workers {
		err = errors.Join(err, c.mark(ctx, w))
	}
	return err
}

// copyReplicas frees every worker to go.
func (c *cluster) copyReplicas(ctx context.Context) error {
	c.nextOwedHasLastReplica = false
	for _, w := range c.workers {
		w.hasLastReplica, w.isKept = false, false
	}
	return c.markAll(ctx)
}
