package ledger_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

func TestWhichVMsAreCharged(t *testing.T) {
	for name, c := range map[string]struct {
		vm      model.VM
		charged bool
	}{
		"running":                  {model.VM{State: model.VMRunning}, true},
		"suspended":                {model.VM{State: model.VMSuspended}, true},
		"in an unknown state":      {model.VM{State: model.VMUnknown}, true},
		"stopped with autostart":   {model.VM{State: model.VMStopped, Autostart: true}, true},
		"of Incus":                 {model.VM{State: model.VMRunning, Incus: true}, true},
		"ballooned":                {model.VM{State: model.VMRunning, MinMemory: model.GiB}, true},
		"stopped, with a request":  {model.VM{State: model.VMStopped, RequestID: "w-1"}, true},
		"stopped, with no request": {model.VM{State: model.VMStopped}, false},
	} {
		t.Run(name, func(t *testing.T) {
			c.vm.Memory, c.vm.CPUs = 8*model.GiB, 8
			b := newBench(t, func(b *bench) {
				b.nas.VMs = []model.VM{c.vm}
				if c.vm.RequestID != "" {
					b.omni.Requests = []model.MachineRequest{requestOf("w", "w-1")}
				}
			})
			want := model.Lines[model.Bytes]{Free: 44 * model.GiB}
			if c.charged {
				want = model.Lines[model.Bytes]{VMs: 8*model.GiB + 128*model.MiB, Free: 36*model.GiB - 128*model.MiB}
			}
			assert.Equal(t, want, b.budget().Memory.Lines)
			assert.Equal(t, c.charged, b.budget().CPU.VMs == 8)
		})
	}
}

func withoutReserves(b *bench) {
	host := &b.cfg.Hosts[0]
	host.ARCFloor, host.SystemReserve, host.VMOverhead = model.Portion{}, 0, 0
}

func TestProviderGates(t *testing.T) {
	b := newBench(t, withoutReserves, func(b *bench) {
		b.nas.Memory, b.nas.VMs = 63432*model.MiB, []model.VM{running("guest", 8192*model.MiB)}
	})
	assert.Equal(t, 13, b.fit("small").FitsBy[model.LimitMemory])

	b = newBench(t, withoutReserves)
	assert.Equal(t, 15, b.fits(), "the 16th would need all that is left")
	assert.Contains(t, b.fit("small").Reason, "90%")
	assert.Equal(t, 1, b.fitOf(model.Shape{CPUs: 1, Memory: 52428 * model.MiB}).Fits)
	over := b.fitOf(model.Shape{CPUs: 1, Memory: 52429 * model.MiB})
	assert.Zero(t, over.Fits)
	assert.Contains(t, over.Reason, "80%")
}

func TestSmallVMsLeaveRoomForALargeOneToStartLast(t *testing.T) {
	b := newBench(t, withoutReserves, func(b *bench) {
		b.omni.Classes = append(b.omni.Classes, model.Class{Name: "large", ProviderID: "truenas", Shape: model.Shape{CPUs: 2, Memory: 45 * model.GiB}})
	})
	b.reserve(model.Request{Class: "large", Count: 1})
	assert.Equal(t, 3, b.fits(), "19 GiB is unpromised, but the large VM starts only with 50 GiB left")
}

func TestTrueNASGateCountsMemoryThatGuestsHaveYetToTouch(t *testing.T) {
	b := newBench(t, withoutReserves, func(b *bench) {
		b.nas.VMs = []model.VM{running("fresh", 16*model.GiB)}
		b.nas.Live = model.LiveMemory{ARC: 61 * model.GiB, Available: model.GiB}
		b.nas.Startable = new(30 * model.GiB)
	})
	assert.Equal(t, 4, b.fits(), "of 30 GiB, the fresh guest will take 14 more")
	assert.Contains(t, b.fit("small").Reason, "TrueNAS has 30 GiB")

	// The guest touches its memory, and only the sample knows so far.
	b.nas.Live.ARC = 47 * model.GiB
	b.ObserveHost("nas", b.nas)
	assert.Equal(t, 4, b.fits())

	b.nas.Startable = new(model.Bytes(0))
	b.readHost()
	assert.Zero(t, b.fits())
}

// onZFS gives the host OpenZFS's default for 64 GiB.
func onZFS(b *bench) { b.nas.KeptFree = 2288 * model.MiB }

func TestWhatZFSKeepsFreeIsChargedWhateverIsFreeNow(t *testing.T) {
	for name, live := range map[string]model.LiveMemory{
		"with no sample":    {},
		"with a cold cache": {ARC: model.GiB, Available: 61 * model.GiB},
		"with a full cache": {ARC: 62*model.GiB - 2288*model.MiB, Available: 2288 * model.MiB},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, onZFS, func(b *bench) { b.nas.Live = live })
			// The system's 2 GiB, what ZFS keeps free and a 32nd of the floor, less the reserve of 4 GiB.
			assert.Equal(t, 752*model.MiB, b.budget().Memory.SystemExcess)
			assert.Equal(t, "43.3 GiB is free for guests and each VM needs 4.1 GiB; ZFS keeps 2.7 GiB free", b.fit("small").Reason)
			assert.Equal(t, !live.Complete(), len(b.budget().Warnings) == 1, "only the lack of a sample is warned of")
		})
	}
}

func TestAReserveThatCoversWhatZFSKeepsFreeIsNotChargedTwice(t *testing.T) {
	b := newBench(t, onZFS, func(b *bench) { b.cfg.Hosts[0].SystemReserve = 6 * model.GiB })
	assert.Equal(t, 42*model.GiB, b.budget().Memory.Free)
}

func TestFreeMemoryThatZFSKeepsIsNoRoomForTheCache(t *testing.T) {
	b := newBench(t, onZFS, func(b *bench) { b.nas.Live = model.LiveMemory{ARC: 15 * model.GiB, Available: 2288 * model.MiB} })
	assert.True(t, b.budget().Memory.Squeezed)
}

func TestALiveFigureOfZeroSetsNoCap(t *testing.T) {
	for _, live := range []model.LiveMemory{{}, {ARC: model.GiB}, {Available: model.GiB}} {
		assert.Equal(t, 10, newBench(t, func(b *bench) { b.nas.Live = live }).fits(), "%+v", live)
	}
}

func TestCPU(t *testing.T) {
	b := newBench(t, func(b *bench) { b.nas.Cores, b.cfg.Hosts[0].CPURatio = 6, 1.5 })
	fit := b.fit("small")
	assert.Equal(t, 4, fit.Fits)
	assert.Equal(t, model.LimitCPU, fit.LimitedBy)
	assert.Equal(t, "9 of 9 vCPUs are free and each VM needs 2", fit.Reason)
	assert.Equal(t, 1, b.fitOf(model.Shape{CPUs: 6, Memory: model.GiB}).Fits)
	assert.Zero(t, b.fitOf(model.Shape{CPUs: 7, Memory: model.GiB}).Fits, "more vCPUs than cores")
}

func TestOvercommitIsReported(t *testing.T) {
	b := newBench(t, func(b *bench) {
		b.nas.VMs, b.nas.Live = []model.VM{running("hog", 56*model.GiB-128*model.MiB)}, model.LiveMemory{ARC: 3 * model.GiB, Available: 2 * model.GiB}
	})
	assert.Zero(t, b.fits())
	assert.Equal(t, -12*model.GiB, b.budget().Memory.Free)
	assert.Len(t, b.budget().Warnings, 2)
	assert.Contains(t, b.budget().Warnings[0], "overcommitted by 12 GiB")
	assert.Contains(t, b.budget().Warnings[1], "ARC is 3 GiB")
}

func TestMachinesThatHaveLeftRaiseNoAlarm(t *testing.T) {
	b := newBench(t, func(b *bench) { b.omni.Sets = []model.Set{setOf("many", 12)} })
	assert.Len(t, b.budget().Warnings, 1)

	b.omni.Sets = nil
	b.readOmni()
	assert.Negative(t, b.budget().Memory.Free, "they are charged until the next read")
	assert.Empty(t, b.budget().Warnings)
}

func TestAbsurdFiguresNeverWrapAround(t *testing.T) {
	huge := model.VM{State: model.VMRunning, CPUs: math.MaxInt64, Memory: math.MaxInt64}
	b := newBench(t, func(b *bench) {
		b.nas.VMs = []model.VM{huge, huge, huge}
		b.nas.Zvols = []model.Zvol{{Name: "tank/a", Size: math.MaxInt64}, {Name: "tank/b", Size: math.MaxInt64, BlockSize: 1}}
		b.omni.Sets = []model.Set{setOf("many", math.MaxUint32)}
	})
	assert.Equal(t, map[model.Limit]int{model.LimitMemory: 0, model.LimitCPU: 0, model.LimitDisk: 0}, b.fit("small").FitsBy)

	shape := model.Shape{CPUs: math.MaxInt64, Memory: math.MaxInt64, Disks: []model.Disk{{Size: math.MaxInt64}, {Size: math.MaxInt64}}}
	assert.Equal(t, map[model.Limit]int{model.LimitMemory: 0, model.LimitCPU: 0, model.LimitDisk: 0}, newBench(t).fitOf(shape).FitsBy)
}
