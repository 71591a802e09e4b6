package main

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/child"
	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/link"
	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/rivals"
	"github.com/headroom-oracle/headroom/internal/cli"
	"github.com/headroom-oracle/headroom/internal/telemetry"
)

// Only the supervisor gives these flags.
const (
	flagChildFor   = "child-for"
	flagSupervisor = "supervisor"
)

type childFlags struct{ cluster, supervisor string }

func addChildFlags(root *cobra.Command) *childFlags {
	var given childFlags
	flags := root.Flags()
	flags.StringVar(&given.cluster, flagChildFor, "", "the cluster to serve for the supervisor")
	flags.StringVar(&given.supervisor, flagSupervisor, "", "the supervisor's identity")
	flags.Lookup(flagChildFor).Hidden = true
	flags.Lookup(flagSupervisor).Hidden = true
	return &given
}

// runChild serves one cluster for the supervisor.
func runChild(ctx context.Context, cfg config, flags childFlags, observe bool, log *slog.Logger) error {
	// If the supervisor is killed, a line of the log must not end the child before it has given up its lease.
	signal.Ignore(syscall.SIGPIPE)
	signals, err := telemetry.Start(ctx, "headroom-karpenter", cli.Version(), log)
	if err != nil {
		return err
	}
	defer signals.Close(ctx, log)
	if !observe {
		cfg.oracle.Scales(flags.cluster)
	}
	go cfg.credentials().Run(ctx, log)
	ctrl.NewManager = newQuietManager
	with := setup{adapter: cfg.adapterOptions(observe, log), cluster: cfg.access(flags.cluster), signature: rivals.Signature}
	return child.Run(ctx, child.Options{
		Adapter:    with.adapter,
		Cluster:    with.cluster,
		Supervisor: flags.supervisor,
		Karpenter: func(ctx context.Context, access *rest.Config, attach child.Attach) error {
			with.attach = attach
			return runKarpenter(ctx, access, with)
		},
		Metrics: signals.Gatherer(),
		Orders:  os.Stdin,
		Reports: os.NewFile(link.ReportsFile, "reports"),
		Abort:   func() { os.Exit(cli.ExitFailure) },
	})
}

// newQuietManager opens no port, which none of Karpenter's flags can ask for. It also keeps its cache small.
func newQuietManager(access *rest.Config, options manager.Options) (manager.Manager, error) {
	const off = "0"
	options.Metrics.BindAddress, options.HealthProbeBindAddress = off, off
	options.Cache.DefaultTransform = cache.TransformStripManagedFields()
	options.GracefulShutdownTimeout = new(link.StopTimeout / 2)
	return manager.New(access, options)
}
