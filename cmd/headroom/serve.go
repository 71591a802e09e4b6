package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/headroom-oracle/headroom/internal/cli"
	"github.com/headroom-oracle/headroom/internal/telemetry"
	"github.com/headroom-oracle/headroom/oracle"
)

func newServeCommand(getenv environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the oracle",
		Long: `Run the oracle until SIGINT or SIGTERM. It only ever reads TrueNAS and Omni.
While one is unreachable it answers "stale" and keeps trying. It reloads its file
when that changes, and on SIGHUP.

Without --config, these variables configure it; secrets may also be given as NAME_FILE:
  TRUENAS_HOST, TRUENAS_API_KEY, TRUENAS_FINGERPRINT, TRUENAS_CA_FILE,
  TRUENAS_INSECURE_SKIP_VERIFY, PROVIDER_ID, DEFAULT_POOL, OMNI_ENDPOINT, OMNI_SERVICE_ACCOUNT_KEY,
  HEADROOM_LISTEN, HEADROOM_GRPC_LISTEN, HEADROOM_STORE, HEADROOM_TOKEN

The standard OTEL_* variables turn on OTLP traces and metrics.`,
		Example: `  headroom serve --config headroom.yaml
  TRUENAS_HOST=nas.lan TRUENAS_API_KEY_FILE=truenas.key DEFAULT_POOL=tank headroom serve`,
		Args: atMost(0),
	}
	configFile := cmd.Flags().String("config", "", "the configuration `file`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		options := oracle.Options{ConfigFile: *configFile, Getenv: getenv, Log: cli.Logger(cmd)}
		hangups := make(chan os.Signal, 1)
		signal.Notify(hangups, syscall.SIGHUP)
		defer signal.Stop(hangups)
		options.Reload = hangups
		return runOracle(cmd.Context(), options, func(_ context.Context, server *oracle.Server) error {
			options.Log.Info("started", "version", cli.Version(), "rest", server.RESTAddr(), "grpc", server.GRPCAddr())
			return nil
		})
	}
	return cmd
}

// runOracle runs an oracle with telemetry until ctx ends or something fails.
// It calls started once the listeners are open.
func runOracle(ctx context.Context, options oracle.Options, started func(context.Context, *oracle.Server) error) error {
	signals, err := telemetry.Start(ctx, "headroom", cli.Version(), options.Log)
	if err != nil {
		return err
	}
	defer signals.Close(ctx, options.Log)

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	options.Metrics, options.Untraced = signals.Handler(), !signals.Tracing()
	server, err := oracle.Start(ctx, options)
	if err != nil {
		return err
	}
	if err = started(ctx, server); err != nil {
		stop()
	}
	return errors.Join(err, server.Wait())
}
