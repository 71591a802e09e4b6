package handover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/kubeview"
	"github.com/headroom-oracle/headroom/internal/omniconn"
)

const (
	// retryPause is the time between two tries to evict a pod, and between a failure and the next try.
	retryPause = 5 * time.Second
	// drainTimeout is how long the pods of a node may take to leave, once they have been asked to.
	drainTimeout = 10 * time.Minute
)

// drain empties one machine's node, a step at a time: it cordons the node, waits, and then evicts.
// It forces nothing: a pod that cannot be evicted keeps its node.
// It measures time by adding up the pauses between its tries, so time in which it takes no step does not count.
type drain struct {
	kube     *kubeview.View
	machines *fleet.Inventory
	sets     fleet.SetEditor
	events   *events
	// patience is how long a setback may last.
	patience time.Duration
	// replaces says that it began for a replacement, and not for a debt.
	replaces bool

	// These say how far the drain has come.
	foundNode, cordoned, announced, evicting, reportedEmpty bool
	// lacksNode says that there was no Node to cordon at the last try.
	lacksNode bool
	// obstacle is what the last review found.
	obstacle obstacle
	evictions

	setback setback
	nextTry time.Time
	// failed, once set, says why the machine stays. The drain is then over.
	failed error
}

// orders say what a drain may do in one round.
type orders struct {
	debt debt
	// keptBecause is the autoscaler's objection, if it has one.
	keptBecause string
	mayEvict    bool
}

// advance takes the next step, and says whether the view shows the node empty.
// An error means that Kubernetes or Omni could not be reached, which says nothing about the machine.
func (d *drain) advance(ctx context.Context, m fleet.Machine, given orders) (looksEmpty bool, err error) {
	if time.Now().Before(d.nextTry) {
		return false, nil
	}
	if why := cmp.Or(given.keptBecause, m.Pinned); why != "" {
		d.giveUp(why)
		return false, nil
	}
	if !d.cordoned {
		if hasNoNode, err := d.cordonNode(ctx, m); !d.cordoned {
			return hasNoNode, err
		}
	}
	seen, err := readNode(ctx, d.kube, m.NodeName)
	if err != nil {
		return false, err
	}
	if !d.announced {
		d.announced = true
		d.events.announce(m.NodeName, seen.podsToEvict(), given.debt)
	}
	if seen.node != nil && !seen.node.Spec.Unschedulable {
		// Either the view does not show the cordon yet, or someone has lifted it.
		if seen.node, err = d.kube.Direct.Node(ctx, m.NodeName); err != nil {
			return false, err
		}
	}
	switch {
	case !d.mayGoOn(m, seen.node, d.lastingPods(seen.pods)):
		return false, nil
	case seen.isEmpty():
		return true, nil
	case given.mayEvict && !time.Now().Before(d.nextEviction):
		return false, d.evictNext(ctx, m, given.debt)
	}
	return false, nil
}

// cordonNode asks the API server, since the view may still show the cordon of a drain that was undone.
func (d *drain) cordonNode(ctx context.Context, m fleet.Machine) (hasNoNode bool, err error) {
	var node *corev1.Node
	if m.NodeName != "" {
		if node, err = d.kube.Direct.Node(ctx, m.NodeName); err != nil {
			return false, err
		}
	}
	d.lacksNode = node == nil
	switch {
	case node == nil && !m.Joined && !d.foundNode:
		return true, nil
	case !d.mayGoOn(m, node, nil):
	case node.Spec.Unschedulable:
		d.resume(stageOf(m))
	default:
		d.cordoned, err = cordon(ctx, d.kube.Client, node)
		d.tolerate(err, 0)
	}
	return false, nil
}

// resume takes over a node that is cordoned already, at the stage that an earlier run has noted.
func (d *drain) resume(stage string) {
	d.cordoned = true
	d.announced = stage != ""
	d.evicting = stage == omniconn.HandoverEvicting
}

// evictNext notes the stage before the first eviction, so that a restart cannot forget it.
func (d *drain) evictNext(ctx context.Context, m fleet.Machine, owed debt) error {
	if !d.evicting {
		if err := d.sets.Annotate(ctx, m.Name, omniconn.AnnotationHandover, omniconn.HandoverEvicting); err != nil {
			return err
		}
		d.evicting = true
	}
	seen, mayGoOn, err := d.lookDirectly(ctx, m)
	if mayGoOn && !seen.isEmpty() {
		d.evict(ctx, seen, owed)
	}
	return err
}

// lastingPods leaves out the pods that may still end by themselves before the first eviction.
func (d *drain) lastingPods(pods []*corev1.Pod) []*corev1.Pod {
	if d.evicting {
		return pods
	}
	return filter(pods, runsUntilStopped)
}

// isEmpty is the last look at a node that looked empty.
func (d *drain) isEmpty(ctx context.Context, m fleet.Machine) (bool, error) {
	if !d.foundNode {
		return true, nil
	}
	seen, mayGoOn, err := d.lookDirectly(ctx, m)
	return mayGoOn && seen.isEmpty(), err
}

// lookDirectly asks the API server. The view may lag, and neither an eviction nor a removal can be undone.
func (d *drain) lookDirectly(ctx context.Context, m fleet.Machine) (seen nodeState, mayGoOn bool, err error) {
	seen, err = readNode(ctx, d.kube.Direct, m.NodeName)
	return seen, err == nil && d.mayGoOn(m, seen.node, seen.pods), err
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

// reportEmpty says whether to offer the machine for removal. Having to offer it again counts as a failure.
func (d *drain) reportEmpty() bool {
	if d.reportedEmpty {
		d.tolerate(errors.New("it is empty, and could not be removed: see the adapter's log"), 0)
	}
	d.reportedEmpty = true
	d.nextTry = time.Now().Add(retryPause)
	return d.failed == nil
}

func (d *drain) hasFailed() bool { return d.failed != nil }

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
