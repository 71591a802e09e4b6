// Command headroom-cluster-autoscaler lets a stock Cluster Autoscaler scale Omni clusters into the room that there is.
package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/headroom-oracle/headroom/adapters/clusterautoscaler/internal/config"
	"github.com/headroom-oracle/headroom/internal/cli"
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
	check := root.Flags().Bool("check", false, "read the configuration, print its groups and exit")
	root.RunE = func(cmd *cobra.Command, _ []string) error {
		if *file == "" {
			return cli.Usagef("--config is missing: name the adapter's file")
		}
		cfg, err := config.Load(*file)
		if err != nil {
			return err
		}
		if !*check {
			return serve(cmd.Context(), cfg, *observe, cli.Logger(cmd))
		}
		for _, cluster := range cfg.Clusters {
			fmt.Fprintf(cmd.OutOrStdout(), "cluster %s on %s\n", cluster.Name, cluster.Listen)
			for _, g := range cluster.Groups {
				fmt.Fprintf(cmd.OutOrStdout(), "  group %s: %d to %d, class %q, extends %q, labels %v, %d taints\n",
					g.Group, g.Min, g.Max, g.Class, g.Extends, g.Labels, len(g.Taints))
			}
		}
		return nil
	}
	os.Exit(cli.Main(root))
}
