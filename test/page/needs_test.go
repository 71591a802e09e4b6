package page

import (
	"errors"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
	"github.com/headroom-oracle/headroom/internal/sim/providersim"
	"github.com/headroom-oracle/headroom/test/harness"
)

func TestWhatIsBrokenLeadsThePageWithItsNextStep(t *testing.T) {
	s := startSite(t, "")
	s.addCluster("dev")
	s.addCluster("batch")
	b := s.open(readerToken, "")
	b.await("#needs", "Nothing needs you.")

	s.Hosts[0].Provider.Fail(providersim.StepStartVM, nil, errors.New("the bridge br0 does not exist"))
	require.NoError(t, s.Omni.AddSet(omnisim.Set{Cluster: "dev", Class: "worker", Count: 2}))
	b.await("#needs .wrong", "2 machines of dev have failed", "the bridge br0 does not exist", "Mend that cause")
	b.resize(phone)
	assert.True(t, b.isInSight("#needs .wrong .next"), "a phone shows it without scrolling")

	s.reportAdapter("dev", &headroomv1.AdapterReport{Kind: "karpenter", Trouble: "its Kubernetes refuses the token", Credentials: []*headroomv1.Credential{
		{Name: "Omni key", ExpiresAt: timestamppb.New(time.Now().Add(72 * time.Hour)), WarnFrom: timestamppb.New(time.Now().Add(-time.Hour)), Advice: "make a new key"},
	}})
	b.await("#needs .wrong", "The adapter of dev cannot scale it Its Kubernetes refuses the token. See the adapter's log",
		"The Omni key of the karpenter adapter of dev expires on", "(in 3 days) Make a new key.")

	s.editOverview(func(overview map[string]any) {
		longAgo := time.Now().Add(-20 * time.Minute)
		overview["stuck"] = []any{map[string]any{"name": "dev-9", "cluster": "dev", "count": 1, "state": "removing", "inStateSince": longAgo}}
		overview["clusters"].([]any)[0].(map[string]any)["adapter"] = map[string]any{"state": "silent", "heardAt": longAgo}
	})
	b.await("#needs", "5 things need you.", "Machine dev-9 of dev has been stuck for 20 min, in the state removing Check that the provider runs",
		"The adapter of batch is silent", "(20 min ago)", "headroom forget-adapter batch")
	assert.Equal(t, 5, b.count("#needs .wrong .next"))
	b.checkLooks("broken")

	b.click("#needs a", "omni_truenas_dev")
	harness.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, 2, b.count("#machines tbody tr")) })
	assert.True(t, b.isInSight("#machines tbody"))
}

func TestADebtSaysWhenItIsDueAndWhyAMachineStays(t *testing.T) {
	s := startSite(t, "")
	s.addCluster("dev")
	s.addCluster("batch")
	sets := s.addWorkers("dev", 4)
	berlin, err := time.LoadLocation("Europe/Berlin")
	require.NoError(t, err)
	shift := time.Now().In(berlin).Add(25 * time.Minute)
	terms := "lead: 1h\nclusters:\n  batch: {shifts: [{from: \"" + shift.Format("15:04") + "\", to: \"" + shift.Add(time.Hour).Format("15:04") + "\", guarantee: {worker: 2}}]}\n"
	s.configure(terms)
	b := s.open(readerToken, "")
	b.await("#needs .wrong", "dev owes 8.1 GiB on nas for the guarantee of cluster batch", "Nothing is drained for this. Add guarantee to the reclaim of dev")

	s.configure(terms + "  dev: {reclaim: all, guarantee: {worker: 1}, limit: {worker: 6}}")
	s.keep(sets[3], "a pod may not be disrupted")
	b.await("#needs .busy", "dev owes 8.1 GiB", "Due "+shift.Format("Mon 15:04")+" (in 2", "stays: a pod may not be disrupted.", "takes another machine")
	b.await("#clusters", "Workers on nas: uses 32.5 GiB guarantee 8.1 GiB limit 48.8 GiB borrowed 24.4 GiB", "5 machines: 1 control plane, 4 worker",
		"Next shift "+shift.Format("Mon 15:04")+" (in 2", "): guarantee 2 worker")
	b.checkLooks("debt")

	b.click("#clusters a", "5 machines")
	harness.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, 5, b.count("#machines tbody tr")) })
}

func TestTheDemosHandoversStayReadableOnOneClock(t *testing.T) {
	findChromium(t)
	address := harness.FreeAddress(t)
	demo := harness.Start(t, []string{"TMPDIR=" + t.TempDir()}, harness.Build(t, "headroom"), "demo", "--day=1m", "--listen", address, "--grpc-listen", harness.FreeAddress(t))
	demo.AwaitOutput("dev has handed over")

	// The page is opened only once the debt is paid.
	b := startBrowser(t, "http://"+address)
	b.do(chromedp.Navigate("http://" + address))
	b.await("#needs .done", "cluster dev handed over machine")
	assert.Contains(t, b.text("#clock"), "All times are in UTC, on the demo's clock.")
	assert.Regexp(t, `(1[89]|2[01]):\d\d cluster dev handed over machine [^.]*? for its own limit`, b.text("#history"), "the limit begins at 18:00")
	b.await("#hosts", "ARC floor 24 GiB", "ARC now")
	assert.Regexp(t, `[1-9]\d* GiB-hours given back`, b.text("#usage"))
	b.checkLooks("demo")
}
