package talossim

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/siderolabs/talos/pkg/machinery/labels"
	corev1 "k8s.io/api/core/v1"
)

const roleControlPlane = "node-role.kubernetes.io/control-plane"

// flags are the kubelet's extra arguments.
func (b boot) flags() object {
	if document := b.config["KubeletConfig"]; document != nil {
		return document.object("extraArgs")
	}
	return b.machine().object("kubelet", "extraArgs")
}

// settings is the user's part of the kubelet's config file.
func (b boot) settings() object {
	if document := b.config["KubeletConfig"]; document != nil {
		return document.object("config")
	}
	return b.machine().object("kubelet", "extraConfig")
}

func (b boot) nodeLabels() map[string]string {
	if document := b.config["KubeNodeConfig"]; document != nil {
		return document.strings("labels")
	}
	return b.machine().strings("nodeLabels")
}

func (b boot) nodeTaints() map[string]string {
	if document := b.config["KubeNodeConfig"]; document != nil {
		return document.strings("taints")
	}
	return b.machine().strings("nodeTaints")
}

// passed has a value for each time that Talos puts the flag on the command line.
func (b boot) passed(flag string) []string {
	values := b.flags().texts(flag)
	if _, set := b.flags()[flag]; set && b.flags().list(flag) == nil && b.flags().text(flag) == "" {
		if b.release >= 13 {
			return nil
		}
		return []string{""}
	}
	return values
}

// option is the last value of a flag, or else that of the config file.
func (b boot) option(flag, setting string) string {
	if values := b.passed(flag); len(values) > 0 {
		return values[len(values)-1]
	}
	return b.settings().text(setting)
}

// mapFlag collects the pairs of every use of a flag. It is nil if the flag is not passed.
func (b boot) mapFlag(flag, separator string) map[string]string {
	if len(b.passed(flag)) == 0 {
		return nil
	}
	pairs := map[string]string{}
	for pair := range strings.SplitSeq(strings.Join(b.passed(flag), ","), ",") {
		if key, value, _ := strings.Cut(pair, separator); pair != "" {
			pairs[strings.TrimSpace(key)] = strings.TrimSpace(value)
		}
	}
	return pairs
}

// register works out what the kubelet and Talos send, and what the API server lets through.
func (b boot) register() (Node, error) {
	skipped := b.machine().text("kubelet", "skipNodeRegistration") == "true" || b.config["KubeNodeConfig"].text("skipNodeRegistration") == "true"
	if skipped || b.option("register-node", "registerNode") == "false" {
		return Node{}, errors.New("the kubelet is told not to register")
	}
	node := Node{ProviderID: b.option("provider-id", "providerID"), Requested: b.requested()}
	node.Registered.Labels = map[string]string{}
	for key, value := range b.mapFlag("node-labels", "=") {
		if restricted(key) || labels.Validate(map[string]string{key: value}) != nil {
			return Node{}, fmt.Errorf("failed to validate kubelet flags: --node-labels cannot hold %s=%s", key, value)
		}
		node.Registered.Labels[key] = value
	}
	node.Registered.Taints = b.registeredTaints(node.Requested.Taints)
	if err := checkTaints(node.Registered.Taints); err != nil {
		return Node{}, err
	}
	node.Metadata = node.Registered.With(node.Requested)
	for _, key := range []string{corev1.LabelHostname, corev1.LabelOSStable, corev1.LabelArchStable} {
		// The kubelet sets these by itself, and Talos replaces no label that it does not own.
		if _, byFlag := node.Registered.Labels[key]; !byFlag {
			delete(node.Labels, key)
		}
	}
	changesTaints := len(node.Taints) != len(node.Registered.Taints)
	if !b.ControlPlane && (changesTaints || slices.ContainsFunc(slices.Collect(maps.Keys(node.Labels)), restricted)) {
		node.Metadata = node.Registered
	}
	return node, nil
}

func (b boot) requested() Metadata {
	requested := Metadata{Labels: map[string]string{}}
	maps.Copy(requested.Labels, b.nodeLabels())
	for _, key := range slices.Sorted(maps.Keys(b.nodeTaints())) {
		value, effect, hasValue := strings.Cut(b.nodeTaints()[key], ":")
		if !hasValue {
			value, effect = "", value
		}
		requested.Taints = append(requested.Taints, corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)})
	}
	if b.ControlPlane {
		requested.Labels[roleControlPlane] = ""
		requested.Taints = append(requested.Taints, corev1.Taint{Key: roleControlPlane, Effect: corev1.TaintEffectNoSchedule})
	}
	return requested
}

// registeredTaints follows NewKubeletConfiguration, and then the kubelet's flag, of which the last use wins.
func (b boot) registeredTaints(requested []corev1.Taint) (taints []corev1.Taint) {
	const flag = "register-with-taints"
	if uses := b.passed(flag); len(uses) > 0 {
		for _, spec := range strings.FieldsFunc(uses[len(uses)-1], func(r rune) bool { return r == ',' }) {
			pair, effect, _ := strings.Cut(spec, ":")
			key, value, _ := strings.Cut(pair, "=")
			taints = append(taints, corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)})
		}
		return taints
	}
	for _, item := range b.settings().objects("registerWithTaints") {
		taints = append(taints, corev1.Taint{Key: item.text("key"), Value: item.text("value"), Effect: corev1.TaintEffect(item.text("effect"))})
	}
	if _, hasFlag := b.flags()[flag]; hasFlag {
		return taints
	}
	if b.release < 14 {
		requested = slices.DeleteFunc(slices.Clone(requested), func(t corev1.Taint) bool { return !b.ControlPlane || t.Key != roleControlPlane })
	}
	return Metadata{Taints: taints}.With(Metadata{Taints: requested}).Taints
}

// checkTaints is the API server's validation of a new Node.
func checkTaints(taints []corev1.Taint) error {
	for i, taint := range taints {
		if err := labels.ValidateTaints(map[string]string{taint.Key: taint.Value + ":" + string(taint.Effect)}); err != nil {
			return fmt.Errorf("unable to register node with API server: %w", err)
		}
		if slices.ContainsFunc(taints[:i], func(earlier corev1.Taint) bool { return earlier.MatchTaint(&taint) }) {
			return errors.New("unable to register node with API server: taints must be unique by key and effect pair")
		}
	}
	return nil
}

// With is the first update of Talos's NodeApplyController. It adds labels and taints whose keys are new, and changes none.
func (m Metadata) With(requested Metadata) Metadata {
	updated := Metadata{Labels: map[string]string{}, Taints: slices.Clone(m.Taints)}
	maps.Copy(updated.Labels, requested.Labels)
	maps.Copy(updated.Labels, m.Labels)
	for _, taint := range requested.Taints {
		if !slices.ContainsFunc(m.Taints, func(present corev1.Taint) bool { return present.Key == taint.Key }) {
			updated.Taints = append(updated.Taints, taint)
		}
	}
	return updated
}

// restricted follows NodeRestriction and k8s.io/kubelet/pkg/apis.
func restricted(key string) bool {
	namespace, _, hasNamespace := strings.Cut(key, "/")
	within := func(domain string) bool { return namespace == domain || strings.HasSuffix(namespace, "."+domain) }
	if !hasNamespace || !within("kubernetes.io") && !within("k8s.io") {
		return false
	}
	return !within("kubelet.kubernetes.io") && !within("node.kubernetes.io") && !slices.Contains([]string{
		"kubernetes.io/hostname", "kubernetes.io/os", "kubernetes.io/arch",
		"topology.kubernetes.io/zone", "topology.kubernetes.io/region",
		"failure-domain.beta.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/region",
		"beta.kubernetes.io/instance-type", "beta.kubernetes.io/os", "beta.kubernetes.io/arch",
	}, key)
}
