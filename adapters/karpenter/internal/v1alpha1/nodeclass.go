package v1alpha1

import (
	"github.com/awslabs/operatorpkg/status"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The conditions of an OmniNodeClass, beside Ready.
const (
	// ConditionOffered is true while there is any instance type. Ready follows it.
	ConditionOffered = "InstanceTypesOffered"
	// ConditionValid is false while any entry of the spec cannot work. The others still do.
	ConditionValid = "Valid"
	// ConditionAsConfigured is false while new nodes will lack something that was asked for or predicted. They are still made.
	ConditionAsConfigured = "AsConfigured"
)

// OmniNodeClass says which machines Karpenter may ask Omni for.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=karpenter,shortName=onc
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Valid",type=string,JSONPath=`.status.conditions[?(@.type=="Valid")].status`
// +kubebuilder:printcolumn:name="Problem",type=string,JSONPath=`.status.conditions[?(@.type=="Valid")].message`
// +kubebuilder:printcolumn:name="Warning",type=string,JSONPath=`.status.conditions[?(@.type=="AsConfigured")].message`
type OmniNodeClass struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   Spec   `json:"spec"`
	Status Status `json:"status,omitempty"`
}

// OmniNodeClassList is a list of OmniNodeClass.
//
// +kubebuilder:object:root=true
type OmniNodeClassList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []OmniNodeClass `json:"items"`
}

// Spec lists the instance types to offer.
//
// +kubebuilder:validation:XValidation:rule="has(self.sized) || has(self.classes) || has(self.shapes)",message="give at least one of sized, classes and shapes"
type Spec struct {
	// Sized offers VMs that are cut to the size of their pods.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=10
	// +listType=map
	// +listMapKey=base
	Sized []SizedTerm `json:"sized,omitempty"`
	// Classes offers existing MachineClasses.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=50
	Classes []ClassTerm `json:"classes,omitempty"`
	// Shapes offers sizes whose MachineClasses are made when first needed.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=10
	Shapes []ShapeTerm `json:"shapes,omitempty"`
	// Extends names a MachineSet whose config patches and extensions each machine gets a copy of.
	// +kubebuilder:validation:MaxLength=253
	Extends string `json:"extends,omitempty"`
}

// Lineage sets the family and generation labels.
type Lineage struct {
	// Family defaults to the name of the class, or of the base.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$`
	Family string `json:"family,omitempty"`
	// Generation defaults to 1.
	// +kubebuilder:validation:Minimum=1
	Generation int32 `json:"generation,omitempty"`
}

// ClassTerm selects MachineClasses.
//
// +kubebuilder:validation:XValidation:rule="has(self.name) != has(self.matchLabels)",message="give either name or matchLabels"
type ClassTerm struct {
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name,omitempty"`
	// MatchLabels selects the classes that have all these labels in Omni.
	// +kubebuilder:validation:MinProperties=1
	// +kubebuilder:validation:MaxProperties=20
	MatchLabels map[string]string `json:"matchLabels,omitempty"`
	// Resources are the extended resources of each machine, such as nvidia.com/gpu.
	// +kubebuilder:validation:MaxProperties=20
	Resources map[string]int64 `json:"resources,omitempty"`
	// Shape replaces the hardware that Omni reports for ready-made machines.
	Shape   *Hardware `json:"shape,omitempty"`
	Lineage `json:",inline"`
}

// Hardware is the size of a machine.
type Hardware struct {
	// +kubebuilder:validation:Minimum=1
	CPUs   int64             `json:"cpus"`
	Memory resource.Quantity `json:"memory"`
	// Disk is the system disk.
	Disk resource.Quantity `json:"disk"`
}

// SizedTerm offers VMs of any size up to a ceiling.
type SizedTerm struct {
	// Base is the MachineClass that gives everything but vCPUs and memory.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Base string `json:"base"`
	// MaxCPUs is the most vCPUs of one VM. It defaults to what the host allows.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=255
	MaxCPUs int64 `json:"maxCPUs,omitempty"`
	// MaxMemory is the most memory of one VM, such as 64Gi. It defaults to what the host allows.
	MaxMemory *resource.Quantity `json:"maxMemory,omitempty"`
	// DataDisk keeps the disk that the base has for Longhorn's replicas. By default new machines lack it.
	DataDisk bool `json:"dataDisk,omitempty"`
	Lineage  `json:",inline"`
}

// ShapeTerm offers each of its vCPU counts with each of its memory sizes and ratios.
//
// +kubebuilder:validation:XValidation:rule="has(self.memory) || has(self.memoryPerCPU)",message="give memory, memoryPerCPU or both"
type ShapeTerm struct {
	// Base is the MachineClass that gives everything but vCPUs and memory.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Base string `json:"base"`
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:Minimum=1
	// +kubebuilder:validation:items:Maximum=255
	CPUs []int64 `json:"cpus"`
	// Memory lists sizes, such as 8Gi.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	Memory []resource.Quantity `json:"memory,omitempty"`
	// MemoryPerCPU lists ratios, such as 2Gi.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	MemoryPerCPU []resource.Quantity `json:"memoryPerCPU,omitempty"`
	// DataDisk keeps the disk that the base has for Longhorn's replicas. By default new machines lack it.
	DataDisk bool `json:"dataDisk,omitempty"`
	Lineage  `json:",inline"`
}

// Status outlasts a restart, so that no node drifts while Omni or the oracle is away.
type Status struct {
	Conditions    []status.Condition `json:"conditions,omitempty"`
	InstanceTypes []InstanceType     `json:"instanceTypes,omitempty"`
	// Sized has one entry for all the sizes of a base.
	Sized []SizeRange `json:"sized,omitempty"`
}

// OffersAny says whether there is any instance type.
func (s Status) OffersAny() bool { return len(s.InstanceTypes)+len(s.Sized) > 0 }

// SizeRange is one entry of the spec's sized, resolved.
type SizeRange struct {
	// Ceiling is the largest VM. The others differ from it only in name, vCPUs and memory.
	Ceiling InstanceType `json:"ceiling"`
	// SharedCPUs and SharedMemory are what pods may ask for together on one VM. A larger pod gets a VM of its own.
	SharedCPUs   int64             `json:"sharedCPUs"`
	SharedMemory resource.Quantity `json:"sharedMemory"`
}

// InstanceType is one entry of the spec, resolved.
type InstanceType struct {
	Name string `json:"name"`
	// Class is the MachineClass, or with Generated the base.
	Class     string `json:"class"`
	Generated bool   `json:"generated,omitempty"`
	// Sized says that it is one size of a SizeRange. Such a type is also Generated.
	Sized bool `json:"sized,omitempty"`
	// WithoutDataDisk says that new machines lack the data disk that the base has. A change drifts no node.
	WithoutDataDisk bool `json:"withoutDataDisk,omitempty"`
	// Revision is a digest of the class. A node of another revision has drifted.
	Revision  string           `json:"revision"`
	Zone      string           `json:"zone"`
	Arch      string           `json:"arch"`
	Resources map[string]int64 `json:"resources,omitempty"`
	Hardware  `json:",inline"`
	Lineage   `json:",inline"`
}

// StatusConditions implements status.Object.
func (c *OmniNodeClass) StatusConditions(options ...status.ForOption) status.ConditionSet {
	return status.NewReadyConditions(ConditionOffered).For(c, options...)
}

// GetConditions implements status.Object.
func (c *OmniNodeClass) GetConditions() []status.Condition { return c.Status.Conditions }

// SetConditions implements status.Object.
func (c *OmniNodeClass) SetConditions(conditions []status.Condition) {
	c.Status.Conditions = conditions
}
