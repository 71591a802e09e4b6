package talosnode

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// ParseTaint reads key=value:Effect or key:Effect, with the effect in any letter case.
func ParseTaint(text string) (corev1.Taint, error) {
	pair, effect, _ := strings.Cut(text, ":")
	key, value, _ := strings.Cut(pair, "=")
	t := corev1.Taint{Key: strings.TrimSpace(key), Value: strings.TrimSpace(value)}
	for _, known := range []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute} {
		if strings.EqualFold(strings.TrimSpace(effect), string(known)) {
			t.Effect = known
		}
	}
	if t.Effect == "" || len(validation.IsQualifiedName(t.Key))+len(validation.IsValidLabelValue(t.Value)) > 0 {
		return t, fmt.Errorf("%.80q is no taint: write key=value:NoSchedule, with NoSchedule, PreferNoSchedule or NoExecute", text)
	}
	return t, nil
}

// CheckNodeLabel refuses a label that a worker may not give its own Node.
func CheckNodeLabel(key, value string) error {
	if problems := slices.Concat(validation.IsQualifiedName(key), validation.IsValidLabelValue(value)); len(problems) > 0 {
		return fmt.Errorf("%.80q is no valid label: %s", key+"="+value, problems[0])
	}
	domain, _, _ := strings.Cut(key, "/")
	under := func(parent string) bool {
		return strings.Contains(key, "/") && strings.HasSuffix("."+domain, "."+parent)
	}
	allowed := under("node.kubernetes.io") || under("kubelet.kubernetes.io") ||
		slices.Contains([]string{corev1.LabelArchStable, corev1.LabelOSStable, corev1.LabelTopologyZone, corev1.LabelTopologyRegion}, key)
	if (under("kubernetes.io") || under("k8s.io")) && !allowed {
		return fmt.Errorf("a worker may not set the label %s on its own Node: use a domain of your own", key)
	}
	return nil
}

// CheckExtendedResource refuses anything but a whole number of a resource such as nvidia.com/gpu.
func CheckExtendedResource(name string, count int64) error {
	if !strings.Contains(name, "/") || len(validation.IsQualifiedName(name)) > 0 || count < 1 {
		return fmt.Errorf("%.80q is no extended resource, or its count is under 1: write it like nvidia.com/gpu: 1", name)
	}
	return nil
}
