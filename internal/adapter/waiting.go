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

	"github.com/headroom-oracle/headroom/internal/demand"
	"github.com/headroom-oracle/headroom/internal/fleet"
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

// Explain puts an Event on each pod that only options without room would hold. The adapter calls
// it once in each Waits.PodCheck, also while Omni is away or the cluster is locked.
func (w *WaitingPods) Explain(ctx context.Context, options []Option) {
	if w.cluster.Kube == nil || w.cluster.Fleet().Observing() {
		return
	}
	maps.DeleteFunc(w.toldAt, func(_ types.UID, at time.Time) bool { return time.Since(at) > eventInterval })
	// A pod may be waiting for a machine that is on its way.
	anyStarting := slices.ContainsFunc(w.cluster.Machines.List(), func(m fleet.Machine) bool { return m.State() == fleet.Starting })
	anyFull := slices.ContainsFunc(options, func(o Option) bool { return o.Room.Fits == 0 })
	if anyFull && !anyStarting {
		w.warning.Report(ctx, w.tellPods(ctx, options))
	}
}

func (w *WaitingPods) tellPods(ctx context.Context, options []Option) error {
	ctx, cancel := context.WithTimeout(ctx, explainingTimeout)
	defer cancel()
	pods, err := w.cluster.Kube.PodsOn(ctx, "")
	if err != nil {
		return err
	}
	options = slices.SortedStableFunc(slices.Values(options), func(a, b Option) int {
		return cmp.Compare(talosnode.Price(a.Node.Status.Capacity), talosnode.Price(b.Node.Status.Capacity))
	})
	// The oracle is asked once for each option, however many pods wait for it.
	messages := make([]string, len(options))
	posted := 0
	for _, pod := range pods {
		if _, told := w.toldAt[pod.UID]; told || !demand.IsUnschedulable(pod) {
			continue
		}
		i, blocked := firstBlockedOption(pod, options)
		if !blocked {
			continue
		}
		if messages[i] == "" {
			messages[i] = w.whyNoRoom(ctx, options[i])
		}
		if err := w.postEvent(ctx, pod, messages[i]); err != nil {
			return err
		}
		w.toldAt[pod.UID] = time.Now()
		if posted++; posted == mostEventsAtOnce {
			break
		}
	}
	return nil
}

// firstBlockedOption finds the first option that would hold a pod, provided that none that would has room.
func firstBlockedOption(pod *corev1.Pod, options []Option) (first int, blocked bool) {
	for i, option := range options {
		switch {
		case !demand.WouldHold(option.Node, pod):
		case option.Room.Fits > 0:
			return 0, false
		case !blocked:
			first, blocked = i, true
		}
	}
	return first, blocked
}

// whyNoRoom falls back on the adapter's own reason where the oracle is away, or is not what blocks.
func (w *WaitingPods) whyNoRoom(ctx context.Context, o Option) string {
	ownReason := fmt.Sprintf("No machine of class %s can be added: %s.", o.Class, o.Room.Reason)
	return cmp.Or(w.cluster.feed.WhyNoRoom(ctx, o.Class, o.Resized), ownReason)
}

func (w *WaitingPods) postEvent(ctx context.Context, pod *corev1.Pod, message string) error {
	now := metav1.Now()
	_, err := w.cluster.Kube.Client.CoreV1().Events(pod.Namespace).Create(ctx, &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{GenerateName: "headroom-"},
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
		Type:           corev1.EventTypeWarning,
		Reason:         "NoHeadroom",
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
