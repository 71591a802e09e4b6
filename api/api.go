// Package api holds the definitions of the oracle's APIs. Package restv1 is the
// REST client, headroomv1 the gRPC service, and client dials it.
package api

import _ "embed" // for the OpenAPI document

//go:generate buf generate

//go:embed openapi.yaml
var openAPI string

// OpenAPI returns the REST API's OpenAPI document, as YAML.
func OpenAPI() string { return openAPI }
