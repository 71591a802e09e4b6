// Package telemetry sets up OpenTelemetry for a Headroom program: metrics for
// Prometheus to scrape, and traces and metrics pushed over OTLP when the
// standard OTEL_* variables ask for that.
package telemetry

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	otelprometheus "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/metric"
	metricnoop "go.opentelemetry.io/otel/metric/noop"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	tracenoop "go.opentelemetry.io/otel/trace/noop"
	"golang.org/x/sync/errgroup"
)

// Telemetry owns a program's providers.
type Telemetry struct {
	registry  *prometheus.Registry
	log       *slog.Logger
	meters    metric.MeterProvider
	tracers   trace.TracerProvider
	shutdowns []func(context.Context) error
}

// Start sets the global providers, propagator and error handler. A collector
// that cannot be reached is no error: failed exports go to log.
func Start(ctx context.Context, name, version string, log *slog.Logger) (*Telemetry, error) {
	settings, err := readSettings(os.Getenv)
	if err != nil {
		return nil, err
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) {
		log.Warn("telemetry failed", "error", err)
	}))

	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	t := &Telemetry{
		registry: registry,
		log:      log,
		meters:   metricnoop.NewMeterProvider(),
		tracers:  tracenoop.NewTracerProvider(),
	}
	if !settings.disabled {
		service, err := describeService(ctx, name, version)
		if err != nil {
			return nil, err
		}
		err = errors.Join(t.startMetrics(ctx, settings.metrics, service, registry), t.startTraces(ctx, settings.traces, service))
		if err != nil {
			return nil, errors.Join(err, t.Shutdown(ctx))
		}
	}
	otel.SetMeterProvider(t.meters)
	otel.SetTracerProvider(t.tracers)
	otel.SetTextMapPropagator(settings.propagator)
	return t, nil
}

// Handler serves the metrics in Prometheus's format. With OTEL_SDK_DISABLED
// it has only those of the Go runtime and the process.
// It adds those of any other gatherers.
func (t *Telemetry) Handler(others ...prometheus.Gatherer) http.Handler {
	return promhttp.HandlerFor(append(prometheus.Gatherers{t.registry}, others...), promhttp.HandlerOpts{
		ErrorLog:      slog.NewLogLogger(t.log.Handler(), slog.LevelWarn),
		ErrorHandling: promhttp.ContinueOnError,
	})
}

// Gatherer reads the program's own metrics.
func (t *Telemetry) Gatherer() prometheus.Gatherer { return t.registry }

// Tracing says whether spans are exported.
func (t *Telemetry) Tracing() bool {
	_, exports := t.tracers.(*sdktrace.TracerProvider)
	return exports
}

// Shutdown sends what is still buffered, until ctx ends.
func (t *Telemetry) Shutdown(ctx context.Context) error {
	// Side by side, so that one slow collector does not use up the other's time.
	var group errgroup.Group
	for _, shutdown := range t.shutdowns {
		group.Go(func() error { return shutdown(ctx) })
	}
	return group.Wait()
}

// describeService names the program in all that it exports.
func describeService(ctx context.Context, name, version string) (*resource.Resource, error) {
	service, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", name), attribute.String("service.version", version)),
		resource.WithTelemetrySDK(),
		resource.WithFromEnv(), // Last, so that the variables win.
	)
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES must be key=value pairs with commas between them: %w", err)
	}
	return service, nil
}

func (t *Telemetry) startMetrics(ctx context.Context, push protocol, service *resource.Resource, registry prometheus.Registerer) error {
	scraped, err := otelprometheus.New(otelprometheus.WithRegisterer(registry), otelprometheus.WithoutScopeInfo())
	if err != nil {
		return fmt.Errorf("start the Prometheus exporter: %w", err)
	}
	options := []sdkmetric.Option{sdkmetric.WithResource(service), sdkmetric.WithReader(scraped)}
	if push != protocolNone {
		exporter, err := push.metricExporter(ctx)
		if err != nil {
			return fmt.Errorf("start the OTLP metric exporter, as the OTEL_EXPORTER_OTLP_* variables ask: %w", err)
		}
		options = append(options, sdkmetric.WithReader(sdkmetric.NewPeriodicReader(exporter)))
	}
	provider := sdkmetric.NewMeterProvider(options...)
	t.meters = provider
	t.shutdowns = append(t.shutdowns, provider.Shutdown)
	return nil
}

func (t *Telemetry) startTraces(ctx context.Context, push protocol, service *resource.Resource) error {
	if push == protocolNone {
		return nil
	}
	exporter, err := push.spanExporter(ctx)
	if err != nil {
		return fmt.Errorf("start the OTLP trace exporter, as the OTEL_EXPORTER_OTLP_* variables ask: %w", err)
	}
	provider := sdktrace.NewTracerProvider(sdktrace.WithResource(service), sdktrace.WithBatcher(exporter))
	t.tracers = provider
	t.shutdowns = append(t.shutdowns, provider.Shutdown)
	return nil
}

// Close is Shutdown for a program that is exiting: a silent collector delays it by flushTimeout at most.
func (t *Telemetry) Close(ctx context.Context, log *slog.Logger) {
	const flushTimeout = 5 * time.Second
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
	defer cancel()
	if err := t.Shutdown(ctx); err != nil {
		log.Warn("the last telemetry was not delivered", "error", err)
	}
}
