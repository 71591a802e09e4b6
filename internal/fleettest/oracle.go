package fleettest

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/headroom-oracle/headroom/api/headroomv1"
)

// Oracle gives the answers that a test has set, and does no arithmetic. It grants all that is asked unless told otherwise.
type Oracle struct {
	headroomv1.OracleClient
	demands demands

	mu       sync.Mutex
	fits     map[string]*headroomv1.Fit
	warm     map[string]int32
	debts    []*headroomv1.Debt
	refusals map[string]error
	most     map[string]int
	requests []*headroomv1.ReserveRequest
	host     host
	// sent counts the messages of all watches.
	sent int
}

func newOracle() *Oracle {
	return &Oracle{fits: map[string]*headroomv1.Fit{}, refusals: map[string]error{}, most: map[string]int{}}
}

// Refuse makes each reservation of a class fail, whatever is said to fit.
func (o *Oracle) Refuse(class string, refusal error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.refusals[class] = refusal
}

// GrantAtMost cuts each reservation of a class short, whatever is said to fit.
func (o *Oracle) GrantAtMost(class string, count int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.most[class] = count
}

// Requests returns the reservations that were asked for, in order.
func (o *Oracle) Requests() []*headroomv1.ReserveRequest {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.requests)
}

// Reserve implements OracleClient.
func (o *Oracle) Reserve(_ context.Context, request *headroomv1.ReserveRequest, _ ...grpc.CallOption) (*headroomv1.ReserveResponse, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.requests = append(o.requests, request)
	if refusal := o.refusals[request.GetClass()]; refusal != nil {
		return nil, refusal
	}
	count := len(request.GetNames())
	if most, limited := o.most[request.GetClass()]; limited {
		count = min(count, most)
	}
	return &headroomv1.ReserveResponse{
		Reservation: &headroomv1.Reservation{Count: int32(count), State: headroomv1.ReservationState_RESERVATION_STATE_HELD},
		Remaining:   durationpb.New(request.GetTtl().AsDuration()),
	}, nil
}

// Release implements OracleClient.
func (*Oracle) Release(context.Context, *headroomv1.ReleaseRequest, ...grpc.CallOption) (*headroomv1.ReleaseResponse, error) {
	return &headroomv1.ReleaseResponse{}, nil
}

// GetClass knows every class.
func (*Oracle) GetClass(context.Context, *headroomv1.GetClassRequest, ...grpc.CallOption) (*headroomv1.GetClassResponse, error) {
	return &headroomv1.GetClassResponse{}, nil
}

// Explain leaves the adapter to give its own reason.
func (*Oracle) Explain(context.Context, *headroomv1.ExplainRequest, ...grpc.CallOption) (*headroomv1.ExplainResponse, error) {
	return nil, errors.ErrUnsupported
}

// Watch sends the answers again and again.
func (o *Oracle) Watch(ctx context.Context, _ *headroomv1.WatchRequest, _ ...grpc.CallOption) (grpc.ServerStreamingClient[headroomv1.WatchResponse], error) {
	return watch{ctx: ctx, oracle: o}, nil
}

type watch struct {
	grpc.ClientStream
	ctx    context.Context
	oracle *Oracle
}

func (w watch) Recv() (*headroomv1.WatchResponse, error) {
	select {
	case <-w.ctx.Done():
		return nil, w.ctx.Err()
	case <-time.After(tick):
	}
	w.oracle.mu.Lock()
	defer w.oracle.mu.Unlock()
	w.oracle.sent++
	return &headroomv1.WatchResponse{
		Capacity: &headroomv1.Capacity{Classes: slices.Collect(maps.Values(w.oracle.fits)), Hosts: w.oracle.host.listed()},
		Share:    &headroomv1.Share{Warm: w.oracle.warm, Reclaim: true, Debts: w.oracle.debts},
	}, nil
}
