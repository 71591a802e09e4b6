package deploy

import (
	"fmt"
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
			text, first := block[1], block[2]
			program := map[string]string{"# adapter.yaml": "headroom-cluster-autoscaler", "# karpenter.yaml": "headroom-karpenter"}[first]
			switch chart, isValues := strings.CutPrefix(first, "# values.yaml for "); {
			case first == "# headroom.yaml" || filepath.Base(page) == "configuration.md":
				continue
			case isValues:
				_, err := newChart(t, kube, chart).helm(text, "template")
				assert.NoError(t, err, page)
			case program != "":
				// The examples name hosts that are not ours to call.
				run(program, "--check", "--offline", "--config", harness.WriteFile(t, site.Dir, "example.yaml", text))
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

var (
	codeBlock = regexp.MustCompile("(?s)```.*?```")
	heading   = regexp.MustCompile(`(?m)^#{1,6} +(.+)$`)
	// localLink captures the file and the anchor of a link that has no scheme.
	localLink   = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	linkTarget  = regexp.MustCompile(`\]\([^)]*\)`)
	notInAnchor = regexp.MustCompile(`[^\p{L}\p{M}\p{N}_ -]`)
)

// anchorsOf follows GitHub: a heading in lower case, without punctuation, and with a dash for each space.
// A heading that repeats an earlier one gets a number.
func anchorsOf(markdown string) (anchors []string) {
	uses := map[string]int{}
	for _, match := range heading.FindAllStringSubmatch(codeBlock.ReplaceAllString(markdown, ""), -1) {
		text := strings.ToLower(linkTarget.ReplaceAllString(strings.TrimSpace(match[1]), ""))
		stem := strings.ReplaceAll(notInAnchor.ReplaceAllString(text, ""), " ", "-")
		anchor := stem
		if uses[stem] > 0 {
			anchor = fmt.Sprintf("%s-%d", stem, uses[stem])
		}
		uses[stem]++
		anchors = append(anchors, anchor)
	}
	return anchors
}

func TestAnchorsAreGitHubs(t *testing.T) {
	const page = "# A short `omni.settle`\n## Why, and [when](a.md)?\n```\n# no heading\n```\n## Limits\n### Limits\n## max_size: re-use\n"
	assert.Equal(t, []string{"a-short-omnisettle", "why-and-when", "limits", "limits-1", "max_size-re-use"}, anchorsOf(page))
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	for _, page := range pages(t) {
		for _, link := range localLink.FindAllStringSubmatch(codeBlock.ReplaceAllString(read(t, page), ""), -1) {
			target, file, anchor := page, link[1], link[2]
			if file != "" {
				target = filepath.Join(filepath.Dir(page), file)
			}
			found, _ := filepath.Glob(target)
			if assert.NotEmpty(t, found, "%s links to %s", page, file) && anchor != "" {
				assert.Contains(t, anchorsOf(read(t, target)), anchor, "%s links to %s", page, link[0])
			}
		}
	}
}
