// Package provider is Karpenter's CloudProvider for Omni. It only translates:
// the fleet does the work in Omni, and the oracle the arithmetic.
package provider

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/awslabs/operatorpkg/status"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	nodeclaimutils "sigs.k8s.io/karpenter/pkg/utils/nodeclaim"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/catalog"
	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/v1alpha1"
	"github.com/headroom-oracle/headroom/internal/adapter"
	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/handover"
	"github.com/headroom-oracle/headroom/internal/oraclefeed"
	"github.com/headroom-oracle/headroom/internal/sleep"
)

// Provider implements cloudprovider.CloudProvider for one cluster.
type Provider struct {
	kube    client.Client
	cluster *adapter.Cluster
	failing cooldowns
}

// New returns the provider of a cluster. kube reads from Karpenter's cache.
func New(kube client.Client, cluster *adapter.Cluster) *Provider {
	return &Provider{kube: kube, cluster: cluster}
}

// Run does the work that no call of Karpenter starts, until ctx ends.
func (p *Provider) Run(ctx context.Context) {
	var running sync.WaitGroup
	running.Go(func() { p.cluster.Predictor.Run(ctx) })
	running.Go(func() { p.reportDemand(ctx) })
	running.Go(func() {
		for sleep.For(ctx, handover.Interval) {
			p.handOver(ctx)
		}
	})
	running.Go(func() {
		for sleep.For(ctx, p.cluster.Waits.PodCheck) {
			p.explainWaiting(ctx)
		}
	})
	running.Wait()
}

// Name implements CloudProvider.
func (p *Provider) Name() string { return "omni" }

// GetSupportedNodeClasses implements CloudProvider.
func (p *Provider) GetSupportedNodeClasses() []status.Object {
	return []status.Object{&v1alpha1.OmniNodeClass{}}
}

// RepairPolicies leaves time for a Talos upgrade and a reboot of the host. They apply only with the NodeRepair gate.
func (p *Provider) RepairPolicies() []cloudprovider.RepairPolicy {
	const toleration = 30 * time.Minute
	return []cloudprovider.RepairPolicy{
		{ConditionType: corev1.NodeReady, ConditionStatus: corev1.ConditionFalse, TolerationDuration: toleration},
		{ConditionType: corev1.NodeReady, ConditionStatus: corev1.ConditionUnknown, TolerationDuration: toleration},
	}
}

func (p *Provider) nodeClass(ctx context.Context, ref *karpv1.NodeClassReference) (*v1alpha1.OmniNodeClass, error) {
	nodeClass := &v1alpha1.OmniNodeClass{}
	if err := p.kube.Get(ctx, client.ObjectKey{Name: ref.Name}, nodeClass); err != nil {
		return nil, fmt.Errorf("get OmniNodeClass %s: %w", ref.Name, err)
	}
	return nodeClass, nil
}

// GetInstanceTypes lists every type, whether it fits or not: leaving one out would drift its nodes.
func (p *Provider) GetInstanceTypes(ctx context.Context, nodePool *karpv1.NodePool) ([]*cloudprovider.InstanceType, error) {
	nodeClass, err := p.nodeClass(ctx, nodePool.Spec.Template.Spec.NodeClassRef)
	if err != nil {
		return nil, err
	}
	if !nodeClass.Status.OffersAny() {
		return nil, fmt.Errorf("OmniNodeClass %s offers no instance types: see its status", nodeClass.Name)
	}
	zones, err := p.zonesInUse(ctx, nodePool)
	if err != nil {
		return nil, err
	}
	m, err := p.menuOf(ctx, newPool(nodePool, nodeClass))
	if err != nil {
		return nil, err
	}
	var types []*cloudprovider.InstanceType
	for _, entry := range m.entries {
		offer := m.offers.OfferEntry(entry, !entry.OnlyInUse && p.freeRoom(ctx, nodeClass, entry.InstanceType).Fits > 0)
		for _, zone := range zones[entry.Name] {
			catalog.KeepZone(offer, zone)
		}
		types = append(types, offer)
	}
	return types, nil
}

func (p *Provider) offers(nodeClass *v1alpha1.OmniNodeClass, poolLabels map[string]string) catalog.Offers {
	return catalog.NewOffers(p.cluster.Predictor, nodeClass.Spec.Extends, nodeClass.Status, poolLabels)
}

// zonesInUse lists the zones of a pool's NodeClaims, by instance type. They differ from the zone
// of new nodes if the user has named another since, or if an earlier release made the claim.
func (p *Provider) zonesInUse(ctx context.Context, pool *karpv1.NodePool) (map[string][]string, error) {
	var claims karpv1.NodeClaimList
	if err := p.kube.List(ctx, &claims, client.MatchingLabels{karpv1.NodePoolLabelKey: pool.Name}); err != nil {
		return nil, fmt.Errorf("list the NodeClaims of NodePool %s: %w", pool.Name, err)
	}
	zones := map[string][]string{}
	for _, claim := range claims.Items {
		if zone, set := claim.Labels[corev1.LabelTopologyZone]; set {
			name := claim.Labels[corev1.LabelInstanceTypeStable]
			zones[name] = append(zones[name], zone)
		}
	}
	return zones, nil
}

func (p *Provider) room(ctx context.Context, nodeClass *v1alpha1.OmniNodeClass, t v1alpha1.InstanceType) oraclefeed.Room {
	if _, err := p.cluster.Blueprints.Resolve(fleet.Spec{Extends: nodeClass.Spec.Extends}); err != nil {
		return oraclefeed.Room{Reason: err.Error()}
	}
	if reason := p.failing.reason(t); reason != "" {
		return oraclefeed.Room{Reason: reason}
	}
	return catalog.Room(ctx, p.cluster, t)
}

// freeRoom is what Karpenter may plan with. It leaves out the room that is kept for a replacement.
func (p *Provider) freeRoom(ctx context.Context, nodeClass *v1alpha1.OmniNodeClass, t v1alpha1.InstanceType) oraclefeed.Room {
	return p.cluster.Replacer.LeftForOthers(p.room(ctx, nodeClass, t))
}

// find says "not found" only on a current view, since Karpenter then lets go of the node.
func (p *Provider) find(providerID string) (fleet.Machine, error) {
	name, ours := p.cluster.Names.SetOf(providerID)
	if !ours {
		return fleet.Machine{}, fmt.Errorf("%.100q is no machine of cluster %s: check the cluster in the adapter's file", providerID, p.cluster.Name())
	}
	if err := p.cluster.Current(); err != nil {
		return fleet.Machine{}, err
	}
	machine, ok := p.cluster.Machines.Get(name)
	if !ok {
		return machine, cloudprovider.NewNodeClaimNotFoundError(fmt.Errorf("machine %s is gone", name))
	}
	return machine, nil
}

// Delete returns nil while the machine is going. Its set outlasts its VM.
func (p *Provider) Delete(ctx context.Context, claim *karpv1.NodeClaim) error {
	machine, err := p.find(claim.Status.ProviderID)
	if err != nil {
		return err
	}
	if draining, err := p.drainFirst(ctx, claim); draining || err != nil {
		return err
	}
	return p.cluster.Remover.Remove(ctx, machine.Name, "NodeClaim "+claim.Name+" was deleted")
}

// drainFirst has Karpenter drain a node that it would otherwise remove with its pods, and reports whether that is under way.
//
// Karpenter drains only for a claim that says that it has registered. One that was restored from
// an earlier moment does not say so, and is deleted as overdue while its node is in use.
func (p *Provider) drainFirst(ctx context.Context, claim *karpv1.NodeClaim) (draining bool, err error) {
	if claim.StatusConditions().IsTrue(karpv1.ConditionTypeDrained) {
		return false, nil
	}
	nodes, err := nodeclaimutils.AllNodesForNodeClaim(ctx, p.kube, claim)
	if err != nil {
		return false, err
	}
	for _, node := range nodes {
		// Karpenter adds its finalizer when it opens a Node to pods, and drains such a Node when it is deleted.
		if !slices.Contains(node.Finalizers, karpv1.TerminationFinalizer) {
			continue
		}
		draining = true
		if err := p.kube.Delete(ctx, node); client.IgnoreNotFound(err) != nil {
			return false, fmt.Errorf("start the drain of node %s: %w", node.Name, err)
		}
	}
	return draining, nil
}

// Get implements CloudProvider.
func (p *Provider) Get(_ context.Context, providerID string) (*karpv1.NodeClaim, error) {
	machine, err := p.find(providerID)
	if err != nil {
		return nil, err
	}
	return p.claimOf(machine), nil
}

// List fails rather than come back short, since Karpenter deletes the claims that it lacks.
func (p *Provider) List(context.Context) ([]*karpv1.NodeClaim, error) {
	if err := p.cluster.Current(); err != nil {
		return nil, err
	}
	var claims []*karpv1.NodeClaim
	for _, machine := range p.cluster.Machines.List() {
		claims = append(claims, p.claimOf(machine))
	}
	return claims, nil
}

func (p *Provider) claimOf(machine fleet.Machine) *karpv1.NodeClaim {
	claim := &karpv1.NodeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: machine.Name, CreationTimestamp: metav1.NewTime(machine.Created)},
		Status:     karpv1.NodeClaimStatus{ProviderID: p.cluster.Names.ProviderID(machine.Name), NodeName: machine.NodeName},
	}
	if machine.Removing {
		claim.DeletionTimestamp = new(metav1.Now())
	}
	return claim
}
