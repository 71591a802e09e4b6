package provider

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	provisioning "sigs.k8s.io/karpenter/pkg/controllers/provisioning/scheduling"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/catalog"
	"github.com/headroom-oracle/headroom/internal/demand"
)

// start makes NodeClaims for the warm machines that are missing, as far as they fit. Karpenter launches them like its own.
func (w *WarmKeeper) start(ctx context.Context, pools []pool, missing map[string]int) error {
	maps.DeleteFunc(missing, func(_ string, count int) bool { return count <= 0 })
	// The pause lets the new claims show in the cache, and keeps one that fails from being made again at once.
	if len(missing) == 0 || time.Since(w.startedAt) < w.provider.cluster.Waits.WarmRetry {
		return nil
	}
	claims, err := w.provider.claimsBySet(ctx, w.provider.kube)
	if err != nil {
		return err
	}
	limits := limitsOf(pools, claims)
	for _, class := range slices.Sorted(maps.Keys(missing)) {
		err = errors.Join(err, w.startClass(ctx, pools, limits, class, missing[class]))
	}
	return err
}

func (w *WarmKeeper) startClass(ctx context.Context, pools []pool, limits demand.Limits, class string, count int) error {
	ways := w.waysToStart(ctx, pools, class)
	if len(ways) == 0 {
		return fmt.Errorf("no NodePool that is ready allows class %s: list it under classes or sized in an OmniNodeClass", class)
	}
	started := 0
	for _, way := range ways {
		for started < min(count, way.fits) && limits.Allow(way.pool.Name, way.offer.Capacity) {
			w.startedAt = time.Now()
			claim := way.pool.newClaim(way.offer)
			metav1.SetMetaDataAnnotation(&claim.ObjectMeta, annotationWarm, class)
			if err := w.provider.kube.Create(ctx, claim); err != nil {
				return fmt.Errorf("create a NodeClaim of class %s: %w", class, err)
			}
			w.provider.cluster.Log.InfoContext(ctx, "starting a warm machine", "class", class, "nodeClaim", claim.Name)
			limits.Take(way.pool.Name, way.offer.Capacity)
			started++
		}
	}
	return nil
}

// way is an instance type of a class, in a pool that allows it.
type way struct {
	pool  pool
	offer *cloudprovider.InstanceType
	fits  int
}

// waysToStart puts the pools without taints first, since any pod can use their nodes.
func (w *WarmKeeper) waysToStart(ctx context.Context, pools []pool, class string) []way {
	var open, tainted []way
	for _, pl := range pools {
		offers := w.provider.offers(pl.nodeClass, pl.Spec.Template.Labels)
		for _, t := range slices.Concat(pl.nodeClass.Status.InstanceTypes, catalog.BaseSizes(w.provider.cluster, pl.nodeClass.Status)) {
			if !pl.grows() || w.classOfType(t) != class {
				continue
			}
			offer := offers.Offer(t, true)
			if pl.nodeOf(t, offers, offer) == nil || !offer.Offerings[0].Available {
				continue
			}
			found := way{pl, offer, w.provider.freeRoom(ctx, pl.nodeClass, t).Fits}
			if len(pl.Spec.Template.Spec.Taints) == 0 {
				open = append(open, found)
			} else {
				tainted = append(tainted, found)
			}
		}
	}
	return append(open, tainted...)
}

// newClaim is what Karpenter would make from the pool's template, if it had chosen this type.
func (pl pool) newClaim(offer *cloudprovider.InstanceType) *karpv1.NodeClaim {
	template := provisioning.NewNodeClaimTemplate(pl.NodePool)
	template.InstanceTypeOptions = cloudprovider.InstanceTypes{offer}
	claim := template.ToNodeClaim()
	for i := range claim.Spec.Requirements {
		// The API server refuses a claim that asks for a choice among more types than it lists.
		claim.Spec.Requirements[i].MinValues = nil
	}
	return claim
}
