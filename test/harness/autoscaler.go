package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// ShippedAutoscalerFlags are the flags that the chart gives Cluster Autoscaler by default, in order of name.
func ShippedAutoscalerFlags(t testing.TB) (flags []string) {
	text, err := os.ReadFile(filepath.Join(Root(), "deploy/charts/headroom-cluster-autoscaler/values.yaml"))
	require.NoError(t, err)
	var values struct {
		Autoscaler struct{ Flags map[string]any }
	}
	require.NoError(t, yaml.Unmarshal(text, &values))
	for name, value := range values.Autoscaler.Flags {
		flags = append(flags, fmt.Sprintf("--%s=%v", name, value))
	}
	slices.Sort(flags)
	return flags
}
