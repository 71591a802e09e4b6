package proxmox

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/sim/pvesim"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/source/remote"
)

const configs = "/nodes/*/*/*/config"

func TestGuestsOfEveryKind(t *testing.T) {
	const uuid = "0A0B0C0D-1111-4222-8333-444455556666"
	disk := func(key string, size int64) pvesim.Disk {
		return pvesim.Disk{Key: key, Storage: "local-lvm", Size: size * gib}
	}
	view := newSite(t, pvesim.Config{Guests: []pvesim.Guest{
		{
			Name: "web", Node: "b", Running: true, Memory: 8 * gib, Balloon: gib, Cores: 3, Sockets: 2, UUID: uuid, HugePages: "2",
			Pending: &pvesim.Pending{Memory: gib},
			Disks:   []pvesim.Disk{disk("efidisk0", 1), disk("scsi10", 10), disk("scsi2", 2), disk("virtio0", 30), {Storage: "local-lvm", Unused: true}},
			Options: map[string]any{
				"memory": "current=8192", "boot": "order=ide2;virtio0;net0", "ide2": "local:iso/talos.iso,media=cdrom,size=300M",
				"sata0": "/dev/disk/by-path/pci-0000:00:17.0-ata-1,size=4T",
			},
		},
		{Name: "unlimited", Container: true, OnBoot: true, Disks: []pvesim.Disk{disk("", 4), disk("", 5)}, Options: map[string]any{"mp7": "/srv,mp=/srv"}},
		{Name: "throttled", Container: true, Options: map[string]any{"cpulimit": "2.5"}},
		{Name: "template", Template: true, OnBoot: true},
	}}).read()
	on := func(sizes ...model.Bytes) (disks []model.Disk) {
		for _, size := range sizes {
			disks = append(disks, model.Disk{Pool: "local-lvm", Size: size * model.GiB})
		}
		return disks
	}
	require.Equal(t, model.VM{
		Name: "web", Node: "b", UUID: "0a0b0c0d-1111-4222-8333-444455556666", State: model.VMRunning,
		CPUs: 6, Memory: 8 * model.GiB, HugePages: true, Disks: on(30, 2, 10, 1),
	}, view.VMs[0])
	require.Equal(t, model.VM{
		Name: "unlimited", Node: "a", State: model.VMStopped, Autostart: true, CPUs: 1, Memory: 512 * model.MiB, Disks: on(4, 5),
	}, view.VMs[1])
	require.EqualValues(t, 3, view.VMs[2].CPUs)
	require.False(t, view.VMs[3].TakesRoom())
}

func TestDevicesGoByTheirMappings(t *testing.T) {
	with := func(devices ...pvesim.Device) pvesim.Guest { return pvesim.Guest{Devices: devices} }
	view := newSite(t, pvesim.Config{
		Mappings: []pvesim.Mapping{
			{Name: "gpu", Devices: map[string][]string{"a": {"0000:01:00", "0000:02:00.0"}, "b": {"0000:01:00"}}},
			{Name: "gpu-again", Devices: map[string][]string{"a": {"0000:01:00.0"}}},
			{Name: "nic", Devices: map[string][]string{"a": {"0000:0a:00.1"}}},
		},
		Guests: []pvesim.Guest{
			with(pvesim.Device{Mapping: "nic"}, pvesim.Device{Host: "02:00"}),
			with(pvesim.Device{Host: "0000:0A:00.1"}),
			with(pvesim.Device{Host: "0a:00.0"}),
			with(pvesim.Device{Mapping: "gpu-again"}),
			with(pvesim.Device{Host: "01:00.1"}),
			{Running: true, Devices: []pvesim.Device{{Host: "01:00.1"}}},
		},
	}).read()
	require.Equal(t, map[string]int{"gpu": 2, "nic": 1}, view.Nodes[0].Devices)
	require.Equal(t, map[string]int{"gpu": 1}, view.Nodes[1].Devices)
	require.Contains(t, view.Warnings[0], "(gpu-again) have a device that is in another too")
	for i, want := range [][]string{{"gpu", "nic"}, {"nic"}, nil, {"gpu", "gpu-again"}, {"gpu", "gpu"}, {"gpu"}} {
		require.Equal(t, want, view.VMs[i].Devices)
		require.True(t, view.VMs[i].Passthrough)
	}
}

// The guest moves on after the nth call of a read, for every n. Wherever that falls, the view has it once, whole.
func TestAGuestThatMigratesDuringAReadIsNeverMissed(t *testing.T) {
	for _, isKnown := range []bool{false, true} {
		s := newSite(t, pvesim.Config{Guests: []pvesim.Guest{
			{Name: "db", Node: "c", Running: true, Memory: 8 * gib, Disks: []pvesim.Disk{{Storage: "local-lvm", Size: 9 * gib}}},
		}})
		for _, path := range []string{"/nodes/a/qemu", "/nodes/c/status", "/nodes/c/qemu", "/nodes/c/lxc", "/nodes/c/qemu/100/config", "/storage"} {
			if s.read(); !isKnown {
				s.session.guests = nil
			}
			s.SetFault(path, pvesim.Fault{Times: 1, Before: func() { assert.NoError(t, s.MigrateGuest(100, "a")) }})
			view := s.read()
			require.Len(t, view.VMs, 1, path)
			require.True(t, view.VMs[0].TakesRoom(), path)
			require.Equal(t, 8*model.GiB, view.VMs[0].Memory, path)
			require.Equal(t, 9*model.GiB, storageOn(t, view, "local-lvm", view.VMs[0].Node).Growth, path)
			require.Equal(t, "a", s.read().VMs[0].Node, path)
			require.NoError(t, s.MigrateGuest(100, "c"))
		}
	}
}

func TestAGuestThatNoNodeListsIsFoundThroughTheCluster(t *testing.T) {
	s := newSite(t, pvesim.Config{})
	s.SetFault("/nodes/b/lxc", pvesim.Fault{Times: 1, After: func() {
		_, err := s.CreateGuest(pvesim.Guest{Name: "new", Node: "b", Running: true, Memory: 4 * gib})
		assert.NoError(t, err)
	}})
	vm := vmNamed(t, s.read(), "new")
	require.Equal(t, model.VMUnknown, vm.State)
	require.Equal(t, 4*model.GiB, vm.Memory)
	require.Equal(t, model.VMRunning, vmNamed(t, s.read(), "new").State)
}

func TestAGuestThatIsDeletedDuringAReadIsGone(t *testing.T) {
	s := newSite(t, pvesim.Config{Guests: []pvesim.Guest{{Name: "old"}}})
	s.SetFault(configs, pvesim.Fault{Err: pvesim.MissingGuest("a", "qemu", 100)})
	require.ErrorContains(t, s.failure(), "lists guest 100 on node a, which does not have it")

	s.SetFault(configs, pvesim.Fault{Times: 1, Before: func() { assert.NoError(t, s.DeleteGuest(100)) }})
	view := s.read()
	require.Empty(t, view.VMs)
	require.Equal(t, []string{"", "", ""}, problems(view))
}

func TestMemoryIsNotMeasuredWhileAGuestMigrates(t *testing.T) {
	s := newSite(t, pvesim.Config{Guests: []pvesim.Guest{{Name: "db", Running: true, Lock: "migrate"}}})
	view := s.read()
	require.Zero(t, view.Nodes[1].Live)
	require.Contains(t, view.Warnings[0], "(db) are migrating")

	require.NoError(t, s.UpdateGuest(100, func(g *pvesim.Guest) { g.Lock = "" }))
	s.ahead += time.Second
	require.NotZero(t, s.read().Nodes[1].Live.Available)
}

func TestAChangeThatNoListShowsIsFoundInTurn(t *testing.T) {
	s := newSite(t, pvesim.Config{Guests: make([]pvesim.Guest, 3*refreshedEachRead)})
	s.read()
	for _, g := range s.Guests() {
		require.NoError(t, s.UpdateGuest(g.ID, func(g *pvesim.Guest) { g.OnBoot = true }))
	}
	for turn := 1; turn <= 3; turn++ {
		found := 0
		for _, vm := range s.read().VMs {
			if vm.Autostart {
				found++
			}
		}
		require.Equal(t, turn*refreshedEachRead, found)
	}
}

func TestTheCallsOfALargeClusterAreBounded(t *testing.T) {
	cfg := pvesim.Config{Storages: []pvesim.Storage{{Name: "tank", Type: pvesim.ZFS}}}
	for i := range 32 {
		cfg.Nodes = append(cfg.Nodes, pvesim.Node{Name: fmt.Sprint("pve", i)})
	}
	for i := range 2000 {
		cfg.Guests = append(cfg.Guests, pvesim.Guest{Node: cfg.Nodes[i%32].Name, Running: true})
	}
	s := newSite(t, cfg)
	start := time.Now()
	s.session.now = func() time.Time { return start }
	require.Len(t, s.read().VMs, 2000)
	require.Equal(t, 2000, s.Calls(configs))

	require.NoError(t, s.UpdateGuest(2099, func(g *pvesim.Guest) { g.Memory, g.OnBoot = 4*gib, true }))
	before := s.Calls(pvesim.AnyPath)
	require.True(t, s.read().VMs[1999].Autostart)
	require.Equal(t, 7+4*32+refreshedEachRead+1, s.Calls(pvesim.AnyPath)-before)
	require.LessOrEqual(t, s.PeakCalls(), remote.MostAtOnce)
}
