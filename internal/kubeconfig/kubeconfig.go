// Package kubeconfig lets clients of Kubernetes follow a kubeconfig file whose token or certificates are renewed.
package kubeconfig

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/headroom-oracle/headroom/internal/credential"
	"github.com/headroom-oracle/headroom/internal/sleep"
)

const (
	retryInterval = 10 * time.Second
	// nodesInterval is the time between two looks at which Nodes the cluster has.
	nodesInterval = time.Hour
	listTimeout   = 30 * time.Second
)

// File is a kubeconfig that is followed. It implements credential.Followed, and is safe for concurrent use.
type File struct {
	holder *credential.Holder[access]

	mu sync.Mutex
	// nodes are those that the cluster was last seen to have.
	nodes []types.UID
}

// access is what one version of the file gives.
type access struct {
	config    *rest.Config
	transport http.RoundTripper
}

// Follow calls load now, and again whenever one of the files has changed, or a certificate's file that they name at first.
func Follow(load func() (*rest.Config, error), paths ...string) (*File, error) {
	first, err := load()
	if err != nil {
		return nil, err
	}
	paths = slices.DeleteFunc(slices.Concat(paths, []string{first.CAFile, first.CertFile, first.KeyFile}), func(path string) bool { return path == "" })
	f := &File{}
	f.holder, err = credential.FromFiles(credential.Kind[access]{
		Name: "kubeconfig", Advice: "make a new one for the same cluster, and put it in its file",
		Expiry: func(a access) credential.Expiry { return expiryOf(a.config) },
		Try:    f.try, RetryAfter: retryInterval,
	}, func() (access, error) { return read(load) }, paths...)
	return f, err
}

func read(load func() (*rest.Config, error)) (access, error) {
	config, err := load()
	if err != nil {
		// The parser's errors can quote a token.
		return access{}, errors.New("it is missing, empty or not a whole kubeconfig: check it with `kubectl --kubeconfig FILE get nodes`")
	}
	if err := rest.LoadTLSFiles(config); err != nil {
		return access{}, err
	}
	// Otherwise client-go would take up these files by itself, untried.
	config.CAFile, config.CertFile, config.KeyFile = "", "", ""
	transport, err := rest.TransportFor(config)
	return access{config: config, transport: transport}, err
}

// Config makes clients that send each request with the credentials then in use.
func (f *File) Config() *rest.Config { return over(f.holder.Get().config, f) }

// over returns a config for the same server that leaves TLS and credentials to the transport.
func over(config *rest.Config, transport http.RoundTripper) *rest.Config {
	host := config.Host
	if server, _, err := rest.DefaultServerUrlFor(config); err == nil {
		host = server.String()
	}
	return &rest.Config{Host: host, Transport: transport, QPS: config.QPS, Burst: config.Burst, UserAgent: config.UserAgent}
}

// RoundTrip implements http.RoundTripper.
func (f *File) RoundTrip(request *http.Request) (*http.Response, error) {
	return f.holder.Get().transport.RoundTrip(request)
}

// Status implements credential.Followed.
func (f *File) Status() credential.Status { return f.holder.Status() }

// Run implements credential.Followed.
func (f *File) Run(ctx context.Context, log *slog.Logger) {
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { f.holder.Run(ctx, log) })
	for {
		pause := nodesInterval
		if f.rememberNodes(ctx) != nil {
			pause = retryInterval
		}
		if !sleep.For(ctx, pause) {
			return
		}
	}
}

// try refuses another cluster. Behind Omni's proxy all clusters have one address, so only the Nodes can tell.
// An adapter that watched one cluster and wrote to another could take a busy node for empty.
func (f *File) try(ctx context.Context, next access) error {
	if inUse := f.holder.Get().config; next.config.Host != inUse.Host {
		return errors.New("it names another server: restart the adapter, or undo that")
	}
	shown, err := next.nodes(ctx)
	if err != nil {
		return err
	}
	// The one in use may have expired. The Nodes that it showed last must then do.
	_ = f.rememberNodes(ctx)
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.nodes) > 0 && !slices.ContainsFunc(shown, func(uid types.UID) bool { return slices.Contains(f.nodes, uid) }) {
		return errors.New("it shows none of this cluster's Nodes, so it is for another cluster: give the right one, or restart the adapter")
	}
	return nil
}

func (f *File) rememberNodes(ctx context.Context) error {
	nodes, err := f.holder.Get().nodes(ctx)
	if err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.nodes = nodes
	return nil
}

func (a access) nodes(ctx context.Context) (uids []types.UID, err error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	client, err := corev1.NewForConfig(over(a.config, a.transport))
	if err != nil {
		return nil, err
	}
	list, err := client.Nodes().List(ctx, metav1.ListOptions{ResourceVersion: "0"})
	if err != nil {
		return nil, fmt.Errorf("it cannot list the Nodes: %w", err)
	}
	for _, node := range list.Items {
		uids = append(uids, node.UID)
	}
	return uids, nil
}
