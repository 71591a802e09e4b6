package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/awslabs/operatorpkg/reconciler"
	"github.com/awslabs/operatorpkg/singleton"
	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/events"

	"github.com/headroom-oracle/headroom/internal/fleet"
)

const (
	collectInterval = 2 * time.Second
	// cooldownAfterFailure is how long a type is not offered after the provider failed to build one.
	cooldownAfterFailure = 3 * time.Minute
)

// Collector tells the fleet which machines have no NodeClaim, and deletes the NodeClaims whose machine failed.
// Karpenter never notices the first, and waits 15 minutes for the second.
type Collector struct {
	Provider *Provider
	// Uncached reads the API server itself.
	Uncached client.Reader
	Events   events.Recorder
}

// Register implements Karpenter's controller interface.
func (c *Collector) Register(_ context.Context, m manager.Manager) error {
	return ctrl.NewControllerManagedBy(m).Named("omni.collector").WatchesRawSource(singleton.Source()).Complete(singleton.AsReconciler(c))
}

// Reconcile logs what fails, since a returned error would slow the next round.
func (c *Collector) Reconcile(ctx context.Context) (reconciler.Result, error) {
	// While the cluster cannot be changed, the fleet logs why.
	if c.Provider.cluster.Blocked() == nil {
		if err := c.collect(ctx); err != nil {
			ctrl.LoggerFrom(ctx).Error(err, "failed collecting machines")
		}
	}
	return reconciler.Result{RequeueAfter: collectInterval}, nil
}

func (c *Collector) collect(ctx context.Context) error {
	cluster := c.Provider.cluster
	claims, err := c.Provider.claimsBySet(ctx, c.Provider.kube)
	if err != nil {
		return err
	}
	var unclaimed []string
	for _, machine := range cluster.Machines.List() {
		switch claim := claims[machine.Name]; {
		case machine.Removing:
		case claim == nil:
			unclaimed = append(unclaimed, machine.Name)
		case claim.Status.NodeName != "":
			// Karpenter has seen the Node, so the fleet notes that the machine has joined.
			cluster.Machines.OfNode(claim.Status.NodeName, claim.Status.ProviderID)
		case machine.Failure != "":
			err = errors.Join(err, c.giveUp(ctx, claim, machine))
		}
	}
	orphans, confirmErr := c.confirmOrphans(ctx, unclaimed)
	if confirmErr == nil {
		cluster.Orphans.Set(orphans)
	}
	return errors.Join(err, confirmErr)
}

// confirmOrphans returns the machines for which the API server has no claim either, since the cache can lag.
func (c *Collector) confirmOrphans(ctx context.Context, unclaimed []string) ([]string, error) {
	if len(unclaimed) == 0 {
		return nil, nil
	}
	claims, err := c.Provider.claimsBySet(ctx, c.Uncached)
	if err != nil {
		return nil, fmt.Errorf("confirm that machines have no NodeClaim: %w", err)
	}
	return slices.DeleteFunc(unclaimed, func(name string) bool { return claims[name] != nil }), nil
}

func (c *Collector) giveUp(ctx context.Context, claim *karpv1.NodeClaim, machine fleet.Machine) error {
	if !claim.DeletionTimestamp.IsZero() || c.Provider.cluster.Fleet().Observing() {
		return nil
	}
	if l, err := launchOf(machine); err == nil {
		c.Provider.failing.start(l.Type, cooldownAfterFailure, machine.Failure)
	}
	c.Events.Publish(events.Event{
		InvolvedObject: claim, Type: corev1.EventTypeWarning, Reason: "ProvisioningFailed", Message: machine.Failure, DedupeValues: []string{claim.Name},
	})
	return client.IgnoreNotFound(c.Provider.kube.Delete(ctx, claim, client.Preconditions{ResourceVersion: &claim.ResourceVersion}))
}
