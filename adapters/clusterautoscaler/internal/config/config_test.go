package config

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMistakesAreNamedWithTheirLine(t *testing.T) {
	group := func(fields string) string { return "[{name: a, groups: [{name: g, " + fields + "}]}]" }
	for clusters, want := range map[string]string{
		"[]":                                         "needs 1 to 100 entries",
		"[{name: Prod}]":                             "lower-case",
		"[{name: a}, {name: a}]":                     "listed twice",
		"[{name: a}, {name: b}]":                     "give each its own port",
		"[{name: a, listen: '0.0.0.0:1'}]":           "add tls",
		"[{name: a, tls: {certFile: f}}]":            "needs keyFile too",
		"[{name: a, kubeconfig: nothing}]":           "give a working kubeconfig",
		"[{name: a, kubeconfig: 'Zm9v/YmFy+cXV4='}]": "give a working kubeconfig",
		group("max: 1"):                              "needs class",
		group("class: c"):                            "needs max",
		group("class: c, min: 2, max: 1"):            "min is 2 and max is 1",
		group("klass: c"):                            `nearest known key is "class"`,
		group("class: c, max: 1, taints: a"):         "key=value:NoSchedule",
		group("class: c, max: 1, labels: {node-role.kubernetes.io/worker: ''}"): "may not set the label",
		group("class: c, max: 1, resources: {gpu: 1}"):                          "nvidia.com/gpu: 1",

		"[{name: a, accessFromOmni: true, inCluster: true}]":         "keep one",
		"[{name: a, autoscalerKubeconfig: k}]":                       "add `accessFromOmni: true`",
		"[{name: a, accessFromOmni: true, autoscalerKubeconfig: f}]": "Headroom did not write it",
		"[{name: a, accessFromOmni: true, autoscalerKubeconfig: k}, " +
			"{name: b, listen: 'localhost:2', accessFromOmni: true, autoscalerKubeconfig: ./k}]": "give each its own file",
	} {
		path := filepath.Join(t.TempDir(), "f")
		require.NoError(t, os.WriteFile(path, []byte("oracle: {address: 'localhost:1'}\nclusters: "+clusters), 0o600))
		_, err := Load(path)
		require.Error(t, err, clusters)
		assert.Regexp(t, `/f:2: clusters.*`+regexp.QuoteMeta(want), err.Error())
		assert.NotContains(t, err.Error(), "YmFy", "a secret that was given for its path is not echoed")
	}
}

func TestThePriorityCutoffDefaultsToTheAutoscalers(t *testing.T) {
	for entry, want := range map[string]int32{"": -10, "priorityCutoff: 0": 0, "priorityCutoff: -100": -100} {
		path := filepath.Join(t.TempDir(), "f")
		require.NoError(t, os.WriteFile(path, []byte("oracle: {address: 'localhost:1'}\nclusters: [{name: a, "+entry+"}]"), 0o600))
		// Only the missing Omni key is wrong.
		config, _ := Load(path)
		require.Len(t, config.Clusters, 1, entry)
		assert.Equal(t, want, config.Clusters[0].PriorityCutoff)
	}
}
