package replace

import (
	"cmp"
	"context"
	"errors"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/headroom-oracle/headroom/internal/fleet"
)

const scope = "github.com/headroom-oracle/headroom/internal/replace"

func (r *Replacer) registerMetrics() error {
	meter := otel.Meter(scope)
	outdated, outdatedErr := meter.Int64ObservableGauge("headroom.adapter.outdated", metric.WithDescription("Outdated machines, by what has changed."))
	stages, stagesErr := meter.Int64ObservableGauge("headroom.adapter.replacement", metric.WithDescription("1 for the stage that a cluster's replacement is at."))
	if err := errors.Join(outdatedErr, stagesErr); err != nil {
		return err
	}
	cluster := attribute.String("cluster", r.parts.Cluster.Name())
	_, err := meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		for row, count := range r.countOutdated() {
			o.ObserveInt64(outdated, count, metric.WithAttributes(cluster, attribute.String("group", row.group), attribute.String("reason", string(row.cause))))
		}
		if p, known := r.current(); known {
			o.ObserveInt64(stages, 1, metric.WithAttributes(cluster, attribute.String("stage", cmp.Or(string(p.Stage), "idle"))))
		}
		return nil
	}, outdated, stages)
	return err
}

type outdatedRow struct {
	group string
	cause fleet.Cause
}

func (r *Replacer) countOutdated() map[outdatedRow]int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	counts := map[outdatedRow]int64{}
	for _, m := range r.outdated {
		counts[outdatedRow{m.group, m.Cause}]++
	}
	return counts
}
