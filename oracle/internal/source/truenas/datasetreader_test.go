package truenas

import (
	"fmt"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/sim/nassim"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// largeHost has too many datasets to walk in each read, one VM, and a quota where a class builds.
func largeHost(release nassim.Release) nassim.Config {
	host := nassim.Config{
		Release:  release,
		Datasets: []nassim.Dataset{{Name: "tank/k8s", Quota: 500 * nassim.GiB}},
		Zvols: []nassim.Zvol{
			{Name: "tank/vms/thin", Size: 50 * nassim.GiB, Sparse: true},
			{Name: "tank/omni-vms/w-1", Size: 40 * nassim.GiB},
		},
		VMs: []nassim.VM{{Name: "a", Memory: nassim.GiB, Disks: []string{"tank/vms/thin"}}},
	}
	for i := range 150 {
		host.Datasets = append(host.Datasets, nassim.Dataset{Name: fmt.Sprint("tank/home/u", i), Quota: nassim.GiB})
	}
	return host
}

// manualReader reads only when it is told to, and gets no events.
type manualReader struct {
	hostReader
	t    *testing.T
	nas  *nassim.NAS
	conn *conn
}

func readManually(t *testing.T, host nassim.Config) *manualReader {
	nas, cfg := startNAS(t, host)
	source, err := New(cfg, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	socket, err := source.dial(t.Context(), cfg.trust())
	require.NoError(t, err)
	c := newConn(t.Context(), socket, source.limits, cfg.APIKey, func(message) {})
	t.Cleanup(c.close)
	require.NoError(t, login(c, cfg.Username, cfg.APIKey))
	return &manualReader{t: t, nas: nas, conn: c}
}

func (r *manualReader) view() model.HostView {
	r.t.Helper()
	view, err := r.read(r.conn, func() []string { return []string{"tank/k8s/prod/omni-vms"} })
	require.NoError(r.t, err)
	return view
}

func datasetOf(view model.HostView, name string) model.Dataset {
	if i := slices.IndexFunc(view.Datasets, func(d model.Dataset) bool { return d.Name == name }); i >= 0 {
		return view.Datasets[i]
	}
	return model.Dataset{}
}

func zvolOf(view model.HostView, name string) model.Zvol {
	if i := slices.IndexFunc(view.Zvols, func(z model.Zvol) bool { return z.Name == name }); i >= 0 {
		return view.Zvols[i]
	}
	return model.Zvol{}
}

func TestALargeHostIsWalkedOnlyNowAndThen(t *testing.T) {
	eachRelease(t, func(t *testing.T, release nassim.Release) {
		r := readManually(t, largeHost(release))
		first := r.view()
		before := r.nas.Traffic()
		assert.Equal(t, 1, before.DatasetWalks)

		second := r.view()
		assert.Equal(t, first.Datasets, second.Datasets)
		assert.Equal(t, first.Zvols, second.Zvols)
		assert.Equal(t, 1, r.nas.Traffic().DatasetWalks)
		assert.Equal(t, 5, r.nas.Traffic().DatasetsOpened-before.DatasetsOpened, "two zvols, the root, k8s and omni-vms")

		require.NoError(t, r.nas.CreateZvol(nassim.Zvol{Name: "tank/iscsi", Size: nassim.TiB, Sparse: true}))
		r.datasets.walked = r.datasets.walked.Add(-walkInterval)
		assert.Equal(t, model.TiB, zvolOf(r.view(), "tank/iscsi").Size)
		assert.Equal(t, 2, r.nas.Traffic().DatasetWalks)
	})
}

func TestWhatAnAnswerDependsOnIsFreshWithoutAWalkOrAnEvent(t *testing.T) {
	eachRelease(t, func(t *testing.T, release nassim.Release) {
		r := readManually(t, largeHost(release))
		nas := r.nas
		r.view()
		require.NoError(t, nas.Write("tank/vms/thin", 3*nassim.GiB))
		require.NoError(t, nas.Write("tank/k8s", 100*nassim.GiB))
		require.NoError(t, nas.CreateDataset(nassim.Dataset{Name: "tank/k8s/prod", Quota: 70 * nassim.GiB}))
		require.NoError(t, nas.CreateDataset(nassim.Dataset{Name: "tank/k8s/prod/omni-vms", Locked: true}))
		require.NoError(t, nas.DeleteDataset("tank/omni-vms/w-1"))
		require.NoError(t, nas.UpdateDataset(nassim.Dataset{Name: "tank/omni-vms", ReadOnly: true}))
		require.NoError(t, nas.CreateZvol(nassim.Zvol{Name: "tank/vms/new", Size: 9 * nassim.GiB, Sparse: true}))
		require.NoError(t, nas.AttachDisk("a", "tank/vms/new"))

		view := r.view()
		root, _ := nas.Space("tank")
		assert.EqualValues(t, root.Available, datasetOf(view, "tank").Available)
		assert.Equal(t, 400*model.GiB, datasetOf(view, "tank/k8s").Available)
		assert.Equal(t, model.Dataset{Name: "tank/k8s/prod", Available: 70 * model.GiB, HasQuota: true}, datasetOf(view, "tank/k8s/prod"))
		assert.Equal(t, "it is locked", datasetOf(view, "tank/k8s/prod/omni-vms").Problem)
		assert.Equal(t, []model.Zvol{
			{Name: "tank/vms/new", Size: 9 * model.GiB, BlockSize: 16 * model.KiB},
			{Name: "tank/vms/thin", Size: 50 * model.GiB, BlockSize: 16 * model.KiB, Written: 3 * model.GiB},
		}, view.Zvols)
		assert.Equal(t, 1, nas.Traffic().DatasetWalks)
	})
}

// A zvol that counts as built must show in the space that is left, whenever in a read it is made.
func TestZvolsAreListedBeforeSpaceIsMeasured(t *testing.T) {
	eachRelease(t, func(t *testing.T, release nassim.Release) {
		r := readManually(t, largeHost(release))
		made := 0
		makeOne := nassim.Fault{After: func() {
			made++
			name := fmt.Sprint("tank/omni-vms/new-", made)
			assert.NoError(t, r.nas.CreateZvol(nassim.Zvol{Name: name, Size: nassim.GiB}))
			r.datasets.changes.add(name)
		}}
		r.nas.SetFault("pool.dataset.query", makeOne)
		r.nas.SetFault("zfs.resource.query", makeOne)
		for range 3 {
			view := r.view()
			var listed model.Bytes
			for _, zvol := range view.Zvols {
				listed += zvol.Reserved
			}
			assert.Greater(t, datasetOf(view, "tank").Used, listed, "space is measured by a later call")
			assert.Greater(t, datasetOf(view, "tank/omni-vms").Used, listed)
		}
	})
}

func TestDisksThatCannotBeOpenedSpoilNoRead(t *testing.T) {
	eachRelease(t, func(t *testing.T, release nassim.Release) {
		host := largeHost(release)
		host.VMs[0].Disks = append(host.VMs[0].Disks, "tank/vms/thin@snap", "tank/gone", "exported/disk", "tank//odd")
		r := readManually(t, host)
		r.view()
		assert.Len(t, r.view().Zvols, 2)
		assert.Equal(t, 1, r.nas.Traffic().DatasetWalks)

		require.NoError(t, r.nas.SetPoolHealth("tank", nassim.Offline))
		assert.Empty(t, r.view().Datasets)
		require.NoError(t, r.nas.SetPoolHealth("tank", nassim.Online))
		assert.Len(t, r.view().Zvols, 2)
	})
}

func TestARefusalOfTheNewerCallSpoilsNoRead(t *testing.T) {
	r := readManually(t, largeHost(nassim.Release2510))
	r.view()
	r.nas.SetFault("zfs.resource.query", nassim.Fault{Err: &nassim.Error{Errno: nassim.EFAULT, Reason: "broken"}})
	require.NoError(t, r.nas.Write("tank/k8s", 100*nassim.GiB))
	assert.Equal(t, 400*model.GiB, datasetOf(r.view(), "tank/k8s").Available)
}

func TestTheLongestNamesFitARequest(t *testing.T) {
	host := nassim.Config{Release: nassim.Release2510}
	for i := range 300 {
		host.Zvols = append(host.Zvols, nassim.Zvol{Name: fmt.Sprintf("tank/omni-vms/%0241d", i), Size: nassim.GiB})
	}
	r := readManually(t, host)
	r.view()
	assert.Len(t, r.view().Zvols, 300)
}

func TestDatasetEvents(t *testing.T) {
	eachRelease(t, func(t *testing.T, release nassim.Release) {
		nas, cfg := startNAS(t, largeHost(release))
		o := observe(t, cfg)
		o.first()
		for i := range 20 {
			require.NoError(t, nas.PruneSnapshots("tank/k8s", fmt.Sprint("auto-", i)))
			time.Sleep(5 * time.Millisecond)
		}
		require.NoError(t, nas.CreateZvol(nassim.Zvol{Name: "tank/iscsi", Size: nassim.GiB}))
		o.view(func(view model.HostView) bool { return zvolOf(view, "tank/iscsi").Size > 0 })
		assert.Equal(t, 2, nas.Calls("vm.query"), "the snapshots cause no read")

		require.NoError(t, nas.DeleteDataset("tank/home/u7"))
		o.view(func(view model.HostView) bool { return datasetOf(view, "tank/home/u7").Name == "" })
		assert.Equal(t, 1, nas.Traffic().DatasetWalks)

		for i := range 100 {
			require.NoError(t, nas.DeleteDataset(fmt.Sprint("tank/home/u", 50+i)))
		}
		o.view(func(view model.HostView) bool { return len(view.Datasets) == 5+49 })
	})
}

func TestIncusDisks(t *testing.T) {
	disks := []string{"tank/.ix-virt/custom/default_data", "tank/.ix-virt/virtual-machines/guest.block", "tank/passed through"}
	for _, release := range []nassim.Release{nassim.Release2504, nassim.Release2510} {
		t.Run(string(release), func(t *testing.T) {
			host := largeHost(release)
			host.Instances = []nassim.Instance{{Name: "guest", Memory: nassim.GiB}}
			for _, name := range disks {
				host.Zvols = append(host.Zvols, nassim.Zvol{Name: name, Size: 10 * nassim.GiB, Written: nassim.GiB, Sparse: true, Instance: "guest"})
			}
			r := readManually(t, host)
			for range 2 {
				view := r.view()
				assert.Equal(t, disks, view.VMs[1].Zvols)
				assert.Equal(t, model.GiB, zvolOf(view, disks[2]).Written)
				if release == nassim.Release2504 {
					require.Len(t, view.Warnings, 1)
					assert.Contains(t, view.Warnings[0], `hides the disks of Incus VM "guest"`)
					continue
				}
				assert.Empty(t, view.Warnings)
				assert.Equal(t, model.GiB, zvolOf(view, disks[0]).Written)
				assert.Equal(t, model.GiB, zvolOf(view, disks[1]).Written)
			}
			assert.Equal(t, 1, r.nas.Calls("virt.instance.device_list"))
		})
	}
}

func TestWhatCannotBeListedIsSaid(t *testing.T) {
	r := readManually(t, nassim.Config{Instances: []nassim.Instance{{Name: "guest", Memory: nassim.GiB}}})
	refusal := nassim.Fault{Err: &nassim.Error{Errno: nassim.EFAULT, Reason: "broken"}}
	r.nas.SetFault("virt.instance.device_list", refusal)
	r.nas.SetFault("vm.device.nic_attach_choices", refusal)
	view := r.view()
	require.Len(t, view.Warnings, 2)
	assert.Contains(t, view.Warnings[0], `the disks of Incus VM "guest" are not known`)
	assert.Contains(t, view.Warnings[1], "network interfaces of classes are not checked")
}
