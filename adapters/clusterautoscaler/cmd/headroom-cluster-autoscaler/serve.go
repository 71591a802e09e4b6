package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/headroom-oracle/headroom/adapters/clusterautoscaler/internal/config"
	"github.com/headroom-oracle/headroom/adapters/clusterautoscaler/internal/omniaccess"
	"github.com/headroom-oracle/headroom/adapters/clusterautoscaler/internal/provider"
	"github.com/headroom-oracle/headroom/internal/adapter"
	"github.com/headroom-oracle/headroom/internal/cli"
	"github.com/headroom-oracle/headroom/internal/credential"
	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/telemetry"
)

const owner = "cluster-autoscaler"

func serve(ctx context.Context, cfg config.Config, observe bool, log *slog.Logger) error {
	signals, err := telemetry.Start(ctx, "headroom-cluster-autoscaler", cli.Version(), log)
	if err != nil {
		return err
	}
	defer signals.Close(ctx, log)
	shared, err := adapter.New(adapter.Options{
		Owner:    owner,
		Dial:     adapter.AsOperator(cfg.Omni),
		Timeouts: cfg.Timeouts,
		Observe:  observe,
		Log:      log,
	})
	if err != nil {
		return err
	}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	running, ctx := errgroup.WithContext(ctx)
	omniKey := credential.Ring{cfg.Omni.Key}
	running.Go(func() error { omniKey.Run(ctx, log); return nil })
	var listening net.ListenConfig
	for _, cluster := range cfg.Clusters {
		listener, err := listening.Listen(ctx, "tcp", cluster.Listen)
		if err != nil {
			return fmt.Errorf("%w: stop what uses that address, or give cluster %s another listen", err, cluster.Name)
		}
		if cluster.AccessFromOmni {
			link, err := omniaccess.New(omniaccess.Options{
				Dial:                 adapter.AsOperator(cfg.Omni),
				Cluster:              cluster.Name,
				Lifetime:             cfg.Timeouts.KubeconfigLifetime(),
				AutoscalerKubeconfig: cluster.AutoscalerKubeconfig,
				Observe:              observe,
				Log:                  log,
			})
			if err != nil {
				return err
			}
			cluster.Kube = link.Client
			running.Go(func() error { link.Run(ctx); return nil })
		}
		served := shared.AddCluster(cluster.Access)
		running.Go(func() error { cluster.Credentials.Run(ctx, served.Log); return nil })
		if !observe {
			cluster.Link.Scales(cluster.Name)
			presence := adapter.Presence{
				Oracle: cluster.Oracle, Cluster: cluster.Name, Kind: owner,
				Standing: served.Standing, Credentials: slices.Concat(omniKey, cluster.Credentials),
			}
			running.Go(func() error { presence.Run(ctx, served.Log); return nil })
		}
		p := provider.New(served, cluster.Groups)
		p.PriorityCutoff = cluster.PriorityCutoff
		server := p.Server(cluster.TLS)
		running.Go(func() error { p.Run(ctx); return nil })
		context.AfterFunc(ctx, server.GracefulStop)
		running.Go(func() error { return server.Serve(listener) })
		log.Info("serving Cluster Autoscaler", "cluster", cluster.Name, "address", listener.Addr().String(), "tls", cluster.TLS != nil, "observe", observe)
	}
	listener, err := listening.Listen(ctx, "tcp", cfg.MetricsListen)
	if err != nil {
		return fmt.Errorf("%w: stop what uses that address, or set metricsListen to another", err)
	}
	health := &http.Server{Handler: healthRoutes(shared.Fleet, signals.Handler()), ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { _ = health.Close() })
	running.Go(func() error { return health.Serve(listener) })
	running.Go(func() error { shared.Run(ctx); return nil })
	if err := running.Wait(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func healthRoutes(machines *fleet.Fleet, metrics http.Handler) http.Handler {
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", metrics)
	routes.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	// The oracle plays no part, because scale-down must go on without it.
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if machines.EverRead() != nil {
			http.Error(w, "Omni has not been read yet: see the log", http.StatusServiceUnavailable)
		}
	})
	return routes
}
