package rpc

import (
	"context"

	pb "github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/oracle/internal/access"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

func (o *oracle) SetDemand(ctx context.Context, request *pb.SetDemandRequest) (*pb.SetDemandResponse, error) {
	if _, err := o.service.SetDemand(access.CallerFrom(ctx), request.GetCluster(), fromDemand(request.GetDemand())); err != nil {
		return nil, err
	}
	return &pb.SetDemandResponse{}, nil
}

func fromDemand(d *pb.Demand) model.Demand {
	return model.Demand{
		Machines: fromCounts(d.GetMachines()), Pods: fromCounts(d.GetPods()),
		Shapes: each(d.GetShapes(), func(s *pb.ShapeDemand) model.ShapeDemand {
			return model.ShapeDemand{Host: s.GetHost(), Shape: fromShape(s.GetShape()), Count: int(s.GetCount())}
		}),
	}
}

// toDemand is nil where no report stands.
func toDemand(report model.DemandReport) *pb.Demand {
	if report.Ends.IsZero() {
		return nil
	}
	return &pb.Demand{
		Machines: toCounts(report.Machines),
		Shapes: each(report.Shapes, func(s model.ShapeDemand) *pb.ShapeDemand {
			return &pb.ShapeDemand{Host: s.Host, Shape: toShape(s.Shape), Count: toCount(s.Count)}
		}),
	}
}
