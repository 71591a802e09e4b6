package page

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/bytesize"
	"github.com/headroom-oracle/headroom/internal/sim/nassim"
	"github.com/headroom-oracle/headroom/internal/sim/pvesim"
	"github.com/headroom-oracle/headroom/test/harness"
)

func TestTheFiguresAreThoseOfTheCommandLine(t *testing.T) {
	s := startSite(t, "")
	s.addCluster("dev")
	s.addWorkers("dev", 2)
	s.nas.SetAppMemory(6 * nassim.GiB)
	s.nas.TouchAll()
	b := s.open(readerToken, "")
	b.await("#hosts .legend", "ARC floor 8 GiB system 4 GiB", "dev 18.4 GiB")
	b.await("#clusters", "uses 16.2 GiB")
	assert.Contains(t, s.cli("explain", "worker"), "cluster dev 3 18.4 GiB")
	assert.Contains(t, s.cli("clusters"), "dev nas 16.2 GiB")
	assert.Contains(t, s.cli("capacity"), "memory 64 GiB 18.4 GiB 0 B 0 B")
	assert.Contains(t, s.cli("capacity"), "8 GiB ARC floor, 4 GiB system")
	b.await("#hosts", "Charged: 18.4 GiB for VMs, 0 B pending and 0 B held")

	sizes := []int64{0, 1023, 1024, 1<<30 - 1, -12 << 30, 1 << 52}
	for quarters := range int64(64) {
		sizes = append(sizes, quarters<<28, -quarters<<26, quarters*123_456_789_012)
	}
	var want []string
	for _, size := range sizes {
		want = append(want, bytesize.Format(size))
	}
	list := strings.Join(strings.Fields(fmt.Sprint(sizes)), ",")
	assert.Equal(t, want, evaluate[[]string](b, `import("./page/words.js").then(({ size }) => %s.map(size))`, list))
}

func TestAnOvercommittedHostShowsItsOverflowAndItsARCUnderTheFloor(t *testing.T) {
	s := startSite(t, "")
	b := s.open(readerToken, "")
	b.await("#hosts", "never under its floor")
	assert.Zero(t, b.count("#hosts .overflow"))

	require.NoError(t, s.nas.CreateVM(nassim.VM{Name: "desktop", VCPUs: 2, Memory: 58 * nassim.GiB}))
	require.NoError(t, s.nas.StartVMOvercommitted("desktop"))
	s.nas.TouchAll()
	b.await("#hosts", "overcommitted by 6.6 GiB", "under its floor for up to")
	b.await("#needs .wrong", "Host nas: memory is overcommitted by 6.6 GiB Stop or shrink a VM")
	assert.NotContains(t, b.text("#hosts .legend"), "free 0")
	drawn := evaluate[float64](b, `parseFloat(document.querySelector("#hosts .overflow").getAttribute("width"))`)
	assert.InDelta(t, 100*6.6/(64+6.6), drawn, 0.2, "the stripes are as wide as the overflow")
	b.checkLooks("overcommitted")

	require.NoError(t, s.nas.StopVM("desktop"))
	b.awaitNo("#hosts", "overcommitted")
	assert.Contains(t, b.text("#hosts"), "under its floor for up to", "the dip stays in the chart")
}

func TestTenClustersOnThreeHostsAreToldApart(t *testing.T) {
	host := nassim.Config{Memory: 64 * nassim.GiB, Cores: 32}
	s := startSite(t, "", host, host, host)
	const longClass = "a-class-with-a-very-long-name-for-the-machine-learning-team-in-the-attic"
	classes := []string{"worker", longClass, "third"}
	s.addClass(longClass, 1, 4, 8)
	s.addClass("third", 2, 4, 8)
	terms, names := "clusters:\n", []string{}
	for i := range 10 {
		names = append(names, fmt.Sprintf("team%d%s", i, strings.Repeat("x", i*4)))
		s.addCluster(names[i])
		count := 1
		if i%3 == 1 {
			count = 4
		}
		terms += fmt.Sprintf("  %s: {lend: true, guarantee: {%s: %d}}\n", names[i], classes[i%3], count)
	}
	terms = strings.Replace(terms, "{worker: 1}", "{tiny: 1}", 4)
	s.configure(terms)
	b := s.open(readerToken, "")

	b.await("#needs", "the guarantees on host nas2 cannot all fit")
	striped := evaluate[[]string](b, `[...document.querySelectorAll(".lane:has([fill^=url])")].map((lane) => lane.innerText.split(" ")[0])`)
	assert.Equal(t, []string{names[1], names[4], names[7]}, striped)
	assert.Equal(t, 3, strings.Count(b.text("#week"), "does not always fit on nas2"))
	assert.Contains(t, b.text("#week .legend"), "do not all fit")
	b.await("#fits", longClass+" nas2", "third nas3", "worker nas 4 vCPUs")
	b.await("#clusters", "lent 32.5 GiB")

	const colours = `[...document.querySelectorAll("#clusters h3 rect")].map((swatch) => getComputedStyle(swatch).fill)`
	before, distinct := evaluate[[]string](b, colours), map[string]bool{}
	for _, colour := range before {
		distinct[colour] = true
	}
	assert.Len(t, distinct, 10)
	b.fill("#cluster", "team4")
	b.do(chromedp.Reload())
	b.await("#fits", longClass)
	assert.Equal(t, names[4], evaluate[string](b, `document.getElementById("cluster").value`))
	assert.Equal(t, before, evaluate[[]string](b, colours))
	b.checkLooks("ten-clusters")
}

func TestEachNodeOfAProxmoxClusterIsDrawn(t *testing.T) {
	findChromium(t)
	site := harness.StartProxmoxSite(t, pvesim.Config{
		Nodes:    []pvesim.Node{{Name: "alpha"}, {Name: "beta", State: pvesim.Maintenance}, {Name: "gamma"}},
		Mappings: []pvesim.Mapping{{Name: "gpu", Devices: map[string][]string{"gamma": {"0000:01:00.0"}}}},
		Guests:   []pvesim.Guest{{Name: "desktop", Node: "gamma", Memory: 40 * pvesim.GiB, Cores: 4, Running: true}},
	})
	site.AddCluster("dev")
	b := startBrowser(t, site.RESTURL)
	b.do(chromedp.Navigate(site.RESTURL))
	b.await("#needs", "node beta is in maintenance")
	b.await("#hosts .node", "Node alpha", "dev 2.1 GiB", "Node beta is in maintenance", "other VMs 40.1 GiB", "Device gpu: 1 of 1 free", "Pool local-lvm")
	b.await("#machines", "desktop pve/gamma")
	b.checkLooks("proxmox")

	b.click("#hosts button", "Claim memory")
	b.fill("dialog [name=memory]", "32Gi\r")
	b.await("dialog", "This claims 32 GiB on pve/alpha")
}
