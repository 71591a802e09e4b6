package install

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheRulesAreTheCharts(t *testing.T) {
	chart, err := os.ReadFile("../../../../deploy/charts/headroom-karpenter/rules/karpenter.yaml")
	require.NoError(t, err)
	assert.Equal(t, string(chart), string(chartRules), "run `make generate`")
}

func TestTheRulesOpenNoSecretAndGrantNoRight(t *testing.T) {
	rules, err := Rules()
	require.NoError(t, err)
	for _, rule := range append(rules.Cluster, rules.Namespace...) {
		assert.NotContains(t, rule.Resources, "secrets")
		assert.NotContains(t, rule.APIGroups, "rbac.authorization.k8s.io")
		assert.NotContains(t, append(append(rule.Verbs, rule.Resources...), rule.APIGroups...), "*")
	}
}
