// Package kubeaccess reaches a cluster's Kubernetes through Omni's proxy, with short-lived tokens that it renews.
//
// Omni ties a token to one cluster. If that cluster is deleted and made again under the same name,
// the next token leads to the new one, in which nobody has been granted any rights yet.
package kubeaccess

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/time/rate"
	"k8s.io/client-go/rest"

	"github.com/headroom-oracle/headroom/internal/omniconn"
	"github.com/headroom-oracle/headroom/internal/rounds"
)

const (
	// DefaultLifetime is how long a token lasts unless the user says otherwise.
	DefaultLifetime = time.Hour
	// shortestLifetime allows for Omni, which rounds a token's end down to a whole second.
	shortestLifetime = 3 * time.Second
	callTimeout      = 30 * time.Second
	longestPause     = 30 * time.Second
	// refusalPause spares Omni when its proxy refuses every token.
	refusalPause = 5 * time.Second
)

// Identity is who the API server takes the caller for. Without groups it has only the rights granted to its user.
type Identity struct {
	User   string
	Groups []string
}

// Installer may do anything in a cluster. It is for granting rights to the others, and for installing CRDs.
func Installer() Identity {
	return Identity{User: "headroom-installer", Groups: []string{"system:masters"}}
}

// Access holds one identity's token for one cluster. It is safe for concurrent use, and needs no closing.
type Access struct {
	dial    func() (*omniconn.Conn, error)
	request omniconn.KubeRequest
	// renewAfter is the age at which a token is replaced.
	renewAfter time.Duration
	refusals   *rate.Limiter

	mu     sync.Mutex
	held   omniconn.Kubeconfig
	heldAt time.Time
	// renewing is closed when the call in progress ends. It is nil between calls.
	renewing chan struct{}
	failure  error
	retryAt  time.Time
	pauses   *backoff.ExponentialBackOff
	warning  rounds.Warning
}

// New makes no connection. It calls dial for each token, and closes what dial returns.
// A lifetime of zero means DefaultLifetime.
func New(dial func() (*omniconn.Conn, error), cluster string, who Identity, lifetime time.Duration, log *slog.Logger) *Access {
	lifetime = max(cmp.Or(lifetime, DefaultLifetime), shortestLifetime)
	if len(who.Groups) == 0 {
		// Omni's proxy refuses a token without groups. Every user is in this one anyway.
		who.Groups = []string{"system:authenticated"}
	}
	pauses := backoff.NewExponentialBackOff()
	pauses.MaxInterval = min(longestPause, lifetime/4)
	return &Access{
		dial:       dial,
		request:    omniconn.KubeRequest{Cluster: cluster, User: who.User, Groups: who.Groups, Lifetime: lifetime},
		renewAfter: lifetime / 2,
		refusals:   rate.NewLimiter(rate.Every(refusalPause), 1),
		pauses:     pauses,
		warning:    rounds.Warning{Log: log.With("user", who.User), Message: "Omni gave no token for Kubernetes, and will be asked again"},
	}
}

// Config returns the settings for clients that keep working, since each request takes the current token.
// It fails if Omni gives no first token, and may then be called again. Add to its transport with Wrap.
func (a *Access) Config(ctx context.Context) (*rest.Config, error) {
	kubeconfig, err := a.current(ctx)
	if err != nil {
		return nil, err
	}
	return &rest.Config{
		Host: kubeconfig.Server,
		// Without any TLS setting client-go takes Go's default transport, which is slow to notice a dead connection.
		TLSClientConfig: rest.TLSClientConfig{Insecure: kubeconfig.InsecureSkipVerify, NextProtos: []string{"h2", "http/1.1"}},
		WrapTransport:   func(next http.RoundTripper) http.RoundTripper { return &transport{access: a, next: next} },
	}, nil
}

// current waits for Omni only if there is no token that is still good.
func (a *Access) current(ctx context.Context) (omniconn.Kubeconfig, error) {
	a.mu.Lock()
	held, age := a.held, time.Since(a.heldAt)
	a.mu.Unlock()
	if age >= a.request.Lifetime-time.Second {
		return a.replace(ctx, held.Token)
	}
	if age >= a.renewAfter {
		a.startRenewal(ctx, held.Token)
	}
	return held, nil
}

// replace waits for a successor of the old token. During a pause it returns Omni's last failure at once.
func (a *Access) replace(ctx context.Context, old string) (omniconn.Kubeconfig, error) {
	if done := a.startRenewal(ctx, old); done != nil {
		select {
		case <-done:
		case <-ctx.Done():
			return omniconn.Kubeconfig{}, fmt.Errorf("wait for Omni's token for cluster %q: %w", a.request.Cluster, ctx.Err())
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.failure != nil {
		return omniconn.Kubeconfig{}, a.failure
	}
	return a.held, nil
}

// startRenewal returns a channel that closes when Omni has answered.
// It returns nil if the old token has a successor already, or if Omni is given a pause.
func (a *Access) startRenewal(ctx context.Context, old string) <-chan struct{} {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.renewing == nil && a.held.Token == old && !time.Now().Before(a.retryAt) {
		a.renewing = make(chan struct{})
		// The call serves every caller, so it outlasts the one that started it.
		go a.renew(context.WithoutCancel(ctx))
	}
	return a.renewing
}

func (a *Access) renew(ctx context.Context) {
	askedAt := time.Now()
	kubeconfig, err := a.ask(ctx)

	a.mu.Lock()
	defer a.mu.Unlock()
	a.failure = err
	a.warning.Report(ctx, err)
	if err == nil {
		a.held, a.heldAt = kubeconfig, askedAt
		a.pauses.Reset()
	} else {
		a.retryAt = time.Now().Add(a.pauses.NextBackOff())
	}
	close(a.renewing)
	a.renewing = nil
}

func (a *Access) ask(ctx context.Context) (omniconn.Kubeconfig, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	conn, err := a.dial()
	if err != nil {
		return omniconn.Kubeconfig{}, err
	}
	defer conn.Close()
	return conn.Kubeconfig(ctx, a.request)
}
