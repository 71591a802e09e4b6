package ledger_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/headroom-oracle/headroom/internal/seeded"
	"github.com/headroom-oracle/headroom/oracle/internal/hypervisors"
	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// mostLag is how long a sample can take to arrive.
const mostLag = 6 * time.Second

// liveHost is the truth about a host's RAM. It shows it to a bench in steps, each of which can come late.
type liveHost struct {
	*bench
	system  model.Bytes
	guests  []model.VM
	touched map[string]model.Bytes
	changed time.Time
	// collected is a sample that has not arrived, and reading a read that has not ended.
	collected   model.LiveMemory
	collectedAt time.Time
	reading     model.HostView
}

// newLiveHost has been measured with its guests, which have touched all their memory.
func newLiveHost(t *testing.T, system model.Bytes, guests ...model.VM) *liveHost {
	h := &liveHost{bench: newBench(t), system: system, guests: guests, touched: map[string]model.Bytes{}}
	h.touchAll()
	h.read()
	h.settle()
	return h
}

func (h *liveHost) start(vm model.VM) {
	h.wait(time.Millisecond)
	h.guests, h.touched[vm.Name], h.changed = append(h.guests, vm), 0, h.now
}

func (h *liveHost) stop(name string) {
	h.wait(time.Millisecond)
	h.guests, h.changed = slices.DeleteFunc(h.guests, func(vm model.VM) bool { return vm.Name == name }), h.now
	delete(h.touched, name)
}

func (h *liveHost) touchAll() {
	for _, vm := range h.guests {
		h.touched[vm.Name] = vm.Memory + 128*model.MiB
	}
}

func (h *liveHost) collect() {
	h.wait(time.Millisecond)
	h.collected, h.collectedAt = model.LiveMemory{ARC: h.nas.Memory - h.system - model.GiB, Available: model.GiB}, h.now
	for _, touched := range h.touched {
		h.collected.ARC -= touched
	}
}

func (h *liveHost) deliver() {
	if h.now.Sub(h.collectedAt) > mostLag {
		h.collect()
	}
	h.nas.Live, h.nas.GuestsChanged = h.collected, h.changed
	h.nas.Live.NotBefore, h.nas.Live.Arrived = h.now.Add(-mostLag), h.now
	h.ObserveHost("nas", h.nas)
}

func (h *liveHost) beginRead() {
	h.wait(time.Millisecond)
	h.reading = model.HostView{Began: h.now, VMs: slices.Clone(h.guests)}
}

func (h *liveHost) endRead() {
	h.wait(time.Millisecond)
	h.nas.Began, h.nas.Ended, h.nas.VMs, h.nas.GuestsChanged = h.reading.Began, h.now, h.reading.VMs, h.changed
	h.ObserveHost("nas", h.nas)
	h.readOmni()
}

func (h *liveHost) sample() {
	h.collect()
	h.deliver()
}

func (h *liveHost) read() {
	h.beginRead()
	h.endRead()
}

// settle lets a quiet poll pass, with a sample in it.
func (h *liveHost) settle() {
	h.wait(2 * mostLag)
	h.sample()
	h.read()
}

func TestAppsBeyondTheReserveAreHeldBackAtOnceAndChargedOnceProved(t *testing.T) {
	h := newLiveHost(t, 2*model.GiB)
	h.system = 24 * model.GiB
	h.sample()
	assert.Equal(t, 5, h.fits())
	assert.Zero(t, h.budget().Memory.SystemExcess, "it could be a guest that is not listed yet")
	assert.Contains(t, h.fit("small").Reason, "20 GiB is held back")

	h.read()
	assert.Equal(t, 5, h.fits())
	assert.Equal(t, 20*model.GiB, h.budget().Memory.SystemExcess)
	assert.Equal(t, "24 GiB is free for guests and each VM needs 4.1 GiB; the system and its apps use 20 GiB more than systemReserve", h.fit("small").Reason)

	h.system = 2 * model.GiB
	h.settle()
	assert.Equal(t, 10, h.fits(), "the apps have ended")
}

func TestAFreshGuestHidesNoApps(t *testing.T) {
	h := newLiveHost(t, 2*model.GiB, running("old", 8*model.GiB))
	h.system = 24 * model.GiB
	h.sample()
	h.start(running("fresh", 8*model.GiB))
	h.read()
	h.settle()
	assert.Equal(t, 1, h.fits())

	h.stop("old")
	h.read()
	h.settle()
	assert.Equal(t, 3, h.fits(), "the fall in use is the old guest's, and not the apps'")
	memory := h.budget().Memory
	assert.Equal(t, 8*model.GiB+128*model.MiB, memory.InDoubt, "the apps could have shrunk while the fresh guest grew")
	assert.Equal(t, 20*model.GiB, memory.SystemExcess+memory.InDoubt)

	restored := ledger.Restore(h.Snapshot(h.now), hypervisors.Platform)
	assert.Equal(t, memory, restored.Capacity("", h.now).Hosts[0].Memory)
}

func TestASampleFromBeforeAHandoverShowsNoApps(t *testing.T) {
	h := newLiveHost(t, 2*model.GiB, running("leaving", 16*model.GiB))
	h.collect()
	h.stop("leaving")
	h.read()
	h.deliver()
	h.read()
	assert.Equal(t, "44 GiB is free for guests and each VM needs 4.1 GiB", h.fit("small").Reason)
	assert.Equal(t, 10, h.fits())
}

func TestAnOrderedMachineIsNotChargedTwiceBeforeItIsListed(t *testing.T) {
	h := newLiveHost(t, 2*model.GiB)
	h.omni.Sets = []model.Set{setOf("ordered", 3)}
	h.readOmni()
	for i := range 3 {
		h.start(running(fmt.Sprint("ordered", i), 4*model.GiB))
	}
	h.touchAll()
	h.sample()
	assert.Equal(t, 7, h.fits())

	h.start(running("by hand", 12*model.GiB))
	h.touchAll()
	h.sample()
	assert.Equal(t, 10*model.GiB+128*model.MiB, h.budget().Memory.InDoubt, "what no order covers is held back")
}

func TestAGuestThatTookItsMemoryUnannouncedLeavesNoTrace(t *testing.T) {
	for name, passthrough := range map[string]bool{"it has a PCI device": true, "its event was lost": false} {
		t.Run(name, func(t *testing.T) {
			h := newLiveHost(t, 2*model.GiB)
			vm := running("desktop", 32*model.GiB)
			vm.Passthrough = passthrough
			h.guests = append(h.guests, vm)
			h.touchAll()
			h.sample()
			assert.Equal(t, 3, h.fits(), "its memory is held back before it is listed")
			if passthrough {
				h.changed = h.now
			}
			h.read()
			assert.Equal(t, 2, h.fits())
			assert.Zero(t, h.budget().Memory.InDoubt)
		})
	}
}

func TestAGuestInAnUnknownStateHidesNoAppsAndProvesNone(t *testing.T) {
	h := newLiveHost(t, 2*model.GiB, model.VM{Name: "desktop", State: model.VMUnknown, CPUs: 1, Memory: 8*model.GiB - 128*model.MiB})
	assert.Equal(t, 6*model.GiB, h.budget().Memory.InDoubt)
	assert.Zero(t, h.budget().Memory.SystemExcess)

	h.guests[0].State = model.VMRunning
	h.read()
	assert.Zero(t, h.budget().Memory.InDoubt)
}

func TestSuspectedUseMakesNoDebt(t *testing.T) {
	h := newLiveHost(t, 2*model.GiB)
	h.cfg.Clusters = map[string]model.ClusterPolicy{"batch": {Reclaim: model.ReclaimTrue()}, "dev": {Terms: model.Terms{Guarantee: map[string]int{"small": 4}}}}
	h.Reconfigure(h.cfg, h.now)
	borrowed := setOf("borrowed", 1)
	borrowed.Removable = true
	h.omni.Sets = []model.Set{borrowed, {ID: "dev-control-planes", Cluster: "dev", ControlPlane: true}}
	h.readOmni()

	h.system = 30 * model.GiB
	h.sample()
	assert.Empty(t, h.Standings(h.now).Of("batch").Debts)
	h.read()
	assert.Len(t, h.Standings(h.now).Of("batch").Debts, 1)
}

func TestTheLastMeasurementCountsAfterSamplesStop(t *testing.T) {
	h := newLiveHost(t, 24*model.GiB)
	h.nas.LiveStopped = true
	h.wait(10 * time.Minute)
	h.start(running("fresh", 8*model.GiB))
	h.read()
	h.read()
	assert.Equal(t, 3, h.fits())
	assert.Equal(t, 20*model.GiB, h.budget().Memory.SystemExcess)
	require.Len(t, h.budget().Warnings, 1)
	assert.Contains(t, h.budget().Warnings[0], "10m0s old")
}

func TestWithoutSamplesTrueNASsOwnFigureTellsWhatGuestsHaveTouched(t *testing.T) {
	b := newBench(t, withoutReserves, func(b *bench) { b.nas.Startable = new(30 * model.GiB) })
	b.nas.VMs = []model.VM{running("fresh", 16*model.GiB)}
	b.readHost()
	assert.Equal(t, 3, b.fits(), "the guest has yet to take its 16 GiB")

	b.nas.Startable = new(14 * model.GiB)
	b.readHost()
	assert.Equal(t, 3, b.fits(), "it has taken them, and is not charged twice")
}

// The apps never change here, so any other figure for them comes from the order of events alone.
func TestNoOrderOfEventsInventsAppsOrHidesThem(outer *testing.T) {
	seeded.Check(outer, func(t *rapid.T) {
		system := rapid.SampledFrom([]model.Bytes{2 * model.GiB, 14 * model.GiB}).Draw(t, "system")
		excess := max(0, system-4*model.GiB)
		h := newLiveHost(outer, system, running("first", 8*model.GiB))
		isReading := false
		anyGuest := func() model.VM { return rapid.SampledFrom(h.guests).Draw(t, "guest") }

		for step := range 80 {
			switch action := rapid.SampledFrom([]string{"start", "stop", "touch", "collect", "deliver", "read", "wait"}).Draw(t, "action"); {
			case action == "start" && len(h.guests) < 4:
				h.start(running(fmt.Sprint("vm", step), drawSize(t, "memory", 2, 10, model.GiB)))
			case action == "stop" && len(h.guests) > 0:
				h.stop(anyGuest().Name)
			case action == "touch":
				h.touchAll()
			case action == "collect":
				h.collect()
			case action == "deliver" && !isReading:
				h.deliver()
			case action == "read" && !isReading:
				h.beginRead()
				isReading = true
			case action == "read":
				h.endRead()
				isReading = false
			case action == "wait":
				h.wait(time.Duration(rapid.IntRange(1, 8).Draw(t, "seconds")) * time.Second)
			}
			memory := h.budget().Memory
			require.LessOrEqual(t, memory.SystemUse, system, "apps were invented")
			require.GreaterOrEqual(t, memory.SystemExcess+memory.InDoubt, excess, "apps were hidden")
		}

		h.read()
		h.read()
		h.settle()
		memory := h.budget().Memory
		require.Equal(t, excess, memory.SystemExcess+memory.InDoubt, "room stays held back on a quiet host")
	})
}
