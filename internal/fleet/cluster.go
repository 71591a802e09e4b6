package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"

	"github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/internal/identity"
	"github.com/headroom-oracle/headroom/internal/kubeview"
	"github.com/headroom-oracle/headroom/internal/omniconn"
	"github.com/headroom-oracle/headroom/internal/oraclefeed"
)

// ErrLocked is wrapped by Cluster.Blocked while someone has locked the cluster in Omni.
var ErrLocked = errors.New("is locked in Omni")

// ClusterOptions describe one cluster of a fleet.
type ClusterOptions struct {
	// Name is the cluster's name in Omni.
	Name   string
	Oracle headroomv1.OracleClient
	Feed   *oraclefeed.Feed
	// Kube is nil for an adapter without access to the cluster's Kubernetes.
	Kube *kubeview.View
	// TrustNodeNames lets a Node's name alone show that it is one of the cluster's machines.
	TrustNodeNames bool
}

// Cluster is one cluster of the fleet. It decides whether anything may be written, and its
// parts do the work. All of them are safe for concurrent use.
type Cluster struct {
	Names      Names
	Machines   *Inventory
	Blueprints Blueprints
	Origins    Origins
	Creator    Creator
	Remover    Remover
	Sets       SetEditor
	Memo       Memo
	Orphans    *Orphans
	Identity   *identity.Check

	name      string
	fleet     *Fleet
	oracle    headroomv1.OracleClient
	feed      *oraclefeed.Feed
	kube      *kubeview.View
	log       *slog.Logger
	ownership ownership
	notes     *notes

	mu sync.Mutex
	// wanted is when each generated class was last asked for.
	wanted map[string]time.Time
	// halted says why the adapter adds no machine, or is nil.
	halted error
}

// AddCluster must be called before Run.
func (f *Fleet) AddCluster(opts ClusterOptions) *Cluster {
	c := &Cluster{
		Names:    Names{opts.Name},
		Orphans:  &Orphans{},
		Identity: identity.New(opts.Name, roster{f}, opts.Kube, opts.TrustNodeNames),

		name:      opts.Name,
		fleet:     f,
		oracle:    opts.Oracle,
		feed:      opts.Feed,
		kube:      opts.Kube,
		log:       f.opts.Log.With("cluster", opts.Name),
		ownership: ownership{owner: f.opts.Owner, cluster: opts.Name, mirror: &f.mirror},
		notes:     newNotes(f.mirror.sets),
		wanted:    map[string]time.Time{},
	}
	patches := layers{cluster: opts.Name, mirror: &f.mirror}
	c.Machines = newInventory(c)
	c.Blueprints = Blueprints{cluster: opts.Name, mirror: &f.mirror, layers: patches, feed: opts.Feed}
	c.Origins = Origins{fleet: f, layers: patches}
	c.Creator, c.Remover, c.Sets, c.Memo = Creator{c}, Remover{c}, SetEditor{c}, Memo{c}

	f.mu.Lock()
	defer f.mu.Unlock()
	f.clusters = append(f.clusters, c)
	return c
}

// Name is the cluster's name in Omni.
func (c *Cluster) Name() string { return c.name }

// Annotation reads an annotation of the Cluster in Omni. It is empty if there is none.
func (c *Cluster) Annotation(key string) string {
	cluster, _ := c.fleet.mirror.clusters.Get(c.name)
	return cluster.annotations[key]
}

// Fleet is the fleet that the cluster is part of.
func (c *Cluster) Fleet() *Fleet { return c.fleet }

// Current says why the list of machines may be short, or may not be this Kubernetes's. Otherwise it is nil.
// An Omni without the cluster may be the wrong one, or half restored.
func (c *Cluster) Current() error {
	if err := c.fleet.Current(); err != nil {
		return err
	}
	if cluster, ok := c.fleet.mirror.clusters.Get(c.name); !ok || cluster.tearingDown {
		return fmt.Errorf("there is no cluster %q in Omni, or it is being deleted: check the name with `omnictl get clusters`", c.name)
	}
	return c.Identity.Doubt()
}

// Blocked says why the cluster cannot be changed now, or is nil.
func (c *Cluster) Blocked() error {
	_, err := c.writer()
	return err
}

// writer is the only way to a connection on which to change the cluster.
func (c *Cluster) writer() (*omniconn.Conn, error) {
	conn, err := c.fleet.writer()
	if err = cmp.Or(err, c.Current()); err != nil {
		return nil, err
	}
	if c.IsLocked() {
		return nil, fmt.Errorf("cluster %s %w: run `omnictl cluster unlock %[1]s` to let it scale", c.name, ErrLocked)
	}
	return conn, nil
}

// IsLocked says whether someone has locked the cluster in Omni.
func (c *Cluster) IsLocked() bool {
	cluster, _ := c.fleet.mirror.clusters.Get(c.name)
	return has(cluster.annotations, omni.ClusterLocked)
}
