package rpc

import (
	"context"

	pb "github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/oracle/internal/access"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

func (o *oracle) SetDemand(ctx context.Context, request *pb.SetDemandRequest) (*pb.SetDemandResponse, error) {
	report, err := o.service.SetDemand(access.CallerFrom(ctx), request.GetCluster(), fromDemand(request.GetDemand()))
	if err != nil {
		return nil, err
	}
	return &pb.SetDemandResponse{ReplacementKept: report.KeptReplacement() != nil, ReplacementObstacle: report.ReplacementObstacle}, nil
}

func fromDemand(d *pb.Demand) model.Demand {
	return model.Demand{
		Machines: fromCounts(d.GetMachines()), Pods: fromCounts(d.GetPods()), Replacement: fromReplacement(d.GetReplacement()),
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
		Machines: toCounts(report.Machines), Replacement: toReplacement(report.Replacement),
		Shapes: each(report.Shapes, func(s model.ShapeDemand) *pb.ShapeDemand {
			return &pb.ShapeDemand{Host: s.Host, Shape: toShape(s.Shape), Count: toCount(s.Count)}
		}),
	}
}

func fromReplacement(r *pb.Replacement) *model.Replacement {
	if r == nil {
		return nil
	}
	return &model.Replacement{Set: r.GetSet(), Class: r.GetClass(), Host: r.GetHost(), Shape: fromShape(r.GetShape())}
}

func toReplacement(r *model.Replacement) *pb.Replacement {
	switch {
	case r == nil:
		return nil
	case r.Class != "":
		return &pb.Replacement{Set: r.Set, Class: r.Class}
	default:
		return &pb.Replacement{Set: r.Set, Host: r.Host, Shape: toShape(r.Shape)}
	}
}
