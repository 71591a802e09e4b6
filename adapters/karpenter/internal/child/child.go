// Package child serves one cluster on the supervisor's orders: it moves in, runs Karpenter
// while no other autoscaler does, and moves out when the annotation has gone and nothing of ours is left.
//
// It tries little twice. When it cannot go on, it says why and ends, and the supervisor starts it again.
package child

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/protobuf/proto"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/footprint"
	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/link"
	"github.com/headroom-oracle/headroom/internal/adapter"
	"github.com/headroom-oracle/headroom/internal/omniconn"
	"github.com/headroom-oracle/headroom/internal/sleep"
)

const (
	lookInterval = 3 * time.Second
	// callTimeout bounds each step, so that a cluster which hangs is reported as unreachable.
	callTimeout = 20 * time.Second
)

// Attach is called once before Karpenter starts.
type Attach func(context.Context, manager.Manager, *adapter.Cluster) error

// Options describe a child.
type Options struct {
	Adapter adapter.Options
	// Cluster has no Kube yet.
	Cluster adapter.Access
	// Supervisor tells the supervisor from any other.
	Supervisor string
	// Karpenter runs Karpenter until ctx ends. It is called at most once.
	Karpenter func(ctx context.Context, access *rest.Config, attach Attach) error
	Metrics   prometheus.Gatherer
	Orders    io.Reader
	Reports   io.Writer
	// Abort ends the process at once.
	Abort func()
}

type child struct {
	Options
	log  *slog.Logger
	omni footprint.Writer

	mu     sync.Mutex
	order  link.Order
	status link.Status
	// cluster is nil until Karpenter is about to start.
	cluster *adapter.Cluster
}

// ending is an error that says in which state the child ends.
type ending link.Status

func (e ending) Error() string { return e.Reason }

// Run serves the cluster until ctx or the orders end, or until it cannot go on. Its last report says why.
func Run(ctx context.Context, opts Options) error {
	c := &child{Options: opts, log: opts.Adapter.Log, omni: footprint.Writer{Dial: opts.Adapter.Dial}}
	orders := json.NewDecoder(opts.Orders)
	if err := orders.Decode(&c.order); err != nil {
		return fmt.Errorf("there is no order from a supervisor: start the adapter with --config alone (%w)", err)
	}
	// The libraries would log each failed call, which the state says once.
	ctx, stop := context.WithCancel(logr.NewContext(ctx, logr.Discard()))
	defer stop()
	go func() {
		c.follow(orders)
		stop()
		// With the supervisor gone, nobody else would end a child that hangs.
		time.AfterFunc(link.StopTimeout, opts.Abort)
	}()
	c.report(link.Status{State: link.Starting})
	go func() {
		for sleep.For(ctx, link.Heartbeat) {
			c.mu.Lock()
			c.send()
			c.mu.Unlock()
		}
	}()

	live := c.serve
	if opts.Adapter.Observe {
		live = c.observe
	}
	err := live(ctx)
	if end, ok := errors.AsType[ending](err); ok && ctx.Err() == nil {
		c.report(link.Status(end))
	} else if err != nil && ctx.Err() == nil {
		c.report(link.Status{State: link.Failed, Reason: err.Error()})
	}
	return nil
}

func (c *child) follow(orders *json.Decoder) {
	for {
		var order link.Order
		if orders.Decode(&order) != nil {
			return
		}
		c.mu.Lock()
		c.order = order
		c.steer()
		c.mu.Unlock()
	}
}

// adopt puts the cluster under the orders, before anything can be added to it.
func (c *child) adopt(cluster *adapter.Cluster) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cluster = cluster
	c.steer()
}

// steer needs the lock. It waits for no call, so growth stops as soon as the order comes.
func (c *child) steer() {
	switch {
	case c.cluster == nil:
	case c.order.Wanted:
		c.cluster.HaltGrowth(nil)
	default:
		c.cluster.HaltGrowth(errors.New(whyNotWanted(c.order)))
	}
}

func whyNotWanted(order link.Order) string {
	if order.Mistake != "" {
		return order.Mistake
	}
	return fmt.Sprintf(`cluster %s does not have the annotation %s: "true" in Omni`, order.Name, omniconn.AnnotationAutoscale)
}

func (c *child) latestOrder() link.Order {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.order
}

func (c *child) report(status link.Status) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if status != c.status {
		c.status = status
		c.send()
	}
}

// send needs the lock. If it fails, the supervisor has gone, and the orders end too.
func (c *child) send() {
	report := link.Report{Status: c.status}
	// An error still leaves the metrics that could be gathered.
	families, _ := c.Metrics.Gather()
	for _, family := range families {
		if encoded, err := proto.Marshal(family); err == nil && strings.HasPrefix(family.GetName(), "headroom_") {
			report.Metrics = append(report.Metrics, encoded)
		}
	}
	_ = json.NewEncoder(c.Reports).Encode(report)
}
