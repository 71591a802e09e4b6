package apitest

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/headroom-oracle/headroom/api/client"
	pb "github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/api/restv1"
)

// restFace puts the REST client behind the gRPC interface, but for Watch.
// Replies are read strictly, so a field that only REST has fails the suite.
type restFace struct {
	pb.OracleClient
	rest *restv1.Client
}

func (o *oracle) overREST(token string) pb.OracleClient {
	rest, err := restv1.NewClient(o.rest.URL, restv1.WithHTTPClient(o.http(token)))
	require.NoError(o.t, err)
	return restFace{rest: rest}
}

func (f restFace) GetCapacity(ctx context.Context, r *pb.GetCapacityRequest, _ ...grpc.CallOption) (*pb.GetCapacityResponse, error) {
	return read(&pb.GetCapacityResponse{}, "capacity", func() (*http.Response, error) {
		return f.rest.GetCapacity(ctx, &restv1.GetCapacityParams{Cluster: unlessZero(r.Cluster)})
	})
}

func (f restFace) GetClass(ctx context.Context, r *pb.GetClassRequest, _ ...grpc.CallOption) (*pb.GetClassResponse, error) {
	return read(&pb.GetClassResponse{}, "fit", func() (*http.Response, error) {
		return f.rest.GetClass(ctx, r.Class, &restv1.GetClassParams{Cluster: unlessZero(r.Cluster)})
	})
}

func (f restFace) GetFit(ctx context.Context, r *pb.GetFitRequest, _ ...grpc.CallOption) (*pb.GetFitResponse, error) {
	params := restv1.GetFitParams{CPUs: r.Shape.Cpus, Memory: fmt.Sprint(r.Shape.Memory>>10, "Ki"), Host: unlessZero(r.Host)}
	var disks []string
	for _, disk := range r.Shape.Disks {
		disks = append(disks, fmt.Sprint(disk.Size>>10, "Ki"))
		params.Disk, params.Pool = &disks, unlessZero(disk.Pool)
	}
	return read(&pb.GetFitResponse{}, "fit", func() (*http.Response, error) { return f.rest.GetFit(ctx, &params) })
}

func (f restFace) ListMachines(ctx context.Context, _ *pb.ListMachinesRequest, _ ...grpc.CallOption) (*pb.ListMachinesResponse, error) {
	return read(&pb.ListMachinesResponse{}, "", func() (*http.Response, error) { return f.rest.ListMachines(ctx) })
}

func (f restFace) Reserve(ctx context.Context, r *pb.ReserveRequest, _ ...grpc.CallOption) (*pb.ReserveResponse, error) {
	return read(&pb.ReserveResponse{}, "reservation", func() (*http.Response, error) {
		return f.rest.Reserve(ctx,
			&restv1.ReserveParams{DryRun: unlessZero(r.DryRun), IdempotencyKey: unlessZero(r.IdempotencyKey)},
			restv1.ReservationRequest{
				Kind: unlessZero(restv1.ReservationKind(word(r.Kind))), Class: r.Class, Cluster: r.Cluster, Names: r.Names,
				Count: unlessZero(int(r.Count)), MinCount: unlessZero(int(r.MinCount)), TTL: ttlText(r.Ttl), Note: r.Note,
			})
	})
}

func (f restFace) GetReservation(ctx context.Context, r *pb.GetReservationRequest, _ ...grpc.CallOption) (*pb.GetReservationResponse, error) {
	return read(&pb.GetReservationResponse{}, "reservation", func() (*http.Response, error) { return f.rest.GetReservation(ctx, r.Id) })
}

func (f restFace) ListReservations(ctx context.Context, r *pb.ListReservationsRequest, _ ...grpc.CallOption) (*pb.ListReservationsResponse, error) {
	return read(&pb.ListReservationsResponse{}, "", func() (*http.Response, error) {
		return f.rest.ListReservations(ctx, &restv1.ListReservationsParams{
			State: unlessZero(restv1.ReservationState(word(r.State))), Cluster: unlessZero(r.Cluster), Limit: unlessZero(int(r.Limit)),
		})
	})
}

func (f restFace) Release(ctx context.Context, r *pb.ReleaseRequest, _ ...grpc.CallOption) (*pb.ReleaseResponse, error) {
	return read(&pb.ReleaseResponse{}, "reservation", func() (*http.Response, error) { return f.rest.Release(ctx, r.Id) })
}

func (f restFace) Renew(ctx context.Context, r *pb.RenewRequest, _ ...grpc.CallOption) (*pb.RenewResponse, error) {
	return read(&pb.RenewResponse{}, "reservation", func() (*http.Response, error) {
		return f.rest.Renew(ctx, r.Id, restv1.RenewRequest{TTL: ttlText(r.Ttl)})
	})
}

func (f restFace) CreateClaim(ctx context.Context, r *pb.CreateClaimRequest, _ ...grpc.CallOption) (*pb.CreateClaimResponse, error) {
	request := restv1.ClaimRequest{
		Cluster: r.Cluster, Class: r.Class, Count: unlessZero(int(r.Count)), Host: r.Host,
		From: timeText(r.From), Until: timeText(r.Until), TTL: ttlText(r.Ttl), Note: r.Note,
	}
	if r.Memory != 0 {
		request.Memory = &restv1.Size{}
		if err := request.Memory.FromSizeInBytes(r.Memory); err != nil {
			return nil, err
		}
	}
	return read(&pb.CreateClaimResponse{}, "claim", func() (*http.Response, error) {
		return f.rest.CreateClaim(ctx, &restv1.CreateClaimParams{DryRun: unlessZero(r.DryRun), IdempotencyKey: unlessZero(r.IdempotencyKey)}, request)
	})
}

func (f restFace) GetClaim(ctx context.Context, r *pb.GetClaimRequest, _ ...grpc.CallOption) (*pb.GetClaimResponse, error) {
	return read(&pb.GetClaimResponse{}, "claim", func() (*http.Response, error) { return f.rest.GetClaim(ctx, r.Id) })
}

func (f restFace) ListClaims(ctx context.Context, _ *pb.ListClaimsRequest, _ ...grpc.CallOption) (*pb.ListClaimsResponse, error) {
	return read(&pb.ListClaimsResponse{}, "", func() (*http.Response, error) { return f.rest.ListClaims(ctx) })
}

func (f restFace) DeleteClaim(ctx context.Context, r *pb.DeleteClaimRequest, _ ...grpc.CallOption) (*pb.DeleteClaimResponse, error) {
	return read(&pb.DeleteClaimResponse{}, "claim", func() (*http.Response, error) { return f.rest.DeleteClaim(ctx, r.Id) })
}

// read makes a call and fills reply, or one field of it, from the body.
func read[M proto.Message](reply M, field string, call func() (*http.Response, error)) (M, error) {
	response, err := call()
	if err != nil {
		return reply, err
	}
	defer response.Body.Close()
	decoder := json.NewDecoder(response.Body)
	decoder.UseNumber()
	if response.StatusCode >= http.StatusBadRequest {
		return reply, readProblem(decoder, response.StatusCode)
	}
	var body any
	if err := decoder.Decode(&body); err != nil {
		return reply, err
	}
	respell(body)
	if field != "" {
		body = map[string]any{field: body}
	}
	text, err := json.Marshal(body)
	if err != nil {
		return reply, err
	}
	return reply, protojson.Unmarshal(text, reply)
}

func readProblem(decoder *json.Decoder, status int) error {
	var problem restv1.Problem
	if err := decoder.Decode(&problem); err != nil {
		return err
	}
	promised := map[string]int{
		"invalid": 400, "unauthenticated": 401, "forbidden": 403, "not-found": 404, "no-room": 409,
		"conflict": 409, "gone": 410, "key-reused": 422, "too-many": 429, "stale": 503, "store": 503,
	}[problem.Code]
	if status != promised || problem.Status != promised {
		return fmt.Errorf("status %d came with %+v", status, problem)
	}
	refusal := &client.Refusal{
		Code: client.Code(problem.Code), Message: problem.Detail,
		LimitedBy: problem.LimitedBy, Reason: problem.Reason, ReservationID: problem.Reservation,
	}
	if problem.Fits != nil {
		refusal.Fits = *problem.Fits
	}
	return refusal
}

// respell undoes the few differences between the two faces' messages.
func respell(value any) {
	list, _ := value.([]any)
	object, _ := value.(map[string]any)
	for _, item := range list {
		respell(item)
	}
	for _, item := range object {
		respell(item)
	}
	switch {
	case object["kind"] != nil:
		object["kind"] = strings.ToUpper(fmt.Sprint("RESERVATION_KIND_", object["kind"]))
		object["state"] = strings.ToUpper(fmt.Sprint("RESERVATION_STATE_", object["state"]))
	case object["reservation"] != nil:
		object["reservationId"] = object["reservation"]
		delete(object, "reservation")
	case object["providerID"] != nil:
		freshness := map[string]any{}
		for _, name := range []string{"asOf", "stale", "reason"} {
			freshness[name] = object[name]
			delete(object, name)
		}
		object["freshness"] = freshness
	}
}

func unlessZero[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}

func word(enum fmt.Stringer) string {
	name := strings.ToLower(enum.String())
	return strings.TrimSuffix(name[strings.LastIndex(name, "_")+1:], "unspecified")
}

func ttlText(ttl *durationpb.Duration) string {
	if ttl == nil {
		return ""
	}
	return ttl.AsDuration().String()
}

func timeText(at *timestamppb.Timestamp) string {
	if at == nil {
		return ""
	}
	return at.AsTime().Format(time.RFC3339Nano)
}
