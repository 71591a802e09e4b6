package page

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/internal/sim/nassim"
	"github.com/headroom-oracle/headroom/test/harness"
)

func TestAHungNASShowsInTheAgeOfEachReading(t *testing.T) {
	s := startSite(t, "maxAge: 15s")
	s.addCluster("dev")
	b := s.open(readerToken, "")
	b.await("#fits .good", "6")
	b.await("#machines", "running")
	assert.Regexp(t, `read \d+ s ago`, b.text("#hosts h3"))

	s.nas.SetFault("vm.query", nassim.Fault{Hang: true})
	b.await("#hosts h3", "late, read")
	assert.Zero(t, b.count("#fits .good"))
	assert.Contains(t, b.text("#machines"), "unknown, was running")

	b.await("#needs .wrong", "Stale, so nothing is granted: host nas", "headroom doctor")
	b.await("#fits", "0 (was 6) stale, read")
	b.checkLooks("stale")
	s.nas.ClearFaults()
	b.await("#fits .good", "6")
}

func TestWhateverAnswersInTheOraclesPlaceGetsAPlainMessage(t *testing.T) {
	s := startSite(t, "maxAge: 6s")
	b := s.open(readerToken, "")
	b.await("#fits .good", "6")
	for status, body := range map[int]string{
		http.StatusBadGateway:         "<html><h1>502 Bad Gateway</h1></html>",
		http.StatusServiceUnavailable: `{"message": "no upstream"}`,
		http.StatusUnauthorized:       "",
		http.StatusOK:                 "<html>Log in to the hotel's network</html>",
	} {
		s.meddle(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			w.WriteHeader(status)
			fmt.Fprint(w, body)
		})
		b.await("#alert", fmt.Sprintf("The oracle does not answer: something in front of it, such as a proxy, answered with HTTP %d.", status),
			"This is how things stood at")
	}
	s.meddle(func(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) })
	b.await("#alert", "it cannot be reached")
	b.await("#hosts h3", "stale, read")
	assert.Zero(t, b.count("#fits .good"), "ages grow while nothing is heard")

	evaluate[string](b, `location.hash = "cluster=dev"`)
	b.await("#fits", "has not answered for this choice yet")

	s.meddle(nil)
	b.awaitNo("#alert", "does not answer")
	s.nas.SetUnreachable(true)
	s.oracle.Restart()
	b.await("#hosts h3", "never read")
}

func TestThePageLoadsItselfAgainAfterAnUpgrade(t *testing.T) {
	s := startSite(t, "")
	b := s.open(readerToken, "")
	evaluate[bool](b, "window.isOld = true")
	s.editOverview(func(overview map[string]any) { overview["build"] = "next" })
	harness.Eventually(t, func(c *assert.CollectT) {
		isOld, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("window.isOld === true"))
		require.NoError(c, err)
		assert.False(c, isOld)
	})
	b.await("main", "What needs me?")
}

func TestNamesStayTextAndATokenIsKeptOnlyAsAsked(t *testing.T) {
	const hostile = `<img src=x onerror="document.title='taken'"></td><script>document.title='taken'</script>`
	s := startSite(t, "")
	vms, err := json.Marshal([]map[string]any{{"id": 1, "name": "vm" + hostile, "memory": 1024, "vcpus": 1, "status": map[string]string{"state": "RUNNING"}}})
	require.NoError(t, err)
	s.nas.SetFault("vm.query", nassim.Fault{Result: vms})
	for _, cluster := range []string{"<b>bold</b>", "__proto__", "constructor"} {
		_, err = s.admin.Reserve(t.Context(), &headroomv1.ReserveRequest{Class: "tiny", Count: 1, Cluster: cluster, Note: "note" + hostile})
		require.NoError(t, err)
	}

	b := startBrowser(t, s.pageURL)
	b.do(chromedp.Navigate(s.pageURL + "#explain=tiny&cluster=" + hostile))
	b.await("main", "needs a token")
	b.checkLooks("sign-in")
	b.fill("#token", "wröng\r")
	b.await("main", "does not know that token")
	b.fill("#token", readerToken+"\r")
	b.await("main", "vm"+hostile, "note"+hostile, "<b>bold</b>", "__proto__ 2.1 GiB", "knows no cluster "+hostile)
	assert.Equal(t, "Headroom", evaluate[string](b, "document.title"))
	assert.Zero(t, b.count("body img, body script"))
	assert.Zero(t, evaluate[int](b, "localStorage.length"))

	b.click("#sign-out", "Forget token")
	b.await("main", "needs a token")
	assert.NotContains(t, evaluate[string](b, "document.body.textContent"), hostile)
	b.click("label", "Keep it on this device")
	b.fill("#token", readerToken+"\r")
	b.await("main", "What needs me?")
	evaluate[bool](b, "sessionStorage.clear(), true")
	b.do(chromedp.Reload())
	b.click("#sign-out", "Forget token")
	assert.Zero(t, evaluate[int](b, "localStorage.length"))
}
