package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/internal/sim/nassim"
	"github.com/headroom-oracle/headroom/test/harness"
)

type browser struct {
	t   *testing.T
	ctx context.Context
}

// openPage fails the test if the page throws, or asks anything of another server.
func openPage(t *testing.T, url string) browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.WSURLReadTimeout(harness.Patience),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	found := false
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome", "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"} {
		if path, err := exec.LookPath(name); err == nil && !found {
			options, found = append(options, chromedp.ExecPath(path)), true
		}
	}
	if !found {
		t.Skip("SKIPPED, NOT PASSED: the page was not tried, as no chromium is on PATH")
	}
	ctx, stopBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	var (
		mu    sync.Mutex
		wrong []string
		asked int
	)
	require.NoError(t, chromedp.Listen(ctx, func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch event := event.(type) {
		case *runtime.EventExceptionThrown:
			wrong = append(wrong, fmt.Sprintf("%+v", event.ExceptionDetails.Exception))
		case *network.EventRequestWillBeSent:
			if asked++; !strings.HasPrefix(event.Request.URL, url) && !strings.HasPrefix(event.Request.URL, "data:") {
				wrong = append(wrong, event.Request.URL)
			}
		}
	}))
	t.Cleanup(func() {
		closeTab()
		stopBrowser()
		mu.Lock()
		defer mu.Unlock()
		assert.Empty(t, wrong)
		assert.Positive(t, asked)
	})
	b := browser{t, ctx}
	b.do(chromedp.EmulateViewport(1200, 900), chromedp.Navigate(url))
	return b
}

func (b browser) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	require.NoError(b.t, chromedp.Do(b.ctx, actions...))
}

func evaluate[T any](b browser, script string) T {
	b.t.Helper()
	result, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script))
	require.NoError(b.t, err)
	return result
}

func (b browser) await(text string) {
	b.t.Helper()
	harness.Eventually(b.t, func(c *assert.CollectT) { assert.Contains(c, evaluate[string](b, "document.body.innerText"), text) })
}

func (b browser) prefer(scheme string) {
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
	require.NoError(b.t, err)
}

// photograph writes a picture if SCREENSHOTS names a directory.
func (b browser) photograph(name string) {
	if dir := os.Getenv("SCREENSHOTS"); dir != "" {
		picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		require.NoError(b.t, err)
		require.NoError(b.t, os.WriteFile(filepath.Join(dir, name+".png"), picture, 0o600))
	}
}

func TestPageShowsTheDemoBreathe(t *testing.T) {
	t.Parallel()
	address := harness.FreeAddress(t)
	harness.Start(t, []string{"TMPDIR=" + t.TempDir()}, harness.Build(t, "headroom"), "demo", "--day=1m", "--listen", address, "--grpc-listen", harness.FreeAddress(t)).AwaitOutput("Ctrl-C")
	page := openPage(t, "http://"+address+"/")
	page.await("ARC floor 24 GiB")
	page.await("batch 140 GiB")
	page.await("cluster dev handed over machine")
	page.await("dev 64 GiB")
	assert.Regexp(t, `[1-9]\d* GiB-hours given back`, evaluate[string](page, "document.body.innerText"))
	page.photograph("light")

	const background = "getComputedStyle(document.body).backgroundColor"
	light := evaluate[string](page, background)
	page.prefer("dark")
	assert.NotEqual(t, light, evaluate[string](page, background))
	page.do(chromedp.EmulateViewport(360, 740))
	assert.LessOrEqual(t, evaluate[int](page, "document.documentElement.scrollWidth"), 360, "a phone does not scroll sideways")
	page.photograph("phone-dark")
}

func TestPageTakesNamesAsTextMarksStaleDataAndNeedsAToken(t *testing.T) {
	t.Parallel()
	const hostile, token = `<img src=x onerror="document.title='taken'"></td><script>document.title='taken'</script>`, "reader-0123456789abcdef"
	site := harness.StartSite(t, 64)
	vms, err := json.Marshal([]map[string]any{{"id": 1, "name": "vm" + hostile, "memory": 1024, "vcpus": 1, "status": map[string]string{"state": "RUNNING"}}})
	require.NoError(t, err)
	site.NAS.SetFault("vm.query", nassim.Fault{Result: vms})
	_, err = site.Client.Reserve(t.Context(), &headroomv1.ReserveRequest{Class: "tiny", Count: 1, Cluster: "<b>__proto__</b>", Note: "note" + hostile})
	require.NoError(t, err)
	harness.WriteFile(t, site.Dir, "page.token", token)
	site.Configure("maxAge: 3s\ntokens: [{name: page, tokenFile: page.token, role: reader}]")
	site.Oracle.Restart()
	harness.Eventually(t, func(c *assert.CollectT) { harness.Get(c, site.RESTURL+"/readyz") })

	page := openPage(t, site.RESTURL+"/")
	page.await("needs a token")
	page.do(chromedp.SendKeys("#token", "wröng\r"))
	page.await("does not know that token")
	page.do(chromedp.SendKeys("#token", token+"\r"))
	for _, text := range []string{"vm" + hostile, "note" + hostile, "<b>__proto__</b>"} {
		page.await(text)
	}
	assert.Equal(t, "Headroom", evaluate[string](page, "document.title"))
	assert.Zero(t, evaluate[int](page, "document.querySelectorAll('body img, body script').length"))

	site.NAS.SetUnreachable(true)
	page.await("Stale, so nothing is granted")
	page.photograph("stale")
	site.Oracle.Kill()
	page.await("This is how things stood at")
	site.Oracle.Restart()
	page.await("never read")
	page.do(chromedp.Click("#sign-out"))
	page.await("needs a token")
	assert.NotContains(t, evaluate[string](page, "document.body.textContent"), hostile)
}
