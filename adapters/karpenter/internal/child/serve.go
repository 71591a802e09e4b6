package child

import (
	"context"
	"errors"
	"sync"

	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/install"
	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/link"
	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/rivals"
	"github.com/headroom-oracle/headroom/internal/adapter"
	"github.com/headroom-oracle/headroom/internal/kubeaccess"
	"github.com/headroom-oracle/headroom/internal/sleep"
)

// stay is a child's time in its cluster, under the least rights.
type stay struct {
	*child
	access
	lease   *rivals.Lease
	lookout *rivals.Lookout
}

// serve moves in, runs Karpenter for as long as it may, and moves out if that is why it stopped.
func (c *child) serve(ctx context.Context) error {
	// The mark comes first, so that nothing is installed which a later run would not find.
	if err := c.keepMark(ctx); err != nil {
		return err
	}
	if err := c.asInstaller(ctx, grantRights); err != nil {
		return err
	}
	least, err := c.accessAs(ctx, kubeaccess.Identity{User: install.User}, c.Adapter.Timeouts.KubeconfigLifetime())
	if err != nil {
		return explained(err)
	}
	s := &stay{
		child: c, access: least,
		lease: rivals.NewLease(least.typed, c.Supervisor), lookout: rivals.NewLookout(least.kube, clock.RealClock{}),
	}
	err = s.withLease(ctx)
	if end, ok := errors.AsType[ending](err); ok && end.State == link.Left {
		if err := s.moveOut(ctx); err != nil {
			return err
		}
	}
	return err
}

func (c *child) keepMark(ctx context.Context) error {
	if c.latestOrder().Marked {
		return nil
	}
	return c.omni.Mark(ctx, c.Cluster.Name)
}

func (s *stay) withLease(ctx context.Context) error {
	if err := settle(ctx, func() error { _, err := s.lookout.Look(ctx, s.latestOrder().Foreign); return err }); err != nil {
		return err
	}
	// The lease is given up only after Karpenter has stopped.
	var electing sync.WaitGroup
	defer electing.Wait()
	term, resign := context.WithCancel(context.WithoutCancel(ctx))
	defer resign()
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	electing.Go(func() { end(s.lease.Run(term)) })

	if err := s.awaitTurn(ctx); err != nil {
		return err
	}
	s.report(link.Status{State: link.Starting})
	if err := s.asInstaller(ctx, applyCRDs); err != nil {
		return err
	}
	if err := settle(ctx, func() error { return listKinds(ctx, s.kube) }); err != nil {
		return err
	}
	return s.runKarpenter(ctx)
}

// awaitTurn returns nil once no other autoscaler is in the way. Until then, not even the CRDs are touched.
func (s *stay) awaitTurn(ctx context.Context) error {
	for {
		ours, rival, err := s.lookAround(ctx)
		if err != nil {
			return err
		}
		pause := settleInterval
		if rival != "" {
			pause = lookInterval
			s.report(yielding(rival))
		} else if ours {
			return nil
		}
		if !sleep.For(ctx, pause) {
			return context.Cause(ctx)
		}
	}
}

// lookAround says whether the lease is ours, and who else is in the way. It ends a stay that has nothing more to do.
func (s *stay) lookAround(ctx context.Context) (ours bool, rival string, err error) {
	order := s.latestOrder()
	found, err := s.lookout.Look(ctx, order.Foreign)
	if ours, rival = s.lease.Held(); err != nil || !ours {
		return false, rival, explained(err)
	}
	if rival = inTheWay(found, order); rival != "" && order.Wanted {
		return true, rival, nil
	}
	if !order.Wanted {
		if left, err := s.whatIsLeft(ctx, order); err != nil {
			return true, "", explained(err)
		} else if left == "" {
			return true, "", errNothingLeft
		}
	}
	sibling, err := rivals.Probe(ctx, s.kube, rivals.AnswerTime)
	switch {
	case sibling == "":
		return true, rival, explained(err)
	case !order.Wanted:
		return true, "", ending{link.Left, sibling + ", and has taken over our machines"}
	}
	return true, sibling, nil
}

func (s *stay) runKarpenter(ctx context.Context) error {
	running, end := context.WithCancelCause(ctx)
	defer end(nil)
	fenced := rest.CopyConfig(s.config)
	fenced.Wrap(s.lease.Fence)
	g := &guard{stay: s}
	err := s.Karpenter(running, fenced, func(ctx context.Context, m manager.Manager, cluster *adapter.Cluster) error {
		s.adopt(cluster)
		g.cluster = cluster
		return errors.Join(
			rivals.WatchSignatures(ctx, m.GetCache(), func(what string) { end(ending(yielding(what))) }),
			m.Add(manager.RunnableFunc(func(ctx context.Context) error { end(g.run(ctx)); return nil })),
		)
	})
	if running.Err() == nil {
		return err
	}
	// Another Karpenter goes on with our handovers. A Cluster Autoscaler does not.
	if err == nil && g.metClusterAutoscaler.Load() {
		bounded, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		if err := g.cluster.Handover.Abandon(bounded); err != nil {
			s.log.Warn("a node that was being handed over stays cordoned", "error", err)
		}
	}
	return context.Cause(running)
}
