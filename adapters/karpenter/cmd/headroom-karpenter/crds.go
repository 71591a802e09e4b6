package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/karpenter/pkg/apis"
	"sigs.k8s.io/yaml"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/v1alpha1"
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
		ours := &apiextensionsv1.CustomResourceDefinition{}
		if err := yaml.Unmarshal(v1alpha1.CRD, ours); err != nil {
			return err
		}
		for _, crd := range append([]*apiextensionsv1.CustomResourceDefinition{ours}, apis.CRDs...) {
			if !slices.Contains([]string{"OmniNodeClass", "NodePool", "NodeClaim"}, crd.Spec.Names.Kind) {
				continue
			}
			text, err := yaml.Marshal(crd)
			if err == nil && *apply {
				err = applyCRD(cmd, *kubeconfig, crd.Name, text)
			} else if err == nil {
				_, err = fmt.Fprintf(cmd.OutOrStdout(), "---\n%s", text)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	return cmd
}

func applyCRD(cmd *cobra.Command, kubeconfig, name string, text []byte) error {
	access, err := kubeAccess(kubeconfig)
	if err != nil {
		return err
	}
	api, err := clientset.NewForConfig(access)
	if err != nil {
		return err
	}
	options := metav1.PatchOptions{FieldManager: "headroom-karpenter", Force: new(true)}
	if _, err := api.ApiextensionsV1().CustomResourceDefinitions().Patch(cmd.Context(), name, types.ApplyPatchType, text, options); err != nil {
		return fmt.Errorf("apply %s: %w", name, err)
	}
	_, err = fmt.Fprintln(cmd.OutOrStdout(), "applied", name)
	return err
}
