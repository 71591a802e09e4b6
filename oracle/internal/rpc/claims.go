package rpc

import (
	"cmp"
	"context"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/oracle/internal/access"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/service"
)

func (o *oracle) CreateClaim(ctx context.Context, request *pb.CreateClaimRequest) (*pb.CreateClaimResponse, error) {
	ttl, ttlErr := fromTTL(request.GetTtl())
	from, fromErr := momentText("from", request.GetFrom())
	until, untilErr := momentText("until", request.GetUntil())
	if err := cmp.Or(ttlErr, fromErr, untilErr); err != nil {
		return nil, err
	}
	claim, err := o.service.CreateClaim(ctx, access.CallerFrom(ctx), service.ClaimRequest{
		Cluster: request.GetCluster(), Class: request.GetClass(), Count: int(request.GetCount()),
		Host: request.GetHost(), Node: request.GetNode(), Memory: model.Bytes(request.GetMemory()),
		From: from, Until: until, TTL: ttl, Note: request.GetNote(),
	}, service.ReserveOptions{Key: request.GetIdempotencyKey(), DryRun: request.GetDryRun()})
	if err != nil {
		return nil, err
	}
	return &pb.CreateClaimResponse{Claim: toClaim(claim)}, nil
}

func (o *oracle) GetClaim(ctx context.Context, request *pb.GetClaimRequest) (*pb.GetClaimResponse, error) {
	var claim service.Claim
	err := o.explaining.Run(ctx, func() (err error) {
		claim, err = o.service.Claim(request.GetId())
		return err
	})
	if err != nil {
		return nil, err
	}
	return &pb.GetClaimResponse{Claim: toClaim(claim)}, nil
}

func (o *oracle) ListClaims(ctx context.Context, _ *pb.ListClaimsRequest) (*pb.ListClaimsResponse, error) {
	var claims []service.Claim
	err := o.explaining.Run(ctx, func() error {
		claims = o.service.Claims()
		return nil
	})
	if err != nil {
		return nil, err
	}
	return &pb.ListClaimsResponse{Claims: each(claims, toClaim)}, nil
}

func (o *oracle) DeleteClaim(ctx context.Context, request *pb.DeleteClaimRequest) (*pb.DeleteClaimResponse, error) {
	claim, err := o.service.EndClaim(ctx, access.CallerFrom(ctx), request.GetId())
	if err != nil {
		return nil, err
	}
	return &pb.DeleteClaimResponse{Claim: toClaim(claim)}, nil
}

// momentText writes a time as the service reads it. One that is not given is empty.
func momentText(field string, moment *timestamppb.Timestamp) (string, error) {
	switch {
	case moment == nil:
		return "", nil
	case !moment.IsValid():
		return "", model.Refuse(model.CodeInvalid, "%s is malformed: give a valid timestamp, or leave it out", field)
	}
	return moment.AsTime().Format(time.RFC3339Nano), nil
}

func toClaim(c service.Claim) *pb.Claim {
	return &pb.Claim{
		Id: c.ID, State: string(c.State), Met: c.IsMet(),
		Cluster: c.Cluster, Class: c.Class, Count: toCount(c.Count), Host: c.Host, Node: c.Node, Memory: int64(c.Memory),
		From: toTime(c.From), Until: toTime(c.Until), Timezone: c.Timezone, Note: c.Note, Owner: c.Owner,
		CreatedAt: toTime(c.CreatedAt), MetAt: toTime(c.MetAt), EndedAt: toTime(c.EndedAt),
		Waiting: c.Waiting, Drains: each(c.Drains, toMachine), Warnings: c.Warnings,
	}
}
