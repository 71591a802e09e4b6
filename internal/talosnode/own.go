package talosnode

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// ownPatch is Headroom's patch, which applies after the user's. The providerID is filled in for each machine.
// It sets a flag of the kubelet only if a label or taint would not reach the Node otherwise.
// Such a flag replaces the user's flag, so it has to repeat what that one says.
type ownPatch struct {
	// inherited is the config beneath, which decides the form.
	inherited config
	labels    map[string]string
	taints    []corev1.Taint
	flags     map[string]string
}

// The documents that Headroom writes.
type (
	legacyDocument struct {
		Machine struct {
			Labels  map[string]string `yaml:"nodeLabels,omitempty"`
			Kubelet struct {
				Flags  map[string]string `yaml:"extraArgs,omitempty"`
				Config kubeletSettings   `yaml:"extraConfig"`
			} `yaml:"kubelet,omitempty"`
		} `yaml:"machine,omitempty"`
	}
	kubeletSettings struct {
		ProviderID string       `yaml:"providerID,omitempty"`
		Taints     []taintEntry `yaml:"registerWithTaints,omitempty"`
	}
	taintEntry struct {
		Key    string             `yaml:"key"`
		Value  string             `yaml:"value,omitempty"`
		Effect corev1.TaintEffect `yaml:"effect"`
	}
	// ownDocument is a KubeletConfig, a KubeNodeConfig or the legacy document.
	ownDocument struct {
		APIVersion string            `yaml:"apiVersion,omitempty"`
		Kind       string            `yaml:"kind,omitempty"`
		Flags      map[string]string `yaml:"extraArgs,omitempty"`
		Config     kubeletSettings   `yaml:"config,omitempty"`
		Labels     map[string]string `yaml:"labels,omitempty"`
		Legacy     legacyDocument    `yaml:",inline"`
	}
)

// text writes each part where the inherited config keeps it. A user can move the kubelet and the Node to documents one at a time.
func (p ownPatch) text(providerID string) (string, error) {
	flags := maps.Clone(p.flags)
	if p.inherited.kubeletArgs().has(flagProviderID) {
		flags[flagProviderID] = providerID
	}
	settings := kubeletSettings{ProviderID: providerID}
	for _, taint := range p.taints {
		settings.Taints = append(settings.Taints, taintEntry{taint.Key, taint.Value, taint.Effect})
	}
	var documents []ownDocument
	var legacy legacyDocument
	kubeletIsLegacy := p.inherited.document(kindKubelet) == nil
	if kubeletIsLegacy {
		legacy.Machine.Kubelet.Flags, legacy.Machine.Kubelet.Config = flags, settings
	} else {
		documents = append(documents, ownDocument{APIVersion: "v1alpha1", Kind: kindKubelet, Flags: flags, Config: settings})
	}
	if p.inherited.document(kindNode) == nil {
		legacy.Machine.Labels = p.labels
	} else if len(p.labels) > 0 {
		documents = append(documents, ownDocument{APIVersion: "v1alpha1", Kind: kindNode, Labels: p.labels})
	}
	if kubeletIsLegacy || len(legacy.Machine.Labels) > 0 {
		documents = append(documents, ownDocument{Legacy: legacy})
	}
	return encode(documents)
}

// result is the config that a machine gets. Reading the patch back keeps the template from promising what is not written.
func (p ownPatch) result() (config, error) {
	text, err := p.text("none")
	if err != nil {
		return p.inherited, err
	}
	patches, err := parseAll([]Patch{{ID: "of Headroom's", Data: text}})
	return p.inherited.with(patches...), err
}

// addTaints makes the wanted taints reach the Node. They win over a taint of the user's with the same key and effect.
func (p *ownPatch) addTaints(wanted []corev1.Taint) error {
	inherited := p.inherited.taints()
	p.taints = without(wanted, inherited)
	result, err := p.result()
	if err != nil {
		return err
	}
	// A Node cannot register with a key and effect twice, and no patch can take an entry out of registerWithTaints.
	taints := result.taints()
	if len(without(wanted, taints)) == 0 && len(lastOfEach(taints)) == len(taints) {
		return nil
	}
	var texts []string
	for _, taint := range lastOfEach(slices.Concat(inherited, wanted)) {
		texts = append(texts, taint.ToString())
	}
	p.taints, p.flags[flagTaints] = nil, strings.Join(texts, ",")
	return nil
}

func without(taints, others []corev1.Taint) []corev1.Taint {
	return slices.DeleteFunc(slices.Clone(taints), func(taint corev1.Taint) bool {
		return slices.ContainsFunc(others, func(other corev1.Taint) bool { return other.MatchTaint(&taint) && other.Value == taint.Value })
	})
}

// lastOfEach keeps the last taint of each key and effect.
func lastOfEach(taints []corev1.Taint) (kept []corev1.Taint) {
	for i, taint := range taints {
		if !slices.ContainsFunc(taints[i+1:], func(later corev1.Taint) bool { return later.MatchTaint(&taint) }) {
			kept = append(kept, taint)
		}
	}
	return kept
}

// addLabels makes the wanted labels reach the Node, and the defaults too where no label of the user's does.
// It comes after addTaints, since the taints decide whether Talos's update is refused.
func (p *ownPatch) addLabels(wanted, defaults map[string]string) (warnings []string, err error) {
	before, err := p.result()
	if err != nil {
		return nil, err
	}
	p.labels = map[string]string{}
	maps.Copy(p.labels, defaults)
	for key := range before.labels() {
		delete(p.labels, key)
	}
	maps.Copy(p.labels, wanted)
	after, err := p.result()
	if err != nil {
		return nil, err
	}

	flagged, warnings := p.inherited.usableFlagLabels()
	needsFlag := len(warnings) > 0
	arriving := after.labels()
	for key, value := range p.labels {
		if got, arrives := arriving[key]; !arrives || got != value {
			flagged[key], needsFlag = value, true
		}
	}
	if needsFlag {
		var pairs []string
		for _, key := range slices.Sorted(maps.Keys(flagged)) {
			pairs = append(pairs, key+"="+flagged[key])
		}
		p.flags[flagLabels] = strings.Join(pairs, ",")
	}
	return warnings, nil
}

// usableFlagLabels are the labels of the user's flag, less those that stop the kubelet or name one machine.
func (c config) usableFlagLabels() (usable map[string]string, warnings []string) {
	usable = map[string]string{}
	labels := c.flagLabels()
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if workerMaySet(key) && checkLabelSyntax(key, labels[key]) == nil && key != corev1.LabelHostname {
			usable[key] = labels[key]
			continue
		}
		warnings = append(warnings, fmt.Sprintf("config patch %s has the label %.80q in %s, "+
			"which a new worker cannot use, so it is left out", c.kubeletArgs().originOf(flagLabels), key, flagLabels))
	}
	return usable, warnings
}
