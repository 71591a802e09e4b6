package service

import (
	"context"
	"time"
)

const (
	// Retention is how long an ended reservation, and so its key, is remembered.
	Retention = 24 * time.Hour

	upkeepInterval = 200 * time.Millisecond
	pruneInterval  = 10 * time.Minute
	// bootstrapSpacing keeps a run of releases from restarting Omni's watches without pause.
	bootstrapSpacing = time.Second
)

// keepUp does what time alone calls for: expiry, the bootstraps that free
// settled names, another try at failed writes, and pruning.
func (s *Service) keepUp(ctx context.Context) {
	ticker := time.NewTicker(upkeepInterval)
	defer ticker.Stop()
	var bootstrapAsked, pruned time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		s.retryFailedWrites()
		latest := s.read()
		now, due := latest.now, latest.state.BootstrapDue()
		if !due.IsZero() && !now.Before(due) && bootstrapAsked.Before(due) && now.Sub(bootstrapAsked) >= bootstrapSpacing {
			bootstrapAsked = now
			s.opts.Rebootstrap()
		}
		if now.Sub(pruned) >= pruneInterval {
			pruned = now
			s.prune(ctx, now)
		}
	}
}

func (s *Service) retryFailedWrites() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.journal.open.entries) > 0 {
		s.journal.kick()
	}
}

func (s *Service) prune(ctx context.Context, now time.Time) {
	bounded, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	if err := s.opts.Store.Prune(bounded, now.Add(-Retention)); err != nil && ctx.Err() == nil {
		s.opts.Log.Warn("old reservations could not be deleted", "error", err)
	}
}
