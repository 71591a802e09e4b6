package apitest

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/propagation"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	pb "github.com/headroom-oracle/headroom/api/headroomv1"
)

func TestTracesRunOnIntoTheOracle(t *testing.T) {
	recorder := tracetest.NewSpanRecorder()
	otel.SetTracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder)))
	otel.SetTextMapPropagator(propagation.TraceContext{})
	t.Cleanup(func() { otel.SetTracerProvider(noop.NewTracerProvider()) })

	o := start(t, setup{})
	ctx, caller := otel.Tracer("test").Start(t.Context(), "caller")
	defer caller.End()
	_, err := o.overGRPC("").GetClass(ctx, &pb.GetClassRequest{Class: "small"})
	assert.NoError(t, err)
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	o.send("", "GET", "/v1/capacity/small", "", "traceparent", carrier.Get("traceparent"))

	for _, name := range []string{"headroom.v1.Oracle/GetClass", "GET /v1/capacity/{class}"} {
		assert.Eventually(t, func() bool {
			return slices.ContainsFunc(recorder.Ended(), func(span sdktrace.ReadOnlySpan) bool {
				return span.Name() == name && span.SpanKind() == trace.SpanKindServer &&
					span.SpanContext().TraceID() == caller.SpanContext().TraceID()
			})
		}, patience, 10*time.Millisecond, name)
	}
}
