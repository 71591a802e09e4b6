package ledger

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhichVMsAreCharged(t *testing.T) {
	for name, c := range map[string]struct {
		vm      VM
		charged bool
	}{
		"running":                  {VM{State: VMRunning}, true},
		"suspended":                {VM{State: VMSuspended}, true},
		"in an unknown state":      {VM{State: VMUnknown}, true},
		"stopped with autostart":   {VM{State: VMStopped, Autostart: true}, true},
		"of Incus":                 {VM{State: VMRunning, Incus: true}, true},
		"ballooned":                {VM{State: VMRunning, MinMemory: GiB}, true},
		"stopped, with a request":  {VM{State: VMStopped, RequestID: "w-1"}, true},
		"stopped, with no request": {VM{State: VMStopped}, false},
	} {
		t.Run(name, func(t *testing.T) {
			c.vm.Memory, c.vm.CPUs = 8*GiB, 8
			b := newBench(t, func(b *bench) {
				b.nas.VMs = []VM{c.vm}
				if c.vm.RequestID != "" {
					b.omni.Requests = []MachineRequest{requestOf("w", "w-1")}
				}
			})
			want := Lines[Bytes]{Free: 44 * GiB}
			if c.charged {
				want = Lines[Bytes]{VMs: 8*GiB + 128*MiB, Free: 36*GiB - 128*MiB}
			}
			assert.Equal(t, want, b.budget().Memory.Lines)
			assert.Equal(t, c.charged, b.budget().CPU.VMs == 8)
		})
	}
}

func withoutReserves(b *bench) {
	host := &b.cfg.Hosts[0]
	host.ARCFloor, host.SystemReserve, host.VMOverhead = Portion{}, 0, 0
}

func TestProviderGates(t *testing.T) {
	b := newBench(t, withoutReserves, func(b *bench) {
		b.nas.Memory, b.nas.VMs = 63432*MiB, []VM{running("guest", 8192*MiB)}
	})
	assert.Equal(t, 13, b.fit("small").FitsBy[LimitMemory])

	b = newBench(t, withoutReserves)
	assert.Equal(t, 15, b.fits(), "the 16th would need all that is left")
	assert.Contains(t, b.fit("small").Reason, "90%")
	assert.Equal(t, 1, b.fitOf(Shape{CPUs: 1, Memory: 52428 * MiB}).Fits)
	over := b.fitOf(Shape{CPUs: 1, Memory: 52429 * MiB})
	assert.Zero(t, over.Fits)
	assert.Contains(t, over.Reason, "80%")
}

func TestSmallVMsLeaveRoomForALargeOneToStartLast(t *testing.T) {
	b := newBench(t, withoutReserves, func(b *bench) {
		b.omni.Classes = append(b.omni.Classes, Class{Name: "large", ProviderID: "truenas", Shape: Shape{CPUs: 2, Memory: 45 * GiB}})
	})
	b.reserve(Request{Class: "large", Count: 1})
	assert.Equal(t, 3, b.fits(), "19 GiB is unpromised, but the large VM starts only with 50 GiB left")
}

func TestTrueNASGateCountsMemoryThatGuestsHaveYetToTouch(t *testing.T) {
	b := newBench(t, withoutReserves, func(b *bench) {
		b.nas.VMs = []VM{running("fresh", 16*GiB)}
		b.nas.Live = LiveMemory{ARC: 61 * GiB, Available: GiB}
		b.nas.Startable = new(30 * GiB)
	})
	assert.Equal(t, 4, b.fits(), "of 30 GiB, the fresh guest will take 14 more")
	assert.Contains(t, b.fit("small").Reason, "TrueNAS has 30 GiB")

	// The guest touches its memory, and only the sample knows so far.
	b.nas.Live.ARC = 47 * GiB
	b.ObserveHost("nas", b.nas)
	assert.Equal(t, 4, b.fits())

	b.nas.Startable = new(Bytes(0))
	b.readHost()
	assert.Zero(t, b.fits())
}

func TestAppsBeyondTheReserveAreCharged(t *testing.T) {
	b := newBench(t, func(b *bench) { b.nas.Live = LiveMemory{ARC: 39 * GiB, Available: GiB} })
	assert.Equal(t, 20*GiB+freeMargin, b.budget().Memory.SystemExcess)
	assert.Equal(t, 5, b.fits())
	assert.Contains(t, b.fit("small").Reason, "20.2 GiB more than systemReserve")

	b.readHost()
	b.nas.VMs = []VM{running("fresh", 8*GiB)}
	b.readHost()
	assert.Equal(t, 20*GiB+freeMargin, b.budget().Memory.SystemExcess, "a guest that has touched nothing does not hide the apps")

	b.nas.Live.ARC += 21 * GiB
	b.readHost()
	assert.Zero(t, b.budget().Memory.SystemExcess, "the apps have ended")
}

func TestAStoppedVMLeavesNoPhantomApps(t *testing.T) {
	b := newBench(t, func(b *bench) {
		b.nas.VMs, b.nas.Live = []VM{running("guest", 20*GiB)}, LiveMemory{ARC: 40 * GiB, Available: GiB}
	})
	b.nas.VMs = nil
	b.readHost()
	b.nas.Live.Available += 20 * GiB
	b.ObserveHost("nas", b.nas)
	assert.Equal(t, 10, b.fits())
}

func TestALiveFigureOfZeroSetsNoCap(t *testing.T) {
	for _, live := range []LiveMemory{{}, {ARC: GiB}, {Available: GiB}} {
		assert.Equal(t, 10, newBench(t, func(b *bench) { b.nas.Live = live }).fits(), "%+v", live)
	}
}

func TestCPU(t *testing.T) {
	b := newBench(t, func(b *bench) { b.nas.Cores, b.cfg.Hosts[0].CPURatio = 6, 1.5 })
	fit := b.fit("small")
	assert.Equal(t, 4, fit.Fits)
	assert.Equal(t, LimitCPU, fit.LimitedBy)
	assert.Equal(t, "9 of 9 vCPUs are free and each VM needs 2", fit.Reason)
	assert.Equal(t, 1, b.fitOf(Shape{CPUs: 6, Memory: GiB}).Fits)
	assert.Zero(t, b.fitOf(Shape{CPUs: 7, Memory: GiB}).Fits, "more vCPUs than cores")
}

func TestAGuestInAnUnknownStateHidesNoAppsAndLeavesNoTrace(t *testing.T) {
	b := newBench(t, func(b *bench) {
		b.nas.VMs = []VM{{Name: "desktop", State: VMUnknown, CPUs: 1, Memory: 8*GiB - 128*MiB}}
		b.nas.Live = LiveMemory{ARC: 53 * GiB, Available: GiB}
	})
	assert.Equal(t, 6*GiB+freeMargin, b.budget().Memory.SystemExcess)

	b.nas.VMs = []VM{running("desktop", 8*GiB-128*MiB)}
	b.readHost()
	assert.Zero(t, b.budget().Memory.SystemExcess)
}

func TestASampleAndAListOfDifferentAgesLeaveNoExcess(t *testing.T) {
	b := newBench(t, func(b *bench) { b.nas.Live = LiveMemory{ARC: 60 * GiB, Available: GiB} })
	b.nas.Live.ARC -= 32 * GiB
	b.ObserveHost("nas", b.nas)
	assert.Equal(t, 31*GiB+freeMargin, b.budget().Memory.SystemExcess, "a guest that is not listed yet is charged as an app")

	b.nas.VMs = []VM{running("windows", 32*GiB)}
	b.readHost()
	assert.Zero(t, b.budget().Memory.SystemExcess, "and no longer once it is listed")

	b.nas.VMs = nil
	b.readHost()
	assert.Zero(t, b.budget().Memory.SystemExcess, "nor once it has gone, while the sample is still the old one")
}

func TestOvercommitIsReported(t *testing.T) {
	b := newBench(t, func(b *bench) {
		b.nas.VMs, b.nas.Live = []VM{running("hog", 56*GiB-128*MiB)}, LiveMemory{ARC: 3 * GiB, Available: 2 * GiB}
	})
	assert.Zero(t, b.fits())
	assert.Equal(t, -12*GiB, b.budget().Memory.Free)
	assert.Len(t, b.budget().Warnings, 2)
	assert.Contains(t, b.budget().Warnings[0], "overcommitted by 12 GiB")
	assert.Contains(t, b.budget().Warnings[1], "ARC is 3 GiB")
}

func TestAbsurdFiguresNeverWrapAround(t *testing.T) {
	huge := VM{State: VMRunning, CPUs: math.MaxInt64, Memory: math.MaxInt64}
	b := newBench(t, func(b *bench) {
		b.nas.VMs = []VM{huge, huge, huge}
		b.nas.Zvols = []Zvol{{Name: "tank/a", Size: math.MaxInt64}, {Name: "tank/b", Size: math.MaxInt64, BlockSize: 1}}
		b.omni.Sets = []Set{setOf("many", math.MaxUint32)}
	})
	assert.Equal(t, map[Limit]int{LimitMemory: 0, LimitCPU: 0, LimitDisk: 0}, b.fit("small").FitsBy)

	shape := Shape{CPUs: math.MaxInt64, Memory: math.MaxInt64, Disks: []Disk{{Size: math.MaxInt64}, {Size: math.MaxInt64}}}
	assert.Equal(t, map[Limit]int{LimitMemory: 0, LimitCPU: 0, LimitDisk: 0}, newBench(t).fitOf(shape).FitsBy)
}
