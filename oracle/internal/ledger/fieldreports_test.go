package ledger_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/platform/zfs"
)

// Each test replays the figures of a public report, under the default policy.

func defaults(b *bench) {
	b.cfg.Hosts[0].ARCFloor, b.cfg.Hosts[0].KeepFree = model.Portion{Size: 4 * model.GiB, Percent: 12.5}, model.Portion{Percent: 10}
}

func tib(amount float64) model.Bytes { return model.Bytes(amount * float64(model.TiB)) }

// bearbinary/omni-infra-provider-truenas, changelog of v0.16.1.
func TestReportThirdVMHitENOMEMEveryMinute(t *testing.T) {
	fit := newBench(t, defaults, func(b *bench) {
		b.nas.Memory, b.nas.VMs = 32*model.GiB, []model.VM{running("a", 14*model.GiB), running("b", 14*model.GiB)}
	}).fit("small")
	assert.Zero(t, fit.Fits)
	assert.Equal(t, model.LimitMemory, fit.LimitedBy)
}

// home-assistant/operating-system, issues 3958 and 4805.
func TestReportBalloonedGuestIsChargedInFull(t *testing.T) {
	b := newBench(t, defaults, func(b *bench) {
		b.nas.Memory, b.nas.VMs = 32*model.GiB, []model.VM{{Name: "haos", State: model.VMRunning, CPUs: 2, Memory: 12 * model.GiB, MinMemory: 6 * model.GiB}}
	})
	assert.Equal(t, 12*model.GiB+128*model.MiB, b.budget().Memory.VMs)
	assert.Zero(t, b.fitOf(model.Shape{CPUs: 2, Memory: 12 * model.GiB, MinMemory: 6 * model.GiB}).Fits)
}

// truenas/middleware, pull request 13963.
func TestReportARCThatFillsRAMIsReclaimable(t *testing.T) {
	b := newBench(t, defaults, func(b *bench) {
		b.nas.Live, b.nas.Startable = model.LiveMemory{ARC: 60 * model.GiB, Available: model.GiB}, new(58*model.GiB)
	})
	assert.Equal(t, 12, b.fits())
}

// boomshankerx/proxmox-truenas, issue 98.
func TestReportDatasetLimitedInALargerPool(t *testing.T) {
	b := newBench(t, defaults, func(b *bench) {
		b.nas.Datasets = []model.Dataset{
			{Name: "tank", Available: tib(18.1), Used: tib(2.8)},
			{Name: "tank/omni-vms", Available: 10 * model.TiB, HasQuota: true},
		}
	})
	assert.Equal(t, 9, b.fitOf(diskOf(model.TiB)).FitsBy[model.LimitDisk])
}

// democratic-csi/democratic-csi, issue 136: a 100G zvol that used 170G.
func TestReportZvolUsesMoreThanItsSize(t *testing.T) {
	b := newBench(t, defaults, func(b *bench) {
		zvol := thick("tank/pvc", 100*model.GiB)
		zvol.Written = 70 * model.GiB
		b.nas.Zvols, b.nas.Datasets = []model.Zvol{zvol}, []model.Dataset{{Name: "tank", Available: 130 * model.GiB, Used: 170 * model.GiB}}
	})
	assert.Equal(t, 100*model.GiB, b.budget().Pools[0].Free)
	assert.Equal(t, 2, b.fits(), "going by volsize would give 4")
}

// TheGrandWazoo/freenas-proxmox, issue 40: 100 GB holding 36 GB, shown at twice its size.
func TestReportGuestFiguresDoNotCount(t *testing.T) {
	b := newBench(t, defaults, func(b *bench) {
		b.nas.Zvols = []model.Zvol{{Name: "tank/vm", Size: 100 * model.GiB, Reserved: 200 * model.GiB, Written: 36 * model.GiB}}
		b.nas.Datasets = []model.Dataset{{Name: "tank", Available: 100 * model.GiB, Used: 200 * model.GiB}}
	})
	assert.Equal(t, 1, b.fits(), "going by the guest's 36 GB would give 5")
}

// openzfs/zfs, issue 11640. Its zvols had the 8 KiB blocks of that time.
func TestReportRaidzInflatesAZvol(t *testing.T) {
	pool := raidz(1, 5)
	assert.InDelta(t, 24.5, float64(zfs.Reservation(pool, 15*model.TiB, 8*model.KiB))/float64(model.TiB), 0.05)
	assert.Greater(t, zfs.Reservation(pool, 16*model.TiB, 8*model.KiB), 25*model.TiB, "16T does not fit")

	b := newBench(t, func(b *bench) {
		b.nas.Pools, b.nas.Datasets = []model.Pool{pool}, []model.Dataset{{Name: "tank", Available: 25 * model.TiB}}
		b.nas.Zvols = []model.Zvol{{Name: "tank/sparse", Size: 16 * model.TiB, BlockSize: 8 * model.KiB}}
		b.nas.VMs = []model.VM{{Name: "vm", State: model.VMStopped, Zvols: []string{"tank/sparse"}}}
	})
	assert.Zero(t, b.fits(), "as a sparse zvol it overcommits the pool")

	// The provider's zvols have 16 KiB blocks, and take 1.216 times their size.
	b.nas.Zvols = nil
	b.readHost()
	assert.Equal(t, 1, b.fitOf(diskOf(16*model.TiB)).Fits)
	assert.Equal(t, 20, b.fitOf(diskOf(model.TiB)).FitsBy[model.LimitDisk])

	// With 8 KiB sectors those blocks are as wasteful as the report's were.
	b.nas.Pools = []model.Pool{{Name: "tank", Vdevs: []model.Vdev{{Parity: 1, Width: 5, Sector: 8 * model.KiB}}}}
	b.readHost()
	assert.Equal(t, 1, b.fitOf(diskOf(15*model.TiB)).Fits)
	assert.Zero(t, b.fitOf(diskOf(16*model.TiB)).Fits)
}

// openzfs/zfs, issue 7321: the pool showed 1.39T free of 1.98T.
func TestReportPoolFullOfReservations(t *testing.T) {
	fit := newBench(t, defaults, func(b *bench) {
		b.nas.Datasets = []model.Dataset{{Name: "tank", Used: tib(1.92), Available: tib(0.06)}}
	}).fit("small")
	assert.Zero(t, fit.Fits)
	assert.Equal(t, model.LimitDisk, fit.LimitedBy)
}

// openzfs/zfs, issue 6427.
func TestReportLargeGuestOnASmallHost(t *testing.T) {
	b := newBench(t, defaults, func(b *bench) {
		b.nas.Memory, b.nas.Live = 16*model.GiB, model.LiveMemory{ARC: 7987 * model.MiB, Available: 6 * model.GiB}
	})
	fit := b.fitOf(model.Shape{CPUs: 2, Memory: 10 * model.GiB})
	assert.Zero(t, fit.Fits)
	assert.Equal(t, "8 GiB is free for guests and each VM needs 10.1 GiB", fit.Reason)
}
