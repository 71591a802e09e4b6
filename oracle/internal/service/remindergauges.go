package service

import (
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/headroom-oracle/headroom/internal/credential"
	"github.com/headroom-oracle/headroom/oracle/internal/roster"
)

// reminderGauges report the credentials and the adapters.
type reminderGauges struct {
	expiry, expiring, refused, heard, silent metric.Float64ObservableGauge
}

func newReminderGauges(gauge func(name, unit, description string) metric.Float64ObservableGauge) reminderGauges {
	return reminderGauges{
		expiry:   gauge("headroom.credential.expiry.timestamp", "s", "When a key or certificate expires."),
		expiring: gauge("headroom.credential.expiring", "", "1 once it is time to renew a key or certificate."),
		refused:  gauge("headroom.credential.refused", "", "1 while the newest value of a key, token or certificate is not in use."),
		heard:    gauge("headroom.adapter.heard.timestamp", "s", "When a cluster's adapter was last heard."),
		silent:   gauge("headroom.adapter.silent", "", "1 while a cluster's adapter is missed."),
	}
}

func (g reminderGauges) observe(o metric.Observer, credentials []credential.InUse, adapters []roster.Adapter, now time.Time) {
	for _, c := range credentials {
		clusters := c.Clusters
		if len(clusters) == 0 {
			clusters = []string{""}
		}
		for _, cluster := range clusters {
			labels := metric.WithAttributes(attribute.String("credential", c.Name), attribute.String("holder", c.Holder),
				attribute.String("host", c.Host), attribute.String("cluster", cluster))
			o.ObserveFloat64(g.refused, oneIf(c.Refused != ""), labels)
			if !c.Ends.IsZero() {
				o.ObserveFloat64(g.expiry, float64(c.Ends.Unix()), labels)
				o.ObserveFloat64(g.expiring, oneIf(c.IsDue(now)), labels)
			}
		}
	}
	for _, a := range adapters {
		cluster := attribute.String("cluster", a.Cluster)
		o.ObserveFloat64(g.silent, oneIf(a.State == roster.Silent), metric.WithAttributes(cluster))
		if !a.HeardAt.IsZero() {
			o.ObserveFloat64(g.heard, float64(a.HeardAt.Unix()),
				metric.WithAttributes(cluster, attribute.String("kind", a.Kind), attribute.String("version", a.Version)))
		}
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
