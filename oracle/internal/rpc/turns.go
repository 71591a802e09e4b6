package rpc

import (
	"cmp"
	"context"

	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/oracle/internal/access"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

func (o *oracle) GetShare(_ context.Context, request *pb.GetShareRequest) (*pb.GetShareResponse, error) {
	if request.GetCluster() == "" {
		return nil, model.Refuse(model.CodeInvalid, "cluster is missing: name one")
	}
	return &pb.GetShareResponse{Share: toShare(o.service.Share(request.GetCluster())), Adapter: o.adapterOf(request.GetCluster())}, nil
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
		err = o.service.RecordRefusal(access.CallerFrom(ctx), request.GetCluster(), e)
	}
	if err != nil {
		return nil, err
	}
	return &pb.ExplainResponse{Fit: toFit(e.Fit), Summary: e.Summary}, nil
}

func toShare(s model.Share) *pb.Share {
	share := &pb.Share{
		Cluster: s.Cluster, Guarantee: toCounts(s.Guarantee), Limit: toCounts(s.Limit), Warm: toCounts(s.Warm),
		Reclaim: s.Reclaim.Any(), ReclaimFor: each(s.Reclaim.Reasons, func(r model.Reason) string { return string(r) }),
		Priority: toCount(s.Priority), Lend: s.Lend, Demand: toDemand(s.Demand),
	}
	for _, debt := range s.Debts {
		// Released adapters pay every debt that is listed while reclaim is set.
		if debt.Enforced || !share.GetReclaim() {
			share.Debts = append(share.Debts, toDebt(debt))
		}
	}
	return share
}

func toDebt(d model.Debt) *pb.Debt {
	return &pb.Debt{
		Host: d.Host, Reason: string(d.Reason), Purpose: d.Purpose, Creditors: d.Creditors,
		By: toTime(d.By), Overdue: d.Overdue, Remaining: durationpb.New(d.Remaining),
		Machines: each(d.Machines, toMachine), Staying: each(d.Staying, toMachine),
	}
}
