package handover

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
)

// evictions is what a drain remembers between its tries to evict.
type evictions struct {
	// firstPods are the pods that the node had when eviction began, and nil before that.
	firstPods map[types.UID]bool
	// refusing holds those whose eviction failed in a dry run.
	refusing map[types.UID]bool
	// askedAll says that no pod is held back for another any more.
	askedAll     bool
	evictingFor  time.Duration
	nextEviction time.Time
	// inVain says that the drain has failed in a way that another would repeat, at the cost of more evictions.
	inVain bool
}

// evict asks the pods whose turn it is to leave.
func (d *drain) evict(ctx context.Context, seen nodeState, owed debt) {
	pods := seen.podsInTheWay()
	if d.firstPods == nil {
		d.firstPods = map[types.UID]bool{}
		for _, pod := range pods {
			d.firstPods[pod.UID] = true
		}
		d.refusing = rehearse(ctx, d.kube.Client, seen.podsToEvict())
	}
	next := seen.firstToGo(d.refusing)
	if !d.askedAll && len(next) == len(pods) && len(pods) > 0 {
		// The pods that were held back get as much time as the first.
		d.askedAll, d.evictingFor = true, 0
	}
	switch {
	case slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return !d.firstPods[pod.UID] }):
		// A pod that tolerates the cordon would come back as often as it was evicted.
		d.inVain = true
		d.giveUp("its node has new pods")
		return
	case d.evictingFor >= drainTimeout:
		d.inVain = true
		d.giveUp(whyTimedOut(seen, next))
		return
	}
	next = slices.DeleteFunc(next, isEnding)
	var failure error
	for i, err := range evictSideBySide(ctx, d.kube.Client, next, nil) {
		switch pod := next[i]; {
		case err == nil:
			d.events.evicted(pod, owed)
		case failure == nil && !onlyNeedsWaiting(err):
			failure = fmt.Errorf("evict pod %s/%s: %w", pod.Namespace, pod.Name, err)
		}
	}
	d.evictingFor += retryPause
	d.nextEviction = time.Now().Add(retryPause)
	d.tolerate(failure, len(pods))
}

// firstToGo returns the pods on which it depends whether the node can be emptied, or all if there are none.
// The others run on meanwhile, so that a drain which fails has cost them nothing.
func (n nodeState) firstToGo(refusing map[types.UID]bool) []*corev1.Pod {
	pods := n.podsInTheWay()
	var onShortBudget []*corev1.Pod
	for _, budget := range n.shortBudgets() {
		onShortBudget = append(onShortBudget, n.podsUnder(budget)...)
	}
	doubtful := filter(pods, func(pod *corev1.Pod) bool {
		refuses := refusing[pod.UID] && !isEnding(pod)
		return refuses || slices.Contains(onShortBudget, pod) || shouldHaveEnded(pod) || mayOutlastDrain(pod) != ""
	})
	switch {
	case len(doubtful) > 0:
		return doubtful
	case n.longhornBudget() != nil:
		return filter(pods, mayAttachVolume)
	}
	return pods
}

// whyTimedOut names the first pod that is waited for. If there is none, the drain waits for Longhorn.
func whyTimedOut(seen nodeState, waitedFor []*corev1.Pod) string {
	if len(waitedFor) > 0 {
		return fmt.Sprintf("pod %s/%s has not left within %s", waitedFor[0].Namespace, waitedFor[0].Name, drainTimeout)
	}
	if budget := seen.longhornBudget(); budget != nil {
		return longhornNeedsNode(budget)
	}
	return fmt.Sprintf("its node is not empty after %s", drainTimeout)
}

// rehearse returns the pods whose eviction fails in a dry run, as it does if a webhook objects.
func rehearse(ctx context.Context, client kubernetes.Interface, pods []*corev1.Pod) map[types.UID]bool {
	refusing := map[types.UID]bool{}
	if len(pods) < 2 {
		return refusing
	}
	for i, err := range evictSideBySide(ctx, client, pods, []string{metav1.DryRunAll}) {
		refusing[pods[i].UID] = err != nil
	}
	return refusing
}

// evictSideBySide returns the answer for each pod. A call that hangs costs no other pod its turn.
func evictSideBySide(ctx context.Context, client kubernetes.Interface, pods []*corev1.Pod, dryRun []string) []error {
	var calls sync.WaitGroup
	errs := make([]error, len(pods))
	for i, pod := range pods {
		calls.Go(func() {
			errs[i] = client.CoreV1().Pods(pod.Namespace).EvictV1(ctx, &policyv1.Eviction{
				ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
				// A StatefulSet may already have a new pod of this name on another node.
				DeleteOptions: &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID)), DryRun: dryRun},
			})
		})
	}
	calls.Wait()
	return errs
}

// onlyNeedsWaiting says that a refused eviction is no failure.
func onlyNeedsWaiting(err error) bool {
	isGone := apierrors.IsNotFound(err) || apierrors.IsConflict(err)
	waitsForBudget := apierrors.IsTooManyRequests(err)
	goesWithNamespace := apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
	return isGone || waitsForBudget || goesWithNamespace
}
