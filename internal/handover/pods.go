package handover

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"
)

// The annotations by which a user protects a node or a pod. Those of both autoscalers count, whichever runs.
const (
	annotationDoNotDisrupt      = "karpenter.sh/do-not-disrupt"
	annotationScaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	annotationSafeToEvict       = "cluster-autoscaler.kubernetes.io/safe-to-evict"
)

// endingGrace is how long after its grace period a deleted pod should be gone.
const endingGrace = time.Minute

// doNotDisrupt says which of a node and its pods the user has protected, or is empty.
func doNotDisrupt(node *corev1.Node, pods []*corev1.Pod) string {
	if isOn(node.Annotations[annotationDoNotDisrupt]) || isOn(node.Annotations[annotationScaleDownDisabled]) {
		return "its node is marked not to be disrupted"
	}
	for _, pod := range pods {
		protected := isOn(pod.Annotations[annotationDoNotDisrupt]) || isFalse(pod.Annotations[annotationSafeToEvict])
		if protected && !isEnding(pod) {
			return fmt.Sprintf("pod %s/%s is marked not to be disrupted", pod.Namespace, pod.Name)
		}
	}
	return ""
}

// isOn errs on the side of keeping: Karpenter's annotation may also be a duration.
func isOn(value string) bool { return value != "" && !isFalse(value) }

func isFalse(value string) bool { return strings.EqualFold(value, "false") }

// runsUntilStopped is false for a pod that ends when its work is done, such as a Job's.
func runsUntilStopped(pod *corev1.Pod) bool {
	return pod.Spec.RestartPolicy != corev1.RestartPolicyNever && pod.Spec.RestartPolicy != corev1.RestartPolicyOnFailure
}

func isEnding(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil }

// shouldHaveEnded holds for a pod that a finalizer keeps, or whose end no kubelet confirms.
func shouldHaveEnded(pod *corev1.Pod) bool {
	return isEnding(pod) && time.Since(pod.DeletionTimestamp.Time) > endingGrace
}

// mayOutlastDrain says why evicting a pod may not get it off its node in time, or is empty.
func mayOutlastDrain(pod *corev1.Pod) string {
	grace := pod.Spec.TerminationGracePeriodSeconds
	switch {
	case toleratesCordon(pod):
		return fmt.Sprintf("pod %s/%s tolerates the cordon, and may come back", pod.Namespace, pod.Name)
	case grace != nil && float64(*grace) >= drainTimeout.Seconds():
		return fmt.Sprintf("pod %s/%s may take longer to end than a drain waits", pod.Namespace, pod.Name)
	}
	return ""
}

// toleratesCordon holds for a pod whose replacement could start on the same node.
func toleratesCordon(pod *corev1.Pod) bool {
	taint := &corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}
	return scheduling.TolerationsTolerateTaint(klog.Background(), pod.Spec.Tolerations, taint, false)
}

func filter[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(one T) bool { return !keep(one) })
}
