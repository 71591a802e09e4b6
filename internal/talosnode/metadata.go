package talosnode

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Labels and taints reach a Node in two steps. The kubelet registers it with those of its flags and config file.
// Talos then adds nodeLabels and nodeTaints in one update, with the node's own identity. NodeRestriction refuses
// that update whole if it adds a taint, or a label that a worker may not set.

// kubeletsOwnLabels are set at registration, and Talos changes no label that is already there.
var kubeletsOwnLabels = []string{corev1.LabelHostname, corev1.LabelOSStable, corev1.LabelArchStable}

// flagLabels are those that the kubelet registers.
func (c config) flagLabels() map[string]string { return c.flagPairs(flagLabels, "=") }

// labels are those that the Node ends up with, besides the kubelet's own.
func (c config) labels() map[string]string {
	labels := map[string]string{}
	if c.whyUpdateIsRefused() == "" {
		labels = c.nodeLabels().texts()
		maps.DeleteFunc(labels, func(key, _ string) bool { return slices.Contains(kubeletsOwnLabels, key) })
	}
	maps.Copy(labels, c.flagLabels())
	return labels
}

// taints are those that the kubelet registers. No other ever reaches a worker's Node.
func (c config) taints() (taints []corev1.Taint) {
	if uses := c.flagUses(flagTaints); len(uses) > 0 {
		// Each use of the flag replaces the one before, and the config file's list.
		for _, text := range splitList(uses[len(uses)-1].text()) {
			pair, effect, _ := strings.Cut(text, ":")
			key, value, _ := strings.Cut(pair, "=")
			taints = append(taints, corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)})
		}
		return taints
	}
	for _, item := range c.kubeletConfig().all("registerWithTaints") {
		fields := item.texts()
		taints = append(taints, corev1.Taint{Key: fields["key"], Value: fields["value"], Effect: corev1.TaintEffect(fields["effect"])})
	}
	if c.runs < talos114 || c.kubeletArgs().has(flagTaints) {
		return taints
	}
	for _, key := range c.nodeTaints().keys() {
		if !hasTaintKey(taints, key) {
			taints = append(taints, c.nodeTaint(key))
		}
	}
	return taints
}

// nodeTaint reads an entry of nodeTaints, which is Effect or value:Effect.
func (c config) nodeTaint(key string) corev1.Taint {
	text := c.nodeTaints().field(key).text()
	if value, effect, hasValue := strings.Cut(text, ":"); hasValue {
		return corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)}
	}
	return corev1.Taint{Key: key, Effect: corev1.TaintEffect(text)}
}

func hasTaintKey(taints []corev1.Taint, key string) bool {
	return slices.ContainsFunc(taints, func(t corev1.Taint) bool { return t.Key == key })
}

// whyUpdateIsRefused is a warning for the user, or empty if Talos's update goes through.
func (c config) whyUpdateIsRefused() string {
	const consequence = "so the Node gets none of the labels that Talos adds after registration"
	for _, key := range c.nodeLabels().keys() {
		if !workerMaySet(key) {
			return fmt.Sprintf("config patch %s has the label %.80q, which a worker may not set, %s: remove it",
				c.nodeLabels().originOf(key), key, consequence)
		}
	}
	registered := c.taints()
	for _, key := range c.nodeTaints().keys() {
		if !hasTaintKey(registered, key) {
			return fmt.Sprintf("config patch %s has the taint %.80q, which a worker may not add to its Node, %s: "+
				"give it to the kubelet instead", c.nodeTaints().originOf(key), key, consequence)
		}
	}
	return ""
}

// checkRegistration refuses a config with which no Node would appear, and which Headroom's patch should not overrule.
func (c config) checkRegistration() error {
	if skip := c.documentOrLegacy(kindNode, "skipNodeRegistration", "kubelet.skipNodeRegistration"); skip.is(true) {
		return fmt.Errorf("config patch %s sets skipNodeRegistration, so a machine would have no Node: remove that", skip.origin)
	}
	if register := c.kubeletSetting("register-node", "registerNode"); register.is(false) {
		return fmt.Errorf("config patch %s tells the kubelet not to register, so a machine would have no Node: remove that", register.origin)
	}
	for _, key := range c.nodeLabels().keys() {
		if err := checkLabelSyntax(key, c.nodeLabels().field(key).text()); err != nil {
			return fmt.Errorf("config patch %s: %w", c.nodeLabels().originOf(key), err)
		}
	}
	for _, key := range c.nodeTaints().keys() {
		if err := checkTaint(c.nodeTaint(key)); err != nil {
			return fmt.Errorf("config patch %s: %w", c.nodeTaints().originOf(key), err)
		}
	}
	for _, taint := range c.taints() {
		if err := checkTaint(taint); err != nil {
			return fmt.Errorf("config patch %s: %w", c.kubeletSetting(flagTaints, "registerWithTaints").origin, err)
		}
	}
	return nil
}
