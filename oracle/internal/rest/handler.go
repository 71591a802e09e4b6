// Package rest serves the oracle over HTTP, as api/openapi.yaml describes.
package rest

//go:generate oapi-codegen -config oapi-codegen.yaml ../../../api/openapi.yaml

import (
	"cmp"
	"compress/gzip"
	"log/slog"
	"net/http"
	"strings"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
	"go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp"

	"github.com/headroom-oracle/headroom/oracle/internal/access"
	"github.com/headroom-oracle/headroom/oracle/internal/admission"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/service"
	"github.com/headroom-oracle/headroom/oracle/internal/web"
)

// Options configure a handler.
type Options struct {
	// Auth is required.
	Auth *access.Authenticator
	// Metrics is served at /metrics, if it is set.
	Metrics http.Handler
	// Log defaults to slog's default logger.
	Log *slog.Logger
	// Untraced says that spans go nowhere. None are then made, and no HTTP metrics: they cost more than an answer.
	Untraced bool
	// Closing ends the event streams, which would otherwise hold up a shutdown.
	Closing <-chan struct{}
}

// server implements the generated ServerInterface.
type server struct {
	service *service.Service
	auth    *access.Authenticator
	log     *slog.Logger
	streams *admission.Streams
	closing <-chan struct{}
	cache   replyCache
	// slowReads are explanations, forecasts and the progress of claims.
	slowReads admission.Lane
}

// NewHandler serves every HTTP route of the oracle.
func NewHandler(svc *service.Service, options Options) http.Handler {
	log := cmp.Or(options.Log, slog.Default())
	s := &server{
		service: svc,
		auth:    options.Auth,
		log:     log,
		streams: admission.NewStreams(maxStreams, "poll with after", log),
		closing: options.Closing,
	}

	router := chi.NewRouter()
	router.Use(s.recoverPanics, setCommonHeaders, s.authenticate, middleware.GetHead)
	router.NotFound(s.unknownRoute)
	router.MethodNotAllowed(s.unknownMethod(router))

	router.Get(healthPath, serveHealth)
	router.Get(readinessPath, s.serveReadiness)
	router.Get(openAPIPath, serveOpenAPI)
	for _, path := range web.Paths() {
		router.Get(path, web.Serve)
	}
	if options.Metrics != nil {
		router.Method(http.MethodGet, "/metrics", options.Metrics)
	}

	// These run after routing, so spans are named by route and probes make none.
	var traced chi.Router = router
	if !options.Untraced {
		traced = router.With(otelhttp.NewMiddleware("headroom",
			otelhttp.WithServerName("headroom"),
			otelhttp.WithSpanNameFormatter(func(_ string, r *http.Request) string { return r.Method + " " + route(r) }),
		))
	}
	routes := traced.With(s.checkQuery)
	HandlerWithOptions(s, ChiServerOptions{BaseRouter: routes, ErrorHandlerFunc: s.badParameter})
	aliases := ServerInterfaceWrapper{Handler: s, ErrorHandlerFunc: s.badParameter}
	routes.Get("/capacity", aliases.GetCapacity)
	routes.Get("/capacity/{class}", aliases.GetClass)
	forPage := traced.With(middleware.Compress(gzip.BestSpeed))
	forPage.Get(overviewPath, s.serveOverview)
	forPage.Get(demandPath, s.serveDemandExplanations)
	return router
}

// route is the pattern that r matched.
func route(r *http.Request) string { return chi.RouteContext(r.Context()).RoutePattern() }

func (s *server) unknownRoute(w http.ResponseWriter, r *http.Request) {
	s.refuse(w, r, model.Refuse(model.CodeNotFound,
		"there is no route %.80q: try /v1/capacity, or see %s", r.URL.Path, openAPIPath))
}

func (s *server) unknownMethod(routes chi.Routes) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var methods []string
		for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete} {
			if routes.Match(chi.NewRouteContext(), method, cmp.Or(r.URL.RawPath, r.URL.Path)) {
				methods = append(methods, method)
			}
		}
		if len(methods) == 0 {
			s.unknownRoute(w, r)
			return
		}
		w.Header().Set("Allow", strings.Join(methods, ", "))
		s.refuse(w, r, model.Refuse(codeMethodNotAllowed,
			"%.80q does not take %.20s: use %s", r.URL.Path, r.Method, strings.Join(methods, " or ")))
	}
}
