package truenas

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/sim/nassim"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

func hasVM(view model.HostView) bool { return len(view.VMs) > 0 }

func TestEventsCueARead(t *testing.T) {
	eachRelease(t, func(t *testing.T, release nassim.Release) {
		nas, cfg := startNAS(t, nassim.Config{Release: release})
		o := observe(t, cfg)
		o.first()
		require.NoError(t, nas.CreateZvol(nassim.Zvol{Name: "tank/a", Size: nassim.GiB}))
		o.view(func(view model.HostView) bool { return len(view.Zvols) == 1 })
		require.NoError(t, nas.CreateVM(nassim.VM{Name: "a", Memory: nassim.GiB}))
		o.view(hasVM)
		assert.Equal(t, 1, nas.Traffic().Connections)
	})
}

func TestPollingCoversLostEvents(t *testing.T) {
	nas, cfg := startNAS(t, nassim.Config{})
	nas.SetDropEvents(true)
	cfg.PollInterval = minPollInterval
	o := observe(t, cfg)
	o.first()
	require.NoError(t, nas.CreateVM(nassim.VM{Name: "a", Memory: nassim.GiB}))
	o.view(hasVM)
}

func TestRefreshDuringAReadCausesAnother(t *testing.T) {
	nas, cfg := startNAS(t, nassim.Config{})
	nas.SetFault("system.info", nassim.Fault{Hang: true})
	o := observe(t, cfg)
	require.Eventually(t, func() bool { return nas.Calls("system.info") == 1 }, patience, tick)
	asked := time.Now()
	for range 1000 {
		o.Refresh()
	}
	nas.ClearFaults()
	assert.True(t, o.first().Began.Before(asked))
	o.view(func(view model.HostView) bool { return view.Began.After(asked) })
	assert.Equal(t, 2, nas.Calls("vm.query"))
}

func TestAStormOfCuesIsBounded(t *testing.T) {
	nas, cfg := startNAS(t, nassim.Config{})
	o := observe(t, cfg, func(l *limits) { l.cue, l.ping = time.Hour, tick })
	o.first()
	for range cueBurst {
		o.fresh()
	}
	// The pings show that the source had its chances to read again.
	pings := nas.Calls("core.ping")
	require.Eventually(t, func() bool { o.Refresh(); return nas.Calls("core.ping") > pings+50 }, patience, tick)
	assert.Equal(t, 1+cueBurst, nas.Calls("vm.query"))
	assert.LessOrEqual(t, nas.Traffic().MostConcurrent, 6, "four calls of a read, a ping, and the question about the key's expiry")
}

func TestAnIdleHostGetsAtMost40CallsAMinute(t *testing.T) {
	eachRelease(t, func(t *testing.T, release nassim.Release) {
		nas, cfg := startNAS(t, nassim.Config{Release: release})
		// The worst case: each read also tries again to subscribe.
		nas.SetFault("core.subscribe", nassim.Fault{Err: &nassim.Error{Errno: nassim.EFAULT, Reason: "netdata is down"}})
		total := func() (calls int) {
			for _, n := range nas.Traffic().Calls {
				calls += n
			}
			return calls
		}
		o := observe(t, cfg, func(l *limits) { l.ping = time.Hour })
		o.first()
		before := total()
		o.fresh()
		defaults := defaultLimits(DefaultPollInterval)
		assert.LessOrEqual(t, (total()-before)*int(time.Minute/defaults.poll)+int(time.Minute/defaults.ping), 40)
	})
}

func TestGuestsAreListedBeforeRoomIsMeasured(t *testing.T) {
	nas, cfg := startNAS(t, nassim.Config{})
	var early atomic.Int64
	var firstCall atomic.Pointer[time.Time]
	check := nassim.Fault{DelayBefore: 30 * time.Millisecond, Times: 1, After: func() {
		early.Add(int64(nas.Calls("vm.get_available_memory") + nas.Calls("pool.dataset.query")/2))
		firstCall.CompareAndSwap(nil, new(time.Now().Add(-30*time.Millisecond)))
	}}
	for _, method := range []string{"vm.query", "virt.instance.query", "pool.dataset.query"} {
		nas.SetFault(method, check)
	}
	view := observe(t, cfg).first()
	assert.Zero(t, early.Load())
	assert.True(t, view.Began.Before(*firstCall.Load()))
}

func TestAnExpiredLoginIsRenewedQuietly(t *testing.T) {
	eachRelease(t, func(t *testing.T, release nassim.Release) {
		nas, cfg := startNAS(t, nassim.Config{Release: release})
		o := observe(t, cfg)
		o.first()
		nas.ExpireSessions()
		o.fresh()
		_, failures := o.seen()
		assert.Empty(t, failures)
		assert.Equal(t, 2, nas.Traffic().Logins)
	})
}

func TestStoppingInterruptsAHungCall(t *testing.T) {
	nas, cfg := startNAS(t, nassim.Config{})
	nas.SetFault("vm.query", nassim.Fault{Hang: true})
	o := observe(t, cfg, func(l *limits) { l.call = time.Hour })
	require.Eventually(t, func() bool { return nas.Calls("vm.query") == 1 }, patience, tick)
	o.stop()
	require.Eventually(t, func() bool { return nas.Traffic().OpenConnections == 0 }, patience, tick)
	_, failures := o.seen()
	assert.Empty(t, failures)
}
