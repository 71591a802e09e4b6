package monitor

import (
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/history"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// lookAtARC reports a cache that has no room to reach its floor.
// Where clusters give way to the host, they first get the time to make that room.
func (m *Monitor) lookAtARC(budgets []model.Budget, hosts []model.HostConfig, shares []model.Share) {
	m.noteWhoCanGiveWay(shares)
	for _, b := range budgets {
		var grace time.Duration
		// A machine that is leaving is no longer borrowed, but its memory is not yet free.
		if m.Now().Sub(m.couldGiveWay[b.Host]) < handoverGrace {
			grace = patienceOf(hosts, b.Host) + handoverGrace
		}
		for node, memory := range b.Memories() {
			if memory.Squeezed && !b.Stale {
				m.report(history.Topic{Kind: history.ARCUnderFloor, Host: b.Host, Subject: node}, m.Now(), grace,
					"ARC on host %s is %s, and has no room to reach its floor of %s: stop a VM or an app", model.NodeKey(b.Host, node), memory.ARC, memory.ARCFloor)
			}
		}
	}
}

func (m *Monitor) noteWhoCanGiveWay(shares []model.Share) {
	if m.couldGiveWay == nil {
		m.couldGiveWay = map[string]time.Time{}
	}
	for _, share := range shares {
		for _, host := range share.Hosts {
			if share.Reclaim.For(model.ReasonHost) && host.Borrowed.Memory > 0 {
				m.couldGiveWay[host.Host] = m.Now()
			}
		}
	}
}

func patienceOf(hosts []model.HostConfig, name string) time.Duration {
	if i := slices.IndexFunc(hosts, func(h model.HostConfig) bool { return h.Name == name }); i >= 0 {
		return hosts[i].Patience
	}
	return 0
}
