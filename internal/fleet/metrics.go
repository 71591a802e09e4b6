package fleet

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
)

const scope = "github.com/headroom-oracle/headroom/internal/fleet"

type counters struct{ created, removed metric.Int64Counter }

func registerMetrics(f *Fleet) (counters, error) {
	meter := otel.Meter(scope)
	created, createdErr := meter.Int64Counter("headroom.adapter.created", metric.WithDescription("Machines added."))
	removed, removedErr := meter.Int64Counter("headroom.adapter.removed", metric.WithDescription("Machines removed."))
	_, machinesErr := meter.Int64ObservableGauge("headroom.adapter.machines",
		metric.WithDescription("The adapter's machines, by state."), forEachCluster(f, observeMachines))
	_, blockedErr := meter.Int64ObservableGauge("headroom.adapter.blocked",
		metric.WithDescription("1 while Omni or the oracle keeps a cluster from growing."), forEachCluster(f, observeBlocked))
	return counters{created, removed}, errors.Join(createdErr, removedErr, machinesErr, blockedErr)
}

func forEachCluster(f *Fleet, observe func(*Cluster, metric.Int64Observer)) metric.Int64ObservableOption {
	return metric.WithInt64Callback(func(_ context.Context, o metric.Int64Observer) error {
		f.mu.RLock()
		clusters := f.clusters
		f.mu.RUnlock()
		for _, c := range clusters {
			observe(c, o)
		}
		return nil
	})
}

func observeMachines(c *Cluster, o metric.Int64Observer) {
	type row struct {
		group string
		state State
	}
	counts := map[row]int64{}
	for _, m := range c.Machines.List() {
		counts[row{m.Group, m.State()}]++
	}
	for r, count := range counts {
		o.Observe(count, ofGroup(c.name, r.group), metric.WithAttributes(attribute.String("state", string(r.state))))
	}
}

func observeBlocked(c *Cluster, o metric.Int64Observer) {
	for by, err := range map[string]error{"omni": c.Blocked(), "oracle": c.feed.Latest().Away} {
		var blocked int64
		if err != nil {
			blocked = 1
		}
		o.Observe(blocked, metric.WithAttributes(attribute.String("cluster", c.name), attribute.String("by", by)))
	}
}

func ofGroup(cluster, group string) metric.MeasurementOption {
	return metric.WithAttributes(attribute.String("cluster", cluster), attribute.String("group", group))
}
