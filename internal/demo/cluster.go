package demo

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"

	"github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
)

// cluster stands in for a cluster, its autoscaler and its adapter. It has no Kubernetes.
type cluster struct {
	omni          *omnisim.Omni
	name          string
	controlPlanes int
	needs         needs

	// workers are oldest first. named counts all that there have been.
	workers []*worker
	named   int
	// nextOwedHasLastReplica says that Longhorn will need the next worker that is asked for.
	nextOwedHasLastReplica bool
	// lastTold has the last lines about its debts, so that none is said twice.
	lastTold []string
}

// worker is one machine, in a MachineSet of its own.
type worker struct {
	set, class string
	// owedSince is zero while it is not owed.
	owedSince time.Time
	// hasLastReplica says that it cannot be drained. isKept says that the oracle has been told so.
	hasLastReplica, isKept bool
}

// found creates the cluster with the machines that it needs, and waits until they run.
func (c *cluster) found(ctx context.Context) error {
	err := errors.Join(c.omni.AddCluster(c.name), c.omni.AddSet(omnisim.Set{Cluster: c.name, Class: "small", Count: c.controlPlanes, ControlPlane: true}))
	for _, class := range c.classes() {
		for range c.needs[class] {
			err = errors.Join(err, c.add(c.nextWorker(class)))
		}
	}
	if err != nil {
		return err
	}
	for _, w := range c.workers {
		if _, err := c.omni.AwaitNodes(ctx, w.set, 1); err != nil {
			return err
		}
	}
	_, err = c.omni.AwaitNodes(ctx, omni.ControlPlanesResourceID(c.name), c.controlPlanes)
	return err
}

func (c *cluster) classes() []string { return slices.Sorted(maps.Keys(c.needs)) }

func (c *cluster) workersOf(class string) []*worker {
	return slices.DeleteFunc(slices.Clone(c.workers), func(w *worker) bool { return w.class != class })
}

func (c *cluster) nextWorker(class string) *worker {
	c.named++
	return &worker{set: fmt.Sprintf("%s-%s-%d", c.name, class, c.named), class: class}
}

func (c *cluster) add(w *worker) error {
	c.workers = append(c.workers, w)
	return c.omni.AddSet(omnisim.Set{ID: w.set, Cluster: c.name, Class: w.class, Count: 1})
}

func (c *cluster) remove(w *worker) error {
	c.workers = slices.DeleteFunc(c.workers, func(other *worker) bool { return other == w })
	return c.omni.RemoveSet(w.set)
}

// step does what an adapter and its autoscaler would do next.
func (c *cluster) step(ctx context.Context, stage Stage) error {
	if err := errors.Join(c.reportAdapter(ctx, stage.Scaler), c.reportDemand(ctx, stage.Scaler)); err != nil {
		return err
	}
	reply, err := stage.Scaler.GetShare(ctx, &headroomv1.GetShareRequest{Cluster: c.name})
	if err != nil {
		return err
	}
	share := reply.GetShare()
	err = c.handOver(ctx, stage, share.GetDebts())
	for _, class := range c.classes() {
		err = errors.Join(err, c.scale(ctx, stage, class, max(c.needs[class], int(share.GetWarm()[class]))))
	}
	return err
}

// reportAdapter keeps the oracle from taking the adapter for silent.
func (c *cluster) reportAdapter(ctx context.Context, oracle headroomv1.OracleClient) error {
	_, err := oracle.ReportAdapter(ctx, &headroomv1.ReportAdapterRequest{Cluster: c.name, Report: &headroomv1.AdapterReport{Kind: "make-believe"}})
	return err
}

func (c *cluster) reportDemand(ctx context.Context, oracle headroomv1.OracleClient) error {
	missing := map[string]int32{}
	for class, needed := range c.needs {
		missing[class] = int32(max(0, needed-len(c.workersOf(class))))
	}
	_, err := oracle.SetDemand(ctx, &headroomv1.SetDemandRequest{Cluster: c.name, Demand: &headroomv1.Demand{Machines: missing}})
	return err
}

// scale adds or removes at most one machine.
func (c *cluster) scale(ctx context.Context, stage Stage, class string, wanted int) error {
	switch workers := c.workersOf(class); {
	case len(workers) > wanted:
		return c.remove(workers[len(workers)-1])
	case len(workers) < wanted:
		return c.growIfItFits(ctx, stage, class)
	default:
		return nil
	}
}

func (c *cluster) growIfItFits(ctx context.Context, stage Stage, class string) error {
	reply, err := stage.Scaler.GetClass(ctx, &headroomv1.GetClassRequest{Class: class, Cluster: c.name})
	if err != nil || reply.GetFit().GetFits() == 0 {
		return err
	}
	w := c.nextWorker(class)
	if _, err := stage.Scaler.Reserve(ctx, &headroomv1.ReserveRequest{Class: class, Cluster: c.name, Names: []string{w.set}}); err != nil {
		return err
	}
	if class == "gpu" {
		stage.report(c.name + " has got the GPU server.")
	}
	return errors.Join(c.add(w), c.mark(ctx, w))
}
