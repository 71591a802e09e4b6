package rpc

import (
	"cmp"
	"context"

	pb "github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/oracle/internal/access"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

func (o *oracle) GetShare(_ context.Context, request *pb.GetShareRequest) (*pb.GetShareResponse, error) {
	if request.GetCluster() == "" {
		return nil, model.Refuse(model.CodeInvalid, "cluster is missing: name one")
	}
	return &pb.GetShareResponse{Share: toShare(o.service.Share(request.GetCluster()))}, nil
}

func (o *oracle) Explain(ctx context.Context, request *pb.ExplainRequest) (*pb.ExplainResponse, error) {
	var e model.Explanation
	err := o.explaining.Run(ctx, func() (err error) {
		if request.GetShape() != nil {
			e, err = o.service.ExplainShape(request.GetHost(), fromShape(request.GetShape()), request.GetCluster())
		} else {
			e, err = o.service.Explain(request.GetClass(), request.GetCluster(), int(cmp.Or(request.GetCount(), 1)))
		}
		return err
	})
	if err == nil && request.GetPodsWait() && e.Fit.Fits < e.Count {
		err = o.service.RecordRefusal(access.CallerFrom(ctx), request.GetCluster(), e.Fit, e.Summary)
	}
	if err != nil {
		return nil, err
	}
	return &pb.ExplainResponse{Fit: toFit(e.Fit), Summary: e.Summary}, nil
}

func toShare(s model.Share) *pb.Share {
	counts := func(byClass map[string]int) map[string]int32 {
		converted := map[string]int32{}
		for class, count := range byClass {
			converted[class] = toCount(count)
		}
		return converted
	}
	return &pb.Share{
		Cluster: s.Cluster, Reclaim: s.Reclaim.Any(), Guarantee: counts(s.Guarantee), Limit: counts(s.Limit), Warm: counts(s.Warm),
		Debts: each(s.Debts, func(d model.Debt) *pb.Debt {
			return &pb.Debt{Host: d.Host, Creditors: d.Creditors, By: toTime(d.By), Overdue: d.Overdue, Machines: each(d.Machines, toMachine)}
		}),
	}
}
