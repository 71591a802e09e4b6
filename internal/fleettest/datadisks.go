package fleettest

import (
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
)

// AddClassWithDataDisk adds a class like small that also has a data disk of 100 GiB, and waits until the fleet has heard.
func (s *Site) AddClassWithDataDisk(name string) {
	s.t.Helper()
	const data = "{cpus: 2, memory: 4096, disk_size: 40, pool: tank, storage_disk_size: 100, " +
		"network_interface: br0, boot_method: UEFI, architecture: amd64}"
	require.NoError(s.t, s.Omni.AddClass(omnisim.Class{Name: name, Provider: s.ProviderID, ProviderData: data}))
	shape := &headroomv1.Shape{Cpus: 2, Memory: 4 << 30, Disks: []*headroomv1.Disk{{Size: 40 << 30}, {Size: 100 << 30}}}
	s.Oracle.mu.Lock()
	s.Oracle.fits[name] = &headroomv1.Fit{Class: name, Host: s.Name, Fits: 10, Shape: shape}
	s.Oracle.mu.Unlock()
	s.Await(func(c *assert.CollectT) {
		_, known := s.Cluster.Fleet().Class(name)
		assert.True(c, known)
		assert.Positive(c, s.Cluster.Room(name).Fits)
	})
}
