package fleet

import (
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
)

// kubelet is what layered Talos patches say about a machine's Node.
type kubelet struct {
	labels                                     map[string]string
	taints                                     []corev1.Taint
	systemReserved, kubeReserved, evictionHard map[string]string
	maxPods                                    string
	// ephemeralLimit is the maxSize of the EPHEMERAL volume.
	ephemeralLimit string
	// hugePages counts the 2 MiB pages that a sysctl sets aside.
	hugePages string
}

// talosDocument is the part of Talos's configuration that Headroom reads and writes.
type talosDocument struct {
	Kind         string `yaml:"kind,omitempty"`
	Name         string `yaml:"name,omitempty"`
	Provisioning struct {
		MaxSize string `yaml:"maxSize"`
	} `yaml:"provisioning,omitempty"`
	Machine struct {
		NodeLabels scalars `yaml:"nodeLabels,omitempty"`
		NodeTaints scalars `yaml:"nodeTaints,omitempty"`
		Sysctls    scalars `yaml:"sysctls,omitempty"`
		Kubelet    struct {
			ExtraArgs   scalars `yaml:"extraArgs,omitempty"`
			ExtraConfig struct {
				ProviderID     string  `yaml:"providerID,omitempty"`
				Taints         []taint `yaml:"registerWithTaints,omitempty"`
				SystemReserved scalars `yaml:"systemReserved,omitempty"`
				KubeReserved   scalars `yaml:"kubeReserved,omitempty"`
				EvictionHard   scalars `yaml:"evictionHard,omitempty"`
				MaxPods        string  `yaml:"maxPods,omitempty"`
			} `yaml:"extraConfig"`
		} `yaml:"kubelet"`
	} `yaml:"machine"`
}

type taint struct {
	Key    string             `yaml:"key"`
	Value  string             `yaml:"value,omitempty"`
	Effect corev1.TaintEffect `yaml:"effect"`
}

// scalars is a map in which Talos also allows a list, which is joined, and `$patch: delete`, which is kept as deleted.
type scalars map[string]string

const deleted = "\x00"

func (s *scalars) UnmarshalYAML(node *yaml.Node) error {
	var entries map[string]yaml.Node
	if err := node.Decode(&entries); err != nil {
		return err
	}
	*s = scalars{}
	for key, value := range entries {
		var list []string
		switch {
		case strings.HasPrefix(key, "$"):
		case value.Kind == yaml.MappingNode:
			(*s)[key] = deleted
		case value.Kind == yaml.SequenceNode && value.Decode(&list) == nil:
			(*s)[key] = strings.Join(list, ",")
		default:
			(*s)[key] = value.Value
		}
	}
	return nil
}

// apply lays a patch over k as Talos does: maps merge, lists grow and scalars are replaced.
func (k *kubelet) apply(data string) error {
	for documents := yaml.NewDecoder(strings.NewReader(data)); ; {
		var doc talosDocument
		if err := documents.Decode(&doc); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if doc.Kind == "VolumeConfig" && doc.Name == "EPHEMERAL" {
			replace(&k.ephemeralLimit, doc.Provisioning.MaxSize)
		}
		machine := doc.Machine
		args, config := machine.Kubelet.ExtraArgs, machine.Kubelet.ExtraConfig
		merge(&k.labels, pairs(args["node-labels"], "="), machine.NodeLabels)
		merge(&k.systemReserved, config.SystemReserved, pairs(args["system-reserved"], "="))
		merge(&k.kubeReserved, config.KubeReserved, pairs(args["kube-reserved"], "="))
		merge(&k.evictionHard, config.EvictionHard, pairs(args["eviction-hard"], "<"))
		replace(&k.maxPods, config.MaxPods, args["max-pods"])
		replace(&k.hugePages, machine.Sysctls["vm.nr_hugepages"])
		k.addTaints(doc)
	}
}

func (k *kubelet) addTaints(doc talosDocument) {
	var taints []corev1.Taint
	for _, t := range doc.Machine.Kubelet.ExtraConfig.Taints {
		taints = append(taints, corev1.Taint{Key: t.Key, Value: t.Value, Effect: t.Effect})
	}
	texts := strings.Split(doc.Machine.Kubelet.ExtraArgs["register-with-taints"], ",")
	for _, key := range slices.Sorted(maps.Keys(doc.Machine.NodeTaints)) {
		if value := doc.Machine.NodeTaints[key]; strings.Contains(value, ":") {
			texts = append(texts, key+"="+value)
		} else {
			texts = append(texts, key+":"+value)
		}
	}
	for _, text := range texts {
		if t, err := ParseTaint(text); err == nil {
			taints = append(taints, t)
		}
	}
	k.taints = append(k.taints, k.lacking(taints)...)
}

// lacking drops the taints that k has, since a Node with a taint twice cannot register.
func (k *kubelet) lacking(taints []corev1.Taint) []corev1.Taint {
	return slices.DeleteFunc(slices.Clone(taints), func(t corev1.Taint) bool {
		return slices.ContainsFunc(k.taints, func(have corev1.Taint) bool { return have.MatchTaint(&t) })
	})
}

func merge(into *map[string]string, layers ...scalars) {
	if *into == nil {
		*into = map[string]string{}
	}
	for _, layer := range layers {
		maps.Copy(*into, layer)
	}
	maps.DeleteFunc(*into, func(_, value string) bool { return value == deleted })
}

func replace(into *string, values ...string) {
	for _, value := range values {
		if value != "" {
			*into = strings.TrimPrefix(value, deleted)
		}
	}
}

func pairs(text, separator string) scalars {
	parsed := scalars{}
	for pair := range strings.SplitSeq(text, ",") {
		if key, value, ok := strings.Cut(strings.TrimSpace(pair), separator); ok {
			parsed[key] = value
		}
	}
	return parsed
}

// ownPatch gives a machine its identity. Taints go to the kubelet, since a worker may not change its own later.
func ownPatch(providerID string, labels map[string]string, taints []corev1.Taint) ([]byte, error) {
	var doc talosDocument
	doc.Machine.NodeLabels = labels
	config := &doc.Machine.Kubelet.ExtraConfig
	config.ProviderID = providerID
	for _, t := range taints {
		config.Taints = append(config.Taints, taint{t.Key, t.Value, t.Effect})
	}
	return yaml.Marshal(doc)
}
