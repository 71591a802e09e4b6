package service

import (
	"sync"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// RoundTime is for how long streams share one round of answers.
const RoundTime = 100 * time.Millisecond

// Update is one message of a stream. Streams share it, so nobody may change it.
type Update struct {
	Capacity model.Capacity
	Share    model.Share
	// Outdated is closed once there may be something newer to say.
	Outdated <-chan struct{}
}

// round is the answers that streams are given from one state. Its debts are worked out once for all of them.
type round struct {
	reading
	standings *ledger.Standings
	// readyAt is when the standings had been worked out.
	readyAt time.Time
	// updates are those asked for so far, by cluster.
	updates map[string]Update
}

// rounds serves one stream at a time, so that any number of them keep at most one core busy.
type rounds struct {
	mu     sync.Mutex
	newest *round
}

// Stream follows the answers for one cluster. It is for one goroutine.
type Stream struct {
	service *Service
	cluster string
	// last is the round of its last update, or nil before the first.
	last *round
}

// Stream starts to follow the answers for a cluster, or with an empty name for none.
func (s *Service) Stream(cluster string) *Stream { return &Stream{service: s, cluster: cluster} }

// Next returns an update that is newer than the last. The first has every change made before the call.
// A later one may lack those of the last RoundTime, and is then outdated already.
func (st *Stream) Next() Update {
	s := st.service
	s.rounds.mu.Lock()
	defer s.rounds.mu.Unlock()
	if latest := s.read(); !st.canJoin(s.rounds.newest, latest) {
		standings := latest.state.Standings(latest.now)
		s.rounds.newest = &round{reading: latest, standings: standings, readyAt: s.opts.Now(), updates: map[string]Update{}}
	}
	st.last = s.rounds.newest
	return st.last.updateFor(st.cluster)
}

func (st *Stream) canJoin(r *round, latest reading) bool {
	if r == nil || r == st.last {
		return false
	}
	if age := latest.now.Sub(r.readyAt); age < 0 || age >= RoundTime {
		return false
	}
	isFirstUpdate := st.last == nil
	return !isFirstUpdate || r.published == latest.published
}

func (r *round) updateFor(cluster string) Update {
	update, isKnown := r.updates[cluster]
	if !isKnown {
		update = Update{Capacity: r.capacity(cluster), Share: r.standings.Of(cluster), Outdated: r.changed}
		r.updates[cluster] = update
	}
	return update
}
