package page

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/test/harness"
)

// checkLooks judges what is shown, on a desk and a phone, in light and dark.
func (b browser) checkLooks(name string) {
	b.t.Helper()
	hasAxe := b.loadAxe()
	for _, width := range []int64{phone, desk} {
		b.resize(width)
		assert.Empty(b.t, evaluate[[]string](b, findCutText), "%s at %d px", name, width)
		for _, scheme := range []string{"dark", "light"} {
			b.prefer(scheme)
			b.photograph(fmt.Sprintf("%s-%d-%s", name, width, scheme))
			if hasAxe {
				assert.Empty(b.t, evaluate[[]string](b, runAxe), "%s at %d px in %s", name, width, scheme)
			}
		}
	}
}

// findCutText lists whatever leaves the screen or its box, and the plain words that are broken over two lines.
const findCutText = `{
	const faults = document.documentElement.scrollWidth > innerWidth ? ["the page scrolls sideways"] : [];
	for (const e of document.querySelectorAll("td, p, dd, li, h3, section, dialog")) {
		if (e.scrollWidth > e.clientWidth + 2) faults.push("overflows: " + e.innerText.slice(0, 80));
	}
	const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
	const range = new Range();
	while (texts.nextNode()) {
		for (const word of texts.currentNode.data.matchAll(/(?<=^|\s)[A-Za-z]{2,15}(?=[\s.,:;]|$)/g)) {
			range.setStart(texts.currentNode, word.index);
			range.setEnd(texts.currentNode, word.index + word[0].length);
			if (new Set([...range.getClientRects()].map((box) => box.top)).size > 1) faults.push("broken: " + word[0]);
		}
	}
	faults;
}`

const runAxe = `axe.run({ preload: false }).then(({ violations }) =>
	violations.flatMap(({ id, nodes }) => nodes.map((node) => id + ": " + node.html.slice(0, 200) + " " + node.failureSummary)))`

func axeFile() string {
	return filepath.Join(harness.Root(), "oracle", "internal", "web", "node_modules", "axe-core", "axe.min.js")
}

// loadAxe is false where axe is not installed, which TestAxeIsThereAndFindsFaults reports.
func (b browser) loadAxe() bool {
	source, err := os.ReadFile(axeFile())
	return err == nil && evaluate[bool](b, string(source)+"; true")
}

func (b browser) prefer(scheme string) {
	wish := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, wish)
	require.NoError(b.t, err)
}

func (b browser) photograph(name string) {
	dir := os.Getenv("SCREENSHOTS")
	if dir == "" {
		return
	}
	shot := chromedp.FullScreenshot(100)
	if b.count("dialog[open]") > 0 {
		shot = chromedp.CaptureScreenshot()
	}
	picture, err := chromedp.Run(b.ctx, shot)
	require.NoError(b.t, err)
	require.NoError(b.t, os.WriteFile(filepath.Join(dir, name+".png"), picture, 0o600))
}

func TestAxeIsThereAndFindsFaults(t *testing.T) {
	b := startBrowser(t)
	b.do(chromedp.Navigate(`data:text/html,<input><p style="width: 3em; overflow-wrap: anywhere">overcommitted</p>`))
	assert.Equal(t, []string{"broken: overcommitted"}, evaluate[[]string](b, findCutText))
	if !b.loadAxe() {
		t.Skip("SKIPPED, NOT PASSED: no page was checked with axe, which `make test` installs if it can get npm")
	}
	assert.Contains(t, fmt.Sprint(evaluate[[]string](b, runAxe)), "label: <input>")
}
