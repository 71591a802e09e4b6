package apitest

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/headroom-oracle/headroom/api/client"
	pb "github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/internal/testcert"
	"github.com/headroom-oracle/headroom/oracle/internal/access"
)

func TestTokensOverTLS(t *testing.T) {
	overBoth(t, setup{tokens: true, tls: true}, func(t *testing.T, _ *oracle, as connect) {
		for _, token := range []string{"", "wrong-secret"} {
			_, err := as(token).GetCapacity(t.Context(), &pb.GetCapacityRequest{})
			assert.NotContains(t, refused(t, client.CodeUnauthenticated, err).Message, "secret")
		}
		assert.EqualValues(t, room, small(t, as(readerToken)).Fits)
	})
}

func TestRoles(t *testing.T) {
	overBoth(t, setup{tokens: true}, func(t *testing.T, _ *oracle, as connect) {
		reader, batch, admin := as(readerToken), as(batchToken), as(adminToken)
		holdFor := func(cluster string) *pb.ReserveRequest {
			return &pb.ReserveRequest{Class: "small", Count: 1, Cluster: cluster}
		}
		own, foreign := reserve(t, batch, holdFor("batch")), reserve(t, admin, holdFor("dev"))
		assert.Equal(t, "batch", lookUp(t, reader, own.Id).Owner)

		for _, denied := range []struct {
			caller pb.OracleClient
			target *pb.Reservation
		}{{reader, own}, {batch, foreign}, {batch, reserve(t, admin, holdFor(""))}} {
			_, err := denied.caller.Reserve(t.Context(), holdFor(denied.target.Cluster))
			refused(t, client.CodeForbidden, err)
			_, err = denied.caller.Renew(t.Context(), &pb.RenewRequest{Id: denied.target.Id})
			refused(t, client.CodeForbidden, err)
			_, err = denied.caller.Release(t.Context(), &pb.ReleaseRequest{Id: denied.target.Id})
			refused(t, client.CodeForbidden, err)
		}
		_, err := batch.Release(t.Context(), &pb.ReleaseRequest{Id: own.Id})
		require.NoError(t, err)
		assert.EqualValues(t, room-2, small(t, reader).Fits)
	})
}

func TestEveryRouteNeedsATokenUnlessTheContractSaysOtherwise(t *testing.T) {
	o := start(t, setup{tokens: true})
	for path, item := range loadContract(t).Paths.Map() {
		for method, operation := range item.Operations() {
			reply := o.send("", method, strings.NewReplacer("{", "", "}", "").Replace(path), "")
			if operation.Security != nil {
				assert.Equal(t, http.StatusOK, reply.status, path)
				continue
			}
			assert.Equal(t, http.StatusUnauthorized, reply.status, path)
			assert.Contains(t, reply.header.Get("WWW-Authenticate"), "Bearer")
		}
	}
}

func TestWithoutTokensOtherSitesAreRefused(t *testing.T) {
	o := start(t, setup{})
	post := func(header ...string) int {
		return o.send("", http.MethodPost, "/v1/reservations", `{"class":"small","count":1}`, header...).status
	}
	assert.Equal(t, http.StatusForbidden, post("Host", "site.example"))
	assert.Equal(t, http.StatusForbidden, post("Origin", "https://site.example"))
	assert.Equal(t, http.StatusCreated, post("Origin", o.rest.URL))

	c := o.overGRPC("")
	_, err := c.Reserve(t.Context(), hold(1), grpc.CallAuthority("site.example"))
	refused(t, client.CodeForbidden, err)
	_, err = c.Reserve(metadata.AppendToOutgoingContext(t.Context(), "origin", "https://site.example"), hold(1))
	refused(t, client.CodeForbidden, err)
	assert.EqualValues(t, room-1, small(t, c).Fits)
}

func TestClientTrustsOnlyItsCAFile(t *testing.T) {
	o := start(t, setup{tokens: true, tls: true})
	trusting := func(pem string) pb.OracleClient {
		path := filepath.Join(t.TempDir(), "ca.pem")
		require.NoError(t, os.WriteFile(path, []byte(pem), 0o600))
		return dial(t, client.Config{Address: o.grpcAddress, Token: readerToken + "\r\n", CAFile: path})
	}
	savedOnWindows := "\ufeff" + strings.ReplaceAll(string(o.ca.PEM()), "\n", "\r\n")
	assert.EqualValues(t, room, small(t, trusting(savedOnWindows)).Fits)

	other, err := testcert.NewCA()
	require.NoError(t, err)
	_, err = trusting(string(other.PEM())).GetCapacity(t.Context(), &pb.GetCapacityRequest{})
	assert.Equal(t, codes.Unavailable, status.Code(err))
	assert.ErrorContains(t, err, "certificate")
	assert.NotErrorAs(t, err, new(*client.Refusal))
}

func TestStreamsEndWhenATokenIsRevoked(t *testing.T) {
	o := start(t, setup{tokens: true})
	watch, err := o.overGRPC(readerToken).Watch(t.Context(), &pb.WatchRequest{})
	require.NoError(t, err)
	_, err = watch.Recv()
	require.NoError(t, err)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, o.rest.URL+"/v1/events", nil)
	require.NoError(t, err)
	request.Header = http.Header{"Accept": {"text/event-stream"}, "Authorization": {"Bearer " + readerToken}}
	events, err := (&http.Client{Timeout: patience}).Do(request)
	require.NoError(t, err)
	defer events.Body.Close()

	o.auth.Replace([]access.Token{{Name: "admin", Secret: adminToken, Role: access.RoleAdmin}})
	_, err = io.ReadAll(events.Body)
	require.NoError(t, err)
	_, err = watch.Recv()
	assert.ErrorContains(t, err, "tokens have changed")
}
