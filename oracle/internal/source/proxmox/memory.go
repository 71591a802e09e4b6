package proxmox

import (
	"context"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

const (
	// historyStep is the time that one row of a node's history averages.
	historyStep = time.Minute
	// oldestSample is the age at which a sample is dropped. The ledger soon forgets the guests that may explain it.
	oldestSample = 270 * time.Second
	// idleARC is more than the cache takes on a node that has loaded ZFS and has no pool.
	idleARC = 16 * model.MiB
)

// history is the newest row of a node's graphs, which are the only place where Proxmox gives the size of the ARC.
type history struct {
	askedAt time.Time
	// tellsARC says that a row has had that size. Proxmox VE 8 has none.
	tellsARC bool
	sample   model.LiveMemory
}

type historyRow struct {
	Time, MemTotal   number
	MemUsed, ARCSize *number
}

// readHistory takes both figures from one row, since the ARC may have changed much between a row and the node's status.
// The counts can do without it, so a failure is passed over.
func (s *session) readHistory(ctx context.Context, n *node) {
	asked := s.now()
	if asked.Sub(n.history.askedAt) < historyStep {
		return
	}
	n.history.askedAt = asked
	ctx, cancel := context.WithTimeout(ctx, s.greetingPatience)
	defer cancel()
	rows, err := get[[]historyRow](ctx, s.client, n.path("/rrddata?timeframe=hour&cf=AVERAGE"))
	if err != nil {
		return
	}
	for _, row := range slices.Backward(rows) {
		if row.ARCSize == nil || row.MemUsed == nil || row.MemTotal <= *row.MemUsed {
			continue
		}
		// The node's clock may be wrong, so the age goes by the last row. That is up to a step old, and each row covers one more.
		age := time.Duration(min(rows[len(rows)-1].Time-row.Time, 3600))*time.Second + 2*historyStep
		n.history.tellsARC = true
		n.history.sample = model.LiveMemory{
			ARC: row.ARCSize.bytes(), Available: (row.MemTotal - *row.MemUsed).bytes(), NotBefore: asked.Add(-age), Arrived: s.now(),
		}
		return
	}
}

// hasZFS also finds a pool that is no storage, by its cache.
func (n *node) hasZFS() bool {
	return n.history.sample.ARC > idleARC ||
		slices.ContainsFunc(n.storages, func(row storageRow) bool { return row.Type == zfsPool && row.Active == 1 })
}

// liveOf gives no sample where it might show memory that belongs to the cache or to a guest as the system's.
func (s *session) liveOf(n *node) model.LiveMemory {
	sample := n.statusSample
	if n.hasZFS() {
		sample = n.history.sample
	}
	// A guest fills memory on its new node long before that lists it.
	mayShowMigration := !sample.NotBefore.After(s.migrationSeenAt)
	if n.silence != "" || !n.history.tellsARC || mayShowMigration || s.now().Sub(sample.NotBefore) > oldestSample {
		return model.LiveMemory{}
	}
	return sample
}
