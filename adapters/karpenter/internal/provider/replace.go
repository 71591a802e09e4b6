package provider

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/kubeview"
	"github.com/headroom-oracle/headroom/internal/replace"
)

// autoscaler tells the replacer how the NodePools and their claims stand.
func (p *Provider) autoscaler(ctx context.Context, claims map[string]*karpv1.NodeClaim) (replace.Autoscaler, error) {
	machines := p.cluster.Machines.List()
	autoscaler := replace.Autoscaler{
		Plans:         plansFor(machines, claims),
		Machines:      map[string]replace.Standing{},
		SwapsWithRoom: true,
		Offer:         p.offer,
		Start:         p.startSuccessor,
	}
	pools, err := p.pools(ctx)
	if err != nil {
		return autoscaler, err
	}
	budgets, comparer := p.budgetsOf(ctx, pools, claims), p.cluster.Origins.NewComparer()
	for _, m := range machines {
		standing := replace.Standing{Difference: fleet.Difference{Unknown: true}, Ticket: m.Annotations[annotationClaim], Keeps: autoscaler.Plans.Keeps[m.Name]}
		claim := claims[m.Name]
		if pl, found := poolNamed(pools, m.Group); found && claim != nil {
			conditions := claim.StatusConditions()
			standing.Difference = p.differenceOf(comparer, m, claim, pl.nodeClass)
			standing.Opening = !conditions.IsTrue(karpv1.ConditionTypeInitialized)
			standing.Disrupted = conditions.IsTrue(karpv1.ConditionTypeDisruptionReason)
			standing.NoRenewal = budgets[pl.Name].refusal(karpv1.DisruptionReasonDrifted)
			standing.NoSwap = whyNoSwap(pl, claim, budgets[pl.Name])
		}
		autoscaler.Machines[m.Name] = standing
	}
	return autoscaler, nil
}

func poolNamed(pools []pool, name string) (pool, bool) {
	if i := slices.IndexFunc(pools, func(pl pool) bool { return pl.Name == name }); i >= 0 {
		return pools[i], true
	}
	return pool{}, false
}

// whyNoSwap follows Karpenter's own conditions for consolidating a node that has pods.
func whyNoSwap(pl pool, claim *karpv1.NodeClaim, b budget) string {
	switch policy := pl.Spec.Disruption.ConsolidationPolicy; {
	case policy != "" && policy != karpv1.ConsolidationPolicyWhenEmptyOrUnderutilized:
		return fmt.Sprintf("NodePool %s has the consolidationPolicy %s", pl.Name, policy)
	case !claim.StatusConditions().IsTrue(karpv1.ConditionTypeConsolidatable):
		return fmt.Sprintf("the consolidateAfter of NodePool %s has not passed", pl.Name)
	case claim.Annotations[annotationWarm] != "":
		return "it is kept warm"
	}
	return b.refusal(karpv1.DisruptionReasonUnderutilized)
}

// budget counts a pool's nodes as Karpenter does for its disruption budgets.
type budget struct {
	pool             *karpv1.NodePool
	nodes, disrupted int
}

func (p *Provider) budgetsOf(ctx context.Context, pools []pool, claims map[string]*karpv1.NodeClaim) map[string]budget {
	budgets := map[string]budget{}
	for _, pl := range pools {
		budgets[pl.Name] = budget{pool: pl.NodePool}
	}
	for _, claim := range claims {
		name, conditions := claim.Labels[karpv1.NodePoolLabelKey], claim.StatusConditions()
		b, known := budgets[name]
		if !known || !conditions.IsTrue(karpv1.ConditionTypeInitialized) || conditions.IsTrue(karpv1.ConditionTypeInstanceTerminating) {
			continue
		}
		// A Node that cannot be read counts as one that is not ready.
		node := &corev1.Node{}
		isReady := p.kube.Get(ctx, client.ObjectKey{Name: claim.Status.NodeName}, node) == nil && kubeview.IsReady(node)
		b.nodes++
		if !isReady || !claim.DeletionTimestamp.IsZero() || conditions.IsTrue(karpv1.ConditionTypeDisruptionReason) {
			b.disrupted++
		}
		budgets[name] = b
	}
	return budgets
}

// refusal is empty if one more node may be disrupted for the reason.
func (b budget) refusal(reason karpv1.DisruptionReason) string {
	if b.pool.MustGetAllowedDisruptions(clock.RealClock{}, b.nodes, reason) > b.disrupted {
		return ""
	}
	return fmt.Sprintf("the budgets of NodePool %s allow no disruption for the reason %s now", b.pool.Name, reason)
}
