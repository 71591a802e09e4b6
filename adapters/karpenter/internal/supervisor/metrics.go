package supervisor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	dto "github.com/prometheus/client_model/go"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"google.golang.org/protobuf/proto"
)

// RegisterMetrics adds the state of each cluster to the meter.
func (s *Supervisor) RegisterMetrics(meter metric.Meter) error {
	_, stateErr := meter.Int64ObservableGauge("headroom.adapter.cluster.state",
		metric.WithDescription("1 for each cluster that asks to be served, with its state and the reason."),
		s.forEachCluster(func(r row, o metric.Int64Observer) {
			o.Observe(1, metric.WithAttributes(
				attribute.String("cluster", r.name), attribute.String("state", string(r.State)), attribute.String("reason", fmt.Sprintf("%.200s", r.Reason))))
		}))
	_, restartsErr := meter.Int64ObservableCounter("headroom.adapter.cluster.restarts",
		metric.WithDescription("Times that a cluster's process was started again."),
		s.forEachCluster(func(r row, o metric.Int64Observer) {
			o.Observe(r.restarts, metric.WithAttributes(attribute.String("cluster", r.name)))
		}))
	return errors.Join(stateErr, restartsErr)
}

func (s *Supervisor) forEachCluster(observe func(row, metric.Int64Observer)) metric.Int64ObservableOption {
	return metric.WithInt64Callback(func(_ context.Context, o metric.Int64Observer) error {
		for _, r := range s.overview().rows {
			observe(r, o)
		}
		return nil
	})
}

// Gather implements prometheus.Gatherer for what the children last reported. Each metric names its cluster.
// A family comes once for each child, and prometheus.Gatherers joins them.
func (s *Supervisor) Gather() (families []*dto.MetricFamily, err error) {
	for _, r := range s.overview().rows {
		for _, encoded := range r.Metrics {
			family := &dto.MetricFamily{}
			if err := proto.Unmarshal(encoded, family); err != nil {
				return nil, fmt.Errorf("read the metrics of cluster %s: %w", r.name, err)
			}
			for _, m := range family.GetMetric() {
				if !slices.ContainsFunc(m.GetLabel(), func(label *dto.LabelPair) bool { return label.GetName() == "cluster" }) {
					m.Label = append(m.Label, &dto.LabelPair{Name: new("cluster"), Value: new(r.name)})
				}
			}
			families = append(families, family)
		}
	}
	return families, nil
}
