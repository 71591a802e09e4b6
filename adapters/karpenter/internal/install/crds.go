package install

import (
	"context"
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/karpenter/pkg/apis"
	"sigs.k8s.io/yaml"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/v1alpha1"
)

// CRD is one definition, as YAML.
type CRD struct {
	Name string
	Text []byte
}

// CRDs returns those of this release: OmniNodeClass, NodePool and NodeClaim.
func CRDs() ([]CRD, error) {
	ours := &apiextensionsv1.CustomResourceDefinition{}
	if err := yaml.Unmarshal(v1alpha1.CRD, ours); err != nil {
		return nil, err
	}
	var crds []CRD
	for _, crd := range append([]*apiextensionsv1.CustomResourceDefinition{ours}, apis.CRDs...) {
		if !slices.Contains([]string{"OmniNodeClass", "NodePool", "NodeClaim"}, crd.Spec.Names.Kind) {
			continue
		}
		text, err := yaml.Marshal(crd)
		if err != nil {
			return nil, err
		}
		crds = append(crds, CRD{crd.Name, text})
	}
	return crds, nil
}

// Apply installs or upgrades the definition. Kubernetes takes a moment to serve a new one.
func (crd CRD) Apply(ctx context.Context, access *rest.Config) error {
	api, err := clientset.NewForConfig(access)
	if err != nil {
		return err
	}
	options := metav1.PatchOptions{FieldManager: "headroom-karpenter", Force: new(true)}
	if _, err := api.ApiextensionsV1().CustomResourceDefinitions().Patch(ctx, crd.Name, types.ApplyPatchType, crd.Text, options); err != nil {
		return fmt.Errorf("apply %s: %w", crd.Name, err)
	}
	return nil
}
