// Command headroom-karpenter is Karpenter with a provider for Omni, which asks the oracle before it grows.
package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/headroom-oracle/headroom/internal/cli"
	"github.com/headroom-oracle/headroom/internal/preflight"
)

func main() {
	root := &cobra.Command{
		Use: "headroom-karpenter --config FILE [-- KARPENTER-FLAGS]",
		Long: `Run Karpenter for one Omni cluster, or for all that have the annotation
headroom.dev/autoscale. Each machine is reserved with the oracle first, and is a
MachineSet of its own.

Karpenter's own settings are variables, such as METRICS_PORT and FEATURE_GATES, or
flags after --. To list them: headroom-karpenter -- --help`,
		Example: `  headroom-karpenter crds --apply --kubeconfig dev.kubeconfig
  headroom-karpenter --config karpenter.yaml --check
  headroom-karpenter --config karpenter.yaml --kubeconfig dev.kubeconfig -- --disable-leader-election`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && cmd.ArgsLenAtDash() != 0 {
				return fmt.Errorf("unknown command %q", args[0])
			}
			return nil
		},
	}
	file := root.Flags().String("config", "", "the configuration `file`")
	observe := root.Flags().Bool("observe", false, "log what would be done: write nothing to Omni or Kubernetes")
	checking := preflight.AddFlags(root)
	kubeconfig := root.PersistentFlags().String("kubeconfig", "", "the cluster's kubeconfig `file` (default $KUBECONFIG, or the pod's own access)")
	supervised := addChildFlags(root)
	root.RunE = func(cmd *cobra.Command, args []string) error {
		if *observe {
			// An observer cannot write a lease, and must not take the place of an adapter that acts.
			args = append(args, "--disable-leader-election")
		}
		if err := useKarpenterFlags(cmd, args); err != nil {
			return err
		}
		if err := checking.Validate(); err != nil {
			return err
		}
		if *file == "" {
			return cli.Usagef("--config is missing: name the adapter's file")
		}
		cfg, err := loadConfig(*file)
		if err != nil {
			return err
		}
		switch {
		case cfg.servesAll() && *kubeconfig != "":
			return cli.Usagef("--kubeconfig goes only with `cluster: NAME`: with `clusters: annotated`, Omni gives each cluster's")
		case checking.Check:
			printSummary(cmd.OutOrStdout(), cfg)
			return checking.Report(cmd, func() preflight.Findings { return check(cmd.Context(), cfg, *kubeconfig, *observe) })
		case supervised.cluster != "":
			return runChild(cmd.Context(), cfg, *supervised, *observe, cli.Logger(cmd))
		case cfg.servesAll():
			return supervise(cmd, cfg, args, *observe)
		}
		return run(cmd.Context(), cfg, *kubeconfig, *observe, cli.Logger(cmd))
	}
	root.AddCommand(newCRDsCommand(kubeconfig), newHealthCommand())
	os.Exit(cli.Main(root))
}
