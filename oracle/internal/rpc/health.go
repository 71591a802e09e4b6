package rpc

import (
	"context"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/oracle/internal/service"
)

// health answers as /healthz does for the empty service name, and as /readyz
// does for the oracle's.
type health struct {
	healthv1.UnimplementedHealthServer
	service *service.Service
}

func (h *health) Check(_ context.Context, request *healthv1.HealthCheckRequest) (*healthv1.HealthCheckResponse, error) {
	state := h.stateOf(request.GetService())
	if state == healthv1.HealthCheckResponse_SERVICE_UNKNOWN {
		return nil, status.Errorf(codes.NotFound, "no such service: ask for none, or for %s", headroomv1.Oracle_ServiceDesc.ServiceName)
	}
	return &healthv1.HealthCheckResponse{Status: state}, nil
}

func (h *health) Watch(request *healthv1.HealthCheckRequest, stream grpc.ServerStreamingServer[healthv1.HealthCheckResponse]) error {
	sent := healthv1.HealthCheckResponse_UNKNOWN
	return follow(stream.Context(), h.service.Changed, func() error {
		state := h.stateOf(request.GetService())
		if state == sent {
			return nil
		}
		sent = state
		return stream.Send(&healthv1.HealthCheckResponse{Status: state})
	})
}

func (h *health) stateOf(name string) healthv1.HealthCheckResponse_ServingStatus {
	switch {
	case name == "":
		return healthv1.HealthCheckResponse_SERVING
	case name != headroomv1.Oracle_ServiceDesc.ServiceName:
		return healthv1.HealthCheckResponse_SERVICE_UNKNOWN
	case h.service.Ready() != nil:
		return healthv1.HealthCheckResponse_NOT_SERVING
	default:
		return healthv1.HealthCheckResponse_SERVING
	}
}
