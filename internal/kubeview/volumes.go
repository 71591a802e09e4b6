package kubeview

import corev1 "k8s.io/api/core/v1"

// ClaimedVolumes returns those of a pod's volumes that a PersistentVolumeClaim provides.
func ClaimedVolumes(pod *corev1.Pod) (claimed []corev1.Volume) {
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim != nil || volume.Ephemeral != nil {
			claimed = append(claimed, volume)
		}
	}
	return claimed
}
