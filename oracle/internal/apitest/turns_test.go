package apitest

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/api/client"
	pb "github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/api/restv1"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/service/servicetest"
)

func decoded[T any](t *testing.T, r reply) (value T) {
	t.Helper()
	require.Less(t, r.status, 300, r.body)
	require.NoError(t, json.Unmarshal([]byte(r.body), &value))
	return value
}

func TestSharesDebtsAndExplanationsOverBothFaces(t *testing.T) {
	// The rig's clock shows 09:00.
	night := model.Shift{Window: model.Window{Days: [7]bool{time.Monday: true}, From: 9*time.Hour + 31*time.Minute, To: 10 * time.Hour}, Terms: model.Terms{Guarantee: map[string]int{"small": 8}}}
	o := serve(t, setup{tokens: true}, servicetest.New(t, servicetest.Options{}))
	grpc := o.overGRPC(batchToken)
	held := decoded[restv1.Reservation](t, o.send(adminToken, http.MethodPost, "/v1/reservations", `{"class": "small", "count": 4, "cluster": "dev", "ttl": "2h"}`))
	// The shift is added afterwards, since it would have refused the hold.
	cfg := o.Service.Snapshot().Config
	cfg.Policy = model.Policy{Lead: 30 * time.Minute, Clusters: map[string]model.ClusterPolicy{"batch": {Shifts: []model.Shift{night}}}}
	o.Service.Reconfigure(cfg)
	o.send(adminToken, http.MethodPost, "/v1/reservations/"+held.ID+"/renew", `{"ttl": "3h"}`).requireProblem(t, http.StatusConflict, "no-room", "would last past Mon 09:31")
	o.Advance(time.Minute)
	o.Refresh()

	for cluster, fits := range map[string]int{"": 0, "dev": 0, "batch": 6} {
		assert.Equal(t, fits, decoded[restv1.Fit](t, o.send(readerToken, http.MethodGet, "/capacity/small?cluster="+cluster, "")).Fits, cluster)
	}
	debt := decoded[restv1.ClusterList](t, o.send(readerToken, http.MethodGet, "/v1/clusters", "")).Clusters[1].Debts[0]
	assert.Equal(t, []string{"batch"}, debt.Creditors)
	assert.Equal(t, "09:31", debt.By.Format("15:04"))
	share, err := grpc.GetShare(t.Context(), &pb.GetShareRequest{Cluster: "dev"})
	require.NoError(t, err)
	assert.Len(t, share.GetShare().GetDebts()[0].GetMachines(), 2)

	e := decoded[restv1.Explanation](t, o.send(readerToken, http.MethodGet, "/v1/explain/small?count=7&cluster=batch", ""))
	assert.EqualValues(t, 11*(4*model.GiB+128*model.MiB)-(44*model.GiB-128*model.MiB), e.Shortfall.Memory)
	assert.Equal(t, "dev", e.Holders[0].Name)
	assert.Equal(t, held.ID, e.WouldHaveToGo[0].Name)
	assert.Equal(t, held.ExpiresAt, *e.MoreAt)
	explained, err := grpc.Explain(t.Context(), &pb.ExplainRequest{Class: "small", Count: 7, Cluster: "batch", PodsWait: true})
	require.NoError(t, err)
	assert.Equal(t, e.Summary, explained.GetSummary())
	_, err = grpc.Explain(t.Context(), &pb.ExplainRequest{Class: "small", Cluster: "dev", PodsWait: true})
	refused(t, client.CodeForbidden, err)
	o.send(readerToken, http.MethodGet, "/v1/explain/small?count=0", "").requireProblem(t, http.StatusBadRequest, "invalid", "count is 0")

	assert.Len(t, decoded[restv1.Forecast](t, o.send(readerToken, http.MethodGet, "/v1/forecast", "")).Periods, 3)
	o.Restart()
	events := decoded[restv1.EventList](t, serve(t, setup{}, o.Rig).get("/v1/events")).Events
	require.Len(t, events, 3)
	assert.Equal(t, []string{"growth-refused", "batch", "granted", "admin"}, []string{events[0].Kind, events[0].Actor, events[2].Kind, events[2].Actor})
}

func TestFreezesAreStoredAndEnd(t *testing.T) {
	o := start(t, setup{tokens: true})
	o.send(batchToken, http.MethodPost, "/v1/freezes", `{"cluster": "batch"}`).requireProblem(t, http.StatusForbidden, "forbidden", "admin")
	for body, mention := range map[string]string{`{}`: "needs a host", `{"host": "nas", "ttl": "-1h"}`: "in the past", `{"cluster": "a b"}`: "no name"} {
		o.send(adminToken, http.MethodPost, "/v1/freezes", body).requireProblem(t, http.StatusBadRequest, "invalid", mention)
	}
	o.send(adminToken, http.MethodPost, "/v1/freezes", `{"host": "attic"}`).requireProblem(t, http.StatusNotFound, "not-found", "nas")
	batch := decoded[restv1.Freeze](t, o.send(adminToken, http.MethodPost, "/v1/freezes", `{"cluster": "batch"}`))
	decoded[restv1.Freeze](t, o.send(adminToken, http.MethodPost, "/v1/freezes", `{"host": "nas", "ttl": "1h", "note": "new disk"}`))

	o.Restart()
	o = serve(t, setup{}, o.Rig)
	o.send("", http.MethodPost, "/v1/reservations", `{"class": "small", "count": 1}`).requireProblem(t, http.StatusConflict, "no-room", "host nas is frozen until Mon 10:00 UTC: new disk")
	assert.Equal(t, room, decoded[restv1.Explanation](t, o.get("/v1/explain/small")).MoreFits)
	o.Advance(time.Hour)
	o.Refresh()
	assert.Equal(t, room, decoded[restv1.Fit](t, o.get("/capacity/small?cluster=dev")).Fits)
	assert.Equal(t, "frozen", decoded[restv1.Fit](t, o.get("/capacity/small?cluster=batch")).LimitedBy)
	decoded[restv1.Freeze](t, o.send("", http.MethodDelete, "/v1/freezes/"+batch.ID, ""))
	assert.Empty(t, decoded[restv1.FreezeList](t, o.get("/v1/freezes")).Freezes)
}

func TestEventsStreamAndResume(t *testing.T) {
	o := start(t, setup{})
	grant := func(count int) {
		decoded[restv1.Reservation](t, o.send("", http.MethodPost, "/v1/reservations", fmt.Sprintf(`{"class": "small", "count": %d}`, count)))
	}
	open := func(lastID string) func() restv1.Event {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, o.rest.URL+"/v1/events", nil)
		require.NoError(t, err)
		request.Header = http.Header{"Accept": {"text/event-stream"}, "Last-Event-Id": {lastID}}
		stream, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		t.Cleanup(func() { _ = stream.Body.Close() })
		lines := bufio.NewScanner(stream.Body)
		return func() restv1.Event {
			for lines.Scan() && !strings.HasPrefix(lines.Text(), "data: ") {
				continue
			}
			return decoded[restv1.Event](t, reply{body: strings.TrimPrefix(lines.Text(), "data: ")})
		}
	}
	grant(1)
	next := open("0")
	grant(2)
	second := next()
	assert.Contains(t, second.Message, "granted 2")
	grant(3)
	assert.Contains(t, open(fmt.Sprint(second.ID))().Message, "granted 3")
}
