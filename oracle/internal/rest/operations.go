package rest

import (
	"io"
	"net/http"

	"github.com/headroom-oracle/headroom/api"
	"github.com/headroom-oracle/headroom/oracle/internal/access"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// The routes that need no token.
const (
	healthPath    = "/healthz"
	readinessPath = "/readyz"
	openAPIPath   = "/openapi.yaml"
)

func serveHealth(w http.ResponseWriter, _ *http.Request) { writeText(w, "text/plain", "ok\n") }

func serveOpenAPI(w http.ResponseWriter, _ *http.Request) {
	writeText(w, "application/yaml", api.OpenAPI())
}

func (s *server) serveReadiness(w http.ResponseWriter, r *http.Request) {
	switch err := s.service.Ready(); {
	case err == nil:
		writeText(w, "text/plain", "ready\n")
	case access.CallerFrom(r.Context()).Role == "":
		s.refuse(w, r, model.Refuse(codeNotReady, "the oracle is not ready: ask with a token to see why"))
	default:
		s.refuse(w, r, model.Refuse(codeNotReady, "%s", err))
	}
}

func writeText(w http.ResponseWriter, contentType, text string) {
	w.Header().Set("Content-Type", contentType)
	_, _ = io.WriteString(w, text) // Only a caller that has left makes this fail.
}
