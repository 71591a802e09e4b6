package apitest

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/headroom-oracle/headroom/api/client"
	pb "github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/api/restv1"
)

func (o *oracle) adapterOfBatch() *pb.Adapter {
	reply, err := o.overGRPC(readerToken).GetShare(o.t.Context(), &pb.GetShareRequest{Cluster: "batch"})
	require.NoError(o.t, err)
	return reply.GetAdapter()
}

func TestAnAdaptersReportIsShownOnBothFaces(t *testing.T) {
	o := start(t, setup{tokens: true})
	ends := o.Now().Add(20 * 24 * time.Hour)
	_, err := o.overGRPC(batchToken).ReportAdapter(t.Context(), &pb.ReportAdapterRequest{Cluster: "batch", Report: &pb.AdapterReport{
		Kind: "karpenter", Version: "v1.2.3", Credentials: []*pb.Credential{{Name: "Omni key", ExpiresAt: timestamppb.New(ends), Advice: "renew it"}},
	}})
	require.NoError(t, err)
	assert.Equal(t, "v1.2.3", o.adapterOfBatch().GetVersion())
	listed, err := o.overGRPC(readerToken).ListCredentials(t.Context(), &pb.ListCredentialsRequest{})
	require.NoError(t, err)
	require.Len(t, listed.GetCredentials(), 1)
	assert.Equal(t, ends, listed.GetCredentials()[0].GetCredential().GetExpiresAt().AsTime())

	as := func(token string) *restv1.ClientWithResponses {
		api, err := restv1.NewClientWithResponses(o.rest.URL, restv1.WithHTTPClient(o.http(token)))
		require.NoError(t, err)
		return api
	}
	clusters, err := as(readerToken).ListClustersWithResponse(t.Context())
	require.NoError(t, err)
	require.Len(t, clusters.JSON200.Clusters, 1)
	assert.Equal(t, &restv1.Adapter{State: "heard", HeardAt: new(o.Now()), Kind: "karpenter", Version: "v1.2.3"}, clusters.JSON200.Clusters[0].Adapter)
	credentials, err := as(readerToken).ListCredentialsWithResponse(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []restv1.Credential{
		{Name: "Omni key", Holder: "karpenter", Clusters: []string{"batch"}, ExpiresAt: &ends, Due: true, Advice: "renew it"},
	}, credentials.JSON200.Credentials)

	forget := func(token, cluster string) int {
		reply, err := as(token).ForgetAdapterWithResponse(t.Context(), cluster)
		require.NoError(t, err)
		return reply.StatusCode()
	}
	assert.Equal(t, []int{403, 404, 200}, []int{forget(batchToken, "batch"), forget(adminToken, "bach"), forget(adminToken, "batch")})
	assert.Equal(t, "stopped", o.adapterOfBatch().GetState())
}

func TestABadReportIsRefused(t *testing.T) {
	o := start(t, setup{tokens: true})
	send := func(token, cluster string, report *pb.AdapterReport) error {
		_, err := o.overGRPC(token).ReportAdapter(t.Context(), &pb.ReportAdapterRequest{Cluster: cluster, Report: report})
		return err
	}
	good := &pb.AdapterReport{Kind: "karpenter"}
	refused(t, client.CodeForbidden, send(readerToken, "batch", good))
	refused(t, client.CodeForbidden, send(batchToken, "dev", good))
	refused(t, client.CodeInvalid, send(adminToken, "", good))
	for _, bad := range []*pb.AdapterReport{
		nil, {Kind: "a\nb"}, {Kind: "k", Version: strings.Repeat("1", 200)},
		{Kind: "k", Credentials: []*pb.Credential{{Name: "a"}, {Name: "a"}}},
		{Kind: "k", Credentials: []*pb.Credential{{Name: "a", ExpiresAt: &timestamppb.Timestamp{Seconds: 1 << 60}}}},
	} {
		refused(t, client.CodeInvalid, send(batchToken, "batch", bad))
	}
	assert.Empty(t, o.Service.Roster().List())
}

func TestOnlyTheWatchOfAReleasedAdapterCountsAsOne(t *testing.T) {
	o := start(t, setup{tokens: true})
	watch := func(token string, options ...grpc.DialOption) {
		conn, err := grpc.NewClient(o.grpcAddress, append(options, grpc.WithTransportCredentials(insecure.NewCredentials()))...)
		require.NoError(t, err)
		defer conn.Close()
		ctx := metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer "+token)
		stream, err := pb.NewOracleClient(conn).Watch(ctx, &pb.WatchRequest{Cluster: "batch"})
		require.NoError(t, err)
		_, err = stream.Recv()
		require.NoError(t, err)
	}
	watch(readerToken)
	watch(batchToken, grpc.WithUserAgent("grpcurl/1.9"))
	observer, err := o.overGRPC(batchToken).Watch(t.Context(), &pb.WatchRequest{Cluster: "batch"})
	require.NoError(t, err)
	_, err = observer.Recv()
	require.NoError(t, err)
	reserve(t, o.overREST(batchToken), &pb.ReserveRequest{Class: "small", Cluster: "batch", Count: 1})
	assert.Nil(t, o.adapterOfBatch())

	watch(batchToken)
	assert.Equal(t, "heard", o.adapterOfBatch().GetState())
}
