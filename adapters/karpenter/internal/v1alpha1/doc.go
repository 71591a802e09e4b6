// Package v1alpha1 defines the OmniNodeClass resource.
//
// +kubebuilder:object:generate=true
// +groupName=karpenter.headroom.dev
package v1alpha1

import (
	_ "embed" // for the CRD

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
)

//go:generate controller-gen object crd paths=. output:crd:dir=.

// Group is the API group, and the domain of our labels.
const Group = "karpenter.headroom.dev"

// The labels of an instance type, beside the well-known ones.
const (
	LabelCategory   = Group + "/instance-category"
	LabelFamily     = Group + "/instance-family"
	LabelGeneration = Group + "/instance-generation"
	LabelCPU        = Group + "/instance-cpu"
	// LabelMemory is in MiB.
	LabelMemory   = Group + "/instance-memory"
	LabelGPUCount = Group + "/instance-gpu-count"
)

// CRD is the definition of OmniNodeClass, as YAML.
//
//go:embed karpenter.headroom.dev_omninodeclasses.yaml
var CRD []byte

// Karpenter finds node classes in client-go's global scheme, and makes up values for labels that are not well known.
func init() {
	version := schema.GroupVersion{Group: Group, Version: "v1alpha1"}
	metav1.AddToGroupVersion(scheme.Scheme, version)
	scheme.Scheme.AddKnownTypes(version, &OmniNodeClass{}, &OmniNodeClassList{})
	karpv1.WellKnownLabels.Insert(LabelCategory, LabelFamily, LabelGeneration, LabelCPU, LabelMemory, LabelGPUCount)
}
