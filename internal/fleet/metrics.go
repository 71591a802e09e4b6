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

func (f *Fleet) instrument() error {
	var errs [4]error
	meter := otel.Meter(scope)
	f.counters.created, errs[0] = meter.Int64Counter("headroom.adapter.created", metric.WithDescription("Machines added."))
	f.counters.removed, errs[1] = meter.Int64Counter("headroom.adapter.removed", metric.WithDescription("Machines removed."))
	_, errs[2] = meter.Int64ObservableGauge("headroom.adapter.machines",
		metric.WithDescription("The adapter's machines, by state."), metric.WithInt64Callback(f.observeMachines))
	_, errs[3] = meter.Int64ObservableGauge("headroom.adapter.blocked",
		metric.WithDescription("1 while Omni or the oracle keeps a cluster from growing."), metric.WithInt64Callback(f.observeBlocked))
	return errors.Join(errs[:]...)
}

func (f *Fleet) observeMachines(_ context.Context, o metric.Int64Observer) error {
	for _, c := range f.everyCluster() {
		counts := map[[2]string]int64{}
		for _, machine := range c.Machines() {
			counts[[2]string{machine.Group, machine.state()}]++
		}
		for key, count := range counts {
			o.Observe(count, metric.WithAttributes(attribute.String("cluster", c.name), attribute.String("group", key[0]), attribute.String("state", key[1])))
		}
	}
	return nil
}

func (f *Fleet) observeBlocked(_ context.Context, o metric.Int64Observer) error {
	for _, c := range f.everyCluster() {
		c.room.mu.Lock()
		away := c.room.away
		c.room.mu.Unlock()
		for by, err := range map[string]error{"omni": c.Blocked(), "oracle": away} {
			var blocked int64
			if err != nil {
				blocked = 1
			}
			o.Observe(blocked, metric.WithAttributes(attribute.String("cluster", c.name), attribute.String("by", by)))
		}
	}
	return nil
}

func (f *Fleet) everyCluster() []*Cluster {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.clusters
}

func (m Machine) state() string {
	switch {
	case m.stuck:
		return "stuck"
	case m.Removing:
		return "removing"
	case m.Joined:
		return "joined"
	case m.Failure != "" || m.Overdue:
		return "stuck"
	default:
		return "starting"
	}
}

func (c *Cluster) count(ctx context.Context, counter metric.Int64Counter, group string, n int) {
	counter.Add(ctx, int64(n), metric.WithAttributes(attribute.String("cluster", c.name), attribute.String("group", group)))
}
