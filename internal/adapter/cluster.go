package adapter

import (
	"context"
	"log/slog"
	"maps"

	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/handover"
	"github.com/headroom-oracle/headroom/internal/kubeview"
	"github.com/headroom-oracle/headroom/internal/oraclefeed"
	"github.com/headroom-oracle/headroom/internal/predictor"
	"github.com/headroom-oracle/headroom/internal/replace"
)

// Cluster is all that an adapter needs to serve one cluster.
type Cluster struct {
	*fleet.Cluster
	// Kube is nil if the adapter has no access to the cluster's Kubernetes.
	Kube  *kubeview.View
	Waits Waits
	Log   *slog.Logger

	// These do nothing until the adapter runs or calls them.
	Predictor   *predictor.Predictor
	Handover    *handover.Handover
	Replacer    *replace.Replacer
	WaitingPods *WaitingPods
	Demand      *Demand

	feed *oraclefeed.Feed
}

// Room answers from memory. Nothing fits while the oracle is away or the cluster cannot be changed.
func (c *Cluster) Room(class string) oraclefeed.Room {
	return c.feed.Latest().Room(class).BlockedBy(c.CannotGrow())
}

// RoomResized is Room for a shape. It may have to ask the oracle.
func (c *Cluster) RoomResized(ctx context.Context, resized oraclefeed.Resized) oraclefeed.Room {
	return c.feed.RoomResized(ctx, resized).BlockedBy(c.CannotGrow())
}

// HostSize is a host's logical cores and all its memory, as last heard. They are zero if they are not known.
func (c *Cluster) HostSize(name string) (cores, memory int64) { return c.feed.Latest().HostSize(name) }

// Warm is how many machines of each class the adapter is to keep, beside those in the user's own sets.
// It outlasts a restart of the oracle, but not a long absence. The caller may change the map.
func (c *Cluster) Warm() map[string]int {
	if c.GrowthHalted() != nil {
		return map[string]int{}
	}
	warm := c.feed.Latest().Warm(c.Waits.WarmGrace)
	for _, set := range c.Blueprints.WorkerSets() {
		warm[set.Class] -= set.Count
	}
	maps.DeleteFunc(warm, func(_ string, count int) bool { return count <= 0 })
	return warm
}

// OracleAway says why the oracle's answers are not current, or is nil.
func (c *Cluster) OracleAway() error { return c.feed.Latest().Away }

// HasHeardOracle says whether the oracle has answered since the adapter started.
func (c *Cluster) HasHeardOracle() bool { return c.feed.HasAnswered() }
