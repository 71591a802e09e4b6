package omnisim

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"

	"github.com/headroom-oracle/headroom/internal/testcert"
)

// proxyCA is the same for every Omni in a process, so a test needs to trust only one.
var proxyCA = sync.OnceValues(testcert.NewCA)

// ProxyCA is the private authority behind the certificate of the Kubernetes proxy, as PEM.
func ProxyCA() ([]byte, error) {
	ca, err := proxyCA()
	if err != nil {
		return nil, err
	}
	return ca.PEM(), nil
}

// kubeProxy is one HTTPS port for all clusters. A request's token says which one it is for.
type kubeProxy struct {
	url string
	// cut ends the requests in progress.
	cut signal

	mu       sync.Mutex
	down     bool
	tokens   []KubeToken
	clusters map[string]http.Handler
}

// ServeKubernetes makes the proxy pass a cluster's requests to an API server, as the given administrator.
// Without one, or with nil, the cluster is unreachable.
func (o *Omni) ServeKubernetes(cluster string, admin *rest.Config) error {
	var forward http.Handler
	if admin != nil {
		target, err := url.Parse(admin.Host)
		if err != nil {
			return err
		}
		asAdmin, err := rest.TransportFor(admin)
		if err != nil {
			return err
		}
		forward = &httputil.ReverseProxy{
			Rewrite:      func(request *httputil.ProxyRequest) { request.SetURL(target) },
			Transport:    asAdmin,
			ErrorLog:     slog.NewLogLogger(o.log.Handler(), slog.LevelDebug),
			ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { badGateway(w) },
		}
	}
	o.proxy.mu.Lock()
	defer o.proxy.mu.Unlock()
	o.proxy.clusters[cluster] = forward
	return nil
}

func badGateway(w http.ResponseWriter) { http.Error(w, "proxy error", http.StatusBadGateway) }

// startProxy serves until the Omni is closed.
func (o *Omni) startProxy() error {
	ca, err := proxyCA()
	if err != nil {
		return err
	}
	cert, err := ca.Server()
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return fmt.Errorf("serve the simulated Kubernetes proxy: %w", err)
	}
	o.proxy.url, o.proxy.clusters = "https://"+listener.Addr().String(), map[string]http.Handler{}
	server := &http.Server{
		Handler:           http.HandlerFunc(o.serveProxy),
		TLSConfig:         &tls.Config{Certificates: []tls.Certificate{cert.TLS}, MinVersion: tls.VersionTLS12},
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          slog.NewLogLogger(o.log.Handler(), slog.LevelDebug),
	}
	context.AfterFunc(o.ctx, func() { _ = server.Close() })
	o.tasks.Go(func() {
		if err := server.ServeTLS(listener, "", ""); !errors.Is(err, http.ErrServerClosed) {
			o.log.Error("the simulated Kubernetes proxy stopped serving", "error", err)
		}
	})
	return nil
}

// setDown follows Omni's API, since one process serves both.
func (p *kubeProxy) setDown(down bool) {
	p.mu.Lock()
	p.down = down
	p.mu.Unlock()
	if down {
		p.cut.fire()
	}
}

// lookUp returns the zero token for a text that is unknown or revoked.
func (p *kubeProxy) lookUp(text string) (token KubeToken, forward http.Handler, down bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.IndexFunc(p.tokens, func(t KubeToken) bool { return t.Text == text && !t.revoked }); i >= 0 {
		token = p.tokens[i]
	}
	return token, p.clusters[token.Cluster], p.down
}

// serveProxy checks a token only when a request starts, so a watch outlasts its token.
func (o *Omni) serveProxy(w http.ResponseWriter, request *http.Request) {
	cut := o.proxy.cut.next()
	text, isBearer := strings.CutPrefix(request.Header.Get("Authorization"), "Bearer ")
	token, forward, down := o.proxy.lookUp(text)
	uuid, err := o.clusterUUID(request.Context(), token.Cluster)
	switch {
	case down:
		panic(http.ErrAbortHandler)
	case !isBearer || !time.Now().Before(token.Expires) || len(token.Groups) == 0:
		http.Error(w, "the token is unknown, has expired or has no groups", http.StatusUnauthorized)
	case err != nil:
		w.WriteHeader(http.StatusInternalServerError)
	case uuid != token.ClusterUUID:
		w.WriteHeader(http.StatusForbidden)
	case forward == nil:
		badGateway(w)
	default:
		ctx, cancel := context.WithCancel(request.Context())
		defer cancel()
		go func() {
			select {
			case <-cut:
				cancel()
			case <-ctx.Done():
			}
		}()
		forward.ServeHTTP(w, impersonate(request.Clone(ctx), token))
	}
}

// impersonate overrides whoever the caller itself asked to impersonate.
func impersonate(request *http.Request, token KubeToken) *http.Request {
	request.Header.Del("Authorization")
	request.Header.Set(transport.ImpersonateUserHeader, token.User)
	request.Header[transport.ImpersonateGroupHeader] = token.Groups
	return request
}
