package fleet

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// LabelValue turns a name of Omni's into a valid label value. Different names stay different.
func LabelValue(name string) string {
	if len(validation.IsValidLabelValue(name)) == 0 {
		return name
	}
	stem := notInName.ReplaceAllString(strings.ToLower(name), "-")
	return strings.TrimLeft(stem[:min(len(stem), 54)]+"-"+digest(name)[:8], "-")
}
