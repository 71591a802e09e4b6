package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/awslabs/operatorpkg/reconciler"
	"github.com/awslabs/operatorpkg/singleton"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/controllers/state"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/catalog"
	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/v1alpha1"
	"github.com/headroom-oracle/headroom/internal/kubeview"
	"github.com/headroom-oracle/headroom/internal/rounds"
)

const (
	// annotationWarm is on each NodeClaim that is kept warm, and holds the class that it counts for.
	annotationWarm = v1alpha1.Group + "/warm"
	// warmInterval must be well under the 10 seconds for which a nomination lasts at least.
	warmInterval = time.Second
)

// WarmKeeper starts the machines that the oracle wants warm, and keeps Karpenter from removing them.
// It also keeps Karpenter away from the two machines of a replacement.
//
// It nominates their nodes again and again, as Karpenter does with a node that a pod is about to use.
// That lasts only seconds, and only in memory. So unlike a do-not-disrupt mark it
// blocks no handover, cannot be left behind, and cannot be mistaken for the user's own.
type WarmKeeper struct {
	provider *Provider
	nodes    *state.Cluster
	began    time.Time
	warning  rounds.Warning
	// nominated holds the providerIDs whose nomination may not have run out yet.
	nominated map[string]bool
	// startedAt is when it last made NodeClaims.
	startedAt time.Time
}

// NewWarmKeeper takes the state that Karpenter's own controllers use.
func NewWarmKeeper(p *Provider, nodes *state.Cluster) *WarmKeeper {
	return &WarmKeeper{
		provider:  p,
		nodes:     nodes,
		began:     time.Now(),
		warning:   rounds.Warning{Log: p.cluster.Log, Message: "not all machines can be kept warm"},
		nominated: map[string]bool{},
	}
}

// Register implements Karpenter's controller interface.
func (w *WarmKeeper) Register(_ context.Context, m manager.Manager) error {
	return ctrl.NewControllerManagedBy(m).Named("omni.warm").WatchesRawSource(singleton.Source()).Complete(singleton.AsReconciler(w))
}

// Reconcile logs what fails, since a returned error would slow the next round.
func (w *WarmKeeper) Reconcile(ctx context.Context) (reconciler.Result, error) {
	w.warning.Report(ctx, w.round(ctx))
	return reconciler.Result{RequeueAfter: warmInterval}, nil
}

func (w *WarmKeeper) round(ctx context.Context) error {
	cluster := w.provider.cluster
	var list karpv1.NodeClaimList
	if err := w.provider.kube.List(ctx, &list); err != nil {
		return fmt.Errorf("list NodeClaims: %w", err)
	}
	claims := slices.DeleteFunc(list.Items, func(claim karpv1.NodeClaim) bool { return !claim.DeletionTimestamp.IsZero() })
	if !cluster.HasHeardOracle() && time.Since(w.began) < cluster.Waits.WarmGrace {
		// After a restart, the annotations say what was wanted last.
		w.nominate(ctx, claims, classesByAnnotation(claims))
		return nil
	}
	pools, err := w.provider.pools(ctx)
	if err != nil {
		return err
	}
	// kept holds the class of each claim that is to stay, by the claim's name.
	kept, missing := map[string]string{}, cluster.Warm()
	for _, claim := range w.inOrderOfKeeping(ctx, claims, len(missing) > 0) {
		if class := w.classOf(claim, pools); missing[class] > 0 {
			kept[claim.Name] = class
			missing[class]--
		}
	}
	w.nominate(ctx, claims, kept)
	return errors.Join(w.annotate(ctx, claims, kept), w.start(ctx, pools, missing))
}

func classesByAnnotation(claims []karpv1.NodeClaim) map[string]string {
	classes := map[string]string{}
	for _, claim := range claims {
		classes[claim.Name] = claim.Annotations[annotationWarm]
	}
	return classes
}

// classOf is the class that a claim's machine counts for, or is empty.
func (w *WarmKeeper) classOf(claim karpv1.NodeClaim, pools []pool) string {
	for _, pl := range pools {
		t, found := catalog.Find(pl.nodeClass.Status, claim.Labels[corev1.LabelInstanceTypeStable])
		if pl.Name == claim.Labels[karpv1.NodePoolLabelKey] && found {
			return w.classOfType(t)
		}
	}
	// A claim has no type until it is launched.
	return claim.Annotations[annotationWarm]
}

// classOfType counts a shape for its base only if it has the same vCPUs and memory.
func (w *WarmKeeper) classOfType(t v1alpha1.InstanceType) string {
	base := w.provider.cluster.Room(t.Class).Size
	if t.Generated && (t.CPUs != base.CPUs || t.Memory.Value() != base.Memory) {
		return ""
	}
	return t.Class
}

// inOrderOfKeeping puts first the claims that Karpenter would keep anyway, so that the others can go.
// The order does not matter while nothing is wanted.
func (w *WarmKeeper) inOrderOfKeeping(ctx context.Context, claims []karpv1.NodeClaim, anyWanted bool) []karpv1.NodeClaim {
	if !anyWanted {
		return nil
	}
	// While the pods cannot be read, the annotations keep the choice as it was.
	pods, _ := w.provider.cluster.Kube.Pods(ctx)
	busy := map[string]bool{}
	for _, pod := range pods {
		if pod.Spec.NodeName != "" && !kubeview.GoesWithItsNode(pod) {
			busy[pod.Spec.NodeName] = true
		}
	}
	faults := func(claim karpv1.NodeClaim) []int {
		return ranks(
			claim.StatusConditions().IsTrue(karpv1.ConditionTypeDisruptionReason),
			claim.StatusConditions().IsTrue(karpv1.ConditionTypeDrifted),
			!busy[claim.Status.NodeName],
			claim.Annotations[annotationWarm] == "",
		)
	}
	return slices.SortedFunc(slices.Values(claims), func(a, b karpv1.NodeClaim) int {
		return cmp.Or(slices.Compare(faults(a), faults(b)), a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
}

// ranks makes conditions comparable, with false first.
func ranks(conditions ...bool) []int {
	list := make([]int, len(conditions))
	for i, holds := range conditions {
		if holds {
			list[i] = 1
		}
	}
	return list
}

func (w *WarmKeeper) nominate(ctx context.Context, claims []karpv1.NodeClaim, kept map[string]string) {
	replacing := w.provider.cluster.Replacer.Progress()
	for _, claim := range claims {
		id := claim.Status.ProviderID
		set, _ := w.provider.cluster.Names.SetOf(id)
		if id != "" && (kept[claim.Name] != "" || replacing.Involves(set)) {
			w.nodes.NominateNodeForPod(ctx, id)
			w.nominated[id] = true
		}
	}
	before := len(w.nominated)
	maps.DeleteFunc(w.nominated, func(id string, _ bool) bool { return !w.nodes.IsNodeNominated(id) })
	if len(w.nominated) < before {
		// Karpenter would not look at a cluster in which nothing has changed for another five minutes.
		w.nodes.MarkUnconsolidated()
	}
}

func (w *WarmKeeper) annotate(ctx context.Context, claims []karpv1.NodeClaim, kept map[string]string) error {
	for _, claim := range claims {
		class := kept[claim.Name]
		if class == claim.Annotations[annotationWarm] {
			continue
		}
		changed := claim.DeepCopy()
		delete(changed.Annotations, annotationWarm)
		if class != "" {
			metav1.SetMetaDataAnnotation(&changed.ObjectMeta, annotationWarm, class)
		}
		if err := w.provider.kube.Patch(ctx, changed, client.MergeFrom(&claim)); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("annotate NodeClaim %s: %w", claim.Name, err)
		}
	}
	return nil
}
