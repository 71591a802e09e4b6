package ledger

import (
	"fmt"
	"slices"
	"time"
)

const (
	// writeWindow is how long after asking for a grant an adapter, of any release, may still write to Omni.
	// It stops by the grant's expiry, but does not hear of a release or a lost store.
	writeWindow = 10 * time.Second
	// safeSettle is the least omni.settle that covers the window by itself, with time for the last write to land.
	safeSettle = writeWindow + 5*time.Second
)

// settleAfterWriters is the wait where an adapter may still be writing. A short omni.settle begins once the window has closed.
func (l *Ledger) settleAfterWriters() time.Duration {
	return max(l.cfg.Settle, min(writeWindow+l.cfg.Settle, safeSettle))
}

// settledAt is when no write for an ended reservation can land any more.
func (l *Ledger) settledAt(r Reservation) time.Time {
	switch {
	case r.EndedAt.Before(l.started):
		// A time from before a restart or a jump of the clock proves nothing.
		return l.started.Add(l.settleAfterWriters())
	case r.State == StateExpired:
		return r.EndedAt.Add(l.cfg.Settle)
	default:
		return r.EndedAt.Add(l.settleAfterWriters())
	}
}

// awaitEarlierWrites trusts no view of Omni that began less than wait after the store was made.
func (l *Ledger) awaitEarlierWrites(wait time.Duration) {
	if from := l.storeCreated.Add(wait); from.After(l.omni.trustedFrom) {
		l.omni.trustedFrom = from
		l.omni.awaited = fmt.Sprintf("the store is new or may have been restored, so the oracle waits %s for earlier writes to reach Omni: see omni.settle", wait)
	}
}

// showsAdapters says that an adapter is at work, and so may hold a grant that was lost with the store.
// It does not compare the sets' times with the store's, since those come from different clocks.
func (v OmniView) showsAdapters() bool {
	return slices.ContainsFunc(v.Sets, func(set Set) bool { return set.ByAdapter })
}

// WritersMustConfirm says that a new store might not wait out a writer's whole window.
// Writers must then ask whether their grant is still held just before they create a set.
func (l *Ledger) WritersMustConfirm() bool { return l.cfg.Settle < safeSettle }
