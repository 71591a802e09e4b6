package service_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/service"
	"github.com/headroom-oracle/headroom/oracle/internal/service/servicetest"
)

// collect returns each series by its name and labels.
func collect(t *testing.T, reader sdkmetric.Reader) map[string]float64 {
	var collected metricdata.ResourceMetrics
	require.NoError(t, reader.Collect(t.Context(), &collected))
	series := map[string]float64{}
	for _, m := range collected.ScopeMetrics[0].Metrics {
		switch data := m.Data.(type) {
		case metricdata.Gauge[float64]:
			for _, point := range data.DataPoints {
				series[m.Name+" "+point.Attributes.Encoded(attribute.DefaultEncoder())] = point.Value
			}
		case metricdata.Sum[int64]:
			for _, point := range data.DataPoints {
				series[m.Name+" "+point.Attributes.Encoded(attribute.DefaultEncoder())] = float64(point.Value)
			}
		}
	}
	return series
}

func TestMetricsShowDebtsDemandLendingAndClaims(t *testing.T) {
	const oneSmall = float64(4*model.GiB + 128*model.MiB)
	reader := sdkmetric.NewManualReader()
	rig := servicetest.New(t, servicetest.Options{
		Meter: sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader)).Meter("test"),
		Policy: model.Policy{Clusters: map[string]model.ClusterPolicy{
			"dev":   {Lend: true, Terms: model.Terms{Guarantee: map[string]int{"small": 5}}},
			"batch": {Reclaim: model.ReclaimAll(), Terms: model.Terms{Limit: map[string]int{"small": 9}}},
		}},
	})
	_, err := rig.Service.CreateClaim(t.Context(), claimant, service.ClaimRequest{Memory: model.GiB, TTL: time.Hour}, service.ReserveOptions{})
	require.NoError(t, err)
	_, err = rig.Service.SetDemand(claimant, "dev", model.Demand{})
	require.NoError(t, err)
	_, err = rig.Service.Reserve(t.Context(), claimant, model.Request{Class: "small", Cluster: "batch", Count: 9}, service.ReserveOptions{})
	require.NoError(t, err)
	_, err = rig.Service.Reserve(t.Context(), claimant, model.Request{Class: "small", Cluster: "batch", Count: 1}, service.ReserveOptions{})
	require.Error(t, err)
	_, err = rig.Service.SetDemand(claimant, "dev", model.Demand{Machines: map[string]int{"small": 3}})
	require.NoError(t, err)

	assert.Subset(t, collect(t, reader), map[string]float64{
		"headroom.owed.machines cluster=batch,host=nas,reason=guarantee":    2,
		"headroom.owed.memory cluster=batch,host=nas,reason=guarantee":      2 * oneSmall,
		"headroom.overdue.machines cluster=batch,host=nas,reason=guarantee": 2,
		"headroom.overdue.machines cluster=batch,host=nas,reason=host":      0,
		"headroom.demand.machines class=small,cluster=dev":                  3,
		"headroom.lent.memory cluster=dev,host=nas":                         2 * oneSmall,
		"headroom.claims kind=host,state=met":                               1,
		"headroom.claims kind=cluster,state=waiting":                        0,
		"headroom.claimed.memory host=nas":                                  float64(model.GiB),
		"headroom.refusals class=small,reason=share":                        1,
		"headroom.intended.refusals class=small,reason=share":               1,
	})
}
