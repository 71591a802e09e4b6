package apitest

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/api/client"
	pb "github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/internal/testcert"
	"github.com/headroom-oracle/headroom/oracle/internal/access"
	"github.com/headroom-oracle/headroom/oracle/internal/rest"
	"github.com/headroom-oracle/headroom/oracle/internal/rpc"
	"github.com/headroom-oracle/headroom/oracle/internal/service/servicetest"
)

const (
	// patience bounds waits that end at once when the code is right.
	patience = time.Minute
	// room is how often the rig's class small fits.
	room = 10

	readerToken = "reader-secret"
	batchToken  = "batch-secret"
	adminToken  = "admin-secret"
)

type setup struct{ omni, tokens, tls bool }

// oracle is a real service behind both listeners.
type oracle struct {
	*servicetest.Rig
	t           *testing.T
	ca          *testcert.CA
	auth        *access.Authenticator
	rest        *httptest.Server
	grpc        *rpc.Server
	grpcAddress string
}

func start(t *testing.T, s setup) *oracle {
	t.Helper()
	return serve(t, s, servicetest.New(t, servicetest.Options{Omni: s.omni}))
}

func serve(t *testing.T, s setup, rig *servicetest.Rig) *oracle {
	t.Helper()
	o, quiet := &oracle{Rig: rig, t: t}, slog.New(slog.DiscardHandler)
	var tokens []access.Token
	if s.tokens {
		tokens = []access.Token{
			{Name: "reader", Secret: readerToken, Role: access.RoleReader},
			{Name: "batch", Secret: batchToken, Role: access.RoleScaler, Clusters: []string{"batch"}},
			{Name: "admin", Secret: adminToken, Role: access.RoleAdmin},
		}
	}
	o.auth = access.NewAuthenticator(tokens, 0)
	metrics := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "up 1\n") })
	o.rest = httptest.NewUnstartedServer(rest.NewHandler(o.Service, rest.Options{Auth: o.auth, Metrics: metrics, Log: quiet}))
	if s.tls {
		var err error
		o.ca, err = testcert.NewCA()
		require.NoError(t, err)
		cert, err := o.ca.Server()
		require.NoError(t, err)
		o.rest.TLS = &tls.Config{Certificates: []tls.Certificate{cert.TLS}}
	}
	o.grpc = rpc.NewServer(o.Service, rpc.Options{Auth: o.auth, TLS: o.rest.TLS, Log: quiet})
	if s.tls {
		o.rest.StartTLS()
	} else {
		o.rest.Start()
	}
	t.Cleanup(o.rest.Close)

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	o.grpcAddress = listener.Addr().String()
	served := make(chan error, 1)
	go func() { served <- o.grpc.Serve(listener) }()
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		assert.NoError(t, o.grpc.Shutdown(ctx))
		assert.NoError(t, <-served)
	})
	return o
}

func (o *oracle) clientTLS() *tls.Config {
	if o.ca == nil {
		return nil
	}
	return &tls.Config{RootCAs: o.ca.Pool()}
}

func (o *oracle) overGRPC(token string) pb.OracleClient {
	return dial(o.t, client.Config{Address: o.grpcAddress, Token: token, TLS: o.clientTLS()})
}

func dial(t *testing.T, config client.Config) *client.Client {
	t.Helper()
	c, err := client.New(config)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, c.Close()) })
	return c
}

// connect opens one of the two faces with a token, or with "" for none.
type connect func(token string) pb.OracleClient

// overBoth runs a test once for each face, on an oracle of its own.
func overBoth(t *testing.T, s setup, test func(t *testing.T, o *oracle, as connect)) {
	t.Run("REST", func(t *testing.T) { o := start(t, s); test(t, o, o.overREST) })
	t.Run("gRPC", func(t *testing.T) { o := start(t, s); test(t, o, o.overGRPC) })
}

func refused(t *testing.T, code client.Code, err error) *client.Refusal {
	t.Helper()
	refusal, ok := errors.AsType[*client.Refusal](err)
	require.True(t, ok, "want a refusal with code %s, got %v", code, err)
	require.Equal(t, code, refusal.Code, refusal.Message)
	require.NotEmpty(t, refusal.Message)
	return refusal
}

func hold(count int32) *pb.ReserveRequest { return &pb.ReserveRequest{Class: "small", Count: count} }

func reserve(t *testing.T, c pb.OracleClient, request *pb.ReserveRequest) *pb.Reservation {
	t.Helper()
	reply, err := c.Reserve(t.Context(), request)
	require.NoError(t, err)
	return reply.GetReservation()
}

func lookUp(t *testing.T, c pb.OracleClient, id string) *pb.Reservation {
	t.Helper()
	reply, err := c.GetReservation(t.Context(), &pb.GetReservationRequest{Id: id})
	require.NoError(t, err)
	return reply.GetReservation()
}

func small(t *testing.T, c pb.OracleClient) *pb.Fit {
	t.Helper()
	reply, err := c.GetClass(t.Context(), &pb.GetClassRequest{Class: "small"})
	require.NoError(t, err)
	return reply.GetFit()
}
