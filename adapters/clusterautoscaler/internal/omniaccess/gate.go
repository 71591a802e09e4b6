package omniaccess

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// standInHost shows in errors, and is never dialed.
const standInHost = "https://kubernetes-through-omni"

// gate is the transport of a client that is made before Omni has named its proxy.
type gate struct {
	readOnly bool
	// tried is closed once the gate has been opened, or told why not.
	tried     chan struct{}
	noteTried func()

	mu     sync.Mutex
	server *url.URL
	// next is nil until the gate is opened, and failure then says why.
	next    http.RoundTripper
	failure error
}

func newGate(readOnly bool) *gate {
	g := &gate{readOnly: readOnly, tried: make(chan struct{})}
	g.noteTried = sync.OnceFunc(func() { close(g.tried) })
	return g
}

func (g *gate) client() (kubernetes.Interface, error) {
	return kubernetes.NewForConfig(&rest.Config{Host: standInHost, Transport: g, QPS: 50, Burst: 100})
}

// open leads all later requests to config's server.
func (g *gate) open(config *rest.Config) error {
	server, err := url.Parse(config.Host)
	if err != nil {
		return fmt.Errorf("the address of Omni's Kubernetes proxy: %w", err)
	}
	next, err := rest.TransportFor(config)
	if err != nil {
		return err
	}
	defer g.noteTried()
	g.mu.Lock()
	defer g.mu.Unlock()
	g.server, g.next = server, next
	return nil
}

// explain gives the reason for a gate that is still shut. An open one stays open.
func (g *gate) explain(failure error) {
	defer g.noteTried()
	g.mu.Lock()
	defer g.mu.Unlock()
	g.failure = failure
}

func (g *gate) RoundTrip(request *http.Request) (*http.Response, error) {
	server, next, err := g.admit(request)
	if err != nil {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, err
	}
	request = request.Clone(request.Context())
	request.Host, request.URL.Scheme, request.URL.Host = server.Host, server.Scheme, server.Host
	request.URL.Path = strings.TrimSuffix(server.Path, "/") + request.URL.Path
	return next.RoundTrip(request)
}

func (g *gate) admit(request *http.Request) (*url.URL, http.RoundTripper, error) {
	if g.readOnly && request.Method != http.MethodGet {
		return nil, nil, errors.New("nothing is written while observing")
	}
	select {
	case <-g.tried:
	case <-request.Context().Done():
		return nil, nil, request.Context().Err()
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.next == nil {
		// The cause is only quoted, lest a caller take the installer's Forbidden or NotFound for its own.
		return nil, nil, errors.New("there is no access through Omni yet: " + g.failure.Error())
	}
	return g.server, g.next, nil
}
