package truenas

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/sim/nassim"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/source/truenas/truenastest"
)

func TestReadsAHost(t *testing.T) {
	eachRelease(t, func(t *testing.T, release nassim.Release) {
		const uuid = "0190aaaa-0000-7000-8000-00000000000b"
		host := nassim.Config{
			Release: release, Memory: 128 * nassim.GiB, Cores: 24,
			Pools: []nassim.Pool{
				{Name: "tank", Size: 4 * nassim.TiB, Vdevs: []nassim.Vdev{{Layout: nassim.RAIDZ2, Width: 6, Ashift: 13}, {Layout: nassim.Mirror}}},
				{Name: "gone", Size: nassim.TiB, Health: nassim.Offline},
			},
			Datasets: []nassim.Dataset{{Name: "tank/capped", Quota: 100 * nassim.GiB, Used: 10 * nassim.GiB}, {Name: "tank/vault", Locked: true}},
			Zvols: []nassim.Zvol{
				{Name: "tank/omni-vms/w-1", Size: 40 * nassim.GiB, Written: nassim.GiB},
				{Name: "tank/thin", Size: 8 * nassim.GiB, Sparse: true},
			},
			VMs: []nassim.VM{
				{
					Name: "omni_truenas_w_1", Description: "Managed by Omni infra provider (request-id: w-1)", UUID: uuid, State: nassim.Running,
					Memory: 8 * nassim.GiB, MinMemory: 2 * nassim.GiB, VCPUs: 2, Cores: 3, Threads: 2, Autostart: true, Disks: []string{"tank/omni-vms/w-1"},
				},
				{Name: "paused", Memory: nassim.GiB, State: nassim.Suspended},
				{Name: "off", Memory: nassim.GiB},
			},
		}
		if release != nassim.Release26 {
			host.Instances = []nassim.Instance{{Name: "incus", Memory: 2 * nassim.GiB, CPU: "0-3,8", State: nassim.Running}, {Name: "box", Container: true}}
		}
		nas, cfg := startNAS(t, host)
		view := observe(t, cfg).first()

		assert.Equal(t, string(release), view.Version)
		assert.Equal(t, 128*model.GiB, view.Memory)
		assert.EqualValues(t, 24, view.Cores)
		assert.Empty(t, view.Warnings)
		assert.Equal(t, []string{"br0", "eno1"}, view.Interfaces)
		require.NotNil(t, view.Startable)
		assert.Greater(t, *view.Startable, 64*model.GiB)

		require.GreaterOrEqual(t, len(view.VMs), 3)
		assert.Equal(t, model.VM{
			Name: "omni_truenas_w_1", RequestID: "w-1", UUID: uuid, State: model.VMRunning, Autostart: true,
			CPUs: 12, Memory: 8 * model.GiB, MinMemory: 2 * model.GiB, Zvols: []string{"tank/omni-vms/w-1"},
		}, view.VMs[0])
		assert.Equal(t, model.VMSuspended, view.VMs[1].State)
		assert.Equal(t, model.VMStopped, view.VMs[2].State)
		assert.False(t, view.VMs[2].Autostart)
		if release == nassim.Release26 {
			assert.Len(t, view.VMs, 3)
		} else {
			assert.Equal(t, []model.VM{{Name: "incus", State: model.VMRunning, Incus: true, CPUs: 5, Memory: 2 * model.GiB}}, view.VMs[3:])
		}

		assert.ElementsMatch(t, []model.Zvol{
			{Name: "tank/omni-vms/w-1", Size: 40 * model.GiB, BlockSize: 16 * model.KiB, Reserved: model.Bytes(nas.Zvols()[0].Reserved), Written: model.GiB},
			{Name: "tank/thin", Size: 8 * model.GiB, BlockSize: 16 * model.KiB},
		}, view.Zvols)
		assert.ElementsMatch(t, []model.Pool{
			{Name: "tank", Vdevs: []model.Vdev{{Parity: 2, Width: 6, Sector: 8 * model.KiB}, {Width: 1, Sector: 4 * model.KiB}}},
			{Name: "gone", Problem: `its status is "OFFLINE"`},
		}, view.Pools)
		want := []model.Dataset{{Name: "tank"}, {Name: "tank/omni-vms"}, {Name: "tank/capped", HasQuota: true}, {Name: "tank/vault", Problem: "it is locked"}}
		for i := range want {
			space, _ := nas.Space(want[i].Name)
			want[i].Available, want[i].Used = model.Bytes(space.Available), model.Bytes(space.Used)
		}
		assert.ElementsMatch(t, want, view.Datasets)
	})
}

func TestVMsKeepTheirMemoryWhileLibvirtIsDown(t *testing.T) {
	eachRelease(t, func(t *testing.T, release nassim.Release) {
		nas, cfg := startNAS(t, nassim.Config{Release: release, VMs: []nassim.VM{{Name: "a", Memory: nassim.GiB, State: nassim.Running}}})
		nas.SetLibvirtDown(true)
		assert.Equal(t, model.VMUnknown, observe(t, cfg).first().VMs[0].State)
	})
}

func TestRecordedHost(t *testing.T) { truenastest.EachHost(t, testRecordedHost) }

func testRecordedHost(t *testing.T, path string) {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	var recorded map[string]json.RawMessage
	require.NoError(t, json.Unmarshal(text, &recorded))

	for name, ignoreFilters := range map[string]bool{"filtered": false, "verbatim": true} {
		t.Run(name, func(t *testing.T) {
			nas, cfg := startNAS(t, nassim.Config{Recording: path})
			if ignoreFilters {
				nas.SetFault("pool.dataset.query", nassim.Fault{Result: recorded["pool.dataset.query"]})
			}
			view := observe(t, cfg).first()
			assert.EqualValues(t, 66513752064, view.Memory)
			assert.EqualValues(t, 24, view.Cores)
			assert.Nil(t, view.Startable)
			assert.Empty(t, view.Warnings)
			require.Len(t, view.VMs, 1)
			assert.Equal(t, 8*model.GiB, view.VMs[0].Memory)
			assert.EqualValues(t, 8, view.VMs[0].CPUs)
			require.Len(t, view.VMs[0].Zvols, 1)
			assert.Equal(t, []model.Pool{{Name: "default", Vdevs: []model.Vdev{{Parity: 1, Width: 3, Sector: 4 * model.KiB}}}}, view.Pools)
			assert.Len(t, view.Zvols, 2)
			assert.Contains(t, view.Zvols, model.Zvol{
				Name: view.VMs[0].Zvols[0], Size: 256 * model.GiB, BlockSize: 16 * model.KiB, Reserved: 279179165696, Written: 20385078208,
			})
			assert.Len(t, view.Datasets, bytes.Count(text, []byte(`"FILESYSTEM"`)))
			assert.Contains(t, view.Datasets, model.Dataset{Name: "default", Available: 2739396052608, Used: 1118366437072})
		})
	}
}

func listing(t *testing.T, text string) (parsed rows) {
	require.NoError(t, json.Unmarshal([]byte(text), &parsed))
	return parsed
}

// decodeList is as lenient as askList.
func decodeList[T any](text []byte) (list []T) {
	_ = json.Unmarshal(text, &list)
	return list
}

// viewOf builds a view of these replies, and of the text of a walk if there is one.
func viewOf(t *testing.T, r replies, walks ...string) model.HostView {
	r.system = systemInfo{Version: "25.10.1", Memory: 64 * model.GiB, Cores: 16}
	b, err := r.builder(time.Time{})
	require.NoError(t, err)
	for _, walk := range walks {
		b.addDatasets(newCatalogue(decodeList[datasetRow]([]byte(walk))))
	}
	return b.HostView
}

func TestAnUnreadableVMIsNeverFree(t *testing.T) {
	for _, size := range []string{`null`, `"lots"`, `-1`, `0`, `1e40`, `9223372036854775807`} {
		view := viewOf(t, replies{vms: listing(t, `[{"name":"a","memory":`+size+`,"vcpus":`+size+`,"cores":1,"threads":1,"status":{"state":"RUNNING"}}]`)})
		assert.GreaterOrEqual(t, view.VMs[0].Memory, view.Memory, size)
		assert.GreaterOrEqual(t, view.VMs[0].CPUs, view.Cores, size)
		assert.NotEmpty(t, view.Warnings, size)
	}
	view := viewOf(t, replies{
		vms:       listing(t, `[7, {"name":"a","memory":1024,"autostart":"yes","status":{"state":"STOPPED"}}]`),
		instances: listing(t, `[{"name":"b","type":"VM","status":"STARTING","memory":null,"cpu":null}, {"name":"c","type":"VM","memory":"50%","cpu":"x"}]`),
	})
	assert.Equal(t, []model.VM{
		{State: model.VMUnknown, Autostart: true, CPUs: 16, Memory: 64 * model.GiB},
		{Name: "a", State: model.VMUnknown, CPUs: 16, Memory: model.GiB},
		{Name: "b", State: model.VMUnknown, Autostart: true, Incus: true, CPUs: 1, Memory: model.GiB},
		{Name: "c", State: model.VMUnknown, Autostart: true, Incus: true, CPUs: 16, Memory: 64 * model.GiB},
	}, view.VMs)
}

func TestDiskPathsBecomeZvolNames(t *testing.T) {
	view := viewOf(t, replies{vms: listing(t, `[{"devices":[{"attributes":{"path":"/dev/zvol/tank/my+disk"}},{"attributes":{"path":"/mnt/tank/a.iso"}}]}]`)})
	assert.Equal(t, []string{"tank/my disk"}, view.VMs[0].Zvols)
}

func TestBadDatasetsSpoilNoOthers(t *testing.T) {
	const space = `"type":"FILESYSTEM","available":{"rawvalue":"5"},"used":{"rawvalue":"3"}`
	tree := `[{"id":"tank",` + space + `,"children":[
		{"id":"tank/bad","type":"FILESYSTEM","available":17,"used":{"rawvalue":"3"}},
		{"id":"tank/sizeless","type":"VOLUME","volsize":{"rawvalue":"-"}},
		{"id":"tank/vague","type":"VOLUME","volsize":{"rawvalue":"9"}},
		{"id":"tank/ro",` + space + `,"readonly":{"rawvalue":"on"}}]}, "junk", {"id":"tank/ro",` + space + `}]`
	view := viewOf(t, replies{}, tree)
	assert.Equal(t, []model.Dataset{
		{Name: "tank", Available: 5, Used: 3},
		{Name: "tank/bad", Used: 3, Problem: "its space is unreadable"},
		{Name: "tank/ro", Available: 5, Used: 3, Problem: "it is read-only"},
	}, view.Datasets)
	assert.Equal(t, []model.Zvol{{Name: "tank/vague", Size: 9}}, view.Zvols)
	assert.Contains(t, view.Warnings[1], "tank/sizeless")

	flooded := viewOf(t, replies{pools: slices.Repeat(listing(t, `[null]`), 1000)})
	assert.Len(t, flooded.Warnings, maxWarnings+1)
}

func TestNothingIsBuiltInAnUnencryptedDatasetInsideAnEncryptedOne(t *testing.T) {
	const space = `"type":"FILESYSTEM","available":{"rawvalue":"5"},"used":{"rawvalue":"3"}`
	view := viewOf(t, replies{}, `[{"id":"tank","encrypted":true,`+space+`}, {"id":"tank/a","encrypted":true,`+space+`}, {"id":"tank/b",`+space+`}]`)
	assert.Empty(t, view.Datasets[1].Problem)
	assert.Contains(t, view.Datasets[2].Problem, "unencrypted inside")
}

func TestPoolLayouts(t *testing.T) {
	view := viewOf(t, replies{pools: listing(t, `[
		{"name":"d","status":"DEGRADED","topology":{"data":[{"type":"DRAID","name":"draid2:8d:24c:2s-0","stats":{"configured_ashift":99}}]}},
		{"name":"z","status":"ONLINE","topology":{"data":[{"type":"RAIDZ","name":"raidz1-0","children":[{},{},{}]}]}},
		{"name":"narrow","status":"ONLINE","topology":{"data":[{"type":"RAIDZ2","children":[{}]}]}},
		{"name":"odd","status":"ONLINE","topology":"none"}]`)})
	assert.Equal(t, []model.Pool{
		{Name: "d", Vdevs: []model.Vdev{{Parity: 2, Width: 10, DRAID: true}}},
		{Name: "z", Vdevs: []model.Vdev{{Parity: 1, Width: 3}}},
		{Name: "narrow", Problem: "its layout is unreadable"},
		{Name: "odd", Problem: "its layout is unreadable"},
	}, view.Pools)
	assert.Equal(t, []string{`pool "d" is degraded: check zpool status`}, view.Warnings)
}
