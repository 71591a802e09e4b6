package ledger_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/platform/zfs"
)

func TestReservationOfARecordedZvol(t *testing.T) {
	assert.Equal(t, model.Bytes(279179165696), zfs.Reservation(raidz(1, 3), 256*model.GiB, 16*model.KiB))
}

func TestReservationByLayout(t *testing.T) {
	for _, c := range []struct {
		parity, width int64
		ratio         float64
	}{
		{0, 2, 1.016}, {1, 3, 1.016}, {2, 6, 1.016}, {2, 8, 1.082}, {1, 4, 1.107}, {2, 4, 1.107},
		{2, 10, 1.159}, {1, 5, 1.216}, {1, 6, 1.216}, {2, 5, 1.349}, {3, 11, 1.470},
	} {
		assert.InDelta(t, c.ratio, float64(zfs.Reservation(raidz(c.parity, c.width), model.TiB, 0))/float64(model.TiB), 0.001, "%+v", c)
	}
	mixed := model.Pool{Vdevs: []model.Vdev{{Parity: 1, Width: 3}, {Parity: 2, Width: 5}}}
	assert.Equal(t, zfs.Reservation(raidz(2, 5), model.TiB, 0), zfs.Reservation(mixed, model.TiB, 0), "the worst vdev counts")
}

// ZFS scales the whole volume, and not each block: 40 GiB on a 4-wide raidz1 is 2,621,440 blocks of 24 KiB, at 128 to 176.
func TestRAIDZReservationIsRoundedOnce(t *testing.T) {
	const data, metadata = 46854188683, (7 + 2560 + 3 + 1) * 256 * model.KiB
	assert.Equal(t, data+metadata, zfs.Reservation(raidz(1, 4), 40*model.GiB, 0))
}

func available(space model.Bytes) func(*bench) {
	return func(b *bench) {
		b.nas.Datasets = []model.Dataset{{Name: "tank", Available: space, Used: 1000*model.GiB - space}}
	}
}

func TestEightyPercentRule(t *testing.T) {
	assert.Equal(t, 1, newBench(t, available(50*model.GiB)).fit("small").FitsBy[model.LimitDisk])
	fit := newBench(t, available(50*model.GiB-1)).fit("small")
	assert.Equal(t, model.LimitDisk, fit.LimitedBy)
	assert.Zero(t, fit.Fits)
	assert.Contains(t, fit.Reason, "80% rule")
}

func TestAPromisedLargeDiskMayBeCreatedLast(t *testing.T) {
	b := newBench(t, available(590*model.GiB), func(b *bench) {
		b.omni.Classes = append(b.omni.Classes, model.Class{Name: "large", ProviderID: "truenas", Shape: diskOf(400 * model.GiB)})
	})
	b.reserve(model.Request{Class: "large", Count: 1})
	assert.Equal(t, 2, b.fit("small").FitsBy[model.LimitDisk], "the large disk needs 500 GiB available")
}

func TestKeepFreeIsAPartOfTheWholePool(t *testing.T) {
	b := newBench(t, available(200*model.GiB), func(b *bench) { b.cfg.Hosts[0].KeepFree = model.Portion{Percent: 10} })
	assert.Equal(t, 2, b.fits())
	assert.Contains(t, b.fit("small").Reason, "100 GiB stays for keepFree")
	assert.Equal(t, []model.PoolBudget{{
		Pool: "tank", Total: 1000 * model.GiB, Used: 800 * model.GiB, KeepFree: 100 * model.GiB, Lines: model.Lines[model.Bytes]{Free: 100 * model.GiB},
	}}, b.budget().Pools)
}

func TestSiblingsUnderOneQuotaShareIt(t *testing.T) {
	in := func(prefix string) model.Shape {
		return model.Shape{CPUs: 1, Memory: model.GiB, Disks: []model.Disk{{Prefix: prefix, Size: 40 * model.GiB}}}
	}
	b := newBench(t, func(b *bench) {
		b.nas.Datasets = append(b.nas.Datasets,
			model.Dataset{Name: "tank/k8s", Available: 220 * model.GiB, HasQuota: true},
			model.Dataset{Name: "tank/k8s/a", Available: 220 * model.GiB}, model.Dataset{Name: "tank/k8s/b", Available: 220 * model.GiB})
		b.omni.Classes = append(b.omni.Classes, model.Class{Name: "a", ProviderID: "truenas", Shape: in("k8s/a")})
	})
	assert.Equal(t, 5, b.fitOf(in("k8s/b")).FitsBy[model.LimitDisk])
	b.reserve(model.Request{Class: "a", Count: 3})
	assert.Equal(t, 2, b.fitOf(in("k8s/b")).FitsBy[model.LimitDisk])
	assert.Equal(t, 47, b.fitOf(in("elsewhere")).FitsBy[model.LimitDisk])
}

func TestEachDiskCountsOnItsOwnPool(t *testing.T) {
	b := newBench(t, func(b *bench) {
		b.nas.Pools = append(b.nas.Pools, model.Pool{Name: "fast"})
		b.nas.Datasets = append(b.nas.Datasets, model.Dataset{Name: "fast", Available: 700 * model.GiB})
	})
	fit := b.fitOf(model.Shape{CPUs: 1, Memory: model.GiB, Disks: []model.Disk{{Size: 40 * model.GiB}, {Pool: "fast", Size: 100 * model.GiB}, {Pool: "fast", Size: 100 * model.GiB}}})
	assert.Equal(t, 3, fit.Fits)
	assert.Contains(t, fit.Reason, "fast has 700 GiB free")
}

func TestUnusableStorageGivesNoneAndSparesOtherClasses(t *testing.T) {
	b := newBench(t, func(b *bench) {
		b.nas.Pools = append(b.nas.Pools, model.Pool{Name: "sick", Problem: "it is FAULTED"}, model.Pool{Name: "hidden"})
		b.nas.Datasets = append(b.nas.Datasets, model.Dataset{Name: "sick", Available: model.TiB}, model.Dataset{Name: "tank/vault", Available: model.TiB, Problem: "it is locked"})
	})
	for reason, disk := range map[string]model.Disk{
		`no pool "gone"`: {Pool: "gone"}, "FAULTED": {Pool: "sick"}, "root dataset": {Pool: "hidden"}, "locked": {Prefix: "vault/k8s"},
	} {
		disk.Size = model.GiB
		fit := b.fitOf(model.Shape{CPUs: 1, Memory: model.GiB, Disks: []model.Disk{disk}})
		assert.Zero(t, fit.Fits)
		assert.Contains(t, fit.Reason, reason)
	}
	assert.Equal(t, 10, b.fits())
}

func TestADiskThatWasDeletedDuringAReadFillsNoGuarantee(t *testing.T) {
	reserved := thick("", 40*model.GiB).Reserved
	fitsForDev := func(leaving bool) int {
		w := wander{bench: newBench(t, func(b *bench) {
			b.cfg.Clusters = map[string]model.ClusterPolicy{"batch": {Terms: model.Terms{Guarantee: map[string]int{"small": 1}}}}
			b.nas.Datasets[0].Available = reserved.Times(3) + 20*model.GiB
		})}
		w.build("batch", small)
		w.omni.Sets = []model.Set{w.omni.Sets[0]}
		w.omni.Sets[0].TearingDown = leaving
		w.readOmni()
		fit, err := w.FitClass("small", "dev", w.now)
		require.NoError(t, err)
		return fit.Fits
	}
	assert.Equal(t, 3, fitsForDev(false))
	assert.Equal(t, 2, fitsForDev(true), "one of the three may be the space of the leaving disk")
}
