package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"k8s.io/client-go/kubernetes"

	"github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/internal/omniconn"
)

var errLocked = errors.New("is locked in Omni")

// Cluster is one cluster's part of the fleet. It is safe for concurrent use.
type Cluster struct {
	name   string
	fleet  *Fleet
	oracle headroomv1.OracleClient
	kube   kubernetes.Interface
	room   *room
	log    *slog.Logger
	// reclaimer and options are the adapter's, and may be nil.
	reclaimer Reclaimer
	options   func(context.Context) []Option

	identity identity

	mu sync.Mutex
	// written and removed hold our own changes until the mirror shows them.
	written map[string]set
	removed map[string]bool
	// registered holds the sets whose Node an autoscaler has shown, each with its request at the time.
	registered map[string]string
	// wanted is when each generated class was last asked for.
	wanted map[string]time.Time
	// missedSince is when the autoscaler began to miss each set's Node, and lastSighting when it last showed one of this cluster.
	missedSince  map[string]time.Time
	lastSighting time.Time
	orphans      orphanNote
	// unwatched is Machine.unwatched, by set.
	unwatched map[string]time.Duration
	// stuck and handingOver are what the last round of upkeep found, by set.
	stuck, handingOver map[string]bool
}

// AddCluster must be called before Run. kube may be nil.
func (f *Fleet) AddCluster(name string, oracle headroomv1.OracleClient, kube kubernetes.Interface) *Cluster {
	c := &Cluster{
		name: name, fleet: f, oracle: oracle, kube: kube, room: newRoom(name, oracle), log: f.opts.Log.With("cluster", name),
		written: map[string]set{}, removed: map[string]bool{}, registered: map[string]string{}, wanted: map[string]time.Time{},
		missedSince: map[string]time.Time{}, unwatched: map[string]time.Duration{},
	}
	c.identity.firstLook, c.identity.shown = make(chan struct{}), map[string]showing{}
	if kube != nil {
		c.identity.doubt = fmt.Errorf("it is not known yet that this Kubernetes is Omni's cluster %s", name)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.clusters = append(f.clusters, c)
	return c
}

// Name is the cluster's name in Omni.
func (c *Cluster) Name() string { return c.name }

// Fleet is the fleet that the cluster is part of.
func (c *Cluster) Fleet() *Fleet { return c.fleet }

// Blocked says why the cluster cannot be changed now, or is nil.
func (c *Cluster) Blocked() error {
	_, err := c.writer()
	return err
}

// Current says why Machines may not be this Kubernetes's, or may be short. Otherwise it is nil.
// An Omni without the cluster may be the wrong one, or half restored.
func (c *Cluster) Current() error {
	if err := c.fleet.Current(); err != nil {
		return err
	}
	if cluster, ok := c.fleet.mirror.clusters.Get(c.name); !ok || cluster.tearingDown {
		return fmt.Errorf("there is no cluster %q in Omni, or it is being deleted: check the name with `omnictl get clusters`", c.name)
	}
	return c.checkIdentity()
}

func (c *Cluster) writer() (*omniconn.Conn, error) {
	conn, err := c.fleet.writer()
	if err = cmp.Or(err, c.Current()); err != nil {
		return nil, err
	}
	if cluster, _ := c.fleet.mirror.clusters.Get(c.name); has(cluster.annotations, omni.ClusterLocked) {
		return nil, fmt.Errorf("cluster %s %w: run `omnictl cluster unlock %[1]s` to let it scale", c.name, errLocked)
	}
	return conn, nil
}
