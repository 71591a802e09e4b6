package apitest

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/headroom-oracle/headroom/api/client"
	pb "github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/api/restv1"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/service/servicetest"
)

func forAVM(gib int64) *pb.CreateClaimRequest {
	return &pb.CreateClaimRequest{Memory: gib << 30, Ttl: durationpb.New(2 * time.Hour)}
}

func claim(t *testing.T, c pb.OracleClient, request *pb.CreateClaimRequest) *pb.Claim {
	t.Helper()
	reply, err := c.CreateClaim(t.Context(), request)
	require.NoError(t, err)
	return reply.GetClaim()
}

func claims(t *testing.T, c pb.OracleClient) []*pb.Claim {
	t.Helper()
	reply, err := c.ListClaims(t.Context(), &pb.ListClaimsRequest{})
	require.NoError(t, err)
	return reply.GetClaims()
}

func TestLifeOfAClaim(t *testing.T) {
	overBoth(t, setup{tokens: true}, func(t *testing.T, o *oracle, as connect) {
		admin, reader, request := as(adminToken), as(readerToken), forAVM(16)
		request.DryRun, request.IdempotencyKey, request.Note = true, "vm-1", "for Windows"
		assert.Empty(t, claim(t, admin, request).GetId())
		assert.Empty(t, claims(t, reader))
		_, err := as(batchToken).CreateClaim(t.Context(), request)
		refused(t, client.CodeForbidden, err)

		request.DryRun = false
		made := claim(t, admin, request)
		assert.True(t, made.GetMet())
		assert.Equal(t, []string{"met", "nas", "admin", "for Windows", "UTC"},
			[]string{made.GetState(), made.GetHost(), made.GetOwner(), made.GetNote(), made.GetTimezone()})
		assert.Equal(t, o.Now().Add(2*time.Hour), made.GetUntil().AsTime())
		assert.EqualValues(t, 6, small(t, reader).GetFits())

		o.Advance(time.Second)
		assert.Equal(t, made.GetId(), claim(t, admin, request).GetId())
		assert.Len(t, claims(t, reader), 1)
		other := forAVM(8)
		other.IdempotencyKey = request.GetIdempotencyKey()
		_, err = admin.CreateClaim(t.Context(), other)
		refused(t, client.CodeKeyReused, err)

		_, err = reader.DeleteClaim(t.Context(), &pb.DeleteClaimRequest{Id: made.GetId()})
		refused(t, client.CodeForbidden, err)
		for range 2 {
			ended, err := admin.DeleteClaim(t.Context(), &pb.DeleteClaimRequest{Id: made.GetId()})
			require.NoError(t, err)
			assert.Equal(t, "released", ended.GetClaim().GetState())
		}
		assert.Empty(t, claims(t, reader))
		assert.EqualValues(t, room, small(t, reader).GetFits())
		found, err := reader.GetClaim(t.Context(), &pb.GetClaimRequest{Id: made.GetId()})
		require.NoError(t, err)
		assert.Equal(t, o.Now(), found.GetClaim().GetEndedAt().AsTime())
		_, err = admin.CreateClaim(t.Context(), request)
		refused(t, client.CodeGone, err)
		_, err = reader.GetClaim(t.Context(), &pb.GetClaimRequest{Id: "nothing"})
		refused(t, client.CodeNotFound, err)

		var kinds []string
		for _, event := range decoded[restv1.EventList](t, o.send(readerToken, http.MethodGet, "/v1/events", "")).Events {
			kinds = append(kinds, event.Kind)
		}
		assert.Equal(t, []string{"claim-ended", "claim-met", "claim-made"}, kinds)
	})
}

func TestAClaimThatCannotBeMetOrJudgedIsRefused(t *testing.T) {
	overBoth(t, setup{}, func(t *testing.T, o *oracle, as connect) {
		_, err := as("").CreateClaim(t.Context(), forAVM(100))
		assert.Contains(t, refused(t, client.CodeNoRoom, err).Message, "GiB")

		past := forAVM(1)
		past.Ttl, past.Until = nil, timestamppb.New(o.Now().Add(-time.Hour))
		_, err = as("").CreateClaim(t.Context(), past)
		refused(t, client.CodeInvalid, err)

		o.Advance(time.Hour)
		_, err = as("").CreateClaim(t.Context(), forAVM(1))
		refused(t, client.CodeStale, err)
	})
}

func TestAClusterClaimWaitsForWhatOthersHaveBorrowed(t *testing.T) {
	o := serve(t, setup{}, servicetest.New(t, servicetest.Options{Policy: model.Policy{Clusters: map[string]model.ClusterPolicy{
		"dev": {Reclaim: model.ReclaimAll()}, "batch": {},
	}}}))
	held := decoded[restv1.Reservation](t, o.send("", http.MethodPost, "/v1/reservations", `{"class": "small", "count": 4, "cluster": "dev"}`))
	made := o.send("", http.MethodPost, "/v1/claims", `{"cluster": "batch", "class": "small", "count": 8, "until": "08:00"}`)
	require.Equal(t, http.StatusCreated, made.status, made.body)
	waiting := decoded[restv1.Claim](t, made)
	assert.Contains(t, made.body, `"met":false`)
	assert.NotEmpty(t, waiting.Waiting)
	assert.Equal(t, "Tue 08:00", waiting.Until.Format("Mon 15:04"))

	clusters := decoded[restv1.ClusterList](t, o.get("/v1/clusters")).Clusters
	assert.Equal(t, map[string]int{"small": 8}, clusters[0].Terms.Guarantee)
	assert.Equal(t, []string{"guarantee", "limit", "host", "priority"}, clusters[1].ReclaimFor)
	require.Len(t, clusters[1].Debts, 1)
	debt := clusters[1].Debts[0]
	assert.Equal(t, "guarantee", debt.Reason)
	assert.Contains(t, debt.Purpose, "batch")
	assert.True(t, debt.Enforced)

	decoded[restv1.Reservation](t, o.send("", http.MethodDelete, "/v1/reservations/"+held.ID, ""))
	require.Eventually(t, func() bool { return o.Service.Claims()[0].IsMet() }, patience, 10*time.Millisecond)
	assert.True(t, decoded[restv1.Claim](t, o.get(made.header.Get("Location"))).Met)
}

func TestMemoryIsClaimedInBytesOrWithAUnit(t *testing.T) {
	o := start(t, setup{})
	for _, memory := range []string{`17179869184`, `"16Gi"`, `"16 GiB"`} {
		quote := decoded[restv1.Claim](t, o.send("", http.MethodPost, "/v1/claims?dryRun=true", `{"host": "nas", "ttl": "1h", "memory": `+memory+`}`))
		assert.EqualValues(t, 16*model.GiB, quote.Memory, memory)
	}
}

func TestMistakesInAClaimAreNamed(t *testing.T) {
	o := start(t, setup{})
	for body, mention := range map[string]string{
		`{"memory": "1Gi"}`: "needs an end",
		`{"memory": "1Gi", "ttl": "1h", "until": "09:00"}`:            "give one",
		`{"memory": "1Gi", "ttl": "-1h"}`:                             "lies ahead",
		`{"memory": "1Gi", "ttl": 3600}`:                              "a duration with a unit",
		`{"memory": "1Gi", "until": "9am"}`:                           `until is "9am"`,
		`{"memory": "1Gi", "ttl": "1h", "from": "01/02/2027"}`:        `from is "01/02/2027"`,
		`{"memory": 16384, "ttl": "1h"}`:                              "a number counts bytes",
		`{"memory": "16", "ttl": "1h"}`:                               "unit",
		`{"memory": [16], "ttl": "1h"}`:                               "is no size",
		`{"memroy": "1Gi", "ttl": "1h"}`:                              "memroy",
		`{"ttl": "1h"}`:                                               "memory",
		`{"cluster": "a", "class": "small", "count": 0, "ttl": "1h"}`: "count is 0",
	} {
		o.send("", http.MethodPost, "/v1/claims", body).requireProblem(t, http.StatusBadRequest, "invalid", mention)
	}
	const valid = `{"memory": "1Gi", "ttl": "1h"}`
	o.send("", http.MethodPost, "/v1/claims?dryrun=true", valid).requireProblem(t, http.StatusBadRequest, "invalid", "dryRun")
	o.send("", http.MethodPost, "/v1/claims", valid, "Idempotency-Key", "").requireProblem(t, http.StatusBadRequest, "invalid", "Idempotency-Key")
	assert.Empty(t, o.Service.Claims())
}
