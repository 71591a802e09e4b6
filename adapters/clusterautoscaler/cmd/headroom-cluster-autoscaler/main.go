// Command headroom-cluster-autoscaler lets a stock Cluster Autoscaler scale Omni clusters into the room that there is.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/headroom-oracle/headroom/adapters/clusterautoscaler/internal/config"
	"github.com/headroom-oracle/headroom/internal/cli"
	"github.com/headroom-oracle/headroom/internal/preflight"
)

func main() {
	root := &cobra.Command{
		Use: "headroom-cluster-autoscaler --config FILE",
		Long: `Serve Cluster Autoscaler's externalgrpc protocol for one or more Omni clusters.
Each machine is reserved with the oracle first, and is a MachineSet of its own.`,
		Example: `  headroom-cluster-autoscaler --config adapter.yaml --check
  headroom-cluster-autoscaler --config adapter.yaml --observe
  headroom-cluster-autoscaler --config adapter.yaml`,
		Args: cobra.NoArgs,
	}
	file := root.Flags().String("config", "", "the configuration `file`")
	observe := root.Flags().Bool("observe", false, "log what would be done, and write nothing")
	checking := preflight.AddFlags(root)
	root.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := checking.Validate(); err != nil {
			return err
		}
		if *file == "" {
			return cli.Usagef("--config is missing: name the adapter's file")
		}
		cfg, err := config.Load(*file)
		if err != nil {
			return err
		}
		if !checking.Check {
			return serve(cmd.Context(), cfg, *observe, cli.Logger(cmd))
		}
		printGroups(cmd.OutOrStdout(), cfg)
		return checking.Report(cmd, func() preflight.Findings { return check(cmd.Context(), cfg, *observe) })
	}
	os.Exit(cli.Main(root))
}
