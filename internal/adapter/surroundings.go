package adapter

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/headroom-oracle/headroom/internal/demand"
)

// surroundings reads the DaemonSets and volumes, which matter only while pods wait. So they are listed then, and not watched.
type surroundings struct {
	cluster *Cluster

	daemons              []corev1.PodTemplateSpec
	storage              demand.Storage
	daemonsAt, storageAt time.Time
	// explained says that the log has named the rights that are missing.
	explained bool
}

// addTo leaves out what the adapter has no right to list.
func (s *surroundings) addTo(ctx context.Context, cluster *demand.Cluster) error {
	err := s.refresh(ctx, &s.daemonsAt, s.listDaemons)
	if slices.ContainsFunc(cluster.Waiting, demand.NeedsStorage) {
		err = errors.Join(err, s.refresh(ctx, &s.storageAt, s.listStorage))
	}
	cluster.Daemons, cluster.Storage = s.daemons, s.storage
	return err
}

// refresh lists at most in every other round.
func (s *surroundings) refresh(ctx context.Context, listedAt *time.Time, list func(context.Context) error) error {
	if time.Since(*listedAt) < 2*s.cluster.Waits.DemandCheck {
		return nil
	}
	err := list(ctx)
	if err != nil && !apierrors.IsForbidden(err) {
		return err
	}
	if err != nil && !s.explained {
		s.explained = true
		s.cluster.Log.InfoContext(ctx, "the adapter may not list DaemonSets or volumes, so its demand leaves out DaemonSets and pods with volumes: "+
			"give it the role that the chart has")
	}
	*listedAt = time.Now()
	return nil
}

// fromCache lets the API server answer from its memory.
var fromCache = metav1.ListOptions{ResourceVersion: "0"}

func (s *surroundings) listDaemons(ctx context.Context) error {
	s.daemons = nil
	list, err := s.cluster.Kube.Client.AppsV1().DaemonSets("").List(ctx, fromCache)
	if err != nil {
		return fmt.Errorf("list DaemonSets: %w", err)
	}
	for _, set := range list.Items {
		s.daemons = append(s.daemons, set.Spec.Template)
	}
	return nil
}

func (s *surroundings) listStorage(ctx context.Context) error {
	s.storage = demand.Storage{
		Claims:  map[types.NamespacedName]*corev1.PersistentVolumeClaim{},
		Volumes: map[string]*corev1.PersistentVolume{},
		Classes: map[string]*storagev1.StorageClass{},
	}
	client := s.cluster.Kube.Client
	claims, err := client.CoreV1().PersistentVolumeClaims("").List(ctx, fromCache)
	if err != nil {
		return fmt.Errorf("list PersistentVolumeClaims: %w", err)
	}
	for _, claim := range claims.Items {
		s.storage.Claims[types.NamespacedName{Namespace: claim.Namespace, Name: claim.Name}] = &claim
	}
	volumes, err := client.CoreV1().PersistentVolumes().List(ctx, fromCache)
	if err != nil {
		return fmt.Errorf("list PersistentVolumes: %w", err)
	}
	for _, volume := range volumes.Items {
		s.storage.Volumes[volume.Name] = &volume
	}
	classes, err := client.StorageV1().StorageClasses().List(ctx, fromCache)
	if err != nil {
		return fmt.Errorf("list StorageClasses: %w", err)
	}
	for _, class := range classes.Items {
		s.storage.Classes[class.Name] = &class
	}
	return nil
}
