package handover

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/kubernetes"
)

// The reasons of the Events.
const (
	reasonNotice    = "HeadroomHandoverNotice"
	reasonEvicted   = "HeadroomHandover"
	reasonCalledOff = "HeadroomHandoverCalledOff"
)

const (
	mostEventsQueued = 1000
	mostEventsARound = 10
	mostEventTries   = 3
	// postingTimeout bounds the time that Events take from a round.
	postingTimeout = 2 * time.Second
)

// events tells pods and Nodes of their handover. It queues the Events, so that no drain waits for one.
// client-go's recorder would do that in the background, but it needs the right to patch Events, which older roles lack.
type events struct {
	mu sync.Mutex
	// queue has the Events of evictions first. When it is full, its last ones are dropped.
	queue []queuedEvent
}

type queuedEvent struct {
	*corev1.Event
	tries int
}

// announce tells a node that it is owed. If there is notice, it also tells the pods when they will be evicted.
func (e *events) announce(nodeName string, pods []*corev1.Pod, owed debt) {
	if owed.notice == 0 {
		e.add(nodeReference(nodeName), reasonNotice, fmt.Sprintf("This node is handed over now, to make room for %s.", owed.purpose))
		return
	}
	when := fmt.Sprintf("in %s, at %s", duration.HumanDuration(owed.notice), time.Now().Add(owed.notice).UTC().Format("15:04 MST"))
	e.add(nodeReference(nodeName), reasonNotice,
		fmt.Sprintf("This node is cordoned, to make room for %s. It goes once it is empty. What still runs is evicted %s.", owed.purpose, when))
	for _, pod := range pods {
		e.add(podReference(pod), reasonNotice, fmt.Sprintf("Unless it has ended, this pod is evicted %s, to make room for %s.", when, owed.purpose))
	}
}

func (e *events) evicted(pod *corev1.Pod, owed debt) {
	e.add(podReference(pod), reasonEvicted, fmt.Sprintf("Evicted from node %s, to make room for %s.", pod.Spec.NodeName, owed.purpose))
}

func (e *events) calledOff(nodeName, why string) {
	e.add(nodeReference(nodeName), reasonCalledOff, fmt.Sprintf("This node stays: %s.", why))
}

func podReference(pod *corev1.Pod) corev1.ObjectReference {
	return corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID}
}

// nodeReference has the name for a UID, as the kubelet's Events do, so that `kubectl describe node` finds it.
func nodeReference(name string) corev1.ObjectReference {
	return corev1.ObjectReference{APIVersion: "v1", Kind: "Node", Name: name, UID: types.UID(name)}
}

// add may be called by several drains at once.
func (e *events) add(about corev1.ObjectReference, reason, message string) {
	now := metav1.Now()
	event := queuedEvent{Event: &corev1.Event{
		// The name is chosen here, so that a second try cannot make a second Event.
		ObjectMeta:     metav1.ObjectMeta{Namespace: cmp.Or(about.Namespace, metav1.NamespaceDefault), Name: "headroom-" + string(uuid.NewUUID())},
		InvolvedObject: about,
		Type:           corev1.EventTypeNormal,
		Reason:         reason,
		Message:        fmt.Sprintf("%.1000s", message),
		Source:         corev1.EventSource{Component: "headroom"},
		FirstTimestamp: now,
		LastTimestamp:  now,
		Count:          1,
	}}
	e.mu.Lock()
	defer e.mu.Unlock()
	place := len(e.queue)
	if reason == reasonEvicted {
		place = 0
	}
	e.queue = slices.Insert(e.queue, place, event)
	e.queue = e.queue[:min(len(e.queue), mostEventsQueued)]
}

// post sends the first few Events. It stops at a failure, and the next round tries again.
func (e *events) post(ctx context.Context, client kubernetes.Interface) error {
	ctx, cancel := context.WithTimeout(ctx, postingTimeout)
	defer cancel()
	e.mu.Lock()
	defer e.mu.Unlock()
	for range min(len(e.queue), mostEventsARound) {
		first := &e.queue[0]
		first.tries++
		_, err := client.CoreV1().Events(first.Namespace).Create(ctx, first.Event, metav1.CreateOptions{})
		done := err == nil || apierrors.IsAlreadyExists(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
		if done || first.tries == mostEventTries {
			e.queue = e.queue[1:]
		}
		if !done {
			return fmt.Errorf("post an Event: %w", err)
		}
	}
	return nil
}
