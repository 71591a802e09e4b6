package apitest

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/oracle/internal/access"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/rest"
	"github.com/headroom-oracle/headroom/oracle/internal/service/servicetest"
)

func FuzzRequests(f *testing.F) {
	routes := []string{"POST /v1/reservations", "POST /v1/freezes", "POST /v1/reservations/a/renew", "GET /v1/fit", "GET /v1/explain/small", "GET /v1/events", "GET /v1/reservations"}
	for i, seed := range [][2]string{
		{"dryRun=true", `{"class": "small", "cluster": "a", "names": ["b"], "minCount": 1, "ttl": "1s"}`}, {"", `{"host": "nas", "ttl": "1ns"}`}, {"", `{"ttl": "1h"}`},
		{"cpus=1&memory=1Gi&disk=1.5Ti&pool=tank", ""}, {"count=3&cluster=a", ""}, {"after=1&limit=2", ""}, {"state=held&limit=1", ""},
	} {
		f.Add(uint8(i), seed[0], seed[1])
	}
	rig := servicetest.New(f, servicetest.Options{Omni: true})
	handler := rest.NewHandler(rig.Service, rest.Options{Auth: access.NewAuthenticator(nil, 0)})
	f.Fuzz(func(t *testing.T, route uint8, query, body string) {
		method, path, _ := strings.Cut(routes[int(route)%len(routes)], " ")
		request, reply := httptest.NewRequest(method, "http://localhost"+path, strings.NewReader(body)), httptest.NewRecorder()
		request.URL.RawQuery, request.RemoteAddr = query, "127.0.0.1:1"
		handler.ServeHTTP(reply, request)
		require.Less(t, reply.Code, http.StatusInternalServerError, reply.Body)
		require.True(t, json.Valid(reply.Body.Bytes()))
		require.GreaterOrEqual(t, rig.Service.Capacity("").Hosts[0].Memory.Free, model.Bytes(0))
	})
}
