package page

import (
	"fmt"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/performance"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/sim/nassim"
	"github.com/headroom-oracle/headroom/test/harness"
)

func hostWith(machines int) nassim.Config {
	host := nassim.Config{Memory: 1024 * nassim.GiB, Cores: 256}
	for i := range machines {
		host.VMs = append(host.VMs, nassim.VM{Name: fmt.Sprintf("vm_%03d", i), VCPUs: 1, Memory: nassim.GiB, State: nassim.Running})
	}
	return host
}

func TestFiveHundredMachinesCanBeSearchedAndAreNotDrawnAgain(t *testing.T) {
	s := startSite(t, "", hostWith(500))
	b := s.open(readerToken, "")
	b.await("#machines", "vm_024", "Show all 500")
	assert.Equal(t, 25, b.count("#machines tbody tr"))
	b.click("#machines a", "Show all")
	b.await("#machines", "vm_499")

	evaluate[bool](b, `{
		window.changes = 0;
		const watched = { subtree: true, childList: true, characterData: true, attributes: true };
		new MutationObserver((list) => (window.changes += list.length)).observe(document.querySelector("#machines table"), watched);
		true;
	}`)
	s.cli("freeze", "--host", "nas")
	b.await("#needs", "is frozen")
	assert.Zero(t, evaluate[int](b, "window.changes"), "a refresh leaves unchanged rows alone")

	b.fill("#machines input", "VM_42")
	harness.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, 10, b.count("#machines tbody tr")) })
}

// BenchmarkPage reports the share of a core that an open page takes, and that against a site of 20 machines.
func BenchmarkPage(b *testing.B) {
	var small float64
	for _, page := range []struct {
		name, address string
		machines      int
	}{{"20 machines", "", 20}, {"500 machines", "", 500}, {"500 machines, all listed", "#all=machines", 500}} {
		b.Run(page.name, func(b *testing.B) {
			tab := startSite(b, "", hostWith(page.machines)).open(readerToken, page.address)
			_, err := chromedp.Call(tab.ctx, performance.Enable, performance.EnableParams{})
			require.NoError(b, err)
			const watched = 20 * time.Second
			before := tab.busySeconds()
			for b.Loop() {
				time.Sleep(watched)
			}
			share := (tab.busySeconds() - before) / watched.Seconds() / float64(b.N)
			if small == 0 {
				small = share
			}
			b.ReportMetric(100*share, "%-of-a-core")
			b.ReportMetric(share/small, "x-20-machines")
		})
	}
}

// busySeconds is how long the page's main thread has worked.
func (b browser) busySeconds() float64 {
	reply, err := chromedp.Call(b.ctx, performance.GetMetrics, cdp.Empty{})
	require.NoError(b.t, err)
	for _, metric := range reply.Metrics {
		if metric.Name == "TaskDuration" {
			return metric.Value
		}
	}
	require.FailNow(b.t, "Chromium reports no TaskDuration")
	return 0
}
