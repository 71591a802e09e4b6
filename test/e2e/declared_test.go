package e2e

import (
	"fmt"
	"testing"

	"github.com/cosi-project/runtime/pkg/safe"
	"github.com/siderolabs/omni/client/pkg/omni/resources/infra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/externalgrpc"
	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
	"github.com/headroom-oracle/headroom/test/harness"
)

// This site has no provider for that host, so its machines stay requests.
func TestADeclaredHostServesBothAdapters(t *testing.T) {
	t.Parallel()
	site := harness.StartSite(t, 64)
	site.AddCluster("batch")
	kube := site.StartKube("dev")
	require.NoError(t, site.Omni.SetProviderConnected("proxmox", true))
	require.NoError(t, site.Omni.AddClass(omnisim.Class{
		Name: "pve", Provider: "proxmox", ProviderData: "{cores: 2, sockets: 2, memory: 8192, disk_size: 50, additional_disks: [{disk_size: 50}]}",
	}))
	const host = "  - {name: pve, providerID: proxmox, declared: {provider: proxmox, cores: 16, memory: 48Gi, disk: 1000Gi}}\n"
	site.Configure(host + "clusters: {dev: {guarantee: {pve: 1}}}")
	site.Oracle.Restart()
	a := startAdapter(t, site, "batch", "{name: pve, class: pve, max: 10}", adapterOptions{})

	a.awaitMax("pve", 4)
	assert.Contains(t, harness.Get(t, site.RESTURL+"/capacity/pve"), `"fitsBy":{"cpu":16,"disk":9,"memory":5,"share":4}`)
	assert.EqualValues(t, 4, a.template(t, "pve").Status.Capacity.Cpu().Value())
	require.NoError(t, a.grow("pve", 4))
	startKarpenter(t, site, kube, "dev", "classes: [{name: pve}]")
	kube.Run(wholes("job", 2))
	site.AwaitSets(5)
	harness.Eventually(t, func(c *assert.CollectT) {
		requests, err := safe.StateListAll[*infra.MachineRequest](t.Context(), site.Omni.State())
		require.NoError(c, err)
		assert.Equal(c, 2+5, requests.Len())
		assert.Contains(c, harness.Get(c, site.RESTURL+"/capacity/pve"), fmt.Sprintf("%q:0", "memory"))
	})

	_, err := a.NodeGroupDecreaseTargetSize(t.Context(), &externalgrpc.Resize{Id: "pve", Delta: -4})
	require.NoError(t, err)
	site.AwaitSets(2)
	site.AwaitFits("pve", 3)
}
