package omnisim

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"go.yaml.in/yaml/v3"
)

// Kubelet is what a machine's config patches, layered, tell its kubelet.
type Kubelet struct {
	// ProviderID is from extraArgs provider-id, or else extraConfig.providerID.
	ProviderID string
	// Labels joins extraArgs node-labels and machine.nodeLabels.
	Labels map[string]string
	// Taints are extraConfig.registerWithTaints.
	Taints []Taint
}

// Taint is a Kubernetes taint.
type Taint struct {
	Key    string `yaml:"key"`
	Value  string `yaml:"value"`
	Effect string `yaml:"effect"`
}

// talosConfig is the part of a Talos config that reaches the kubelet.
type talosConfig struct {
	Machine struct {
		NodeLabels map[string]string `yaml:"nodeLabels"`
		Kubelet    struct {
			ExtraArgs struct {
				NodeLabels string `yaml:"node-labels"`
				ProviderID string `yaml:"provider-id"`
			} `yaml:"extraArgs"`
			ExtraConfig struct {
				ProviderID string  `yaml:"providerID"`
				Taints     []Taint `yaml:"registerWithTaints"`
			} `yaml:"extraConfig"`
		} `yaml:"kubelet"`
	} `yaml:"machine"`
}

// merge applies a patch as Talos does: maps merge, lists grow and scalars are replaced.
func (c *talosConfig) merge(patch *omni.ConfigPatch) error {
	data, err := patch.TypedSpec().Value.GetUncompressedData()
	if err != nil {
		return err
	}
	defer data.Free()
	extra := &c.Machine.Kubelet.ExtraConfig
	for documents := yaml.NewDecoder(bytes.NewReader(data.Data())); ; {
		earlier := extra.Taints
		extra.Taints = nil
		err := documents.Decode(c)
		extra.Taints = slices.Concat(earlier, extra.Taints)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func (o *Omni) kubeletOf(member *omni.ClusterMachine) (Kubelet, error) {
	var config talosConfig
	for _, patch := range o.patchesOf(member) {
		if err := config.merge(patch); err != nil {
			return Kubelet{}, fmt.Errorf("patch %s: %w", patch.Metadata().ID(), err)
		}
	}
	from := config.Machine.Kubelet
	kubelet := Kubelet{
		ProviderID: cmp.Or(from.ExtraArgs.ProviderID, from.ExtraConfig.ProviderID),
		Labels:     map[string]string{},
		Taints:     from.ExtraConfig.Taints,
	}
	for pair := range strings.SplitSeq(from.ExtraArgs.NodeLabels, ",") {
		if key, value, _ := strings.Cut(strings.TrimSpace(pair), "="); key != "" {
			kubelet.Labels[key] = value
		}
	}
	maps.Copy(kubelet.Labels, config.Machine.NodeLabels)
	return kubelet, nil
}

// patchesOf returns a machine's patches in the order they apply: those of its cluster,
// its set, its ClusterMachine and the machine itself, by ID within each layer.
func (o *Omni) patchesOf(member *omni.ClusterMachine) []*omni.ConfigPatch {
	var cluster, set, clusterMachine, machine []*omni.ConfigPatch
	uuid := member.Metadata().ID()
	for _, patch := range all[*omni.ConfigPatch](o.journal) {
		switch {
		case tearingDown(patch):
		case hasLabel(patch, omni.LabelMachine):
			if label(patch, omni.LabelMachine) == uuid {
				machine = append(machine, patch)
			}
		case label(patch, omni.LabelCluster) != label(member, omni.LabelCluster):
		case hasLabel(patch, omni.LabelClusterMachine):
			if label(patch, omni.LabelClusterMachine) == uuid {
				clusterMachine = append(clusterMachine, patch)
			}
		case !hasLabel(patch, omni.LabelMachineSet):
			cluster = append(cluster, patch)
		case label(patch, omni.LabelMachineSet) == label(member, omni.LabelMachineSet):
			set = append(set, patch)
		}
	}
	return slices.Concat(cluster, set, clusterMachine, machine)
}
