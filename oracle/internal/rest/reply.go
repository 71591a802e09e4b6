package rest

import (
	"encoding/json"
	"errors"
	"net/http"

	"github.com/headroom-oracle/headroom/api/restv1"
	"github.com/headroom-oracle/headroom/oracle/internal/access"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// Refusals that only HTTP has.
const (
	codeMethodNotAllowed model.Code = "method-not-allowed"
	codeTooLarge         model.Code = "too-large"
	codeNotReady         model.Code = "not-ready"
	codeInternal         model.Code = "internal"
)

const retryAfterSeconds = "5"

func statusOf(code model.Code) int {
	switch code {
	case model.CodeInvalid:
		return http.StatusBadRequest
	case access.CodeUnauthenticated:
		return http.StatusUnauthorized
	case model.CodeForbidden:
		return http.StatusForbidden
	case model.CodeNotFound:
		return http.StatusNotFound
	case codeMethodNotAllowed:
		return http.StatusMethodNotAllowed
	case model.CodeNoRoom, model.CodeConflict:
		return http.StatusConflict
	case model.CodeGone:
		return http.StatusGone
	case codeTooLarge:
		return http.StatusRequestEntityTooLarge
	case model.CodeKeyReused:
		return http.StatusUnprocessableEntity
	case model.CodeTooMany:
		return http.StatusTooManyRequests
	case model.CodeStale, model.CodeStore, model.CodeStandby, codeNotReady:
		return http.StatusServiceUnavailable
	default:
		return http.StatusInternalServerError
	}
}

// refuse answers with an RFC 9457 problem. The text of an error that is no
// refusal goes to the log only.
func (s *server) refuse(w http.ResponseWriter, r *http.Request, err error) {
	refusal, ok := errors.AsType[*model.Refusal](err)
	if !ok {
		s.log.ErrorContext(r.Context(), "request failed", "method", r.Method, "path", r.URL.Path, "error", err)
		refusal = model.Refuse(codeInternal, "the oracle failed: see its log")
	}
	status := statusOf(refusal.Code)
	problem := restv1.Problem{
		Type: "about:blank", Title: http.StatusText(status), Status: status,
		Detail: refusal.Message, Code: string(refusal.Code), Reservation: refusal.Reservation,
	}
	if refusal.Fit != nil {
		fit := toFit(*refusal.Fit)
		problem.Fits, problem.LastKnownFits = &fit.Fits, fit.LastKnownFits
		problem.LimitedBy, problem.FitsBy, problem.Reason = fit.LimitedBy, fit.FitsBy, fit.Reason
	}
	switch status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", `Bearer realm="headroom"`)
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", retryAfterSeconds)
	}
	s.write(w, r, status, "application/problem+json", problem)
}

// answer sends body with 200, or the problem if there is an error.
func (s *server) answer(w http.ResponseWriter, r *http.Request, body any, err error) {
	if err != nil {
		s.refuse(w, r, err)
		return
	}
	s.write(w, r, http.StatusOK, "application/json", body)
}

func (s *server) write(w http.ResponseWriter, r *http.Request, status int, contentType string, body any) {
	encoded, err := json.Marshal(body)
	if err != nil {
		s.refuse(w, r, err)
		return
	}
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(status)
	_, _ = w.Write(append(encoded, '\n')) // Only a caller that has left makes this fail.
}
