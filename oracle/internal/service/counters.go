package service

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// counters record decisions. Their labels hold only known classes and fixed
// words, so that no caller can make up new series.
type counters struct {
	grants, grantedMachines, refusals, intendedRefusals metric.Int64Counter
	gauges                                              metric.Registration
}

func (s *Service) instrument(meter metric.Meter) error {
	var errs [5]error
	c := &s.counters
	c.grants, errs[0] = meter.Int64Counter("headroom.grants", metric.WithDescription("Reservations granted."))
	c.grantedMachines, errs[1] = meter.Int64Counter("headroom.granted.machines", metric.WithDescription("Machines granted."))
	c.refusals, errs[2] = meter.Int64Counter("headroom.refusals", metric.WithDescription("Reservations refused, by reason."))
	c.intendedRefusals, errs[3] = meter.Int64Counter("headroom.intended.refusals", metric.WithDescription("Those of the refusals that the terms intend."))
	c.gauges, errs[4] = registerGauges(meter, s)
	return errors.Join(errs[:]...)
}

func (s *Service) countGrant(ctx context.Context, r model.Reservation) {
	labels := metric.WithAttributes(attribute.String("class", r.Class), attribute.String("kind", string(r.Kind)))
	s.counters.grants.Add(ctx, 1, labels)
	s.counters.grantedMachines.Add(ctx, int64(r.Count), labels)
	trace.SpanFromContext(ctx).SetAttributes(
		attribute.String("headroom.reservation", r.ID),
		attribute.String("headroom.class", r.Class),
		attribute.Int("headroom.count", r.Count),
	)
	s.opts.Log.DebugContext(ctx, "granted", "reservation", r.ID, "class", r.Class, "count", r.Count, "cluster", r.Cluster, "token", r.Owner)
}

// countRefusal gives the limit as the reason where there is one, else the code.
func (s *Service) countRefusal(ctx context.Context, refusal *model.Refusal, isIntended bool) {
	class, reason := "", string(refusal.Code)
	if refusal.Code == model.CodeNoRoom {
		class, reason = refusal.Fit.Class, string(refusal.Fit.LimitedBy)
	}
	labels := metric.WithAttributes(attribute.String("class", class), attribute.String("reason", reason))
	s.counters.refusals.Add(ctx, 1, labels)
	if isIntended {
		s.counters.intendedRefusals.Add(ctx, 1, labels)
	}
	trace.SpanFromContext(ctx).SetAttributes(attribute.String("headroom.refusal", reason))
	s.opts.Log.DebugContext(ctx, "refused", "reason", reason, "detail", refusal.Message)
}
