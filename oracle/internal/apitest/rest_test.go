package apitest

import (
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/headroom-oracle/headroom/api"
	"github.com/headroom-oracle/headroom/api/restv1"
)

const oneSmall = `{"class":"small","count":1}`

type reply struct {
	status int
	header http.Header
	body   string
}

// send makes a request as curl -d would. header holds names and values in turn.
func (o *oracle) send(token, method, target, body string, header ...string) reply {
	o.t.Helper()
	request, err := http.NewRequestWithContext(o.t.Context(), method, o.rest.URL+target, strings.NewReader(body))
	require.NoError(o.t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(header); i += 2 {
		request.Header.Add(header[i], header[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := o.http(token).Do(request)
	require.NoError(o.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(o.t, err)
	return reply{status: response.StatusCode, header: response.Header, body: string(text)}
}

func (o *oracle) get(target string) reply { return o.send("", http.MethodGet, target, "") }

func (r reply) requireProblem(t *testing.T, status int, code, mention string) {
	t.Helper()
	var problem restv1.Problem
	require.Equal(t, status, r.status, r.body)
	require.NoError(t, json.Unmarshal([]byte(r.body), &problem))
	assert.Equal(t, code, problem.Code)
	assert.Contains(t, problem.Detail, mention)
}

func TestPlainRoutes(t *testing.T) {
	o := start(t, setup{})
	for _, path := range []string{"/capacity", "/capacity/small?cluster=dev"} {
		assert.Contains(t, o.get(path).body, `"fits":10`)
		assert.Equal(t, o.get("/v1"+path).body, o.get(path).body)
	}
	assert.JSONEq(t, `{"reservations":[]}`, o.get("/v1/reservations").body)
	assert.Equal(t, api.OpenAPI(), o.get("/openapi.yaml").body)
	assert.Equal(t, "up 1\n", o.get("/metrics").body)
	assert.Equal(t, http.StatusOK, o.send("", http.MethodHead, "/healthz", "").status)
	assert.Equal(t, http.StatusOK, o.send("", http.MethodHead, "/v1/reservations?limit=1", "").status)
}

func TestStatusesAndHeaders(t *testing.T) {
	o := start(t, setup{})
	created := o.send("", http.MethodPost, "/v1/reservations", oneSmall)
	require.Equal(t, http.StatusCreated, created.status)
	location := created.header.Get("Location")
	assert.Equal(t, created.body, o.get(location).body)
	assert.Regexp(t, `"expiresAt":"[^"]+Z"`, created.body)
	assert.Equal(t, http.StatusOK, o.send("", http.MethodPost, location+"/renew", "").status)
	assert.Equal(t, http.StatusOK, o.send("", http.MethodPost, "/v1/reservations?dryRun=true", oneSmall).status)

	o.get("/v2/capacity").requireProblem(t, http.StatusNotFound, "not-found", "/openapi.yaml")
	wrongMethod := o.send("", http.MethodPut, location, "")
	wrongMethod.requireProblem(t, http.StatusMethodNotAllowed, "method-not-allowed", "GET or DELETE")
	assert.Equal(t, "GET, DELETE", wrongMethod.header.Get("Allow"))

	o.Advance(time.Hour)
	stale := o.send("", http.MethodPost, "/v1/reservations", oneSmall)
	stale.requireProblem(t, http.StatusServiceUnavailable, "stale", "nas")
	assert.NotEmpty(t, stale.header.Get("Retry-After"))
	assert.Contains(t, stale.body, `"fits":0`)
}

func TestBodiesAsPeopleSaveThem(t *testing.T) {
	o := start(t, setup{})
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(oneSmall + "\r\n")
	require.NoError(t, err)
	for _, body := range []string{"\ufeff" + oneSmall, "\r\n" + oneSmall + "\r\n", utf16} {
		assert.Equal(t, http.StatusCreated, o.send("", http.MethodPost, "/v1/reservations", body).status, "%q", body)
	}
}

func TestBadBodiesReserveNothing(t *testing.T) {
	o := start(t, setup{omni: true})
	for body, mention := range map[string]string{
		``:                         "class is missing",
		`null`:                     "not a JSON object",
		`class=small&count=1`:      "not a JSON object",
		`{class:small}`:            "quoting",
		oneSmall + oneSmall:        "not one JSON object",
		"{\"class\":\"sm\xe4ll\"}": "UTF-8",

		`{"class":"small","count":1,"dryRun":true}`:               `unknown field "dryRun"`,
		`{"class":"small","count":1,"mincount":1}`:                "minCount",
		`{"class":"small","count":1,"count":2}`:                   "duplicate",
		`{"class":"small","count":"1"}`:                           "whole number",
		`{"class":"small","count":1.5}`:                           "whole number",
		`{"class":"small","count":99999999999999999999}`:          "count",
		`{"class":"small","count":1,"minCount":0}`:                "minCount is 0",
		`{"class":"small","cluster":"a","names":["b"],"count":0}`: "count is 0",
		`{"class":"small","cluster":"a","names":"b"}`:             "list of strings",
		`{"class":"small","count":1,"ttl":300}`:                   `"5m"`,
		`{"class":"small","count":1,"ttl":"300"}`:                 `"5m"`,

		`{"note":` + strings.Repeat("[", 100_000): "depth",
	} {
		o.send("", http.MethodPost, "/v1/reservations", body).requireProblem(t, http.StatusBadRequest, "invalid", mention)
	}
	o.send("", http.MethodPost, "/v1/reservations", oneSmall+strings.Repeat(" ", 1<<20)).
		requireProblem(t, http.StatusRequestEntityTooLarge, "too-large", "1 MiB")
	assert.JSONEq(t, `{"reservations":[]}`, o.get("/v1/reservations").body)
}

func TestBadQueriesReserveNothing(t *testing.T) {
	o := start(t, setup{})
	for _, query := range []string{"dryrun=true", "dryRun", "dryRun=", "dryRun=yes", "dryRun=false&dryRun=true", "dryRun=true;a"} {
		o.send("", http.MethodPost, "/v1/reservations?"+query, oneSmall).requireProblem(t, http.StatusBadRequest, "invalid", "")
	}
	for _, header := range [][]string{{"Idempotency-Key", ""}, {"Idempotency-Key", "a", "Idempotency-Key", "b"}} {
		o.send("", http.MethodPost, "/v1/reservations", oneSmall, header...).
			requireProblem(t, http.StatusBadRequest, "invalid", "Idempotency-Key")
	}
	for target, mention := range map[string]string{
		"/v1/fit?memory=4Gi":                  "cpus",
		"/v1/fit?cpus=two&memory=4Gi":         "whole number",
		"/v1/fit?cpus=2":                      "memory=4Gi",
		"/v1/fit?cpus=2&memory=4096":          "unit",
		"/v1/fit?cpus=2&memory=4Gi&disk=40":   "disk",
		"/v1/fit?cpus=2&memory=4Gi&pool=tank": "disk=40Gi",
		"/v1/reservations?limit=0":            "limit",
		"/v1/machines?host=nas":               "takes none",

		"/capacity?cluster=" + strings.Repeat("a", 9000): "longer",
	} {
		o.get(target).requireProblem(t, http.StatusBadRequest, "invalid", mention)
	}
	assert.JSONEq(t, `{"reservations":[]}`, o.get("/v1/reservations").body)
}

func TestRoutesTakeTheQueryParametersOfTheContract(t *testing.T) {
	o := start(t, setup{})
	for path, item := range loadContract(t).Paths.Map() {
		for method, operation := range item.Operations() {
			query := url.Values{}
			for _, parameter := range operation.Parameters {
				if parameter.Value.In == "query" {
					query.Set(parameter.Value.Name, "1")
				}
			}
			body := o.send("", method, strings.NewReplacer("{", "", "}", "").Replace(path)+"?"+query.Encode(), "").body
			assert.NotRegexp(t, `this route takes|there is no route|method-not-allowed"`, body, "%s %s", method, path)
		}
	}
}
