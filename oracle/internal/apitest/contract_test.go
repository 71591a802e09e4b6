package apitest

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/legacy"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/api"
)

func loadContract(t *testing.T) *openapi3.T {
	t.Helper()
	contract, err := openapi3.NewLoader().LoadFromData([]byte(api.OpenAPI()))
	require.NoError(t, err)
	require.NoError(t, contract.Validate(t.Context()))
	return contract
}

// checkedHTTP is an HTTP client that holds every reply to the OpenAPI file.
type checkedHTTP struct {
	t       *testing.T
	token   string
	client  *http.Client
	routes  routers.Router
	problem *openapi3.ResponseRef
}

func (o *oracle) http(token string) *checkedHTTP {
	contract := loadContract(o.t)
	routes, err := legacy.NewRouter(contract)
	require.NoError(o.t, err)
	transport := &http.Transport{TLSClientConfig: o.clientTLS()}
	o.t.Cleanup(transport.CloseIdleConnections)
	return &checkedHTTP{
		t: o.t, token: token, client: &http.Client{Transport: transport},
		routes: routes, problem: contract.Components.Responses["Refused"],
	}
}

func (c *checkedHTTP) Do(request *http.Request) (*http.Response, error) {
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := c.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	input := &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: request, Route: c.routeOf(request)},
		Status:                 response.StatusCode, Header: response.Header,
		Options: &openapi3filter.Options{IncludeResponseStatus: true},
	}
	assert.NoError(c.t, openapi3filter.ValidateResponse(context.Background(), input.SetBodyBytes(body)),
		"%s %s", request.Method, request.URL.Path)
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

// routeOf expects a problem from whatever the contract does not list.
func (c *checkedHTTP) routeOf(request *http.Request) *routers.Route {
	relative := request.Clone(request.Context())
	relative.URL.Scheme, relative.URL.Host = "", ""
	if route, _, err := c.routes.FindRoute(relative); err == nil {
		return route
	}
	responses := openapi3.NewResponses(openapi3.WithName("default", c.problem.Value))
	return &routers.Route{Spec: &openapi3.T{}, Operation: &openapi3.Operation{Responses: responses}}
}
