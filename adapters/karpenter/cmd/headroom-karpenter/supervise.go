package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"go.opentelemetry.io/otel"
	"golang.org/x/sync/errgroup"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/supervisor"
	"github.com/headroom-oracle/headroom/internal/cli"
	"github.com/headroom-oracle/headroom/internal/telemetry"
)

// supervise serves all annotated clusters, each in a child process.
func supervise(cmd *cobra.Command, cfg config, karpenterFlags []string, observe bool) error {
	ctx, log := cmd.Context(), cli.Logger(cmd)
	command, err := childCommand(cmd, karpenterFlags)
	if err != nil {
		return err
	}
	signals, err := telemetry.Start(ctx, "headroom-karpenter", cli.Version(), log)
	if err != nil {
		return err
	}
	defer signals.Close(ctx, log)
	s := supervisor.New(supervisor.Options{
		Dial:     cfg.adapterOptions(observe, log).Dial,
		Command:  command,
		Announce: cfg.announcer(log),
		Leftover: cfg.timeouts.LeftoverWait(),
		Observe:  observe,
		Log:      log,
	})
	if err := s.RegisterMetrics(otel.Meter("github.com/headroom-oracle/headroom/adapters/karpenter")); err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", cfg.listen)
	if err != nil {
		return fmt.Errorf("%w: stop what uses that address, which may be this adapter, or set listen to another", err)
	}
	log.Info("serving all annotated clusters", "health", "http://"+listener.Addr().String(), "observe", observe)

	running, ctx := errgroup.WithContext(ctx)
	health := &http.Server{Handler: s.Routes(signals.Handler(s)), ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { _ = health.Close() })
	running.Go(func() error { return health.Serve(listener) })
	running.Go(func() error { cfg.credentials().Run(ctx, log); return nil })
	running.Go(func() error { s.Run(ctx); return nil })
	if err := running.Wait(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// childCommand returns how to start this program again for one cluster.
func childCommand(cmd *cobra.Command, karpenterFlags []string) (func(cluster string) *exec.Cmd, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("find this program's file, to start it for each cluster: %w", err)
	}
	host, _ := os.Hostname()
	shared := []string{"--" + flagSupervisor + "=" + host + "-" + rand.Text()[:8], "--log-format=json"}
	for _, name := range []string{"config", "observe", "log-level"} {
		if flag := cmd.Flag(name); flag.Changed {
			shared = append(shared, "--"+name+"="+flag.Value.String())
		}
	}
	// A child holds a lease of its own, and serves none of the metrics that Karpenter keeps on each pod and node.
	shared = slices.Concat(shared, []string{"--"}, karpenterFlags, []string{"--disable-leader-election", "--disable-cluster-state-observability"})
	return func(cluster string) *exec.Cmd {
		child := exec.Command(program, append([]string{"--" + flagChildFor + "=" + cluster}, shared...)...)
		// Memory is what a NAS lacks. Go's grows with its threads, and with the garbage that it lets pile up.
		// The user's own variables come later, and win.
		child.Env = append([]string{"GOMAXPROCS=2", "GOGC=50"}, os.Environ()...)
		return child
	}, nil
}
