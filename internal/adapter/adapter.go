// Package adapter is what both adapters share above the fleet: the settings of their files,
// the wiring of each cluster's parts, the report of its demand, and the Events that tell waiting pods why.
//
// No part calls an adapter. An adapter's own loops pass in what only it knows, and act on what comes back.
package adapter

import (
	"context"
	"log/slog"
	"sync"

	"k8s.io/client-go/kubernetes"

	"github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/handover"
	"github.com/headroom-oracle/headroom/internal/kubeview"
	"github.com/headroom-oracle/headroom/internal/omniconn"
	"github.com/headroom-oracle/headroom/internal/oraclefeed"
	"github.com/headroom-oracle/headroom/internal/predictor"
	"github.com/headroom-oracle/headroom/internal/replace"
)

// Options describe one adapter process.
type Options struct {
	// Owner names the adapter. It touches only what carries this name.
	Owner string
	// Dial is called for each new connection to Omni.
	Dial     func() (*omniconn.Conn, error)
	Timeouts Timeouts
	// Observe logs what would be done, and writes nothing.
	Observe bool
	Log     *slog.Logger
}

// AsOperator is the Dial for a real Omni.
func AsOperator(config omniconn.Config) func() (*omniconn.Conn, error) {
	return func() (*omniconn.Conn, error) { return omniconn.Dial(config, omniconn.Operator) }
}

// Access is how an adapter reaches one cluster.
type Access struct {
	// Name is the cluster's name in Omni.
	Name   string
	Oracle headroomv1.OracleClient
	// Kube is nil if the adapter has no access to the cluster's Kubernetes.
	Kube kubernetes.Interface
	// TrustNodeNames is for control planes whose UUIDs differ from their IDs in Omni.
	TrustNodeNames bool
}

// Adapter holds the clusters that one process serves.
type Adapter struct {
	Fleet *fleet.Fleet

	waits    Waits
	log      *slog.Logger
	clusters []*Cluster
}

// New makes no connection. Add the clusters, then call Run.
func New(opts Options) (*Adapter, error) {
	waits := opts.Timeouts.waits()
	machines, err := fleet.New(fleet.Options{Owner: opts.Owner, Dial: opts.Dial, Waits: waits.Fleet, Observe: opts.Observe, Log: opts.Log})
	if err != nil {
		return nil, err
	}
	return &Adapter{Fleet: machines, waits: waits, log: opts.Log}, nil
}

// AddCluster must be called before Run.
func (a *Adapter) AddCluster(access Access) *Cluster {
	c := &Cluster{Waits: a.waits, Log: a.log.With("cluster", access.Name), feed: oraclefeed.New(access.Name, access.Oracle)}
	if access.Kube != nil {
		c.Kube = kubeview.New(access.Kube, c.Log)
	}
	c.Cluster = a.Fleet.AddCluster(fleet.ClusterOptions{
		Name:           access.Name,
		Oracle:         access.Oracle,
		Feed:           c.feed,
		Kube:           c.Kube,
		TrustNodeNames: access.TrustNodeNames,
	})
	c.Predictor = predictor.New(c.Cluster, c.Kube, a.waits.Fleet, c.Log)
	c.Handover = handover.New(c.Cluster, c.feed, c.Kube, a.waits.Handover, c.Log)
	c.Replacer = replace.New(replace.Parts{
		Cluster: c.Cluster, Feed: c.feed, Handover: c.Handover, Kube: c.Kube,
		AddSurroundings: (&surroundings{cluster: c}).addTo, Waits: a.waits.Replace, Log: c.Log,
	})
	c.WaitingPods = newWaitingPods(c)
	c.Demand = newDemand(c)
	a.clusters = append(a.clusters, c)
	return c
}

// Run follows Omni, the oracle and each cluster's Kubernetes, and looks after the machines, until ctx ends.
func (a *Adapter) Run(ctx context.Context) {
	var running sync.WaitGroup
	for _, c := range a.clusters {
		if c.Kube == nil {
			c.Log.Info("there is no access to Kubernetes, so waiting pods get no Event, no demand is reported and no machine is handed over: give a kubeconfig, or inCluster, or accessFromOmni")
		} else {
			running.Go(func() { c.Kube.Run(ctx) })
		}
		running.Go(func() { c.feed.Run(ctx, c.Log) })
	}
	a.Fleet.Run(ctx)
	running.Wait()
}
