package kubeview

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// GoesWithItsNode holds for a pod that belongs to one node. No drain evicts it, and no node is added for it.
func GoesWithItsNode(pod *corev1.Pod) bool {
	_, isStatic := pod.Annotations[corev1.MirrorPodAnnotationKey]
	return isStatic || IsDaemon(pod) || IsInstanceManager(pod)
}

// IsDaemon holds for the pod of a DaemonSet.
func IsDaemon(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && owner.Kind == "DaemonSet"
}

// IsInstanceManager holds for the pod that serves a node's Longhorn volumes and replicas. It never ends by itself.
func IsInstanceManager(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && owner.Kind == "InstanceManager" && strings.HasPrefix(owner.APIVersion, "longhorn.io/")
}

// ClaimedVolumes returns those of a pod's volumes that a PersistentVolumeClaim provides.
func ClaimedVolumes(pod *corev1.Pod) (claimed []corev1.Volume) {
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim != nil || volume.Ephemeral != nil {
			claimed = append(claimed, volume)
		}
	}
	return claimed
}
