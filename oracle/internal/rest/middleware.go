package rest

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"runtime/debug"
	"slices"

	"github.com/headroom-oracle/headroom/oracle/internal/access"
	"github.com/headroom-oracle/headroom/oracle/internal/admission"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/web"
)

// authenticate guards every route, known or not, unless it is named public.
func (s *server) authenticate(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		caller, err := s.auth.Authenticate(access.Credentials{
			Authorization: r.Header.Get("Authorization"),
			Host:          r.Host,
			Origin:        r.Header.Get("Origin"),
			Peer:          r.RemoteAddr,
		})
		if err == nil {
			local, _ := r.Context().Value(http.LocalAddrContextKey).(net.Addr)
			defer admission.BeginCall(local, caller.Name).End()
		}
		refusal, _ := errors.AsType[*model.Refusal](err)
		lacksToken := refusal != nil && refusal.Code == access.CodeUnauthenticated
		switch {
		case err == nil && !needsCaller(r):
			next.ServeHTTP(w, r)
		case err == nil:
			next.ServeHTTP(w, r.WithContext(access.WithCaller(r.Context(), caller)))
		case lacksToken && isPublic(r.URL.Path):
			next.ServeHTTP(w, r)
		default:
			s.refuse(w, r, err)
		}
	})
}

// needsCaller is false for most reads: every role may make them, and passing the caller on costs a copy of the request.
func needsCaller(r *http.Request) bool {
	return r.Method != http.MethodGet || slices.Contains([]string{readinessPath, eventsPath, overviewPath}, r.URL.Path)
}

func isPublic(path string) bool {
	return path == healthPath || path == readinessPath || path == openAPIPath || slices.Contains(web.Paths(), path)
}

// These header values are shared by all replies, and never changed.
var (
	noStore  = []string{"no-store"}
	noSniff  = []string{"nosniff"}
	jsonType = []string{"application/json"}
)

func setCommonHeaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header["Cache-Control"], header["X-Content-Type-Options"] = noStore, noSniff
		next.ServeHTTP(w, r)
	})
}

func (s *server) recoverPanics(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer func() {
			if cause := recover(); cause != nil {
				s.refuse(w, r, fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
			}
		}()
		next.ServeHTTP(w, r)
	})
}
