package handover

import (
	"cmp"
	"context"
	"errors"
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

	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/kubeview"
)

const (
	// retryPause is the time between two tries to evict a pod, and between a failure and the next try.
	retryPause = 5 * time.Second
	// drainTimeout is how long the pods of a node may take to leave.
	drainTimeout = 10 * time.Minute
)

// drain empties one machine's node, a step at a time. It forces nothing: a pod that cannot be evicted keeps its node.
// It measures time by adding up the pauses between its tries, so time in which it takes no step does not count.
type drain struct {
	kube     *kubeview.View
	machines *fleet.Inventory
	// patience is how long a setback may last.
	patience time.Duration

	// foundNode, cordoned and reportedEmpty say how far the drain has come.
	foundNode, cordoned, reportedEmpty bool
	// firstPods are the pods that the node had when eviction began, and nil before that.
	firstPods    map[types.UID]bool
	evictingFor  time.Duration
	nextEviction time.Time

	setback setback
	nextTry time.Time
	// failed, once set, says why the machine stays. The drain is then over.
	failed error
}

// advance takes the next step, and says whether the view shows the node empty. keptBecause is the autoscaler's
// objection, if it has one. An error means that Kubernetes could not be read, which says nothing about the machine.
func (d *drain) advance(ctx context.Context, m fleet.Machine, keptBecause string) (looksEmpty bool, err error) {
	if time.Now().Before(d.nextTry) {
		return false, nil
	}
	if why := cmp.Or(keptBecause, m.Pinned); why != "" {
		d.giveUp(why)
		return false, nil
	}
	node, pods, err := readNode(ctx, d.kube, m.NodeName)
	switch {
	case err != nil:
		return false, err
	case node == nil && !m.Joined && !d.foundNode:
		return true, nil
	case !d.mayGoOn(m, node, pods):
		return false, nil
	case !node.Spec.Unschedulable:
		d.tolerate(cordon(ctx, d.kube.Client, node), len(pods))
		return false, nil
	}
	d.cordoned = true
	if len(podsInTheWay(node, pods)) == 0 {
		return true, nil
	}
	if time.Now().Before(d.nextEviction) {
		return false, nil
	}
	inTheWay, _, err := d.lookDirectly(ctx, m)
	if len(inTheWay) > 0 {
		d.evict(ctx, inTheWay)
	}
	return false, err
}

// isEmpty is the last look at a node that looked empty.
func (d *drain) isEmpty(ctx context.Context, m fleet.Machine) (bool, error) {
	if !d.foundNode {
		return true, nil
	}
	inTheWay, mayGoOn, err := d.lookDirectly(ctx, m)
	return mayGoOn && len(inTheWay) == 0, err
}

// lookDirectly asks the API server. The view may lag, and neither an eviction nor a removal can be undone.
func (d *drain) lookDirectly(ctx context.Context, m fleet.Machine) (inTheWay []*corev1.Pod, mayGoOn bool, err error) {
	node, pods, err := readNode(ctx, d.kube.Direct, m.NodeName)
	if err != nil || !d.mayGoOn(m, node, pods) {
		return nil, false, err
	}
	return podsInTheWay(node, pods), true, nil
}

// nodeReader is the view, or the API server itself.
type nodeReader interface {
	Node(ctx context.Context, name string) (*corev1.Node, error)
	PodsOn(ctx context.Context, nodeName string) ([]*corev1.Pod, error)
}

// readNode returns a nil Node if there is none.
func readNode(ctx context.Context, from nodeReader, name string) (*corev1.Node, []*corev1.Pod, error) {
	if name == "" {
		return nil, nil, nil
	}
	node, err := from.Node(ctx, name)
	if node == nil {
		return nil, nil, err
	}
	pods, err := from.PodsOn(ctx, name)
	return node, pods, err
}

// mayGoOn judges the node before every step, since a drain can take minutes.
func (d *drain) mayGoOn(m fleet.Machine, node *corev1.Node, pods []*corev1.Pod) bool {
	if node == nil {
		d.tolerate(fmt.Errorf("its node %q does not exist", m.NodeName), 0)
		return false
	}
	if owner, _ := d.machines.OfNode(node.Name, node.Spec.ProviderID); owner.Name != m.Name {
		d.tolerate(fmt.Errorf("node %s is not this machine's: check the adapter's kubeconfig", node.Name), len(pods))
		return false
	}
	d.foundNode = true
	// The label outlasts `kubectl uncordon`, and so tells of one that came while no adapter ran.
	wasCordoned := d.cordoned || hasDrainingLabel(node)
	if why := doNotDisrupt(node, pods); why != "" {
		d.giveUp(why)
	} else if wasCordoned && !node.Spec.Unschedulable {
		d.giveUp("its node was uncordoned")
	}
	return d.failed == nil
}

// evict asks each pod to leave that is not ending yet.
func (d *drain) evict(ctx context.Context, pods []*corev1.Pod) {
	if d.firstPods == nil {
		d.firstPods = map[types.UID]bool{}
		for _, pod := range pods {
			d.firstPods[pod.UID] = true
		}
	}
	switch {
	case slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return !d.firstPods[pod.UID] }):
		// A pod that tolerates the cordon would come back as often as it was evicted.
		d.giveUp("its node has new pods")
		return
	case d.evictingFor >= drainTimeout:
		d.giveUp(fmt.Sprintf("pod %s/%s has not left within %s", pods[0].Namespace, pods[0].Name, drainTimeout))
		return
	}
	// They go side by side, so that a call which hangs costs no other pod its turn.
	var evictions sync.WaitGroup
	errs := make([]error, len(pods))
	for i, pod := range pods {
		if pod.DeletionTimestamp == nil {
			evictions.Go(func() { errs[i] = evictPod(ctx, d.kube.Client, pod) })
		}
	}
	evictions.Wait()
	d.evictingFor += retryPause
	d.nextEviction = time.Now().Add(retryPause)
	d.tolerate(cmp.Or(errs...), len(pods))
}

// evictPod returns nil also where the pod only has to be waited for.
func evictPod(ctx context.Context, client kubernetes.Interface, pod *corev1.Pod) error {
	err := client.CoreV1().Pods(pod.Namespace).EvictV1(ctx, &policyv1.Eviction{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		// A StatefulSet may already have a new pod of this name on another node.
		DeleteOptions: metav1.NewPreconditionDeleteOptions(string(pod.UID)),
	})
	isGone := apierrors.IsNotFound(err) || apierrors.IsConflict(err)
	waitsForBudget := apierrors.IsTooManyRequests(err)
	goesWithNamespace := apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
	if err == nil || isGone || waitsForBudget || goesWithNamespace {
		return nil
	}
	return fmt.Errorf("evict pod %s/%s: %w", pod.Namespace, pod.Name, err)
}

// reportEmpty says whether to offer the machine for removal. Having to offer it again counts as a failure.
func (d *drain) reportEmpty() bool {
	if d.reportedEmpty {
		d.tolerate(errors.New("it is empty, and could not be removed: see the adapter's log"), 0)
	}
	d.reportedEmpty = true
	d.nextTry = time.Now().Add(retryPause)
	return d.failed == nil
}

// giveUp ends the drain for a reason that another try would not change.
func (d *drain) giveUp(why string) { d.failed = fmt.Errorf("it stays, because %s", why) }

// tolerate takes the outcome of a try. Failures end the drain only once they have lasted.
func (d *drain) tolerate(err error, podsLeft int) {
	if err == nil {
		d.setback = setback{}
		return
	}
	d.setback = d.setback.afterFailure(podsLeft)
	d.nextTry = time.Now().Add(retryPause)
	if d.setback.duration() >= d.patience {
		d.failed = err
	}
}

// setback is a run of failures in which no pod has left. A short one must not undo
// a drain, or the node would fill up again and its pods be evicted twice.
type setback struct {
	failures int
	// pods is the fewest that the node has had at a failure.
	pods int
}

func (s setback) afterFailure(podsLeft int) setback {
	if s.failures == 0 || podsLeft < s.pods {
		s = setback{pods: podsLeft}
	}
	s.failures++
	return s
}

// duration is the time between the first failure and the last.
func (s setback) duration() time.Duration { return time.Duration(s.failures-1) * retryPause }
