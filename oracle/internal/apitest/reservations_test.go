package apitest

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/headroom-oracle/headroom/api/client"
	pb "github.com/headroom-oracle/headroom/api/headroomv1"
)

const (
	held      = pb.ReservationState_RESERVATION_STATE_HELD
	fulfilled = pb.ReservationState_RESERVATION_STATE_FULFILLED
	released  = pb.ReservationState_RESERVATION_STATE_RELEASED
	expired   = pb.ReservationState_RESERVATION_STATE_EXPIRED
)

func TestHoldAndRelease(t *testing.T) {
	overBoth(t, setup{}, func(t *testing.T, _ *oracle, as connect) {
		c := as("")
		grant := reserve(t, c, &pb.ReserveRequest{Class: "small", Count: 3, Cluster: "dev", Note: "demo"})
		assert.Equal(t, pb.ReservationKind_RESERVATION_KIND_HOLD, grant.Kind)
		assert.Equal(t, held, grant.State)
		assert.Equal(t, []string{"small", "dev", "nas", "demo"}, []string{grant.Class, grant.Cluster, grant.Host, grant.Note})
		assert.Equal(t, 5*time.Minute, grant.ExpiresAt.AsTime().Sub(grant.CreatedAt.AsTime()))
		assert.Nil(t, grant.EndedAt)
		assert.EqualValues(t, room-3, small(t, c).Fits)

		for range 2 {
			reply, err := c.Release(t.Context(), &pb.ReleaseRequest{Id: grant.Id})
			require.NoError(t, err)
			assert.Equal(t, released, reply.Reservation.State)
			assert.NotNil(t, reply.Reservation.EndedAt)
			assert.EqualValues(t, room, small(t, c).Fits)
		}
		_, err := c.Release(t.Context(), &pb.ReleaseRequest{Id: "unknown"})
		refused(t, client.CodeNotFound, err)
		_, err = c.GetReservation(t.Context(), &pb.GetReservationRequest{Id: "unknown"})
		refused(t, client.CodeNotFound, err)
	})
}

func TestNoRoomSaysWhatFits(t *testing.T) {
	overBoth(t, setup{}, func(t *testing.T, _ *oracle, as connect) {
		c := as("")
		_, err := c.Reserve(t.Context(), hold(room+1))
		refusal, fit := refused(t, client.CodeNoRoom, err), small(t, c)
		assert.Equal(t, room, refusal.Fits)
		assert.Equal(t, fit.LimitedBy, refusal.LimitedBy)
		assert.Equal(t, fit.Reason, refusal.Reason)
		assert.EqualValues(t, room, reserve(t, c, &pb.ReserveRequest{Class: "small", Count: room + 1, MinCount: 2}).Count)
	})
}

func TestRacingCallersGetExactlyTheRoom(t *testing.T) {
	overBoth(t, setup{}, func(t *testing.T, _ *oracle, as connect) {
		c := as("")
		var callers sync.WaitGroup
		outcomes := make([]error, 64)
		for i := range outcomes {
			callers.Go(func() { _, outcomes[i] = c.Reserve(t.Context(), hold(1)) })
		}
		callers.Wait()
		granted := len(outcomes)
		for _, err := range outcomes {
			if err != nil {
				refused(t, client.CodeNoRoom, err)
				granted--
			}
		}
		assert.Equal(t, room, granted)
	})
}

func TestDryRunKeepsNothing(t *testing.T) {
	overBoth(t, setup{}, func(t *testing.T, _ *oracle, as connect) {
		c := as("")
		would := reserve(t, c, &pb.ReserveRequest{Class: "small", Count: 99, MinCount: 1, DryRun: true})
		assert.Empty(t, would.Id)
		assert.EqualValues(t, room, would.Count)
		assert.EqualValues(t, room, small(t, c).Fits)
		_, err := c.Reserve(t.Context(), &pb.ReserveRequest{Class: "small", Count: 99, DryRun: true})
		refused(t, client.CodeNoRoom, err)
	})
}

func TestIdempotencyKey(t *testing.T) {
	overBoth(t, setup{tokens: true}, func(t *testing.T, _ *oracle, as connect) {
		c := as(batchToken)
		keyed := func(count int32) *pb.ReserveRequest {
			return &pb.ReserveRequest{Class: "small", Cluster: "batch", Count: count, IdempotencyKey: "key-1"}
		}
		_, err := c.Reserve(t.Context(), keyed(room+1))
		refused(t, client.CodeNoRoom, err)
		first := reserve(t, c, keyed(2))
		assert.Equal(t, first.Id, reserve(t, c, keyed(2)).Id)
		assert.EqualValues(t, room-2, small(t, c).Fits)
		assert.NotEqual(t, first.Id, reserve(t, as(adminToken), keyed(2)).Id, "a key belongs to one token")

		_, err = c.Reserve(t.Context(), keyed(3))
		refused(t, client.CodeKeyReused, err)
		_, err = c.Release(t.Context(), &pb.ReleaseRequest{Id: first.Id})
		require.NoError(t, err)
		_, err = c.Reserve(t.Context(), keyed(2))
		assert.Equal(t, first.Id, refused(t, client.CodeGone, err).ReservationID)
	})
}

func TestRenewalAndExpiry(t *testing.T) {
	overBoth(t, setup{}, func(t *testing.T, o *oracle, as connect) {
		c := as("")
		grant := reserve(t, c, &pb.ReserveRequest{Class: "small", Count: 4, Ttl: durationpb.New(10 * time.Second)})
		o.Advance(5 * time.Second)
		renewed, err := c.Renew(t.Context(), &pb.RenewRequest{Id: grant.Id, Ttl: durationpb.New(20 * time.Second)})
		require.NoError(t, err)
		assert.Equal(t, 25*time.Second, renewed.Reservation.ExpiresAt.AsTime().Sub(grant.CreatedAt.AsTime()))

		o.Advance(19 * time.Second)
		o.Refresh()
		assert.Equal(t, held, lookUp(t, c, grant.Id).State)
		o.Advance(2 * time.Second)
		o.Refresh()
		assert.Equal(t, expired, lookUp(t, c, grant.Id).State)
		assert.EqualValues(t, room, small(t, c).Fits)
		_, err = c.Renew(t.Context(), &pb.RenewRequest{Id: grant.Id})
		refused(t, client.CodeGone, err)
	})
}

func TestNamedMachinesAreFulfilledByOmni(t *testing.T) {
	overBoth(t, setup{omni: true}, func(t *testing.T, o *oracle, as connect) {
		c := as("")
		reserve(t, c, hold(room-2))
		grant := reserve(t, c, &pb.ReserveRequest{
			Kind: pb.ReservationKind_RESERVATION_KIND_MACHINES, Class: "small", Cluster: "batch", Names: []string{"a", "b", "c"}, MinCount: 1,
		})
		assert.Equal(t, pb.ReservationKind_RESERVATION_KIND_MACHINES, grant.Kind)
		assert.Equal(t, []string{"a", "b"}, grant.Names)

		_, err := c.Reserve(t.Context(), &pb.ReserveRequest{Class: "small", Cluster: "batch", Names: []string{"a"}})
		assert.Equal(t, grant.Id, refused(t, client.CodeConflict, err).ReservationID)
		_, err = c.Renew(t.Context(), &pb.RenewRequest{Id: grant.Id})
		refused(t, client.CodeConflict, err)

		o.ShowSets("a", "b")
		assert.Equal(t, fulfilled, lookUp(t, c, grant.Id).State)
		assert.Zero(t, small(t, c).Fits)
	})
}

func TestListFilters(t *testing.T) {
	overBoth(t, setup{}, func(t *testing.T, o *oracle, as connect) {
		c := as("")
		list := func(filter *pb.ListReservationsRequest) (ids []string) {
			reply, err := c.ListReservations(t.Context(), filter)
			require.NoError(t, err)
			for _, reservation := range reply.Reservations {
				ids = append(ids, reservation.Id)
			}
			return ids
		}
		assert.Empty(t, list(&pb.ListReservationsRequest{}))
		older := reserve(t, c, &pb.ReserveRequest{Class: "small", Count: 1, Cluster: "dev"}).Id
		o.Advance(time.Second)
		newer := reserve(t, c, hold(1)).Id
		_, err := c.Release(t.Context(), &pb.ReleaseRequest{Id: newer})
		require.NoError(t, err)

		assert.Equal(t, []string{older, newer}, list(&pb.ListReservationsRequest{}))
		assert.Equal(t, []string{older}, list(&pb.ListReservationsRequest{Limit: 1}))
		assert.Equal(t, []string{newer}, list(&pb.ListReservationsRequest{State: released}))
		assert.Equal(t, []string{older}, list(&pb.ListReservationsRequest{Cluster: "dev"}))
		for _, filter := range []*pb.ListReservationsRequest{{State: 99}, {Limit: -1}} {
			_, err = c.ListReservations(t.Context(), filter)
			refused(t, client.CodeInvalid, err)
		}
	})
}

func TestBadRequestsNameTheField(t *testing.T) {
	overBoth(t, setup{omni: true}, func(t *testing.T, _ *oracle, as connect) {
		c := as("")
		for _, bad := range []struct {
			field   string
			request *pb.ReserveRequest
		}{
			{"class", &pb.ReserveRequest{Count: 1}},
			{"count", hold(0)},
			{"count", hold(-1)},
			{"minCount", &pb.ReserveRequest{Class: "small", Count: 1, MinCount: 2}},
			{"kind", &pb.ReserveRequest{Class: "small", Count: 1, Kind: 99}},
			{"ttl", &pb.ReserveRequest{Class: "small", Count: 1, Ttl: durationpb.New(0)}},
			{"ttl", &pb.ReserveRequest{Class: "small", Count: 1, Ttl: durationpb.New(-time.Hour)}},
			{"ttl", &pb.ReserveRequest{Class: "small", Count: 1, Ttl: &durationpb.Duration{Seconds: 1 << 62}}},
			{"cluster", &pb.ReserveRequest{Class: "small", Names: []string{"a"}}},
		} {
			_, err := c.Reserve(t.Context(), bad.request)
			assert.Contains(t, refused(t, client.CodeInvalid, err).Message, bad.field)
		}
		assert.EqualValues(t, room, small(t, c).Fits)
	})
}
