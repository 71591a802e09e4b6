package page

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/api/restv1"
	"github.com/headroom-oracle/headroom/internal/sim/nassim"
	"github.com/headroom-oracle/headroom/test/harness"
)

func TestANotificationLeadsToTheExplanationThatTheCommandLineGives(t *testing.T) {
	links := make(chan string, 100)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var event restv1.Event
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&event))
		links <- event.Link
	}))
	defer receiver.Close()
	s := startSite(t, "")
	s.addCluster("dev")
	s.addCluster("batch")
	s.addWorkers("dev", 3)
	for _, ttl := range []time.Duration{time.Hour, 3 * time.Hour} {
		harness.Eventually(t, func(c *assert.CollectT) {
			_, err := s.admin.Reserve(t.Context(), &headroomv1.ReserveRequest{Class: "worker", Count: 1, Ttl: durationpb.New(ttl)})
			assert.NoError(c, err)
		})
	}
	s.configure("pageURL: " + s.pageURL + "\nnotifications: [{name: phone, url: " + receiver.URL + ", secretFile: reader.token, events: [growth-refused]}]")
	harness.Eventually(t, func(c *assert.CollectT) { assert.Contains(c, s.cli("events"), "reloaded") })
	_, err := s.admin.Reserve(t.Context(), &headroomv1.ReserveRequest{Class: "worker", Cluster: "batch", Count: 2})
	require.Error(t, err)
	const address = "#explain=worker&cluster=batch&count=2"
	require.Equal(t, s.pageURL+address, <-links)

	b := s.open(readerToken, address)
	b.await("#why", "2 × worker for batch", "Fits now 0 of 2, limited by memory", "Short of 9.6 GiB of memory", "Would have to go hold of 1 × worker",
		"When it fits 1 from ", "(in 1 h) all 2 from ", "(in 3 h)", "cluster dev 4 26.5 GiB 13")
	assert.True(t, b.isInSight("#why dl"))
	printed := s.cli("explain", "worker", "--cluster", "batch", "--count", "2")
	assert.Contains(t, printed, b.text("#why > p:not(.buttons)"))
	assert.Contains(t, printed, strings.ReplaceAll(b.text("#why tbody"), "hold ", ""))
	b.checkLooks("explain")

	b.fill("#why [name=count]", "9")
	b.await("#why", "9 × worker for batch", "all 9 at no time that is known", "No removal would be enough")
	b.fill("#why [name=explain]", "tiny")
	b.fill("#why [name=count]", "1")
	b.await("#why", "1 × tiny for batch", "Fits now all 1")
	b.do(chromedp.Reload())
	b.await("#why", "1 × tiny for batch")
	assert.Equal(t, "batch", evaluate[string](b, `document.getElementById("cluster").value`), "the choice outlasts a reload")
}

func TestAWrongLinkSaysWhatIsWrongWithIt(t *testing.T) {
	b := startSite(t, "").open(readerToken, "")
	for address, says := range map[string]string{
		"#explain=wroker":               "use one of tiny, worker",
		"#explain=a%2Fb%3Fc":            `"a/b?c"`,
		"#explain=worker&count=many":    "parameter count is missing or malformed",
		"#explain=worker&count=0":       "ask for 1 to 1000",
		"#explain=worker&cluster=gone":  "knows no cluster gone",
		"#waiting=dev":                  "No pod of dev waits",
		"#explain=worker&x=%E0%A4%A&go": "1 × worker for anyone",
	} {
		evaluate[string](b, `location.hash = %q`, address)
		b.await("#why", says)
	}
}

func TestWaitingPodsLeadToTheirExplanation(t *testing.T) {
	s := startSite(t, "")
	s.addCluster("dev")
	s.addCluster("batch")
	s.addWorkers("dev", 5)
	b := s.open(readerToken, "")

	s.reportDemand("batch", &headroomv1.Demand{Machines: map[string]int32{"worker": 2}})
	b.await("#needs .wrong", "Pods of batch wait for 2 × worker", "There is room for 0 × worker")
	b.click("#needs a", "See why")
	b.await("#why", "2 × worker for batch", "Would have to go omni_truenas_dev_worker")

	shape := &headroomv1.Shape{Cpus: 2, Memory: 12 * nassim.GiB}
	s.reportDemand("batch", &headroomv1.Demand{Shapes: []*headroomv1.ShapeDemand{{Shape: shape, Count: 1}}})
	b.await("#needs .wrong", "Pods of batch wait for 1 × (2 vCPUs, 12 GiB)")
	b.click("#needs a", "See why")
	b.await("#why", "1 × (2 vCPUs, 12 GiB) for batch", "Short of 5.5 GiB of memory")

	s.configure("clusters: {batch: {limit: {tiny: 1}}}")
	b.await("#needs .busy", "Pods of batch wait", "The terms mean them to wait.")
	s.configure("clusters: {batch: {priority: 1}, dev: {reclaim: all}}")
	b.await("#needs .busy", "Room is coming back from dev.")
}
