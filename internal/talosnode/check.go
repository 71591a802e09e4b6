package talosnode

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	kubeletapis "k8s.io/kubelet/pkg/apis"
)

var taintEffects = []corev1.TaintEffect{
	corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute,
}

// ParseTaint reads key=value:Effect or key:Effect, with the effect in any letter case.
func ParseTaint(text string) (corev1.Taint, error) {
	pair, effect, _ := strings.Cut(text, ":")
	key, value, _ := strings.Cut(pair, "=")
	t := corev1.Taint{Key: strings.TrimSpace(key), Value: strings.TrimSpace(value)}
	for _, known := range taintEffects {
		if strings.EqualFold(strings.TrimSpace(effect), string(known)) {
			t.Effect = known
		}
	}
	// A taint's key and value follow the rules of a label's.
	if t.Effect == "" || checkLabelSyntax(t.Key, t.Value) != nil {
		return t, fmt.Errorf("%.80q is no taint: write key=value:NoSchedule, with NoSchedule, PreferNoSchedule or NoExecute", text)
	}
	return t, nil
}

// checkTaint refuses a taint that Kubernetes would, which is stricter about spelling than ParseTaint.
func checkTaint(taint corev1.Taint) error {
	parsed, err := ParseTaint(taint.ToString())
	if err == nil && parsed != taint {
		return fmt.Errorf("%.80q is no taint: write it as %s", taint.ToString(), parsed.ToString())
	}
	return err
}

// CheckNodeLabel refuses a label that a group cannot give its Nodes.
func CheckNodeLabel(key, value string) error {
	if err := checkLabelSyntax(key, value); err != nil {
		return err
	}
	if !workerMaySet(key) {
		return fmt.Errorf("a worker may not set the label %s on its own Node: use a domain of your own", key)
	}
	if key == corev1.LabelHostname {
		return fmt.Errorf("the label %s names one machine, so a group cannot set it: use a label of your own", key)
	}
	return nil
}

func checkLabelSyntax(key, value string) error {
	if problems := slices.Concat(validation.IsQualifiedName(key), validation.IsValidLabelValue(value)); len(problems) > 0 {
		return fmt.Errorf("%.80q is no valid label: %s", key+"="+value, problems[0])
	}
	return nil
}

// workerMaySet says whether NodeRestriction lets a worker put the label on its own Node.
func workerMaySet(key string) bool {
	domain, _, hasDomain := strings.Cut(key, "/")
	under := func(parent string) bool { return hasDomain && strings.HasSuffix("."+domain, "."+parent) }
	isReserved := under("kubernetes.io") || under("k8s.io")
	return !isReserved || kubeletapis.IsKubeletLabel(key)
}

// CheckExtendedResource refuses anything but a whole number of a resource such as nvidia.com/gpu.
func CheckExtendedResource(name string, count int64) error {
	if !isExtended(corev1.ResourceName(name)) || len(validation.IsQualifiedName(name)) > 0 || count < 1 {
		return fmt.Errorf("%.80q is no extended resource, or its count is under 1: write it like nvidia.com/gpu: 1", name)
	}
	return nil
}
