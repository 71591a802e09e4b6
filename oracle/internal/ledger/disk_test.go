package ledger

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestReservationOfARecordedZvol(t *testing.T) {
	assert.Equal(t, Bytes(279179165696), raidz(1, 3).reservation(256*GiB, 16*KiB))
}

func TestReservationByLayout(t *testing.T) {
	for _, c := range []struct {
		parity, width int64
		ratio         float64
	}{
		{0, 2, 1.016}, {1, 3, 1.016}, {2, 6, 1.016}, {2, 8, 1.082}, {1, 4, 1.107}, {2, 4, 1.107},
		{2, 10, 1.159}, {1, 5, 1.216}, {1, 6, 1.216}, {2, 5, 1.349}, {3, 11, 1.470},
	} {
		assert.InDelta(t, c.ratio, float64(raidz(c.parity, c.width).reservation(TiB, 0))/float64(TiB), 0.001, "%+v", c)
	}
	mixed := Pool{Vdevs: []Vdev{{Parity: 1, Width: 3}, {Parity: 2, Width: 5}}}
	assert.Equal(t, raidz(2, 5).reservation(TiB, 0), mixed.reservation(TiB, 0), "the worst vdev counts")
}

// ZFS scales the whole volume, and not each block: 40 GiB on a 4-wide raidz1 is 2,621,440 blocks of 24 KiB, at 128 to 176.
func TestRAIDZReservationIsRoundedOnce(t *testing.T) {
	const data, metadata = 46854188683, (7 + 2560 + 3 + 1) * 256 * KiB
	assert.Equal(t, data+metadata, raidz(1, 4).reservation(40*GiB, 0))
}

func available(space Bytes) func(*bench) {
	return func(b *bench) { b.nas.Datasets = []Dataset{{Name: "tank", Available: space, Used: 1000*GiB - space}} }
}

func TestEightyPercentRule(t *testing.T) {
	assert.Equal(t, 1, newBench(t, available(50*GiB)).fit("small").FitsBy[LimitDisk])
	fit := newBench(t, available(50*GiB-1)).fit("small")
	assert.Equal(t, LimitDisk, fit.LimitedBy)
	assert.Zero(t, fit.Fits)
	assert.Contains(t, fit.Reason, "80% rule")
}

func TestAPromisedLargeDiskMayBeCreatedLast(t *testing.T) {
	b := newBench(t, available(590*GiB), func(b *bench) {
		b.omni.Classes = append(b.omni.Classes, Class{Name: "large", ProviderID: "truenas", Shape: diskOf(400 * GiB)})
	})
	b.reserve(Request{Class: "large", Count: 1})
	assert.Equal(t, 2, b.fit("small").FitsBy[LimitDisk], "the large disk needs 500 GiB available")
}

func TestKeepFreeIsAPartOfTheWholePool(t *testing.T) {
	b := newBench(t, available(200*GiB), func(b *bench) { b.cfg.Hosts[0].KeepFree = Portion{Percent: 10} })
	assert.Equal(t, 2, b.fits())
	assert.Contains(t, b.fit("small").Reason, "100 GiB stays for keepFree")
	assert.Equal(t, []PoolBudget{{
		Pool: "tank", Total: 1000 * GiB, Used: 800 * GiB, KeepFree: 100 * GiB, Lines: Lines[Bytes]{Free: 100 * GiB},
	}}, b.budget().Pools)
}

func TestSiblingsUnderOneQuotaShareIt(t *testing.T) {
	in := func(prefix string) Shape {
		return Shape{CPUs: 1, Memory: GiB, Disks: []Disk{{Prefix: prefix, Size: 40 * GiB}}}
	}
	b := newBench(t, func(b *bench) {
		b.nas.Datasets = append(b.nas.Datasets,
			Dataset{Name: "tank/k8s", Available: 220 * GiB, HasQuota: true},
			Dataset{Name: "tank/k8s/a", Available: 220 * GiB}, Dataset{Name: "tank/k8s/b", Available: 220 * GiB})
		b.omni.Classes = append(b.omni.Classes, Class{Name: "a", ProviderID: "truenas", Shape: in("k8s/a")})
	})
	assert.Equal(t, 5, b.fitOf(in("k8s/b")).FitsBy[LimitDisk])
	b.reserve(Request{Class: "a", Count: 3})
	assert.Equal(t, 2, b.fitOf(in("k8s/b")).FitsBy[LimitDisk])
	assert.Equal(t, 47, b.fitOf(in("elsewhere")).FitsBy[LimitDisk])
}

func TestEachDiskCountsOnItsOwnPool(t *testing.T) {
	b := newBench(t, func(b *bench) {
		b.nas.Pools = append(b.nas.Pools, Pool{Name: "fast"})
		b.nas.Datasets = append(b.nas.Datasets, Dataset{Name: "fast", Available: 700 * GiB})
	})
	fit := b.fitOf(Shape{CPUs: 1, Memory: GiB, Disks: []Disk{{Size: 40 * GiB}, {Pool: "fast", Size: 100 * GiB}, {Pool: "fast", Size: 100 * GiB}}})
	assert.Equal(t, 3, fit.Fits)
	assert.Contains(t, fit.Reason, "fast has 700 GiB free")
}

func TestUnusableStorageGivesNoneAndSparesOtherClasses(t *testing.T) {
	b := newBench(t, func(b *bench) {
		b.nas.Pools = append(b.nas.Pools, Pool{Name: "sick", Problem: "it is FAULTED"}, Pool{Name: "hidden"})
		b.nas.Datasets = append(b.nas.Datasets, Dataset{Name: "sick", Available: TiB}, Dataset{Name: "tank/vault", Available: TiB, Problem: "it is locked"})
	})
	for reason, disk := range map[string]Disk{
		`no pool "gone"`: {Pool: "gone"}, "FAULTED": {Pool: "sick"}, "root dataset": {Pool: "hidden"}, "locked": {Prefix: "vault/k8s"},
	} {
		disk.Size = GiB
		fit := b.fitOf(Shape{CPUs: 1, Memory: GiB, Disks: []Disk{disk}})
		assert.Zero(t, fit.Fits)
		assert.Contains(t, fit.Reason, reason)
	}
	assert.Equal(t, 10, b.fits())
}
