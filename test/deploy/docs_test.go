package deploy

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/testcert"
	"github.com/headroom-oracle/headroom/test/harness"
)

func pages(t *testing.T) []string {
	docs, err := filepath.Glob(filepath.Join(harness.Root(), "docs", "*.md"))
	require.NoError(t, err)
	return append(docs, filepath.Join(harness.Root(), "README.md"), filepath.Join(harness.Root(), "CONTRIBUTING.md"))
}

// The oracle's examples are loaded by the tests of its config package.
func TestTheManualsExamplesLoad(t *testing.T) {
	t.Parallel()
	site, kube := harness.StartSite(t, 64), harness.StartAPIServer(t)
	run := func(program string, args ...string) {
		output, err := exec.Command(harness.Build(t, program), args...).CombinedOutput()
		assert.NoError(t, err, "%s", output)
	}
	run("headroom-karpenter", "crds", "--apply", "--kubeconfig", kube.Kubeconfig)
	for _, cluster := range []string{"batch", "dev"} {
		harness.WriteFile(t, site.Dir, "scaler-"+cluster+".token", "0123456789abcdef")
	}
	ca, err := testcert.NewCA()
	require.NoError(t, err)
	harness.WriteFile(t, site.Dir, "cert.pem", string(ca.PEM()))
	checked := 0
	for _, page := range pages(t) {
		for _, block := range regexp.MustCompile("(?s)```yaml\n(([^\n]*).*?)```").FindAllStringSubmatch(read(t, page), -1) {
			text, first := strings.ReplaceAll(block[1], "/etc/batch/kubeconfig", kube.Kubeconfig), block[2]
			program := map[string]string{"# adapter.yaml": "headroom-cluster-autoscaler", "# karpenter.yaml": "headroom-karpenter"}[first]
			switch chart, isValues := strings.CutPrefix(first, "# values.yaml for "); {
			case first == "# headroom.yaml" || filepath.Base(page) == "configuration.md":
				continue
			case isValues:
				_, err := newChart(t, kube, chart).helm(text, "template")
				assert.NoError(t, err, page)
			case program != "":
				run(program, "--check", "--config", harness.WriteFile(t, site.Dir, "example.yaml", text))
			case strings.HasPrefix(first, "apiVersion:"):
				kube.Apply(text)
			default:
				t.Errorf("%s has an example that starts with %q: name its file in the first line", page, first)
			}
			checked++
		}
	}
	assert.Positive(t, checked)
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	code := regexp.MustCompile("(?s)```.*?```")
	for _, page := range pages(t) {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`).FindAllStringSubmatch(code.ReplaceAllString(read(t, page), ""), -1) {
			target := page
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			found, _ := filepath.Glob(target)
			if assert.NotEmpty(t, found, "%s links to %s", page, link[1]) && link[2] != "" {
				headings := strings.NewReplacer(" ", "-", ".", "", "'", "", "?", "").Replace(strings.ToLower(read(t, target)))
				assert.True(t, strings.Contains(headings, "#-"+link[2]+"\n"), "%s links to %s", page, link[0])
			}
		}
	}
}
