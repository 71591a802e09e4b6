// Package restv1 has the types of the oracle's REST API and an HTTP client for
// it, generated from openapi.yaml.
package restv1

//go:generate oapi-codegen -config oapi-codegen.yaml ../openapi.yaml
