package ledger

import (
	"maps"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/book/strain"
	"github.com/headroom-oracle/headroom/oracle/internal/debt"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// Snapshot shares its slices with the state.
func (s *State) Snapshot(now time.Time) model.Snapshot {
	snapshot := model.Snapshot{
		At: now, Config: *s.cfg, Reservations: s.Reservations(), Freezes: s.storedFreezes,
		Hosts: map[string]model.HostView{}, Memory: map[string]model.MemoryUse{}, Lasting: map[string]model.LastingUse{},
		Claims: s.Claims(now), Demands: s.demands.byCluster,
	}
	for h := range s.hosts.Values() {
		if !h.book.IsRead() {
			continue
		}
		snapshot.Hosts[h.name] = h.book.View()
		for _, node := range h.book.NodeNames() {
			key := model.NodeKey(h.name, node)
			snapshot.Memory[key], snapshot.Lasting[key] = h.book.MemoryUse(node), h.strains[node].Lasting()
		}
	}
	for _, host := range slices.Sorted(maps.Keys(s.limitNotices)) {
		for _, cluster := range slices.Sorted(maps.Keys(s.limitNotices[host])) {
			snapshot.OverLimit = append(snapshot.OverLimit, model.OverLimit{Host: host, Cluster: cluster, Since: s.limitNotices[host][cluster].Since})
		}
	}
	snapshot.Omni = s.Omni()
	return snapshot
}

// Omni is the last view of it, or nil. It shares its slices with the state.
func (s *State) Omni() *model.OmniView {
	if !s.omni.isRead {
		return nil
	}
	return new(s.omni.view)
}

// Restore returns a ledger that has been told what the snapshot holds.
// It lacks dropped machines, which are kept only between two reads.
func Restore(snapshot model.Snapshot, platforms Platforms) *Ledger {
	l := New(snapshot.Config, platforms, time.Time{}, snapshot.Reservations)
	l.SetFreezes(snapshot.Freezes)
	if snapshot.Omni != nil && snapshot.Config.Omni {
		l.ObserveOmni(*snapshot.Omni, snapshot.At)
		l.next().omni.rejoined = time.Time{}
	}
	for name, view := range snapshot.Hosts {
		l.ObserveHost(name, view)
		l.next().changeHost(name, func(h *host) { h.restoreUse(snapshot) })
	}
	s := l.next()
	s.clock.tick(snapshot.At)
	s.demands.set(snapshot.Demands)
	s.limitNotices = limitNotices{}
	for _, over := range snapshot.OverLimit {
		s.limitNotices.set(over.Host, over.Cluster, debt.LimitNotice{Since: over.Since})
	}
	l.SetClaims(snapshot.Claims, snapshot.At)
	return l
}

// restoreUse replaces what the one view has told of each node with what the earlier ones had.
func (h *host) restoreUse(snapshot model.Snapshot) {
	h.strains = map[string]nodeStrain{}
	for _, node := range h.book.NodeNames() {
		key := model.NodeKey(h.name, node)
		if use, isRecorded := snapshot.Memory[key]; isRecorded {
			h.book = h.book.WithMemoryUse(node, use)
		}
		h.strains[node] = nodeStrain{Gauge: strain.Showing(snapshot.Lasting[key])}
	}
}
