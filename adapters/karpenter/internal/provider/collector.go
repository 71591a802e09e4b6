package provider

import (
	"cmp"
	"context"
	"errors"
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
	// afterFailure is how long a type rests after the provider failed to build one.
	afterFailure = 3 * time.Minute
)

// Collector removes the machines that lost their NodeClaim, and the NodeClaims whose machine failed.
// Karpenter never does the first, and waits 15 minutes for the second.
type Collector struct {
	Provider *Provider
	// Uncached reads the API server itself.
	Uncached client.Reader
	Events   events.Recorder

	orphanedSince map[string]time.Time
}

// Register implements Karpenter's controller interface.
func (c *Collector) Register(_ context.Context, m manager.Manager) error {
	return ctrl.NewControllerManagedBy(m).Named("omni.collector").WatchesRawSource(singleton.Source()).Complete(singleton.AsReconciler(c))
}

// Reconcile does nothing while the cluster cannot be changed.
func (c *Collector) Reconcile(ctx context.Context) (reconciler.Result, error) {
	again := reconciler.Result{RequeueAfter: collectInterval}
	cluster := c.Provider.cluster
	if cluster.Blocked() != nil {
		return again, nil //nolint:nilerr // The fleet logs why, and an error would slow the next round.
	}
	claims, err := c.Provider.claimsBySet(ctx, c.Provider.kube)
	if err != nil {
		return again, err
	}
	orphaned := map[string]time.Time{}
	for _, machine := range cluster.Machines() {
		switch claim := claims[machine.Name]; {
		case machine.Removing:
		case claim == nil && machine.Annotations[annotationIdentity] == c.Provider.identity:
			orphaned[machine.Name] = cmp.Or(c.orphanedSince[machine.Name], time.Now())
		case claim != nil && claim.Status.NodeName != "":
			cluster.MachineOfNode(claim.Status.NodeName, claim.Status.ProviderID)
		case claim != nil && machine.Failure != "":
			err = errors.Join(err, c.giveUp(ctx, claim, machine))
		}
	}
	c.orphanedSince = orphaned
	if err = errors.Join(err, c.removeOrphans(ctx)); err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "failed collecting machines")
	}
	return again, nil
}

func (p *Provider) claimsBySet(ctx context.Context, from client.Reader) (map[string]*karpv1.NodeClaim, error) {
	var list karpv1.NodeClaimList
	if err := from.List(ctx, &list); err != nil {
		return nil, err
	}
	claims := map[string]*karpv1.NodeClaim{}
	for i := range list.Items {
		claim := &list.Items[i]
		// A restore from a backup changes a claim's UID, and keeps its providerID.
		name, launched := p.cluster.SetOf(claim.Status.ProviderID)
		if !launched {
			name = p.nameOf(claim)
		}
		claims[name] = claim
	}
	return claims, nil
}

func (c *Collector) removeOrphans(ctx context.Context) error {
	cluster := c.Provider.cluster
	for name, since := range c.orphanedSince {
		if time.Since(since) < cluster.Fleet().Leftover() {
			continue
		}
		delete(c.orphanedSince, name)
		claims, err := c.Provider.claimsBySet(ctx, c.Uncached)
		if err == nil && claims[name] == nil {
			err = cluster.Remove(ctx, name, "it has no NodeClaim")
		}
		if err != nil && !errors.Is(err, fleet.ErrObserving) {
			return err
		}
	}
	return nil
}

func (c *Collector) giveUp(ctx context.Context, claim *karpv1.NodeClaim, machine fleet.Machine) error {
	if !claim.DeletionTimestamp.IsZero() || c.Provider.cluster.Fleet().Observing() {
		return nil
	}
	if l, err := launchOf(machine); err == nil {
		c.Provider.failing.start(l.Type.Name, afterFailure, machine.Failure)
	}
	c.Events.Publish(events.Event{
		InvolvedObject: claim, Type: corev1.EventTypeWarning, Reason: "ProvisioningFailed", Message: machine.Failure, DedupeValues: []string{claim.Name},
	})
	return client.IgnoreNotFound(c.Provider.kube.Delete(ctx, claim, client.Preconditions{ResourceVersion: &claim.ResourceVersion}))
}
