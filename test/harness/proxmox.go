package harness

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/sim"
	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
	"github.com/headroom-oracle/headroom/internal/sim/pvesim"
)

// StartProxmoxSite is StartSite for a Proxmox cluster. The class tiny is pinned to its first node.
func StartProxmoxSite(t testing.TB, cluster pvesim.Config) *Site {
	t.Helper()
	world, err := sim.Start(t.Context(), sim.Config{Proxmox: []sim.ProxmoxConfig{{Cluster: cluster}}})
	require.NoError(t, err)
	t.Cleanup(world.Close)
	s := &Site{Proxmox: world.Proxmox[0], Omni: world.Omni, Dir: t.TempDir(), t: t, world: world}
	s.AddProxmoxClass("tiny", 1, 2, "node: "+cluster.Nodes[0].Name)
	s.AddProxmoxClass("worker", 4, 8, "")
	s.startOracle(nil)
	return s
}

// AddProxmoxClass adds a class with a 40 GiB disk. extra is more provider data.
func (s *Site) AddProxmoxClass(name string, cores, memoryGiB int, extra string) {
	s.t.Helper()
	data := fmt.Sprintf("cores: %d\nsockets: 1\nmemory: %d\ndisk_size: 40\nstorage_selector: name == 'local-lvm'\n%s", cores, memoryGiB<<10, extra)
	require.NoError(s.t, s.Omni.AddClass(omnisim.Class{Name: name, Provider: s.Proxmox.ProviderID, ProviderData: data}))
}
