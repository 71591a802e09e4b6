package apitest

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	reflectionv1 "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"

	"github.com/headroom-oracle/headroom/api/client"
	pb "github.com/headroom-oracle/headroom/api/headroomv1"
)

type watch = grpc.ServerStreamingClient[pb.WatchResponse]

func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

// openWatch waits for the first message.
func openWatch(ctx context.Context, c pb.OracleClient) (watch, error) {
	stream, err := c.Watch(ctx, &pb.WatchRequest{Cluster: "batch"})
	if err == nil {
		_, err = stream.Recv()
	}
	return stream, err
}

func awaitFits(t *testing.T, stream watch, fits int32) {
	t.Helper()
	for {
		message, err := stream.Recv()
		require.NoError(t, err)
		for _, class := range message.Capacity.Classes {
			if class.Class == "small" && class.Fits == fits {
				return
			}
		}
	}
}

func (o *oracle) bareConnection() *grpc.ClientConn {
	conn, err := grpc.NewClient(o.grpcAddress, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(o.t, err)
	o.t.Cleanup(func() { assert.NoError(o.t, conn.Close()) })
	return conn
}

func TestWatchFollowsChangesUntilShutdown(t *testing.T) {
	o := start(t, setup{tokens: true})
	_, err := openWatch(patient(t), o.overGRPC(""))
	refused(t, client.CodeUnauthenticated, err)

	stream, err := o.overGRPC(readerToken).Watch(patient(t), &pb.WatchRequest{})
	require.NoError(t, err)
	awaitFits(t, stream, room)
	reserve(t, o.overREST(adminToken), hold(3))
	awaitFits(t, stream, room-3)

	require.NoError(t, o.grpc.Shutdown(patient(t)))
	for err == nil {
		_, err = stream.Recv()
	}
	assert.Equal(t, codes.Unavailable, status.Code(err))
	assert.ErrorContains(t, err, "shutting down")
}

func TestStreamsAreBounded(t *testing.T) {
	c := start(t, setup{}).overGRPC("")
	ctx, closeAll := context.WithCancel(patient(t))
	defer closeAll()
	for range 256 {
		_, err := openWatch(ctx, c)
		require.NoError(t, err)
	}
	_, err := openWatch(ctx, c)
	refused(t, client.CodeTooMany, err)
	reserve(t, c, hold(1))

	closeAll()
	assert.Eventually(t, func() bool {
		_, err := openWatch(t.Context(), c)
		return err == nil
	}, patience, 10*time.Millisecond)
}

func TestRequestsAreBounded(t *testing.T) {
	c := start(t, setup{}).overGRPC("")
	_, err := c.Reserve(t.Context(), &pb.ReserveRequest{Class: "small", Count: 1, Note: strings.Repeat("a", 1<<20)})
	assert.Equal(t, codes.ResourceExhausted, status.Code(err))
	_, err = c.GetFit(t.Context(), &pb.GetFitRequest{})
	refused(t, client.CodeInvalid, err)
	assert.Equal(t, codes.InvalidArgument, status.Code(err))
}

func TestHealthCheckNeedsNoToken(t *testing.T) {
	health := healthv1.NewHealthClient(start(t, setup{tokens: true}).bareConnection())
	for _, name := range []string{"", "headroom.v1.Oracle"} {
		reply, err := health.Check(t.Context(), &healthv1.HealthCheckRequest{Service: name})
		require.NoError(t, err)
		assert.Equal(t, healthv1.HealthCheckResponse_SERVING, reply.Status)
	}
	_, err := health.Check(t.Context(), &healthv1.HealthCheckRequest{Service: "other"})
	assert.Equal(t, codes.NotFound, status.Code(err))
}

func TestShutdownCutsOffWhatOutstaysIt(t *testing.T) {
	o := start(t, setup{})
	reflection, err := reflectionv1.NewServerReflectionClient(o.bareConnection()).ServerReflectionInfo(patient(t))
	require.NoError(t, err)
	require.NoError(t, reflection.Send(&reflectionv1.ServerReflectionRequest{
		MessageRequest: &reflectionv1.ServerReflectionRequest_ListServices{},
	}))
	services, err := reflection.Recv()
	require.NoError(t, err)
	assert.Contains(t, fmt.Sprint(services), "headroom.v1.Oracle")

	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	assert.ErrorIs(t, o.grpc.Shutdown(ctx), context.DeadlineExceeded)
}
