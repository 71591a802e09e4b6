package longhornsim

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// detachTime is how long an engine stays on its node after the volume's last pod has gone.
const detachTime = time.Second

type volume struct {
	// replicas names the nodes that hold a healthy replica.
	replicas []string
	// engine names the node to which the volume is attached, or is empty.
	engine   string
	lastUsed time.Time
}

// follow moves the engine to the node that uses the volume. It must be detached from the last one first.
func (v *volume) follow(user string) {
	switch {
	case user != "" && (v.engine == "" || v.engine == user):
		v.engine, v.lastUsed = user, time.Now()
	case time.Since(v.lastUsed) > detachTime:
		v.engine = ""
	}
}

// AddVolume makes a volume with a healthy replica on each of the nodes, and a bound claim of its name in the default namespace.
func (l *Longhorn) AddVolume(ctx context.Context, name string, replicaNodes ...string) error {
	l.mu.Lock()
	l.volumes[name] = &volume{replicas: replicaNodes}
	l.mu.Unlock()

	size := corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
	modes := []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	_, err := l.client.CoreV1().PersistentVolumes().Create(ctx, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PersistentVolumeSpec{Capacity: size, AccessModes: modes, PersistentVolumeSource: corev1.PersistentVolumeSource{
			CSI: &corev1.CSIPersistentVolumeSource{Driver: "driver.longhorn.io", VolumeHandle: name},
		}},
	}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	_, err = l.client.CoreV1().PersistentVolumeClaims(metav1.NamespaceDefault).Create(ctx, &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{"pv.kubernetes.io/bind-completed": "yes"}},
		Spec:       corev1.PersistentVolumeClaimSpec{VolumeName: name, AccessModes: modes, Resources: corev1.VolumeResourceRequirements{Requests: size}},
	}, metav1.CreateOptions{})
	return err
}

// AttachedTo names the node that runs a volume's engine, or is empty.
func (l *Longhorn) AttachedTo(name string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.volumes[name].engine
}
