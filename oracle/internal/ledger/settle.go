package ledger

import (
	"fmt"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// A write to Omni can land after its reservation has ended. So the names stay charged until
// they have settled: until watches that began after the last possible write have not shown them.

const (
	// writeWindow is how long after asking for a grant an adapter, of any release, may still write to Omni.
	// It stops by the grant's expiry, but does not hear of a release or a lost store.
	writeWindow = 10 * time.Second
	// safeSettle is the least omni.settle that covers the window by itself, with time for the last write to land.
	safeSettle = writeWindow + 5*time.Second
)

// settleAfterWriters is the wait where an adapter may still be writing. A short omni.settle begins once the window has closed.
func settleAfterWriters(settle time.Duration) time.Duration {
	return max(settle, min(writeWindow+settle, safeSettle))
}

// settledAt is when no write for an ended reservation can land any more.
func (s *State) settledAt(r *model.Reservation) time.Time {
	switch {
	case r.EndedAt.Before(s.clock.steadySince):
		// A time from before a restart or a jump of the clock proves nothing: for the writers, none may have passed.
		return s.clock.steadySince.Add(settleAfterWriters(s.cfg.Settle))
	case r.State == model.StateExpired:
		return r.EndedAt.Add(s.cfg.Settle)
	default:
		return r.EndedAt.Add(settleAfterWriters(s.cfg.Settle))
	}
}

// BootstrapDue returns the earliest time from which new watches of Omni would free something, or zero if none would.
func (s *State) BootstrapDue() (due time.Time) {
	if !s.cfg.Omni {
		return time.Time{}
	}
	if !s.omni.isTrusted() {
		return s.omni.trustedFrom
	}
	for r := range s.reservations.byID.Values() {
		if r.State != model.StateHeld {
			due = earliest(due, s.settledAt(r))
		}
	}
	return due
}

// awaitEarlierWrites trusts no view of Omni that began less than wait after the store was made.
func (o *omniState) awaitEarlierWrites(storeCreated time.Time, wait time.Duration) {
	if from := storeCreated.Add(wait); from.After(o.trustedFrom) {
		o.trustedFrom = from
		o.awaited = fmt.Sprintf("the store is new or may have been restored, "+
			"so the oracle waits %s for earlier writes to reach Omni: see omni.settle", wait)
	}
}

// showsAdapters says that an adapter is at work, and so may hold a grant that was lost with the store.
// It does not compare the sets' times with the store's, since those come from different clocks.
func showsAdapters(view model.OmniView) bool {
	return slices.ContainsFunc(view.Sets, func(set model.Set) bool { return set.ByAdapter })
}

// WritersMustConfirm says that a new store might not wait out a writer's whole window.
// Writers must then ask whether their grant is still held just before they create a set.
func (s *State) WritersMustConfirm() bool { return s.cfg.Settle < safeSettle }
