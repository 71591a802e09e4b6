// Package omniaccess gets the adapter and its autoscaler their access to a cluster from Omni.
//
// Each is a user of its own, with the rules that the chart would give. Only the granting is done as an administrator.
package omniaccess

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"k8s.io/client-go/kubernetes"

	"github.com/headroom-oracle/headroom/internal/kubeaccess"
	"github.com/headroom-oracle/headroom/internal/omniconn"
	"github.com/headroom-oracle/headroom/internal/rounds"
	"github.com/headroom-oracle/headroom/internal/sleep"
)

const (
	// rightsCheck is the longest time between two looks at the rights, which a restored or remade cluster lacks.
	rightsCheck = time.Minute
	// The pause after a failure doubles from firstPause.
	firstPause   = time.Second
	roundTimeout = 30 * time.Second
)

// Options describe the access to one cluster.
type Options struct {
	Dial     func() (*omniconn.Conn, error)
	Cluster  string
	Lifetime time.Duration
	// AutoscalerKubeconfig is the file to keep fresh for the autoscaler. Without one, the autoscaler is granted nothing.
	AutoscalerKubeconfig string
	// Observe grants nothing. The adapter then reads as an administrator, and can send no write.
	Observe bool
	Log     *slog.Logger
}

// Link is the access to one cluster.
type Link struct {
	// Client is the adapter's. Its calls wait for Run's first try, and fail until one has succeeded.
	Client kubernetes.Interface

	opts      Options
	gate      *gate
	installer *kubeaccess.Access
	// own is the access behind Client.
	own *kubeaccess.Access
	// file is nil if the autoscaler has a kubeconfig of its own.
	file  *kubeaccess.File
	users []*user
}

// New makes no connection, so a cluster that is down delays no other.
func New(opts Options) (*Link, error) {
	opts.Log = opts.Log.With("cluster", opts.Cluster)
	accessAs := func(who kubeaccess.Identity) *kubeaccess.Access {
		return kubeaccess.New(opts.Dial, opts.Cluster, who, opts.Lifetime, opts.Log)
	}
	l := &Link{opts: opts, gate: newGate(opts.Observe), installer: accessAs(kubeaccess.Installer())}
	l.own = accessAs(kubeaccess.Identity{User: adapterUser})
	l.users = []*user{{name: adapterUser, rules: adapterRules, access: l.own}}
	if opts.AutoscalerKubeconfig != "" {
		l.file = kubeaccess.InFile(accessAs(kubeaccess.Identity{User: autoscalerUser}), opts.AutoscalerKubeconfig)
		l.users = append(l.users, &user{name: autoscalerUser, rules: autoscalerRules, access: l.file.Access})
	}
	if opts.Observe {
		l.own, l.users = l.installer, nil
	}
	var err error
	l.Client, err = l.gate.client()
	return l, err
}

// Run keeps the rights granted and the autoscaler's kubeconfig fresh, until ctx ends.
func (l *Link) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	if l.file != nil {
		running.Go(func() { l.file.Run(ctx) })
		if l.opts.Observe {
			l.opts.Log.InfoContext(ctx, "observing grants no rights, so the autoscaler works only if an earlier run granted them", "user", autoscalerUser)
		}
	}
	warning := rounds.Warning{Log: l.opts.Log, Message: "the cluster cannot be reached through Omni; trying again"}
	longestPause, retryPause := max(min(rightsCheck, l.opts.Lifetime), firstPause), firstPause
	for {
		err := l.prepare(ctx)
		warning.Report(ctx, err)
		pause := longestPause
		if err == nil {
			retryPause = firstPause
		} else {
			l.gate.explain(err)
			pause, retryPause = retryPause, min(2*retryPause, longestPause)
		}
		if !sleep.For(ctx, pause) {
			return
		}
	}
}

func (l *Link) prepare(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, roundTimeout)
	defer cancel()
	for _, u := range l.users {
		if err := u.ensureRights(ctx, l.installer, l.opts.Log); err != nil {
			return err
		}
	}
	config, err := l.own.Config(ctx)
	if err != nil {
		return err
	}
	return l.gate.open(config)
}
