package ledger

import (
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/debt"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/share"
)

// limitNotices are by host and cluster.
type limitNotices map[string]map[string]debt.LimitNotice

func (n limitNotices) set(host, cluster string, notice debt.LimitNotice) {
	if n[host] == nil {
		n[host] = map[string]debt.LimitNotice{}
	}
	n[host][cluster] = notice
}

// noteOverLimit starts the notice of each cluster that has come to owe for its limit, and ends that of the others.
// A limit that falls further starts it again, since more machines are then owed, and their work has had no notice.
func (s *State) noteOverLimit(changedAt, now time.Time) {
	notices := limitNotices{}
	for commons := range s.allCommons() {
		for _, quota := range s.quotasExceeded(commons, now) {
			limit := quota.Limit.Only(model.LimitMemory, model.LimitCPU, model.LimitMachines, model.LimitDevice)
			notice, isRunning := s.limitNotices[commons.Host()][quota.Cluster]
			if hasFallen := len(notice.Limit.Beyond(limit)) > 0; hasFallen || !isRunning {
				notice.Since = changedAt
			}
			notice.Limit = limit
			notices.set(commons.Host(), quota.Cluster, notice)
		}
	}
	s.limitNotices = notices
}

// quotasExceeded are those of the clusters that owe for their limit.
func (s *State) quotasExceeded(commons Commons, now time.Time) (exceeded []share.Quota) {
	// Most often nobody is over, and the machines need not be listed.
	var scene *debt.Scene
	inForce := commons.Horizon(now)[0]
	for _, quota := range inForce.Quotas {
		if quota.Limit == nil || !s.cfg.Clusters[quota.Cluster].Reclaim.For(model.ReasonLimit) {
			continue
		}
		if n, isHost := commons.(OnHost); isHost && len(inForce.Entitlement(quota.Cluster, n.Book.Tally().Use()).OverLimit()) == 0 {
			continue
		}
		if scene == nil {
			scene = new(commons.Scene(commons.Occupancy(), now))
		}
		if len(scene.OverLimit(quota.Cluster)) > 0 {
			exceeded = append(exceeded, quota)
		}
	}
	return exceeded
}
