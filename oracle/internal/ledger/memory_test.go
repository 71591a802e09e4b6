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

// onZFS gives the host OpenZFS's default for 64 GiB.
func onZFS(b *bench) { b.nas.KeptFree = 2288 * MiB }

func TestWhatZFSKeepsFreeIsChargedWhateverIsFreeNow(t *testing.T) {
	for name, live := range map[string]LiveMemory{
		"with no sample":    {},
		"with a cold cache": {ARC: GiB, Available: 61 * GiB},
		"with a full cache": {ARC: 62*GiB - 2288*MiB, Available: 2288 * MiB},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, onZFS, func(b *bench) { b.nas.Live = live })
			// The system's 2 GiB, what ZFS keeps free and a 32nd of the floor, less the reserve of 4 GiB.
			assert.Equal(t, 752*MiB, b.budget().Memory.SystemExcess)
			assert.Equal(t, "43.3 GiB is free for guests and each VM needs 4.1 GiB; ZFS keeps 2.7 GiB free", b.fit("small").Reason)
			assert.Equal(t, !live.Complete(), len(b.budget().Warnings) == 1, "only the lack of a sample is warned of")
		})
	}
}

func TestAReserveThatCoversWhatZFSKeepsFreeIsNotChargedTwice(t *testing.T) {
	b := newBench(t, onZFS, func(b *bench) { b.cfg.Hosts[0].SystemReserve = 6 * GiB })
	assert.Equal(t, 42*GiB, b.budget().Memory.Free)
}

func TestFreeMemoryThatZFSKeepsIsNoRoomForTheCache(t *testing.T) {
	b := newBench(t, onZFS, func(b *bench) { b.nas.Live = LiveMemory{ARC: 15 * GiB, Available: 2288 * MiB} })
	assert.True(t, b.budget().Memory.Squeezed)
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

func TestMachinesThatHaveLeftRaiseNoAlarm(t *testing.T) {
	b := newBench(t, func(b *bench) { b.omni.Sets = []Set{setOf("many", 12)} })
	assert.Len(t, b.budget().Warnings, 1)

	b.omni.Sets = nil
	b.readOmni()
	assert.Negative(t, b.budget().Memory.Free, "they are charged until the next read")
	assert.Empty(t, b.budget().Warnings)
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
