package adapter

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

	"github.com/headroom-oracle/headroom/internal/bytesize"
	"github.com/headroom-oracle/headroom/internal/demand"
	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/oraclefeed"
	"github.com/headroom-oracle/headroom/internal/rounds"
	"github.com/headroom-oracle/headroom/internal/talosnode"
)

const (
	// eventInterval is the least time between two Events on one pod.
	eventInterval     = 10 * time.Minute
	mostEventsAtOnce  = 20
	longestEvent      = 1000
	explainingTimeout = 10 * time.Second
)

// WaitingPods tells the pods that wait for a node why none can be added. It is not safe for concurrent use.
type WaitingPods struct {
	cluster *Cluster
	warning rounds.Warning
	// toldAt is when each pod got its last Event.
	toldAt map[types.UID]time.Time
}

func newWaitingPods(c *Cluster) *WaitingPods {
	return &WaitingPods{
		cluster: c,
		warning: rounds.Warning{Log: c.Log, Message: "waiting pods cannot be told why"},
		toldAt:  map[types.UID]time.Time{},
	}
}

// Explain puts an Event on each pod that only options without room would hold, or that is above a ceiling.
// The adapter calls it once in each Waits.PodCheck, also while Omni is away or the cluster is locked.
func (w *WaitingPods) Explain(ctx context.Context, options []Option, ceilings ...Ceiling) {
	if w.cluster.Kube == nil || w.cluster.Fleet().Observing() {
		return
	}
	maps.DeleteFunc(w.toldAt, func(_ types.UID, at time.Time) bool { return time.Since(at) > eventInterval })
	// A pod may be waiting for a machine that is on its way.
	anyStarting := slices.ContainsFunc(w.cluster.Machines.List(), func(m fleet.Machine) bool { return m.State() == fleet.Starting })
	anyFull := slices.ContainsFunc(options, func(o Option) bool { return o.Room.Fits == 0 })
	if (anyFull || len(ceilings) > 0) && !anyStarting {
		w.warning.Report(ctx, w.tellPods(ctx, options, ceilings))
	}
}

func (w *WaitingPods) tellPods(ctx context.Context, options []Option, ceilings []Ceiling) error {
	ctx, cancel := context.WithTimeout(ctx, explainingTimeout)
	defer cancel()
	pods, err := w.cluster.Kube.PodsOn(ctx, "")
	if err != nil {
		return err
	}
	options = slices.SortedStableFunc(slices.Values(options), func(a, b Option) int {
		return cmp.Compare(talosnode.Price(a.Node.Status.Capacity), talosnode.Price(b.Node.Status.Capacity))
	})
	// The oracle is asked once for each kind of machine, however many pods wait for it.
	answers := map[oraclefeed.Resized]string{}
	posted := 0
	for _, pod := range pods {
		if _, told := w.toldAt[pod.UID]; told || !demand.IsUnschedulable(pod) {
			continue
		}
		reason, message := "NoHeadroom", ""
		switch option, held := firstHolding(pod, options); {
		case !held:
			reason, message = "AboveCeiling", whyTooLarge(pod, ceilings)
		case option.Room.Fits == 0:
			message = w.whyNoRoom(ctx, option, pod, answers)
		}
		if message == "" {
			continue
		}
		if err := w.postEvent(ctx, pod, reason, message); err != nil {
			return err
		}
		w.toldAt[pod.UID] = time.Now()
		if posted++; posted == mostEventsAtOnce {
			break
		}
	}
	return nil
}

// firstHolding finds the first option that would hold a pod, and prefers one that has room.
func firstHolding(pod *corev1.Pod, options []Option) (first Option, held bool) {
	for _, option := range options {
		switch {
		case !demand.WouldHold(option.Node, pod):
		case option.Room.Fits > 0:
			return option, true
		case !held:
			first, held = option, true
		}
	}
	return first, held
}

// whyNoRoom falls back on the adapter's own reason where the oracle is away, or is not what blocks.
// It keeps the oracle's answers in answers.
func (w *WaitingPods) whyNoRoom(ctx context.Context, o Option, pod *corev1.Pod, answers map[oraclefeed.Resized]string) string {
	shape := o.shapeFor(demand.Alone(pod))
	key := cmp.Or(shape, oraclefeed.Resized{Class: o.Class})
	if _, asked := answers[key]; !asked {
		answers[key] = w.cluster.feed.WhyNoRoom(ctx, o.Class, shape)
	}
	return cmp.Or(answers[key], fmt.Sprintf("No machine of class %s can be added: %s.", o.Class, o.Room.Reason))
}

// whyTooLarge is empty for a pod that some ceiling would hold, or that needs something other than a larger VM.
func whyTooLarge(pod *corev1.Pod, ceilings []Ceiling) (message string) {
	for _, ceiling := range ceilings {
		if demand.WouldHold(ceiling.Node, pod) {
			return ""
		}
		if requests, outgrows := demand.Outgrows(ceiling.Node, pod); outgrows && message == "" {
			message = fmt.Sprintf("The pod is above the ceiling. It asks for %s, and %s leaves %s beside Talos and the DaemonSets. %s",
				cpuAndMemory(requests), ceiling.Name, cpuAndMemory(ceiling.Node.Status.Allocatable), ceiling.Advice)
		}
	}
	return message
}

func cpuAndMemory(list corev1.ResourceList) string {
	return fmt.Sprintf("%g CPUs and %s", float64(max(list.Cpu().MilliValue(), 0))/1000, bytesize.Format(max(list.Memory().Value(), 0)))
}

func (w *WaitingPods) postEvent(ctx context.Context, pod *corev1.Pod, reason, message string) error {
	now := metav1.Now()
	_, err := w.cluster.Kube.Client.CoreV1().Events(pod.Namespace).Create(ctx, &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{GenerateName: "headroom-"},
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
		Type:           corev1.EventTypeWarning,
		Reason:         reason,
		Message:        strings.ToValidUTF8(message[:min(len(message), longestEvent)], ""),
		Source:         corev1.EventSource{Component: "headroom"},
		FirstTimestamp: now,
		LastTimestamp:  now,
		Count:          1,
	}, metav1.CreateOptions{})
	if apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return nil
	}
	return err
}
