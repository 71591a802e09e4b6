package page

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/test/harness"
)

const desk, phone = 1280, 375

// browser is a tab in New York, which is no oracle's time zone in these tests.
type browser struct {
	t   testing.TB
	ctx context.Context
}

func findChromium(t testing.TB) string {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome", "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Skip("SKIPPED, NOT PASSED: the page was not tried, as no chromium is on PATH")
	return ""
}

// startBrowser fails the test if a page throws, or asks anything of a server that is not listed.
func startBrowser(t testing.TB, servers ...string) browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(findChromium(t)), chromedp.WSURLReadTimeout(harness.Patience),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, stopBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	var (
		mu    sync.Mutex
		wrong []string
	)
	isListed := func(url string) bool {
		for _, server := range append(servers, "data:") {
			if strings.HasPrefix(url, server) {
				return true
			}
		}
		return false
	}
	require.NoError(t, chromedp.Listen(ctx, func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch event := event.(type) {
		case *runtime.EventExceptionThrown:
			wrong = append(wrong, fmt.Sprintf("%+v", event.ExceptionDetails.Exception))
		case *network.EventRequestWillBeSent:
			if !isListed(event.Request.URL) {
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
	})
	b := browser{t, ctx}
	b.resize(desk)
	_, err := chromedp.Call(ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: "America/New_York"})
	require.NoError(t, err)
	return b
}

func (b browser) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	require.NoError(b.t, chromedp.Do(b.ctx, actions...))
}

func (b browser) resize(width int64) { b.do(chromedp.EmulateViewport(width, 800)) }

// evaluate takes the script's strings as arguments for %q.
func evaluate[T any](b browser, script string, args ...any) T {
	b.t.Helper()
	if len(args) > 0 {
		script = fmt.Sprintf(script, args...)
	}
	result, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
	require.NoError(b.t, err, script)
	return result
}

// text is what the elements show, with single spaces.
func (b browser) text(selector string) string {
	b.t.Helper()
	shown := evaluate[string](b, `[...document.querySelectorAll(%q)].map((e) => e.innerText).join(" ")`, selector)
	return strings.Join(strings.Fields(shown), " ")
}

func (b browser) count(selector string) int {
	return evaluate[int](b, `document.querySelectorAll(%q).length`, selector)
}

func (b browser) await(selector string, texts ...string) {
	b.t.Helper()
	harness.Eventually(b.t, func(c *assert.CollectT) {
		shown := b.text(selector)
		for _, text := range texts {
			assert.Contains(c, shown, text)
		}
	})
}

func (b browser) awaitNo(selector, text string) {
	b.t.Helper()
	harness.Eventually(b.t, func(c *assert.CollectT) { assert.NotContains(c, b.text(selector), text) })
}

// middleOf scrolls to the first visible element that starts with a text.
func (b browser) middleOf(selector, text string) (x, y float64) {
	b.t.Helper()
	b.await(selector, text)
	point := evaluate[[2]float64](b, `{
		const found = [...document.querySelectorAll(%q)].find((e) => e.checkVisibility() && e.innerText.startsWith(%q));
		found.scrollIntoView({ block: "center" });
		const box = found.getClientRects()[0];
		[box.x + box.width / 2, box.y + box.height / 2];
	}`, selector, text)
	return point[0], point[1]
}

// click uses the mouse, as a person does.
func (b browser) click(selector, text string) {
	b.t.Helper()
	b.do(chromedp.MouseClickXY(b.middleOf(selector, text)))
}

func (b browser) doubleClick(selector, text string) {
	b.t.Helper()
	x, y := b.middleOf(selector, text)
	b.do(chromedp.MouseClickXY(x, y), chromedp.MouseClickXY(x, y, chromedp.ClickCount(2)))
}

func (b browser) press(keys string) { b.do(chromedp.KeyEvent(keys)) }

// fill types over what a field holds. In a select, that picks the option.
func (b browser) fill(selector, text string) {
	b.t.Helper()
	evaluate[bool](b, `{ const field = document.querySelector(%q); field.focus(); field.select?.(); true }`, selector)
	b.press(text)
}

// tabTo presses Tab until the focus is on a control of that name.
func (b browser) tabTo(name string) {
	b.t.Helper()
	for range 200 {
		b.press("\t")
		if evaluate[string](b, `{ const e = document.activeElement; e.ariaLabel ?? (e.name || e.innerText) }`) == name {
			return
		}
	}
	require.FailNow(b.t, "the keyboard does not reach "+name)
}

// isInSight says that an element starts on the screen as it is scrolled now.
func (b browser) isInSight(selector string) bool {
	return evaluate[bool](b, `{ const { top } = document.querySelector(%q).getBoundingClientRect(); top >= 0 && top < innerHeight }`, selector)
}
