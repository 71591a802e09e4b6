package fleet

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/cosi-project/runtime/pkg/state"
	"github.com/cosi-project/runtime/pkg/state/impl/inmem"
	"github.com/cosi-project/runtime/pkg/state/impl/namespaced"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"

	"github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/internal/omniconn"
)

// fickleOracle grants everything, and says something else when it is asked about the grant.
type fickleOracle struct {
	headroomv1.OracleClient
	mustConfirm bool
	laterState  headroomv1.ReservationState
	laterError  error
}

func (o fickleOracle) Reserve(_ context.Context, in *headroomv1.ReserveRequest, _ ...grpc.CallOption) (*headroomv1.ReserveResponse, error) {
	grant := &headroomv1.Reservation{Id: "r", Count: 1, State: headroomv1.ReservationState_RESERVATION_STATE_HELD}
	return &headroomv1.ReserveResponse{Reservation: grant, Remaining: in.GetTtl(), ConfirmBeforeWrite: o.mustConfirm}, nil
}

func (o fickleOracle) GetReservation(context.Context, *headroomv1.GetReservationRequest, ...grpc.CallOption) (*headroomv1.GetReservationResponse, error) {
	return &headroomv1.GetReservationResponse{Reservation: &headroomv1.Reservation{State: o.laterState}}, o.laterError
}

func TestASetIsCreatedOnlyOnAGrantThatStillHolds(t *testing.T) {
	lost := errors.New("there is no such reservation")
	for name, c := range map[string]struct {
		oracle fickleOracle
		late   bool
		want   error
	}{
		"held":              {oracle: fickleOracle{mustConfirm: true, laterState: headroomv1.ReservationState_RESERVATION_STATE_HELD}},
		"released":          {oracle: fickleOracle{mustConfirm: true, laterState: headroomv1.ReservationState_RESERVATION_STATE_RELEASED}, want: ErrSpent},
		"lost":              {oracle: fickleOracle{mustConfirm: true, laterError: lost}, want: lost},
		"the oracle waits":  {oracle: fickleOracle{laterError: lost}},
		"past the deadline": {late: true, want: context.DeadlineExceeded},
	} {
		t.Run(name, func(t *testing.T) {
			resources := state.WrapCore(namespaced.NewState(inmem.Build))
			f, err := New(Options{Log: slog.New(slog.DiscardHandler)})
			require.NoError(t, err)
			cluster := f.AddCluster(ClusterOptions{Name: "dev", Oracle: c.oracle})
			spec := Spec{Class: "small"}
			granted, err := reserve(t.Context(), cluster, spec, []string{"dev-a"})
			require.NoError(t, err)
			if c.late {
				granted.deadline = time.Now().Add(-time.Second)
			}

			set := newSet(spec, "dev-a")
			_, err = cluster.Creator.writeAll(t.Context(), omniconn.Over(resources), granted, []order{{set: set}})
			assert.ErrorIs(t, err, c.want)
			assert.NotContains(t, fmt.Sprint(err), "Omni")
			_, err = resources.Get(t.Context(), omni.NewMachineSet("dev-a").Metadata())
			assert.Equal(t, c.want != nil, state.IsNotFoundError(err))
		})
	}
}
