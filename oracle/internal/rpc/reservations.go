package rpc

import (
	"context"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/oracle/internal/access"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/service"
)

// The enums' values are the ledger's words, in upper case behind these.
const (
	kindPrefix  = "RESERVATION_KIND_"
	statePrefix = "RESERVATION_STATE_"
)

func (o *oracle) Reserve(ctx context.Context, request *pb.ReserveRequest) (*pb.ReserveResponse, error) {
	ttl, err := fromTTL(request.GetTtl())
	if err != nil {
		return nil, err
	}
	granted, err := o.service.Reserve(ctx, access.CallerFrom(ctx), model.Request{
		Kind:  model.Kind(fromEnum(request.GetKind(), kindPrefix)),
		Class: request.GetClass(), Cluster: request.GetCluster(), Names: request.GetNames(),
		Count: int(request.GetCount()), MinCount: int(request.GetMinCount()), TTL: ttl, Note: request.GetNote(),
	}, service.ReserveOptions{Key: request.GetIdempotencyKey(), DryRun: request.GetDryRun()})
	if err != nil {
		return nil, err
	}
	return &pb.ReserveResponse{
		Reservation:        toReservation(granted),
		Remaining:          durationpb.New(o.service.Remaining(granted)),
		ConfirmBeforeWrite: o.service.NeedsConfirming(granted),
	}, nil
}

func (o *oracle) GetReservation(ctx context.Context, request *pb.GetReservationRequest) (*pb.GetReservationResponse, error) {
	reservation, err := o.service.Reservation(ctx, request.GetId())
	if err != nil {
		return nil, err
	}
	return &pb.GetReservationResponse{Reservation: toReservation(reservation)}, nil
}

func (o *oracle) ListReservations(ctx context.Context, request *pb.ListReservationsRequest) (*pb.ListReservationsResponse, error) {
	list, err := o.service.Reservations(ctx, service.Filter{
		State: model.State(fromEnum(request.GetState(), statePrefix)), Cluster: request.GetCluster(), Limit: int(request.GetLimit()),
	})
	if err != nil {
		return nil, err
	}
	return &pb.ListReservationsResponse{Reservations: each(list, toReservation)}, nil
}

func (o *oracle) Release(ctx context.Context, request *pb.ReleaseRequest) (*pb.ReleaseResponse, error) {
	released, err := o.service.Release(ctx, access.CallerFrom(ctx), request.GetId())
	if err != nil {
		return nil, err
	}
	return &pb.ReleaseResponse{Reservation: toReservation(released)}, nil
}

func (o *oracle) Renew(ctx context.Context, request *pb.RenewRequest) (*pb.RenewResponse, error) {
	ttl, err := fromTTL(request.GetTtl())
	if err != nil {
		return nil, err
	}
	renewed, err := o.service.Renew(ctx, access.CallerFrom(ctx), request.GetId(), ttl)
	if err != nil {
		return nil, err
	}
	return &pb.RenewResponse{Reservation: toReservation(renewed)}, nil
}

// fromTTL refuses a written 0, which the service would take for "not given".
func fromTTL(ttl *durationpb.Duration) (time.Duration, error) {
	if ttl != nil && (!ttl.IsValid() || ttl.AsDuration() == 0) {
		return 0, model.Refuse(model.CodeInvalid, "ttl is zero or malformed: give %s to %s, or leave it out", model.MinTTL, model.MaxTTL)
	}
	return ttl.AsDuration(), nil
}

type enum interface {
	~int32
	String() string
}

// fromEnum returns the ledger's word for a value: none if it is unspecified,
// and its number, which the service refuses, if it is unknown.
func fromEnum[E enum](value E, prefix string) string {
	if value == 0 {
		return ""
	}
	return strings.ToLower(strings.TrimPrefix(value.String(), prefix))
}

func toReservation(r model.Reservation) *pb.Reservation {
	return &pb.Reservation{
		Id:    r.ID,
		Kind:  pb.ReservationKind(pb.ReservationKind_value[kindPrefix+strings.ToUpper(string(r.Kind))]),
		State: pb.ReservationState(pb.ReservationState_value[statePrefix+strings.ToUpper(string(r.State))]),
		Class: r.Class, Cluster: r.Cluster, Host: r.Host, Count: toCount(r.Count), Names: r.Names,
		Shape: toShape(r.Shape), Note: r.Note, Nodes: r.Nodes, MustPin: r.MustPin, Owner: r.Owner,
		CreatedAt: toTime(r.CreatedAt), ExpiresAt: toTime(r.ExpiresAt), EndedAt: toTime(r.EndedAt),
	}
}
