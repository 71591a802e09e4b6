package provider

import (
	"context"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/scheduling"
	podutils "sigs.k8s.io/karpenter/pkg/utils/pod"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/catalog"
	"github.com/headroom-oracle/headroom/internal/kubeview"
)

// menu is the instance types that a NodePool is offered now.
type menu struct {
	pool
	offers  catalog.Offers
	entries []catalog.Entry
	// daemons are those that will run on its nodes. They are read only for a node class with sized.
	daemons catalog.Daemons
}

// menus returns the menu of each pool that grows, and all NodeClaims by their set.
func (p *Provider) menus(ctx context.Context) (menus []menu, claims map[string]*karpv1.NodeClaim, err error) {
	pools, err := p.pools(ctx)
	if err != nil {
		return nil, nil, err
	}
	for _, pl := range pools {
		if !pl.grows() {
			continue
		}
		m, err := p.menuOf(ctx, pl)
		if err != nil {
			return nil, nil, err
		}
		menus = append(menus, m)
	}
	claims, err = p.claimsBySet(ctx, p.kube)
	return menus, claims, err
}

func (p *Provider) menuOf(ctx context.Context, pl pool) (m menu, err error) {
	var situation catalog.Situation
	if len(pl.nodeClass.Status.Sized) > 0 {
		if situation, err = p.situationOf(ctx, pl); err != nil {
			return m, err
		}
	}
	m = menu{pool: pl, offers: p.offers(pl.nodeClass, pl.Spec.Template.Labels), daemons: situation.Daemons.Tolerating(pl.Spec.Template.Spec.Taints)}
	m.entries = m.offers.Entries(ctx, p.cluster, situation)
	return m, nil
}

func (p *Provider) situationOf(ctx context.Context, pl pool) (s catalog.Situation, err error) {
	claims, err := p.claimsBySet(ctx, p.kube)
	if err != nil {
		return s, fmt.Errorf("list NodeClaims: %w", err)
	}
	s = catalog.Situation{Pool: pl.requirements, Left: limitsOf([]pool{pl}, claims)[pl.Name]}
	for _, claim := range claims {
		if claim.Labels[karpv1.NodePoolLabelKey] == pl.Name {
			s.InUse = append(s.InUse, claim.Labels[corev1.LabelInstanceTypeStable])
		}
	}
	slices.Sort(s.InUse)
	// Taints rule no daemon out here, since its pods may be given tolerations that its template lacks.
	if s.Daemons, err = p.daemons(ctx, pl.requirements); err != nil {
		return s, err
	}
	s.Wishes, err = p.wishes(ctx)
	return s, err
}

func (p *Provider) daemons(ctx context.Context, requirements scheduling.Requirements) (catalog.Daemons, error) {
	var sets appsv1.DaemonSetList
	if err := p.kube.List(ctx, &sets); err != nil {
		return nil, fmt.Errorf("list DaemonSets: %w", err)
	}
	return catalog.NewDaemons(sets.Items, requirements), nil
}

// wishes returns each placement of a pod that selects a size, once. Running pods count too, since they may have to move.
func (p *Provider) wishes(ctx context.Context) (wishes []scheduling.Requirements, err error) {
	var pods corev1.PodList
	if err := p.kube.List(ctx, &pods, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("list pods: %w", err)
	}
	byText := map[string]scheduling.Requirements{}
	for i := range pods.Items {
		pod := &pods.Items[i]
		selectsNothing := len(pod.Spec.NodeSelector) == 0 && pod.Spec.Affinity == nil
		if selectsNothing || podutils.IsTerminal(pod) || kubeview.GoesWithItsNode(pod) {
			continue
		}
		for _, placement := range catalog.Placements(pod) {
			if catalog.SelectsSize(placement) {
				byText[textOf(placement)] = placement
			}
		}
	}
	for _, text := range slices.Sorted(maps.Keys(byText)) {
		wishes = append(wishes, byText[text])
	}
	return wishes, nil
}

// textOf tells placements apart. Karpenter's own text leaves out all but a few values.
func textOf(placement scheduling.Requirements) string {
	var parts []string
	for _, requirement := range placement {
		parts = append(parts, fmt.Sprint(requirement, slices.Sorted(slices.Values(requirement.Values()))))
	}
	slices.Sort(parts)
	return fmt.Sprint(parts)
}
