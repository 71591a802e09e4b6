package deploy

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/headroom-oracle/headroom/test/harness"
)

func TestTheChartComposeFileAndManualAgreeOnTheAutoscalersFlags(t *testing.T) {
	chart := harness.ShippedAutoscalerFlags(t)
	assert.Contains(t, chart, "--ignore-daemonsets-utilization=true")

	var compose struct {
		Services map[string]struct{ Command []string }
	}
	require.NoError(t, yaml.Unmarshal([]byte(read(t, harness.Root(), "deploy/compose/oracle-and-autoscaler.yaml")), &compose))
	wiring := []string{"--cloud-provider", "--cloud-config", "--kubeconfig", "--namespace", "--address"}
	tuning := slices.DeleteFunc(compose.Services["autoscaler-batch"].Command, func(flag string) bool {
		name, _, _ := strings.Cut(flag, "=")
		return slices.Contains(wiring, name)
	})
	assert.ElementsMatch(t, chart, tuning, "the Compose file")

	_, section, _ := strings.Cut(read(t, harness.Root(), "docs/cluster-autoscaler.md"), "## The autoscaler's flags")
	section, _, _ = strings.Cut(section, "\n## ")
	assert.ElementsMatch(t, chart, regexp.MustCompile(`--[a-z-]+=[\w-]+`).FindAllString(section, -1), "the manual")
}
