package rivals

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/install"
	"github.com/headroom-oracle/headroom/internal/kubeaccess/rights"
)

const (
	leaseDuration = 30 * time.Second
	renewDeadline = 20 * time.Second
	renewInterval = 3 * time.Second
)

var errNotHeld = errors.New("the adapter does not hold its Lease at the moment")

// Lease keeps two adapters for all clusters out of each other's way. It is safe for concurrent use.
//
// Karpenter's own election would end the process whenever Omni's proxy is away for ten seconds.
// This one only holds back the writes, and goes on when the lease is renewed.
type Lease struct {
	kube     kubernetes.Interface
	identity string

	mu sync.Mutex
	// term lasts while the lease is ours.
	term context.Context
	// other is the last holder that was seen, unless that is us.
	other string
}

// NewLease takes the supervisor's identity, so that a child which is started again need not wait.
func NewLease(kube kubernetes.Interface, identity string) *Lease {
	return &Lease{kube: kube, identity: identity}
}

// Run takes and renews the lease until ctx ends, and then gives it up.
func (l *Lease) Run(ctx context.Context) error {
	for ctx.Err() == nil {
		elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
			Lock: &resourcelock.LeaseLock{
				LeaseMeta:  metav1.ObjectMeta{Namespace: rights.Namespace, Name: install.User},
				Client:     l.kube.CoordinationV1(),
				LockConfig: resourcelock.ResourceLockConfig{Identity: l.identity},
			},
			LeaseDuration: leaseDuration, RenewDeadline: renewDeadline, RetryPeriod: renewInterval, ReleaseOnCancel: true,
			Callbacks: leaderelection.LeaderCallbacks{OnStartedLeading: l.begin, OnStoppedLeading: func() {}, OnNewLeader: l.noteHolder},
		})
		if err != nil {
			return err
		}
		elector.Run(ctx)
	}
	return nil
}

func (l *Lease) begin(term context.Context) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.term, l.other = term, ""
}

func (l *Lease) noteHolder(identity string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.other = identity; identity == l.identity {
		l.other = ""
	}
}

// Held says whether the lease is ours. If it is known to be another adapter's, rival says so.
func (l *Lease) Held() (held bool, rival string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.other != "" {
		return false, fmt.Sprintf("another adapter for all clusters, %.100q, holds the Lease %s/%s", l.other, rights.Namespace, install.User)
	}
	return l.term != nil && l.term.Err() == nil, ""
}

// Delete removes the lease. Call it after Run has returned.
func (l *Lease) Delete(ctx context.Context) error {
	return client.IgnoreNotFound(l.kube.CoordinationV1().Leases(rights.Namespace).Delete(ctx, install.User, metav1.DeleteOptions{}))
}

// Fence wraps the transport of a Kubernetes client, so that it writes only while the lease is ours.
func (l *Lease) Fence(next http.RoundTripper) http.RoundTripper { return fence{l, next} }

type fence struct {
	lease *Lease
	next  http.RoundTripper
}

func (f fence) RoundTrip(request *http.Request) (*http.Response, error) {
	if held, _ := f.lease.Held(); held || request.Method == http.MethodGet {
		return f.next.RoundTrip(request)
	}
	if request.Body != nil {
		request.Body.Close()
	}
	return nil, errNotHeld
}
