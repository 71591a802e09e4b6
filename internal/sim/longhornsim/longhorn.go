// Package longhornsim stands in for Longhorn's manager, as far as a drain can tell. It runs against a real API server.
//
// Each worker gets an instance manager: a pod that serves the node's volumes and replicas, under a disruption budget of its own.
// The stand-in has Longhorn's default settings, among them the drain policy block-if-contains-last-replica.
// It keeps replicas in memory, and rebuilds none.
package longhornsim

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/headroom-oracle/headroom/internal/sleep"
)

// Namespace holds the instance managers and their budgets.
const Namespace = "longhorn-system"

const syncInterval = 250 * time.Millisecond

// Longhorn is the stand-in for one cluster. It is safe for concurrent use.
type Longhorn struct {
	client kubernetes.Interface

	mu      sync.Mutex
	volumes map[string]*volume
}

// Install creates Longhorn's namespace. Nothing else happens until Run is called.
func Install(ctx context.Context, client kubernetes.Interface) (*Longhorn, error) {
	_, err := client.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: Namespace}}, metav1.CreateOptions{})
	return &Longhorn{client: client, volumes: map[string]*volume{}}, err
}

// Run follows the cluster until ctx ends.
func (l *Longhorn) Run(ctx context.Context) {
	for sleep.For(ctx, syncInterval) {
		_ = l.sync(ctx) // The next round tries again.
	}
}

func (l *Longhorn) sync(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	now, err := readCluster(ctx, l.client)
	if err != nil {
		return err
	}
	for name, v := range l.volumes {
		v.follow(now.userOf(name))
	}
	for name := range now.workers {
		if err := l.syncManager(ctx, now, name); err != nil {
			return err
		}
	}
	return l.deleteStrayBudgets(ctx, now)
}
