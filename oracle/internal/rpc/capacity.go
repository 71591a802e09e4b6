package rpc

import (
	"context"

	"google.golang.org/grpc"

	pb "github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/oracle/internal/service"
)

// oracle implements headroom.v1.Oracle. Its errors are refusals, which the
// guard turns into statuses.
type oracle struct {
	pb.UnimplementedOracleServer
	service *service.Service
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
	return follow(stream.Context(), o.service.Changed, func() error {
		message := &pb.WatchResponse{Capacity: toCapacity(o.service.Capacity(request.GetCluster()))}
		if request.GetCluster() != "" {
			message.Share = toShare(o.service.Share(request.GetCluster()))
		}
		if err := o.service.Leading(); err != nil {
			return err
		}
		return stream.Send(message)
	})
}
