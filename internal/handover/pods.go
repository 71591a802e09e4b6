package handover

import (
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/headroom-oracle/headroom/internal/kubeview"
)

// The annotations by which a user protects a node or a pod. Those of both autoscalers count, whichever runs.
const (
	annotationDoNotDisrupt      = "karpenter.sh/do-not-disrupt"
	annotationScaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	annotationSafeToEvict       = "cluster-autoscaler.kubernetes.io/safe-to-evict"
)

// deadNodeGrace is how long a deleted pod is waited for on a node that has no kubelet to confirm its end.
const deadNodeGrace = time.Minute

// doNotDisrupt says which of a node and its pods the user has protected, or is empty.
func doNotDisrupt(node *corev1.Node, pods []*corev1.Pod) string {
	if isOn(node.Annotations[annotationDoNotDisrupt]) || isOn(node.Annotations[annotationScaleDownDisabled]) {
		return "its node is marked not to be disrupted"
	}
	for _, pod := range pods {
		protected := isOn(pod.Annotations[annotationDoNotDisrupt]) || isFalse(pod.Annotations[annotationSafeToEvict])
		if protected && pod.DeletionTimestamp == nil {
			return fmt.Sprintf("pod %s/%s is marked not to be disrupted", pod.Namespace, pod.Name)
		}
	}
	return ""
}

// isOn errs on the side of keeping: Karpenter's annotation may also be a duration.
func isOn(value string) bool { return value != "" && !isFalse(value) }

func isFalse(value string) bool { return strings.EqualFold(value, "false") }

// goesWithItsNode holds for a DaemonSet's pod and for a static pod. Evicting either would only start it again.
func goesWithItsNode(pod *corev1.Pod) bool {
	if _, isStatic := pod.Annotations[corev1.MirrorPodAnnotationKey]; isStatic {
		return true
	}
	owner := metav1.GetControllerOf(pod)
	return owner != nil && owner.Kind == "DaemonSet"
}

// podsInTheWay returns those of a node's pods that must have ended before its machine goes.
func podsInTheWay(node *corev1.Node, pods []*corev1.Pod) (inTheWay []*corev1.Pod) {
	for _, pod := range pods {
		deletedLongAgo := pod.DeletionTimestamp != nil && time.Since(pod.DeletionTimestamp.Time) > deadNodeGrace
		neverConfirmed := deletedLongAgo && !kubeview.IsReady(node)
		if !goesWithItsNode(pod) && !neverConfirmed {
			inTheWay = append(inTheWay, pod)
		}
	}
	return inTheWay
}
