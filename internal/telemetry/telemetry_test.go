package telemetry

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/propagation"
	metricspb "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	tracepb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	resourcepb "go.opentelemetry.io/proto/otlp/resource/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
)

// receiver is a collector for both protocols on one port. It notes each span
// and metric as "PROTOCOL SERVICE NAME".
type receiver struct {
	url  string
	mu   sync.Mutex
	seen []string
}

func (r *receiver) note(via string, service *resourcepb.Resource, name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, attr := range service.GetAttributes() {
		if attr.GetKey() == "service.name" {
			r.seen = append(r.seen, via+" "+attr.GetValue().GetStringValue()+" "+name)
		}
	}
}

type traceService struct {
	tracepb.UnimplementedTraceServiceServer
	*receiver
	via string
}

func (s traceService) Export(_ context.Context, req *tracepb.ExportTraceServiceRequest) (*tracepb.ExportTraceServiceResponse, error) {
	for _, spans := range req.GetResourceSpans() {
		s.note(s.via, spans.GetResource(), spans.GetScopeSpans()[0].GetSpans()[0].GetName())
	}
	return &tracepb.ExportTraceServiceResponse{}, nil
}

type metricsService struct {
	metricspb.UnimplementedMetricsServiceServer
	*receiver
	via string
}

func (s metricsService) Export(_ context.Context, req *metricspb.ExportMetricsServiceRequest) (*metricspb.ExportMetricsServiceResponse, error) {
	for _, metrics := range req.GetResourceMetrics() {
		s.note(s.via, metrics.GetResource(), metrics.GetScopeMetrics()[0].GetMetrics()[0].GetName())
	}
	return &metricspb.ExportMetricsServiceResponse{}, nil
}

func startReceiver(t *testing.T) *receiver {
	t.Helper()
	r := &receiver{}
	rpc := grpc.NewServer()
	tracepb.RegisterTraceServiceServer(rpc, traceService{receiver: r, via: "grpc"})
	metricspb.RegisterMetricsServiceServer(rpc, metricsService{receiver: r, via: "grpc"})
	decode := func(req *http.Request, into proto.Message) {
		body, err := io.ReadAll(req.Body)
		assert.NoError(t, err)
		assert.NoError(t, proto.Unmarshal(body, into))
	}
	mux := http.NewServeMux()
	mux.Handle("/", rpc)
	mux.HandleFunc("/v1/traces", func(_ http.ResponseWriter, req *http.Request) {
		var export tracepb.ExportTraceServiceRequest
		decode(req, &export)
		_, _ = traceService{receiver: r, via: "http"}.Export(req.Context(), &export)
	})
	mux.HandleFunc("/v1/metrics", func(_ http.ResponseWriter, req *http.Request) {
		var export metricspb.ExportMetricsServiceRequest
		decode(req, &export)
		_, _ = metricsService{receiver: r, via: "http"}.Export(req.Context(), &export)
	})
	server := httptest.NewUnstartedServer(mux)
	server.Config.Protocols = &http.Protocols{}
	server.Config.Protocols.SetHTTP1(true)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Start()
	t.Cleanup(server.Close)
	r.url = server.URL
	return r
}

// setVariables makes the NAME=value pairs the only OTEL_* variables.
func setVariables(t *testing.T, pairs string) {
	t.Helper()
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "OTEL_") {
			t.Setenv(name, "")
		}
	}
	for pair := range strings.FieldsSeq(pairs) {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
}

func start(t *testing.T) (*Telemetry, error) {
	t.Helper()
	return Start(t.Context(), "prog", "v1", slog.New(slog.NewTextHandler(t.Output(), nil)))
}

func TestVariablesChooseWhatIsPushed(t *testing.T) {
	const endpoint = "OTEL_EXPORTER_OTLP_ENDPOINT=URL "
	for variables, want := range map[string][]string{
		"":       nil,
		endpoint: {"http prog work", "http prog grants"},
		endpoint + "OTEL_EXPORTER_OTLP_PROTOCOL=GRPC":         {"grpc prog work", "grpc prog grants"},
		endpoint + "OTEL_EXPORTER_OTLP_METRICS_PROTOCOL=grpc": {"http prog work", "grpc prog grants"},
		endpoint + "OTEL_SERVICE_NAME=lab":                    {"http lab work", "http lab grants"},
		endpoint + "OTEL_TRACES_EXPORTER=none":                {"http prog grants"},
		endpoint + "OTEL_METRICS_EXPORTER=none":               {"http prog work"},
		endpoint + "OTEL_METRICS_EXPORTER=prometheus":         {"http prog work"},
		endpoint + "OTEL_METRICS_EXPORTER=prometheus,otlp":    {"http prog work", "http prog grants"},
		endpoint + "OTEL_SDK_DISABLED=True":                   nil,
		"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=URL/v1/traces":    {"http prog work"},
	} {
		t.Run(variables, func(t *testing.T) {
			collector := startReceiver(t)
			setVariables(t, strings.ReplaceAll(variables, "URL", collector.url))
			telemetry, err := start(t)
			require.NoError(t, err)

			_, span := otel.Tracer("test").Start(t.Context(), "work")
			span.End()
			grants, err := otel.Meter("test").Int64Counter("grants")
			require.NoError(t, err)
			grants.Add(t.Context(), 3)

			page := assert.HTTPBody(telemetry.Handler().ServeHTTP, http.MethodGet, "/metrics", nil)
			assert.Contains(t, page, "go_goroutines")
			assert.Contains(t, page, "process_cpu_seconds_total")
			assert.Equal(t, !strings.Contains(variables, "DISABLED"), strings.Contains(page, "grants_total 3"), page)

			require.NoError(t, telemetry.Shutdown(t.Context()))
			collector.mu.Lock()
			defer collector.mu.Unlock()
			assert.ElementsMatch(t, want, collector.seen)
		})
	}
}

func TestPushNeedsAnEndpointOrAnExporter(t *testing.T) {
	got, err := readSettings(func(name string) string {
		return map[string]string{"OTEL_TRACES_EXPORTER": "otlp", "OTEL_EXPORTER_OTLP_PROTOCOL": "grpc"}[name]
	})
	require.NoError(t, err)
	assert.Equal(t, protocolGRPC, got.traces)
	assert.Equal(t, protocolNone, got.metrics)
}

func TestUnsupportedValuesNameTheVariableAndTheFix(t *testing.T) {
	for variables, want := range map[string]string{
		"OTEL_TRACES_EXPORTER=zipkin":   `OTEL_TRACES_EXPORTER: "zipkin" is not supported: use otlp or none`,
		"OTEL_METRICS_EXPORTER=console": "use otlp or prometheus or none",
		"OTEL_SDK_DISABLED=1":           "use true or false",
		"OTEL_PROPAGATORS=b3":           "use tracecontext or baggage or none",
		"OTEL_RESOURCE_ATTRIBUTES=lab":  "OTEL_RESOURCE_ATTRIBUTES must be key=value pairs",

		"OTEL_EXPORTER_OTLP_ENDPOINT=user:hunter2@localhost:1":            "OTEL_EXPORTER_OTLP_ENDPOINT is no URL",
		"OTEL_TRACES_EXPORTER=otlp OTEL_EXPORTER_OTLP_PROTOCOL=http/json": "use grpc or http/protobuf",
	} {
		t.Run(variables, func(t *testing.T) {
			setVariables(t, variables)
			_, err := start(t)
			require.ErrorContains(t, err, want)
			assert.NotContains(t, err.Error(), "hunter2")
		})
	}
}

func TestTraceContextIsPassedOn(t *testing.T) {
	const parent = "00-0123456789abcdef0123456789abcdef-0123456789abcdef-01"
	for variables, want := range map[string]string{"": parent, "OTEL_PROPAGATORS=none": ""} {
		setVariables(t, variables)
		telemetry, err := start(t)
		require.NoError(t, err)
		propagator, out := otel.GetTextMapPropagator(), propagation.MapCarrier{}
		propagator.Inject(propagator.Extract(t.Context(), propagation.MapCarrier{"traceparent": parent}), out)
		assert.Equal(t, want, out["traceparent"])
		require.NoError(t, telemetry.Shutdown(t.Context()))
	}
}
