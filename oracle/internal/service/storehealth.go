package service

import (
	"context"
	"fmt"
	"time"
)

const (
	// checkInterval is how often the store is checked without a write to disk.
	checkInterval = 250 * time.Millisecond
	// rehearsalInterval is how often a sound store is tried with a write, which wears the disk.
	rehearsalInterval = 5 * time.Second
	// stallTime is how long the store may take to answer before it counts as dead.
	stallTime = 5 * time.Second
)

// watchStore finds a dead store before a grant does, and finds out when it is back.
// Only a rehearsal ends a failure, since a smaller write can pass where a grant would not.
func (s *Service) watchStore(ctx context.Context) {
	ticker := time.NewTicker(checkInterval)
	defer ticker.Stop()
	rehearsed := time.Now()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		failing := s.read().state.StoreFailure() != nil
		rehearse := failing || time.Since(rehearsed) >= rehearsalInterval
		if rehearse {
			rehearsed = time.Now()
		}
		err := s.tryStore(ctx, rehearse)
		if ctx.Err() == nil && (err != nil || failing) {
			s.update(func(time.Time) { s.setStoreFailure(err) })
		}
	}
}

// tryStore does not wait for a store that hangs to report it.
func (s *Service) tryStore(ctx context.Context, rehearse bool) error {
	stalled := time.AfterFunc(stallTime, func() {
		err := fmt.Errorf("it has not answered for %s: check its disk or server, and that no other program locks it", stallTime)
		s.update(func(time.Time) { s.setStoreFailure(err) })
	})
	defer stalled.Stop()
	if err := s.opts.Store.Check(ctx); err != nil || !rehearse {
		return err
	}
	return s.opts.Store.Rehearse(ctx)
}

// setStoreFailure takes nil for a store that works, which counts once the journal has caught up.
// The caller holds mu.
func (s *Service) setStoreFailure(err error) {
	if err == nil && s.journal.behind {
		return
	}
	before := s.ledger.StoreFailure()
	s.ledger.SetStoreFailure(err)
	switch {
	case before == nil && err != nil:
		s.opts.Log.Error("the store cannot be written; nothing is granted until it can", "error", err)
		s.announce()
	case before != nil && err == nil:
		s.opts.Log.Info("the store can be written again")
		s.announce()
	}
}
