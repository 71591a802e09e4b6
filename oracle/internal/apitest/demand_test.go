package apitest

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/api/client"
	pb "github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/api/restv1"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/service/servicetest"
)

const demandPath = "/v1/clusters/batch/demand"

// startWithLender has a cluster batch that lends its guarantee of 4.
func startWithLender(t *testing.T) *oracle {
	return serve(t, setup{tokens: true}, servicetest.New(t, servicetest.Options{Policy: model.Policy{Clusters: map[string]model.ClusterPolicy{
		"batch": {Lend: true, Priority: 1, Terms: model.Terms{Guarantee: map[string]int{"small": 4}, Limit: map[string]int{"small": 5}}},
	}}}))
}

func TestDemandOverRESTTakesBackWhatWasLentUntilItLapses(t *testing.T) {
	o := startWithLender(t)
	fitsOthers := func() int {
		return decoded[restv1.Fit](t, o.send(readerToken, http.MethodGet, "/capacity/small?cluster=dev", "")).Fits
	}
	batch := func() restv1.Cluster {
		return decoded[restv1.ClusterList](t, o.send(readerToken, http.MethodGet, "/v1/clusters", "")).Clusters[0]
	}
	decoded[restv1.DemandReceipt](t, o.send(batchToken, http.MethodPut, demandPath, `{}`))
	assert.Equal(t, room, fitsOthers())

	receipt := decoded[restv1.DemandReceipt](t, o.send(batchToken, http.MethodPut, demandPath,
		`{"machines": {"small": 2}, "shapes": [{"shape": {"cpus": 1, "memory": 4294967296}, "count": 1}], "pods": {"batch-w1": 7}}`))
	assert.Equal(t, o.Now().Add(model.DemandTTL), receipt.LapsesAt)
	assert.Equal(t, room-3, fitsOthers())
	shown := batch()
	require.NotNil(t, shown.Demand)
	assert.Equal(t, map[string]int{"small": 2}, shown.Demand.Machines)
	assert.EqualValues(t, 4*model.GiB, shown.Demand.Shapes[0].Shape.Memory)
	assert.EqualValues(t, 4*model.GiB+128*model.MiB, shown.Hosts[0].Lent.Memory)
	assert.Equal(t, 1, shown.Priority)

	o.Advance(model.DemandTTL)
	o.Refresh()
	assert.Nil(t, batch().Demand)
}

func TestDemandOverGRPCReachesWatchers(t *testing.T) {
	o := startWithLender(t)
	scaler := o.overGRPC(batchToken)
	stream, err := scaler.Watch(t.Context(), &pb.WatchRequest{Cluster: "batch"})
	require.NoError(t, err)
	first, err := stream.Recv()
	require.NoError(t, err)
	assert.True(t, first.GetShare().GetLend())
	assert.Nil(t, first.GetShare().GetDemand())

	demand := &pb.Demand{Machines: map[string]int32{"small": 3}}
	_, err = scaler.SetDemand(t.Context(), &pb.SetDemandRequest{Cluster: "dev", Demand: demand})
	refused(t, client.CodeForbidden, err)
	_, err = scaler.SetDemand(t.Context(), &pb.SetDemandRequest{Demand: demand})
	refused(t, client.CodeInvalid, err)
	changed := o.Service.Changed()
	_, err = scaler.SetDemand(t.Context(), &pb.SetDemandRequest{Cluster: "batch", Demand: demand})
	require.NoError(t, err)
	require.NotEqual(t, changed, o.Service.Changed(), "watchers are woken")

	for next := first; next.GetShare().GetDemand().GetMachines()["small"] != 3; {
		next, err = stream.Recv()
		require.NoError(t, err)
	}
}

func TestAReplacementIsAnsweredAndShown(t *testing.T) {
	o := startWithLender(t)
	receipt := decoded[restv1.DemandReceipt](t, o.send(batchToken, http.MethodPut, demandPath, `{"replacement": {"set": "gone", "class": "small"}}`))
	assert.True(t, receipt.ReplacementKept)
	assert.Equal(t, room-1, decoded[restv1.Fit](t, o.send(readerToken, http.MethodGet, "/capacity/small?cluster=dev", "")).Fits)

	huge := &pb.Replacement{Set: "other", Shape: &pb.Shape{Cpus: 1, Memory: int64(model.TiB)}}
	reply, err := o.overGRPC(batchToken).SetDemand(t.Context(), &pb.SetDemandRequest{Cluster: "batch", Demand: &pb.Demand{Replacement: huge}})
	require.NoError(t, err)
	assert.False(t, reply.GetReplacementKept())
	assert.Contains(t, reply.GetReplacementObstacle(), "would not fit")

	shown := decoded[restv1.ClusterList](t, o.send(readerToken, http.MethodGet, "/v1/clusters", "")).Clusters[0].Demand
	assert.EqualValues(t, model.TiB, shown.Replacement.Shape.Memory)
	assert.Equal(t, reply.GetReplacementObstacle(), shown.ReplacementObstacle)
}

func TestMistakesInDemandAreNamed(t *testing.T) {
	o := startWithLender(t)
	for body, mention := range map[string]string{
		`{"machines": {"small": -1}}`:                "-1",
		`{"machines": {"small": "3"}}`:               "a whole number",
		`{"machines": ["small"]}`:                    "counts by name",
		`{"shapes": {"count": 1}}`:                   "a list of objects",
		`{"shapes": [{"shape": {"memory": "4Gi"}}]}`: "a whole number",
		`{"small": 3}`:                               "machines, pods, replacement, shapes",
		`{"replacement": {"class": "small"}}`:        "names the set",
		`{"replacement": {"set": "a"}}`:              "either a class or a shape",
	} {
		o.send(batchToken, http.MethodPut, demandPath, body).requireProblem(t, http.StatusBadRequest, "invalid", mention)
	}
	o.send(readerToken, http.MethodPut, demandPath, `{}`).requireProblem(t, http.StatusForbidden, "forbidden", "only reads")
	o.send(batchToken, http.MethodPut, "/v1/clusters/dev/demand", `{}`).requireProblem(t, http.StatusForbidden, "forbidden", "dev")
	o.send(batchToken, http.MethodPost, demandPath, `{}`).requireProblem(t, http.StatusMethodNotAllowed, "method-not-allowed", "use PUT")
}

func TestARefusalThatTheTermsIntendIsMarked(t *testing.T) {
	o := startWithLender(t)
	lastIsIntended := func(body string) bool {
		require.Equal(t, http.StatusConflict, o.send(adminToken, http.MethodPost, "/v1/reservations", body).status)
		return decoded[restv1.EventList](t, o.send(readerToken, http.MethodGet, "/v1/events?kind=growth-refused", "")).Events[0].Intended
	}
	assert.True(t, lastIsIntended(`{"class": "small", "count": 6, "cluster": "batch"}`), "it is over its limit")

	config := o.Service.Snapshot().Config
	config.Clusters = nil
	o.Service.Reconfigure(config)
	assert.False(t, lastIsIntended(`{"class": "small", "count": 11, "cluster": "batch"}`), "the host is full")
}
