package rpc

import (
	"context"

	"google.golang.org/grpc"

	pb "github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/oracle/internal/access"
	"github.com/headroom-oracle/headroom/oracle/internal/admission"
	"github.com/headroom-oracle/headroom/oracle/internal/roster"
	"github.com/headroom-oracle/headroom/oracle/internal/service"
)

// oracle implements headroom.v1.Oracle. Its errors are refusals, which the
// guard turns into statuses.
type oracle struct {
	pb.UnimplementedOracleServer
	service    *service.Service
	explaining admission.Lane
}

func (o *oracle) GetCapacity(_ context.Context, request *pb.GetCapacityRequest) (*pb.GetCapacityResponse, error) {
	return &pb.GetCapacityResponse{Capacity: toCapacity(o.service.Capacity(request.GetCluster()))}, nil
}

func (o *oracle) GetClass(_ context.Context, request *pb.GetClassRequest) (*pb.GetClassResponse, error) {
	fit, err := o.service.Class(request.GetClass(), request.GetCluster())
	if err != nil {
		return nil, err
	}
	return &pb.GetClassResponse{Fit: toFit(fit)}, nil
}

func (o *oracle) GetFit(_ context.Context, request *pb.GetFitRequest) (*pb.GetFitResponse, error) {
	fit, err := o.service.Fit(request.GetHost(), fromShape(request.GetShape()), request.GetCluster())
	if err != nil {
		return nil, err
	}
	return &pb.GetFitResponse{Fit: toFit(fit)}, nil
}

func (o *oracle) ListMachines(context.Context, *pb.ListMachinesRequest) (*pb.ListMachinesResponse, error) {
	return &pb.ListMachinesResponse{Machines: each(o.service.Machines(), toMachine)}, nil
}

func (o *oracle) Watch(request *pb.WatchRequest, stream grpc.ServerStreamingServer[pb.WatchResponse]) error {
	updates := o.service.Stream(request.GetCluster())
	var update service.Update
	next := func() <-chan struct{} {
		update = updates.Next()
		return update.Outdated
	}
	isAdapter := isFromReleasedAdapter(stream.Context(), request.GetCluster())
	return follow(stream.Context(), next, func() error {
		if isAdapter {
			// A watch goes on whatever the roster makes of it.
			_ = o.service.HearAdapter(access.CallerFrom(stream.Context()), request.GetCluster(), roster.Report{})
		}
		message := &pb.WatchResponse{Capacity: toCapacity(update.Capacity)}
		if request.GetCluster() != "" {
			message.Share = toShare(update.Share)
		}
		if err := o.service.Leading(); err != nil {
			return err
		}
		return stream.Send(message)
	})
}
