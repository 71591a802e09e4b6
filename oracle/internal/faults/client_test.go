package faults

import (
	"context"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// heartbeat is the time between two messages of a watch of the oracle, at most.
const heartbeat = 5 * time.Second

// oracleClient is what one adapter can reach of the oracle.
type oracleClient struct {
	headroomv1.OracleClient
	adapter *adapter
}

func (a *adapter) reachesOracle() bool { return !a.oracleGap.lasts() && !a.world.oracle.asleep() }

// Reserve may lose its reply, or be the last thing that the adapter or the oracle's store does.
func (c oracleClient) Reserve(_ context.Context, in *headroomv1.ReserveRequest, _ ...grpc.CallOption) (*headroomv1.ReserveResponse, error) {
	a, w := c.adapter, c.adapter.world
	if !a.reachesOracle() {
		return nil, errAway
	}
	r, err := w.oracle.reserve(in.GetIdempotencyKey(), model.Request{
		Class: in.GetClass(), Cluster: in.GetCluster(), Names: in.GetNames(), MinCount: int(in.GetMinCount()), TTL: in.GetTtl().AsDuration(),
	})
	if err != nil {
		return nil, err
	}
	// A new store waits only for omni.settle if Omni shows no adapter at work. That is the worst moment to lose one.
	storeIsLost := len(w.machines) == 0 && w.settle < usualSettle && !w.takesTurns() && w.chance("the store") < 50
	promised := sizeOfShape(r.Shape).atMost(sizeOf(w.class(r.Class)))
	for _, name := range r.Names {
		w.machines[name] = &machine{cluster: a.name, class: r.Class, promised: promised, writing: true, doomedToFail: !w.calm && w.chance("fails"+name) < 10}
		w.grants = append(w.grants, grant{name, a.name, promised, time.Now().Add(in.GetTtl().AsDuration())})
	}
	w.checkPromises()
	w.checkGuaranteesKept(a.name, time.Now(), time.Now().Add(lead))
	if storeIsLost {
		w.count("stores lost after a grant")
		w.oracle.loseStore()
	}
	switch roll := w.chance("reply"); {
	case w.calm:
	case roll < 3:
		return nil, errAway
	case roll < 6:
		a.kill()
		synctest.Wait()
	}
	return &headroomv1.ReserveResponse{
		Reservation: &headroomv1.Reservation{Id: r.ID, State: headroomv1.ReservationState_RESERVATION_STATE_HELD, Count: int32(r.Count)},
		Remaining:   durationpb.New(in.GetTtl().AsDuration()),

		ConfirmBeforeWrite: w.oracle.ledger.WritersMustConfirm(),
	}, nil
}

func (c oracleClient) GetReservation(_ context.Context, in *headroomv1.GetReservationRequest, _ ...grpc.CallOption) (*headroomv1.GetReservationResponse, error) {
	r, charged := c.adapter.world.oracle.ledger.Reservation(in.GetId())
	if !charged || r.State != model.StateHeld {
		return nil, errAway
	}
	return &headroomv1.GetReservationResponse{Reservation: &headroomv1.Reservation{State: headroomv1.ReservationState_RESERVATION_STATE_HELD}}, nil
}

func (c oracleClient) Release(_ context.Context, in *headroomv1.ReleaseRequest, _ ...grpc.CallOption) (*headroomv1.ReleaseResponse, error) {
	a := c.adapter
	if a.life.Err() != nil || !a.reachesOracle() || a.world.chance("release") < 20 {
		return nil, errAway
	}
	a.world.oracle.release(in.GetId())
	return &headroomv1.ReleaseResponse{}, nil
}

// stream is one watch of the oracle. It breaks when messages is closed.
type stream struct {
	grpc.ClientStream
	ctx      context.Context
	messages chan *headroomv1.WatchResponse
}

func (c oracleClient) Watch(ctx context.Context, _ *headroomv1.WatchRequest, _ ...grpc.CallOption) (grpc.ServerStreamingClient[headroomv1.WatchResponse], error) {
	a := c.adapter
	if err := a.reach(ctx, "oracle", &a.oracleGap, errAway); err != nil {
		return nil, err
	}
	a.world.mu.Lock()
	defer a.world.mu.Unlock()
	a.stream = &stream{ctx: ctx, messages: make(chan *headroomv1.WatchResponse)}
	return a.stream, nil
}

func (s *stream) Recv() (*headroomv1.WatchResponse, error) {
	select {
	case message, open := <-s.messages:
		if !open {
			return nil, errAway
		}
		return message, nil
	case <-s.ctx.Done():
		return nil, s.ctx.Err()
	}
}

func (a *adapter) breakStream() {
	if a.stream != nil {
		close(a.stream.messages)
		a.stream = nil
		synctest.Wait()
	}
}

// hearOracle sends the next message of the adapter's watch, if it has one.
func (a *adapter) hearOracle() {
	if a.stream == nil || a.stream.ctx.Err() != nil || !a.reachesOracle() {
		return
	}
	o := a.world.oracle
	o.expire()
	capacity, share := o.ledger.Capacity(a.name, o.now()), o.ledger.Standings(o.now()).Of(a.name)
	if !capacity.Omni.Stale && !capacity.Hosts[0].Stale {
		a.world.judgeDebts(a, share.Debts)
		if a.world.hasEveryReason() {
			a.world.judgeReasons(a, share.Debts)
		}
	}
	a.stream.messages <- watchResponse(capacity, share)
	synctest.Wait()
}

// watchResponse has the fields that the fleet acts on.
func watchResponse(capacity model.Capacity, share model.Share) *headroomv1.WatchResponse {
	message := &headroomv1.WatchResponse{
		Capacity: &headroomv1.Capacity{Omni: &headroomv1.Freshness{Stale: capacity.Omni.Stale}},
		Share:    &headroomv1.Share{Cluster: share.Cluster, Reclaim: share.Reclaim.Any()},
	}
	if asOf := capacity.Omni.AsOf; !asOf.IsZero() {
		message.Capacity.Omni.AsOf = timestamppb.New(asOf)
	}
	for _, host := range capacity.Hosts {
		message.Capacity.Hosts = append(message.Capacity.Hosts, &headroomv1.Host{Name: host.Host, Freshness: &headroomv1.Freshness{Stale: host.Stale}})
	}
	for _, fit := range capacity.Classes {
		told := &headroomv1.Fit{Class: fit.Class, Host: fit.Host, Fits: int32(fit.Fits), LimitedBy: string(fit.LimitedBy)}
		message.Capacity.Classes = append(message.Capacity.Classes, told)
	}
	for _, reason := range share.Reclaim.Reasons {
		message.Share.ReclaimFor = append(message.Share.ReclaimFor, string(reason))
	}
	for _, debt := range share.Debts {
		// The API leaves out what a cluster has not opted in to, unless it gives nothing back at all.
		if debt.Enforced || !share.Reclaim.Any() {
			message.Share.Debts = append(message.Share.Debts, toldDebt(debt))
		}
	}
	return message
}

func toldDebt(debt model.Debt) *headroomv1.Debt {
	return &headroomv1.Debt{
		Host: debt.Host, Reason: string(debt.Reason), Purpose: debt.Purpose, Creditors: debt.Creditors,
		By: timestamppb.New(debt.By), Overdue: debt.Overdue, Remaining: durationpb.New(debt.Remaining),
		Machines: toldMachines(debt.Machines), Staying: toldMachines(debt.Staying),
	}
}

func toldMachines(machines []model.Machine) (told []*headroomv1.Machine) {
	for _, m := range machines {
		told = append(told, &headroomv1.Machine{Set: m.Set, Stays: m.Stays, Handover: string(m.Handover)})
	}
	return told
}
