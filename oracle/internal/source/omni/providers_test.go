package omni

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/sim/omnisim"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// secondsOffline plays ten minutes of Omni's rule: a heartbeat every 30 seconds, which counts for 31.
func secondsOffline(clockBehind, stopsAfter int) (offline int) {
	providers := presence{offlineAfter: offlineAfter}
	start := time.Now()
	for second := range 600 {
		lastBeat := min(second, stopsAfter) / 30 * 30
		status := providerStatus{connected: second-(lastBeat-clockBehind) < 31, changed: start.Add(-time.Hour)}
		online, _ := providers.online(map[string]providerStatus{"truenas": status}, start.Add(time.Duration(second)*time.Second))
		if !online["truenas"] {
			offline++
		}
	}
	return offline
}

func TestAProviderWhoseClockIsSecondsOffStaysOnline(t *testing.T) {
	for _, behind := range []int{-20, 0, 2, 10, 30} {
		assert.Zero(t, secondsOffline(behind, 600), "%d seconds behind", behind)
	}
	assert.Equal(t, 600, secondsOffline(40, 600), "Omni never calls it connected")
	assert.Equal(t, 600-300-31-40, secondsOffline(0, 300), "it has stopped")
}

func TestAProviderGoesOfflineWithNoFurtherEvent(t *testing.T) {
	r := newRig(t, time.Hour, omnisim.Reader)
	r.source.providers.offlineAfter = time.Second
	require.NoError(t, r.sim.Heartbeat("truenas", time.Now()))
	r.run()
	r.await(func(v model.OmniView) bool { return v.Providers["truenas"] })

	require.NoError(t, r.sim.Heartbeat("truenas", time.Now().Add(-40*time.Second)))
	lost := time.Now()
	r.await(func(v model.OmniView) bool { return !v.Providers["truenas"] })
	assert.Greater(t, time.Since(lost), 900*time.Millisecond)
}
