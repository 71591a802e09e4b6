package apitest

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/metric/noop"
	"google.golang.org/grpc/codes"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/headroom-oracle/headroom/api/client"
	pb "github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/service"
	"github.com/headroom-oracle/headroom/oracle/internal/service/servicetest"
	"github.com/headroom-oracle/headroom/oracle/internal/store"
)

// brokenStore fails every lookup, and panics at the ID "panic".
type brokenStore struct{ service.Store }

func (brokenStore) Get(_ context.Context, id string) (model.Reservation, bool, error) {
	if id == "panic" {
		panic("private detail")
	}
	return model.Reservation{}, false, errors.New("disk failure")
}

func TestFailuresAreAnsweredAndServingGoesOn(t *testing.T) {
	o := serve(t, setup{}, servicetest.New(t, servicetest.Options{
		Wrap: func(sound service.Store) service.Store { return brokenStore{sound} },
	}))
	panicked := o.get("/v1/reservations/panic")
	panicked.requireProblem(t, http.StatusInternalServerError, "internal", "log")
	assert.NotContains(t, panicked.body, "private")
	_, err := o.overGRPC("").GetReservation(t.Context(), &pb.GetReservationRequest{Id: "panic"})
	require.Equal(t, codes.Internal, status.Code(err))
	assert.NotContains(t, err.Error(), "private")

	for _, c := range []pb.OracleClient{o.overREST(""), o.overGRPC("")} {
		_, err := c.GetReservation(t.Context(), &pb.GetReservationRequest{Id: "any"})
		refused(t, client.CodeStore, err)
	}
}

func TestBeforeTheFirstRead(t *testing.T) {
	db, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "headroom.db"), time.Now())
	require.NoError(t, err)
	svc, err := service.Start(t.Context(), service.Options{
		Config: model.Config{
			Hosts: []model.HostConfig{{Name: "nas", ProviderID: "truenas", CPURatio: 4}}, MaxAge: time.Minute,
			Classes: []model.Class{{Name: "small", Problem: "it has no memory"}},
		},
		Store: db, Now: time.Now, Meter: noop.Meter{}, Log: slog.New(slog.DiscardHandler), RefreshHost: func(string) {},
	})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, errors.Join(svc.Close(), db.Close())) })
	o := serve(t, setup{tokens: true}, &servicetest.Rig{Service: svc})

	assert.Equal(t, http.StatusOK, o.get("/healthz").status)
	anonymous := o.get("/readyz")
	anonymous.requireProblem(t, http.StatusServiceUnavailable, "not-ready", "token")
	assert.NotContains(t, anonymous.body, "nas")
	o.send(readerToken, http.MethodGet, "/readyz", "").requireProblem(t, http.StatusServiceUnavailable, "not-ready", "nas")
	for _, path := range []string{"/v1/capacity", "/v1/machines"} {
		body := o.send(readerToken, http.MethodGet, path, "").body
		assert.Contains(t, body, "[]")
		assert.NotRegexp(t, "null|asOf", body)
	}

	ctx := metadata.AppendToOutgoingContext(patient(t), "authorization", "Bearer "+readerToken)
	health, err := healthv1.NewHealthClient(o.bareConnection()).Watch(ctx, &healthv1.HealthCheckRequest{Service: "headroom.v1.Oracle"})
	require.NoError(t, err)
	first, err := health.Recv()
	require.NoError(t, err)
	assert.Equal(t, healthv1.HealthCheckResponse_NOT_SERVING, first.Status)

	svc.ObserveHost("nas", model.HostView{Began: time.Now(), Memory: 64 * model.GiB, Cores: 8})
	second, err := health.Recv()
	require.NoError(t, err)
	assert.Equal(t, healthv1.HealthCheckResponse_SERVING, second.Status)
	assert.Equal(t, http.StatusOK, o.get("/readyz").status)
}
