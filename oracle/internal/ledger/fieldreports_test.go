package ledger

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// Each test replays the figures of a public report, under the default policy.

func defaults(b *bench) {
	b.cfg.Hosts[0].ARCFloor, b.cfg.Hosts[0].KeepFree = Portion{Size: 4 * GiB, Percent: 12.5}, Portion{Percent: 10}
}

func tib(amount float64) Bytes { return Bytes(amount * float64(TiB)) }

// bearbinary/omni-infra-provider-truenas, changelog of v0.16.1.
func TestReportThirdVMHitENOMEMEveryMinute(t *testing.T) {
	fit := newBench(t, defaults, func(b *bench) {
		b.nas.Memory, b.nas.VMs = 32*GiB, []VM{running("a", 14*GiB), running("b", 14*GiB)}
	}).fit("small")
	assert.Zero(t, fit.Fits)
	assert.Equal(t, LimitMemory, fit.LimitedBy)
}

// home-assistant/operating-system, issues 3958 and 4805.
func TestReportBalloonedGuestIsChargedInFull(t *testing.T) {
	b := newBench(t, defaults, func(b *bench) {
		b.nas.Memory, b.nas.VMs = 32*GiB, []VM{{Name: "haos", State: VMRunning, CPUs: 2, Memory: 12 * GiB, MinMemory: 6 * GiB}}
	})
	assert.Equal(t, 12*GiB+128*MiB, b.budget().Memory.VMs)
	assert.Zero(t, b.fitOf(Shape{CPUs: 2, Memory: 12 * GiB, MinMemory: 6 * GiB}).Fits)
}

// truenas/middleware, pull request 13963.
func TestReportARCThatFillsRAMIsReclaimable(t *testing.T) {
	b := newBench(t, defaults, func(b *bench) {
		b.nas.Live, b.nas.Startable = LiveMemory{ARC: 60 * GiB, Available: GiB}, new(58*GiB)
	})
	assert.Equal(t, 12, b.fits())
}

// boomshankerx/proxmox-truenas, issue 98.
func TestReportDatasetLimitedInALargerPool(t *testing.T) {
	b := newBench(t, defaults, func(b *bench) {
		b.nas.Datasets = []Dataset{
			{Name: "tank", Available: tib(18.1), Used: tib(2.8)},
			{Name: "tank/omni-vms", Available: 10 * TiB, HasQuota: true},
		}
	})
	assert.Equal(t, 9, b.fitOf(diskOf(TiB)).FitsBy[LimitDisk])
}

// democratic-csi/democratic-csi, issue 136: a 100G zvol that used 170G.
func TestReportZvolUsesMoreThanItsSize(t *testing.T) {
	b := newBench(t, defaults, func(b *bench) {
		zvol := thick("tank/pvc", 100*GiB)
		zvol.Written = 70 * GiB
		b.nas.Zvols, b.nas.Datasets = []Zvol{zvol}, []Dataset{{Name: "tank", Available: 130 * GiB, Used: 170 * GiB}}
	})
	assert.Equal(t, 100*GiB, b.budget().Pools[0].Free)
	assert.Equal(t, 2, b.fits(), "going by volsize would give 4")
}

// TheGrandWazoo/freenas-proxmox, issue 40: 100 GB holding 36 GB, shown at twice its size.
func TestReportGuestFiguresDoNotCount(t *testing.T) {
	b := newBench(t, defaults, func(b *bench) {
		b.nas.Zvols = []Zvol{{Name: "tank/vm", Size: 100 * GiB, Reserved: 200 * GiB, Written: 36 * GiB}}
		b.nas.Datasets = []Dataset{{Name: "tank", Available: 100 * GiB, Used: 200 * GiB}}
	})
	assert.Equal(t, 1, b.fits(), "going by the guest's 36 GB would give 5")
}

// openzfs/zfs, issue 11640. Its zvols had the 8 KiB blocks of that time.
func TestReportRaidzInflatesAZvol(t *testing.T) {
	pool := raidz(1, 5)
	assert.InDelta(t, 24.5, float64(pool.reservation(15*TiB, 8*KiB))/float64(TiB), 0.05)
	assert.Greater(t, pool.reservation(16*TiB, 8*KiB), 25*TiB, "16T does not fit")

	b := newBench(t, func(b *bench) {
		b.nas.Pools, b.nas.Datasets = []Pool{pool}, []Dataset{{Name: "tank", Available: 25 * TiB}}
		b.nas.Zvols = []Zvol{{Name: "tank/sparse", Size: 16 * TiB, BlockSize: 8 * KiB}}
		b.nas.VMs = []VM{{Name: "vm", State: VMStopped, Zvols: []string{"tank/sparse"}}}
	})
	assert.Zero(t, b.fits(), "as a sparse zvol it overcommits the pool")

	// The provider's zvols have 16 KiB blocks, and take 1.216 times their size.
	b.nas.Zvols = nil
	b.readHost()
	assert.Equal(t, 1, b.fitOf(diskOf(16*TiB)).Fits)
	assert.Equal(t, 20, b.fitOf(diskOf(TiB)).FitsBy[LimitDisk])

	// With 8 KiB sectors those blocks are as wasteful as the report's were.
	b.nas.Pools = []Pool{{Name: "tank", Vdevs: []Vdev{{Parity: 1, Width: 5, Sector: 8 * KiB}}}}
	b.readHost()
	assert.Equal(t, 1, b.fitOf(diskOf(15*TiB)).Fits)
	assert.Zero(t, b.fitOf(diskOf(16*TiB)).Fits)
}

// openzfs/zfs, issue 7321: the pool showed 1.39T free of 1.98T.
func TestReportPoolFullOfReservations(t *testing.T) {
	fit := newBench(t, defaults, func(b *bench) {
		b.nas.Datasets = []Dataset{{Name: "tank", Used: tib(1.92), Available: tib(0.06)}}
	}).fit("small")
	assert.Zero(t, fit.Fits)
	assert.Equal(t, LimitDisk, fit.LimitedBy)
}

// openzfs/zfs, issue 6427.
func TestReportLargeGuestOnASmallHost(t *testing.T) {
	b := newBench(t, defaults, func(b *bench) {
		b.nas.Memory, b.nas.Live = 16*GiB, LiveMemory{ARC: 7987 * MiB, Available: 6 * GiB}
	})
	fit := b.fitOf(Shape{CPUs: 2, Memory: 10 * GiB})
	assert.Zero(t, fit.Fits)
	assert.Equal(t, "8 GiB is free for guests and each VM needs 10.1 GiB", fit.Reason)
}
