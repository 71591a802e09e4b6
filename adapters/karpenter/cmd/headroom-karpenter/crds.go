package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/install"
)

func newCRDsCommand(kubeconfig *string) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "crds",
		Short: "Print or install the CRDs of this release: OmniNodeClass, NodePool and NodeClaim",
		Example: `  headroom-karpenter crds | kubectl apply --server-side -f -
  headroom-karpenter crds --apply --kubeconfig dev.kubeconfig`,
		Args: cobra.NoArgs,
	}
	apply := cmd.Flags().Bool("apply", false, "install or upgrade them in the cluster")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		crds, err := install.CRDs()
		if err != nil {
			return err
		}
		for _, crd := range crds {
			if *apply {
				err = applyCRD(cmd, *kubeconfig, crd)
			} else {
				_, err = fmt.Fprintf(cmd.OutOrStdout(), "---\n%s", crd.Text)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	return cmd
}

func applyCRD(cmd *cobra.Command, kubeconfig string, crd install.CRD) error {
	access, err := kubeAccess(kubeconfig)
	if err != nil {
		return err
	}
	if err := crd.Apply(cmd.Context(), access); err != nil {
		return err
	}
	_, err = fmt.Fprintln(cmd.OutOrStdout(), "applied", crd.Name)
	return err
}
