package fleet

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/resource"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/internal/sleep"
	"github.com/headroom-oracle/headroom/internal/talosnode"
)

const (
	// tellAgain is the least time between two Events on one pod, and mostTold the most pods told in a round.
	tellAgain = 10 * time.Minute
	mostTold  = 20
)

// Option is a kind of node that the autoscaler could add.
type Option struct {
	Node  *corev1.Node
	Class string
	// Resized, if set, replaces the class's vCPUs and memory.
	Resized talosnode.Size
	Room    Room
}

// ExplainWith must be called before Run. Pods that wait for a kind of node that does not fit then get an Event that says why.
func (c *Cluster) ExplainWith(options func(context.Context) []Option) { c.options = options }

// tellWaiting runs beside the upkeep, since it must work while Omni is away or locked too.
func (c *Cluster) tellWaiting(ctx context.Context) {
	told := map[types.UID]time.Time{}
	for logged := ""; c.options != nil && c.kube != nil && !c.fleet.opts.Observe && sleep.For(ctx, c.fleet.waits.PodCheck); {
		maps.DeleteFunc(told, func(_ types.UID, at time.Time) bool { return time.Since(at) > tellAgain })
		if err := c.tell(ctx, told); err != nil && err.Error() != logged && ctx.Err() == nil {
			logged = err.Error()
			c.log.Warn("waiting pods cannot be told why", "error", err)
		}
	}
}

func (c *Cluster) tell(ctx context.Context, told map[types.UID]time.Time) error {
	ctx, cancel := context.WithTimeout(ctx, writeDeadline)
	defer cancel()
	options := c.options(ctx)
	// A pod may be waiting for a machine that is on its way.
	starting := slices.ContainsFunc(c.Machines(), func(m Machine) bool { return m.state() == "starting" })
	if starting || !slices.ContainsFunc(options, func(o Option) bool { return o.Room.Fits == 0 }) {
		return nil
	}
	pods, err := c.kube.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=,status.phase=Pending"})
	if err != nil {
		return err
	}
	slices.SortStableFunc(options, func(a, b Option) int {
		return cmp.Compare(talosnode.Price(a.Node.Status.Capacity), talosnode.Price(b.Node.Status.Capacity))
	})
	sentences, count := map[int]string{}, 0
	for _, pod := range pods.Items {
		i := blockedOption(pod, options)
		if _, done := told[pod.UID]; done || i < 0 || count == mostTold {
			continue
		}
		if sentences[i] == "" {
			sentences[i] = c.explain(ctx, options[i])
		}
		if err := c.postEvent(ctx, pod, sentences[i]); err != nil {
			return err
		}
		told[pod.UID] = time.Now()
		count++
	}
	return nil
}

// blockedOption returns the first option that would hold an unschedulable pod, if none that would has room; else -1.
func blockedOption(pod corev1.Pod, options []Option) int {
	if !slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == corev1.PodReasonUnschedulable }) {
		return -1
	}
	first := -1
	for i, option := range slices.Backward(options) {
		if !holds(option.Node, &pod) {
			continue
		}
		if first = i; option.Room.Fits > 0 {
			return -1
		}
	}
	return first
}

func holds(node *corev1.Node, pod *corev1.Pod) bool {
	for name, wanted := range resource.PodRequests(pod, resource.PodResourcesOptions{}) {
		if wanted.Cmp(node.Status.Allocatable[name]) > 0 {
			return false
		}
	}
	matches, _ := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node)
	_, repelled := scheduling.FindMatchingUntoleratedTaint(klog.Background(), node.Spec.Taints, pod.Spec.Tolerations,
		func(t *corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule }, false)
	return matches && !repelled
}

// explain falls back on the adapter's own reason where the oracle is away, or is not what blocks.
func (c *Cluster) explain(ctx context.Context, o Option) string {
	request := &headroomv1.ExplainRequest{Class: o.Class, Cluster: c.name, PodsWait: true}
	if o.Resized != (talosnode.Size{}) {
		c.room.mu.Lock()
		base := c.room.classes[o.Class]
		c.room.mu.Unlock()
		request.Host, request.Shape = base.GetHost(), resizedShape(base, o.Resized.CPUs, o.Resized.Memory)
	}
	ctx, cancel := context.WithTimeout(ctx, reserveTimeout)
	defer cancel()
	if reply, err := c.oracle.Explain(ctx, request); err == nil && reply.GetFit().GetFits() == 0 {
		return reply.GetSummary()
	}
	return fmt.Sprintf("No machine of class %s can be added: %s.", o.Class, o.Room.Reason)
}

func (c *Cluster) postEvent(ctx context.Context, pod corev1.Pod, message string) error {
	const longest = 1000
	now := metav1.Now()
	_, err := c.kube.CoreV1().Events(pod.Namespace).Create(ctx, &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{GenerateName: "headroom-"},
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
		Type:           corev1.EventTypeWarning, Reason: "NoHeadroom", Message: strings.ToValidUTF8(message[:min(len(message), longest)], ""),
		Source: corev1.EventSource{Component: "headroom"}, FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}, metav1.CreateOptions{})
	if apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return nil
	}
	return err
}
