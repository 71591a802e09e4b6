package classes_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

func write(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "classes.yaml")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func classText(id, spec string) string {
	return "metadata: {type: MachineClasses.omni.sidero.dev, id: " + id + "}\nspec: " + spec + "\n"
}

func TestFilesAsOmnictlPrintsThem(t *testing.T) {
	small, gpu := omni.NewMachineClass("small"), omni.NewMachineClass("gpu")
	small.TypedSpec().Value = provisioned("cpus: 4\nmemory: 8192\npool: tank\n")
	small.Metadata().Labels().Set("team", "a")
	small.Metadata().Finalizers().Add("someone")
	gpu.TypedSpec().Value.MatchLabels = []string{"gpu"}

	var asYAML, asJSON []string
	for _, res := range []resource.Resource{small, omni.NewCluster("other"), gpu} {
		printable, err := resource.MarshalYAML(res)
		require.NoError(t, err)
		text, err := yaml.Marshal(printable)
		require.NoError(t, err)
		var generic map[string]any
		require.NoError(t, yaml.Unmarshal(text, &generic))
		indented, err := json.MarshalIndent(generic, "", "    ")
		require.NoError(t, err)
		asYAML, asJSON = append(asYAML, string(text)), append(asJSON, string(indented))
	}
	for _, text := range []string{strings.Join(asYAML, "---\n"), strings.Join(asJSON, "\n"), "[" + strings.Join(asJSON, ",") + "]"} {
		got, err := onTrueNAS.LoadFiles(write(t, text))
		require.NoError(t, err)
		assert.Equal(t, []model.Class{
			{Name: "small", ProviderID: "truenas", Shape: model.Shape{CPUs: 4, Memory: 8 * model.GiB, Disks: []model.Disk{{Pool: "tank", Size: 40 * model.GiB}}}},
			{Name: "gpu", ReadyMade: true},
		}, got)
	}
}

func TestABadClassLeavesTheOthers(t *testing.T) {
	for text, want := range map[string]string{
		classText("bad", `{autoprovision: {providerid: t, providerdata: "memory: 1"}}`):    "classes.yaml:2: providerdata has memory: 1",
		classText("bad", `{autoprovision: {providerid: t, providerdata: {memory: 8192}}}`): "put | before a block of text",
		classText("bad", `{matchlabels: [a], autoprovision: {providerid: t}}`):             "keep one",
		strings.Replace(classText("bad", "{matchlabels: [a]}"), "Classes", "Class", 1):     "must be MachineClasses.omni.sidero.dev",
	} {
		got, err := onTrueNAS.LoadFiles(write(t, text+"---\n---\n"+classText("good", "{matchLabels: [a]}")))
		require.NoError(t, err)
		require.Len(t, got, 2)
		assert.Contains(t, got[0].Problem, want)
		assert.Zero(t, got[0].Shape)
		assert.Equal(t, model.Class{Name: "good", ReadyMade: true}, got[1])
	}
}

func TestKeysThatOmniDropsAreWarnedOf(t *testing.T) {
	for key, want := range map[string]string{"configpatch": "rename it to providerdata", "provider_data": `nearest known key is "providerdata"`} {
		got, err := onTrueNAS.LoadFiles(write(t, classText("a", "{autoprovision: {providerid: t, "+key+`: "memory: 8192"}}`)))
		require.NoError(t, err)
		require.Len(t, got[0].Warnings, 2)
		assert.Contains(t, got[0].Warnings[0], want)
		assert.Contains(t, got[0].Warnings[1], "defaults apply")
	}
}

func TestFileErrors(t *testing.T) {
	good := classText("a", "{matchlabels: [a]}")
	for text, want := range map[string]string{
		"":                            "holds no MachineClass",
		"kind: Cluster\nname: a":      "has no name",
		"NAMESPACE TYPE ID":           "key: value",
		good + "---\n" + good:         "classes.yaml:1: remove or rename one",
		good + classText("b", "{}"):   `"metadata" is given twice`,
		classText(`"a\e[2J"`, "null"): "one line",
	} {
		_, err := onTrueNAS.LoadFiles(write(t, text))
		assert.ErrorContains(t, err, want)
	}
	_, err := onTrueNAS.LoadFiles(write(t, good), write(t, good))
	assert.ErrorContains(t, err, "also defined at")
}
