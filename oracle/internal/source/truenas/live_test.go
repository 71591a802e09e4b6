package truenas

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/sim/nassim"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

const oftenEnough = 5 * time.Millisecond

func hasLive(view model.HostView) bool     { return view.Live.Complete() && !view.LiveStopped }
func liveStopped(view model.HostView) bool { return view.LiveStopped }

func TestSamplesRepeatTheLastRead(t *testing.T) {
	eachRelease(t, func(t *testing.T, release nassim.Release) {
		nas, cfg := startNAS(t, nassim.Config{Release: release, RealtimeInterval: oftenEnough})
		o := observe(t, cfg)
		before := o.first()
		assert.EqualValues(t, nas.ARC(), before.Live.ARC, "the first view waits for a sample")

		nas.SetAppMemory(20 * nassim.GiB)
		after := o.view(func(view model.HostView) bool { return view.Live.ARC < before.Live.ARC })
		assert.Equal(t, before.Began, after.Began)
		assert.Equal(t, 1, nas.Calls("vm.query"))
	})
}

var waysToLoseSamples = map[string]func(*nassim.NAS, bool){
	"netdata is down":         (*nassim.NAS).SetNetdataDown,
	"netdata lacks a metric":  (*nassim.NAS).SetRealtimeZero,
	"the host sends no event": (*nassim.NAS).SetDropEvents,
}

func TestTheLastSampleIsKeptWhenTheyStop(t *testing.T) {
	eachRelease(t, func(t *testing.T, release nassim.Release) {
		for name, lose := range waysToLoseSamples {
			t.Run(name, func(t *testing.T) {
				nas, cfg := startNAS(t, nassim.Config{Release: release, RealtimeInterval: oftenEnough})
				nas.SetAppMemory(20 * nassim.GiB)
				o := observe(t, cfg, func(l *limits) { l.sample = 100 * time.Millisecond })
				measured := o.view(hasLive)

				lose(nas, true)
				assert.Equal(t, measured.Live.ARC, o.view(liveStopped).Live.ARC)

				dropped := time.Now()
				nas.DropConnections()
				reconnected := o.view(func(view model.HostView) bool { return view.Began.After(dropped) })
				assert.Equal(t, measured.Live.ARC, reconnected.Live.ARC)
				assert.True(t, reconnected.GuestsChanged.After(dropped), "events may have been missed")

				lose(nas, false)
				o.view(hasLive)
			})
		}
	})
}

func TestAHostThatNeverSentASampleStillKeepsMemoryFree(t *testing.T) {
	eachRelease(t, func(t *testing.T, release nassim.Release) {
		for name, lose := range waysToLoseSamples {
			t.Run(name, func(t *testing.T) {
				nas, cfg := startNAS(t, nassim.Config{Release: release, RealtimeInterval: oftenEnough})
				lose(nas, true)
				o := observe(t, cfg, func(l *limits) { l.firstSample = oftenEnough })
				view := o.first()
				assert.Zero(t, view.Live)
				assert.Equal(t, 2288*model.MiB, view.KeptFree, "OpenZFS's default for 64 GiB")

				lose(nas, false)
				o.view(hasLive)
			})
		}
	})
}

func TestZFSsOwnFiguresAreBelieved(t *testing.T) {
	_, cfg := startNAS(t, nassim.Config{KeptFree: 6 * nassim.GiB, ReclaimableSlabs: 3 * nassim.GiB})
	view := observe(t, cfg).first()
	assert.Equal(t, 6*model.GiB, view.KeptFree, "zfs_arc_sys_free is tuned")
	assert.Equal(t, 62*model.GiB, view.Live.ARC+view.Live.Available, "slabs are counted once")
}

func TestOnlyGuestsEventsCountAsAChangeOfGuests(t *testing.T) {
	nas, cfg := startNAS(t, nassim.Config{})
	o := observe(t, cfg)
	o.first()
	require.NoError(t, nas.CreateZvol(nassim.Zvol{Name: "tank/a", Size: nassim.GiB}))
	assert.Zero(t, o.view(func(view model.HostView) bool { return len(view.Zvols) == 1 }).GuestsChanged)

	require.NoError(t, nas.CreateVM(nassim.VM{Name: "gpu", Memory: nassim.GiB, PCIDevices: []string{"pci_0000_01_00_0"}}))
	view := o.view(func(view model.HostView) bool { return hasVM(view) && !view.GuestsChanged.IsZero() })
	assert.True(t, view.VMs[0].Passthrough)
}

func TestARefusedSubscriptionIsTriedAgain(t *testing.T) {
	nas, cfg := startNAS(t, nassim.Config{RealtimeInterval: 5 * time.Millisecond})
	nas.SetFault("core.subscribe", nassim.Fault{Err: &nassim.Error{Errno: nassim.EFAULT, Reason: "netdata is down"}})
	o := observe(t, cfg)
	assert.Zero(t, o.first().Live)
	nas.ClearFaults()
	o.Refresh()
	o.view(hasLive)
	_, failures := o.seen()
	assert.Empty(t, failures)
}

func TestAnAbsurdSampleOrAnEndedSubscriptionMeasuresNothing(t *testing.T) {
	w := new(Source).newWatch()
	w.heard(message{Method: "collection_update", Params: []byte(`{"collection":"reporting.realtime","fields":{"memory":{"arc_size":7.0,"physical_memory_available":-1}}}`)})
	assert.False(t, (<-w.samples).Complete())
	w.heard(message{Method: "notify_unsubscribed", Params: []byte(`{"collection":"reporting.realtime","error":null}`)})
	assert.False(t, (<-w.samples).Complete())
	assert.True(t, w.resubscribe.Load())
}
