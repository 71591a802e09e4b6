package e2e

import (
	"context"
	"net"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metricsv1 "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	tracev1 "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	resourcev1 "go.opentelemetry.io/proto/otlp/resource/v1"
	"google.golang.org/grpc"

	"github.com/headroom-oracle/headroom/test/harness"
)

// collector is an OTLP receiver. It keeps "service name" by trace ID, and metrics under "".
type collector struct {
	mu   sync.Mutex
	seen map[string][]string
}

func (c *collector) add(key string, from *resourcev1.Resource, name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, attribute := range from.GetAttributes() {
		if attribute.GetKey() == "service.name" {
			c.seen[key] = append(c.seen[key], attribute.GetValue().GetStringValue()+" "+name)
		}
	}
}

type traces struct {
	tracev1.UnimplementedTraceServiceServer
	*collector
}

func (c traces) Export(_ context.Context, in *tracev1.ExportTraceServiceRequest) (*tracev1.ExportTraceServiceResponse, error) {
	for _, batch := range in.GetResourceSpans() {
		for _, scope := range batch.GetScopeSpans() {
			for _, span := range scope.GetSpans() {
				c.add(string(span.GetTraceId()), batch.GetResource(), span.GetName())
			}
		}
	}
	return &tracev1.ExportTraceServiceResponse{}, nil
}

type metrics struct {
	metricsv1.UnimplementedMetricsServiceServer
	*collector
}

func (c metrics) Export(_ context.Context, in *metricsv1.ExportMetricsServiceRequest) (*metricsv1.ExportMetricsServiceResponse, error) {
	for _, batch := range in.GetResourceMetrics() {
		for _, scope := range batch.GetScopeMetrics() {
			for _, metric := range scope.GetMetrics() {
				c.add("", batch.GetResource(), metric.GetName())
			}
		}
	}
	return &metricsv1.ExportMetricsServiceResponse{}, nil
}

func TestOneTraceRunsFromTheAdapterIntoTheOracle(t *testing.T) {
	t.Parallel()
	received, server := &collector{seen: map[string][]string{}}, grpc.NewServer()
	tracev1.RegisterTraceServiceServer(server, traces{collector: received})
	metricsv1.RegisterMetricsServiceServer(server, metrics{collector: received})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	env := []string{"OTEL_EXPORTER_OTLP_ENDPOINT=http://" + listener.Addr().String(), "OTEL_EXPORTER_OTLP_PROTOCOL=grpc", "OTEL_METRIC_EXPORT_INTERVAL=200"}
	site := harness.StartSite(t, 64, env...)
	site.AddCluster("batch")
	a := startAdapter(t, site, "batch", workers, adapterOptions{env: env})

	require.NoError(t, a.grow("workers", 1))
	harness.Eventually(t, func(c *assert.CollectT) {
		received.mu.Lock()
		defer received.mu.Unlock()
		assert.Subset(c, received.seen[""], []string{"headroom headroom.fits", "headroom headroom.grants", "headroom-cluster-autoscaler headroom.adapter.created"})
	})
	require.Zero(t, a.Terminate())
	require.Zero(t, site.Oracle.Terminate())
	server.GracefulStop()
	var growth []string
	for _, spans := range received.seen {
		if slices.Contains(spans, "headroom-cluster-autoscaler fleet.Create") {
			growth = spans
		}
	}
	assert.Subset(t, growth, []string{
		"headroom-cluster-autoscaler clusterautoscaler.cloudprovider.v1.externalgrpc.CloudProvider/NodeGroupIncreaseSize",
		"headroom headroom.v1.Oracle/Reserve",
	})
}
