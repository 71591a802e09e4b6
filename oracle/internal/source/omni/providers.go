package omni

import (
	"time"

	omnires "github.com/siderolabs/omni/client/pkg/omni/resources/omni"
)

// offlineAfter is how long Omni must call a provider disconnected, without a break, to be believed.
//
// Omni compares the time in a heartbeat with its own clock. Heartbeats come every 30 seconds and
// count for 31, so a provider whose clock is 10 seconds behind is "disconnected" for 9 seconds in
// every 30. Past 31 seconds it always is, and then nothing tells it from one that has stopped.
const offlineAfter = 40 * time.Second

type providerStatus struct {
	connected bool
	// changed is when the status last changed, by Omni's clock.
	changed time.Time
}

func toProviderStatus(res *omnires.InfraProviderCombinedStatus) providerStatus {
	return providerStatus{res.TypedSpec().Value.GetHealth().GetConnected(), res.Metadata().Updated()}
}

// presence decides which providers are online. It outlasts a watch.
type presence struct {
	offlineAfter time.Duration
	// lostAt holds every provider seen so far: when it became disconnected, or zero while it is connected.
	lostAt map[string]time.Time
}

// online takes the latest statuses. It also says when time alone will next change the answer, or zero.
func (p *presence) online(statuses map[string]providerStatus, now time.Time) (online map[string]bool, next time.Time) {
	online = map[string]bool{}
	lostAt := map[string]time.Time{}
	for id, status := range statuses {
		lost, seen := p.lostAt[id]
		switch {
		case status.connected:
			lost = time.Time{}
		case !seen && status.changed.Before(now):
			lost = status.changed
		case lost.IsZero():
			lost = now
		}
		lostAt[id] = lost
		believed := lost.Add(p.offlineAfter)
		online[id] = status.connected || now.Before(believed)
		if !status.connected && online[id] && (next.IsZero() || believed.Before(next)) {
			next = believed
		}
	}
	p.lostAt = lostAt
	return online, next
}
