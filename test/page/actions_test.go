package page

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/sim/nassim"
	"github.com/headroom-oracle/headroom/test/harness"
)

const buttons = "dialog button"

func TestAClaimShowsItsDrainsAndIsMadeOnce(t *testing.T) {
	s := startSite(t, "")
	s.addCluster("dev")
	sets := s.addWorkers("dev", 5)
	s.configure("clusters: {dev: {reclaim: all}}")
	b := s.open(adminToken, "")
	b.await("#clusters", "guarantee, limit, host, priority", "5 worker")

	b.doubleClick("#hosts button", "Claim memory")
	b.fill("dialog [name=memory]", "16\r")
	b.await("dialog .alert", "16Gi")
	b.fill("dialog [name=memory]", "60Gi\r")
	b.await("dialog .alert", "The claim cannot be met")
	b.checkLooks("claim-form")

	b.fill("dialog [name=memory]", "16Gi")
	b.click(buttons, "Preview")
	b.await("dialog", "This claims 16 GiB on nas", "would be drained and removed: omni_truenas_dev_worker_5")
	b.checkLooks("claim-preview")
	b.press("\r\r")
	x, y := b.middleOf(buttons, "Claim")
	b.do(chromedp.MouseClickXY(x, y, chromedp.ClickCount(2)))

	s.keep(sets[4], "it has the last replica")
	b.await("#machines", "stays: it has the last replica")
	assert.Zero(t, s.changes.Load(), "neither the rest of a double click on Preview nor a held Enter confirms")
	b.click(buttons, "Claim")
	b.await("dialog", "other effects by now", "omni_truenas_dev_worker_4")
	assert.Zero(t, s.changes.Load())

	b.doubleClick(buttons, "Claim")
	b.await("dialog", "The claim to 16 GiB on nas, from", "is made")
	b.click(buttons, "Close")
	b.await("#needs", "The claim to 16 GiB on nas is not met yet", "dev owes 8.1 GiB on nas")
	assert.Equal(t, int64(1), s.changes.Load())

	b.click("#promises button", "End claim")
	b.click(buttons, "End claim")
	b.await("#promises", "Nothing is claimed.")
	assert.Zero(t, s.listed("claims"))
}

func TestAnExplanationOffersToClaimWhatIsMissing(t *testing.T) {
	s := startSite(t, "")
	s.addCluster("dev")
	s.addCluster("batch")
	s.addWorkers("dev", 4)
	s.addWorkers("batch", 1)
	s.configure("clusters: {dev: {reclaim: all}}")
	b := s.open(adminToken, "#explain=worker&cluster=batch&count=1")
	b.await("#clusters", "guarantee, limit, host, priority", "1 worker")
	b.resize(phone)

	b.click("#why button", "Claim this room")
	berlin, err := time.LoadLocation("Europe/Berlin")
	require.NoError(t, err)
	end := time.Now().In(berlin).Add(5 * time.Hour)
	b.fill("dialog [name=ttl]", "until "+end.Format("15:04")+"\r")
	b.await("dialog", "This claims 2 × worker for batch", "until "+end.Format("Mon 15:04"), "omni_truenas_dev_worker_4")
	b.click(buttons, "Claim")
	b.await("#needs", "dev owes 8.1 GiB on nas for a claim of cluster batch")
}

func TestHoldsAndFreezesWorkByKeyboardOnTheOraclesClock(t *testing.T) {
	s := startSite(t, "")
	s.addCluster("dev")
	b := s.open(adminToken, "")
	confirm := func(verb, outcome string) {
		t.Helper()
		b.await(buttons, verb)
		b.tabTo(verb)
		b.press("\r")
		b.await("dialog", outcome)
		b.press(kb.Escape)
	}

	b.tabTo("Hold room")
	b.press("\r")
	b.press("worker\t2\t\t10m\r")
	confirm("Hold", "Room is held for 2 × worker")
	assert.Equal(t, "Hold room", evaluate[string](b, "document.activeElement.innerText"), "the focus comes back")
	b.await("#promises", "2 × worker", "(in 10 min)", "by ops")
	b.await("#hosts", "other holds and claims 16.2 GiB")

	require.Equal(t, "America/New_York", evaluate[string](b, "Intl.DateTimeFormat().resolvedOptions().timeZone"))
	berlin, err := time.LoadLocation("Europe/Berlin")
	require.NoError(t, err)
	assert.Contains(t, b.text("#clock"), "All times are in Europe/Berlin.")
	for selector, ahead := range map[string]time.Duration{"#clock": 0, "#history": 0, "#promises": 10 * time.Minute} {
		at := time.Now().In(berlin).Add(ahead)
		assert.Regexp(t, at.Format("Mon 15:04")+"|"+at.Add(-time.Minute).Format("Mon 15:04"), b.text(selector))
	}

	b.tabTo("Release 2 × worker")
	b.press(" ")
	confirm("Release", "The room is released.")
	assert.Zero(t, s.listed("reservations"))

	b.tabTo("Freeze dev")
	b.press("\r")
	b.tabTo("note")
	b.press("a new disk\r")
	confirm("Freeze", "Growth of cluster dev is frozen.")
	b.await("#needs", "Growth of cluster dev is frozen a new disk It lasts until an admin lifts it.")
	b.tabTo("Unfreeze")
	b.press("\r")
	confirm("Unfreeze", "The freeze is lifted.")
	assert.Zero(t, s.listed("freezes"))
	assert.Equal(t, int64(4), s.changes.Load())
}

func TestConfirmingAgainAfterALostReplyActsOnce(t *testing.T) {
	s := startSite(t, "")
	b := s.open(adminToken, "")
	for _, action := range []struct{ opener, field, value, verb, list string }{
		{"Claim memory", "memory", "4Gi", "Claim", "claims"},
		{"Hold room", "count", "1", "Hold", "reservations"},
		{"Freeze", "ttl", "1h", "Freeze", "freezes"},
	} {
		s.meddle(func(w http.ResponseWriter, r *http.Request, oracle http.Handler) {
			if isChange(r) {
				oracle.ServeHTTP(httptest.NewRecorder(), r)
				http.Error(w, "<h1>Gateway Timeout</h1>", http.StatusGatewayTimeout)
				return
			}
			oracle.ServeHTTP(w, r)
		})
		b.click("main button", action.opener)
		b.fill("dialog [name="+action.field+"]", action.value+"\r")
		b.click(buttons, action.verb)
		b.await("dialog .alert", "HTTP 504", "It is safe to confirm again.")
		assert.NotContains(t, evaluate[string](b, `document.querySelector("dialog").innerText`), "Back", "a second preview would be a second act")
		s.meddle(nil)
		b.click(buttons, action.verb)
		b.await("dialog .good", " is ")
		b.click(buttons, "Close")
		assert.Equal(t, 1, s.listed(action.list), action.list)
	}
}

func TestAClaimThatNeverArrivedIsPreviewedAgain(t *testing.T) {
	s := startSite(t, "")
	s.addCluster("dev")
	s.addWorkers("dev", 3)
	s.configure("clusters: {dev: {reclaim: all}}")
	b := s.open(adminToken, "")
	b.await("#clusters", "guarantee, limit, host, priority", "3 worker")
	s.meddle(func(w http.ResponseWriter, r *http.Request, oracle http.Handler) {
		if isChange(r) {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		oracle.ServeHTTP(w, r)
	})
	b.click("main button", "Claim memory")
	b.fill("dialog [name=memory]", "20Gi\r")
	b.await("dialog", "nothing would be drained")
	b.click(buttons, "Claim")
	b.await("dialog .alert", "HTTP 502")

	s.meddle(nil)
	s.cli("reserve", "worker", "--cluster", "dev", "--ttl", "1h")
	b.await("#clusters", "4 machines", "Room held for 1 × worker")
	b.click(buttons, "Claim")
	b.await("dialog", "other effects by now", "omni_truenas_dev_worker_3")
	assert.Zero(t, s.listed("claims"))
}

func TestAFreezeIsCheckedAndAnUnfreezeNamesWhatStays(t *testing.T) {
	s := startSite(t, "")
	s.addCluster("dev")
	b := s.open(adminToken, "")
	b.click("#clusters button", "Freeze")
	b.fill("dialog [name=ttl]", "banana\r")
	b.await("dialog .alert", "is no duration")
	b.fill("dialog [name=cluster]", "every")
	b.click(buttons, "Preview")
	b.await("dialog .alert", "needs a host, a cluster or both")
	b.click(buttons, "Cancel")

	s.cli("freeze", "--cluster", "dev")
	s.cli("freeze", "--host", "nas")
	b.await("#needs", "host nas is frozen")
	b.click("#needs button", "Unfreeze")
	b.await("dialog", "This lifts the freeze of cluster dev. The freeze of host nas stays in force.")
}

func TestAReaderSeesNoButtons(t *testing.T) {
	s := startSite(t, "")
	s.addCluster("dev")
	harness.Eventually(t, func(c *assert.CollectT) { assert.NotContains(c, s.cli("machines"), "pending") })
	s.cli("reserve", "worker", "--ttl", "1h")
	s.cli("claim", "--memory", "4Gi", "--ttl", "1h")
	s.cli("freeze", "--cluster", "dev")
	const address = "#explain=tiny"
	reader, admin := s.open(readerToken, address), s.open(adminToken, address)
	admin.await("button", "Unfreeze", "Hold this room", "Claim", "Freeze", "End claim", "Release")
	reader.await("main", "is frozen", "1 × tiny for anyone", "4 GiB on nas", "1 × worker")
	assert.Equal(t, "Forget token", reader.text("button"))
}

// Without tokens, the oracle takes anybody on its own computer for an admin, so there a browser has most to give away.
func TestNoOtherSiteCanMakeTheBrowserAct(t *testing.T) {
	findChromium(t)
	oracle := harness.StartOracle(t, harness.StartNAS(t, nassim.Config{Memory: 64 * nassim.GiB, Cores: 32}), "")
	oracle.Await("/readyz", http.StatusOK)
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><iframe name="reply"></iframe>
			<form method="post" enctype="text/plain" action="%s/v1/freezes" target="reply"><input name='{"host":"nas","note":"' value='"}'></form>`, oracle.URL)
	}))
	defer other.Close()
	b := startBrowser(t, oracle.URL, other.URL)
	b.do(chromedp.Navigate(other.URL))
	const post = `fetch(%q, { method: "POST", mode: %q, referrerPolicy: "no-referrer", body: '{"host":"nas"}' }).then(() => true, () => false)`
	require.True(t, evaluate[bool](b, post, oracle.URL+"/v1/freezes", "no-cors"), "the call was sent")
	assert.False(t, evaluate[bool](b, post, oracle.URL+"/v1/freezes", "cors"))
	evaluate[bool](b, `new Promise((done) => { document.querySelector("iframe").onload = () => done(true); document.forms[0].submit() })`)
	assert.NotContains(t, harness.Get(t, oracle.URL+"/v1/freezes"), "nas")

	reply, err := http.Get(oracle.URL)
	require.NoError(t, err)
	defer reply.Body.Close()
	assert.Contains(t, reply.Header.Get("Content-Security-Policy"), "frame-ancestors 'none'", "no site can lay the buttons under its own")

	b.do(chromedp.Navigate(oracle.URL))
	b.await("#hosts button", "Freeze")
	require.True(t, evaluate[bool](b, post, "v1/freezes", "cors"))
	assert.Equal(t, 1, strings.Count(harness.Get(t, oracle.URL+"/v1/freezes"), "nas"), "the same call works from the page itself")
}
