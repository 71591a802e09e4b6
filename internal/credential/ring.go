package credential

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/headroom-oracle/headroom/internal/sleep"
)

// warnInterval is the time between two looks at the expiries.
const warnInterval = 10 * time.Second

// Followed is a credential of any kind, such as a Holder.
type Followed interface {
	Status() Status
	// Run takes up new values until ctx ends.
	Run(ctx context.Context, log *slog.Logger)
}

// Ring is the credentials that one program, or one part of it, uses.
type Ring []Followed

// Statuses describes each of them.
func (r Ring) Statuses() (statuses []Status) {
	for _, c := range r {
		statuses = append(statuses, c.Status())
	}
	return statuses
}

// Run takes up new values, and warns in the log of those that expire, until ctx ends. No credential may be in two rings that run.
func (r Ring) Run(ctx context.Context, log *slog.Logger) {
	var running sync.WaitGroup
	defer running.Wait()
	for _, c := range r {
		running.Go(func() { c.Run(ctx, log) })
		running.Go(func() { warnOfExpiry(ctx, c, log) })
	}
}

func warnOfExpiry(ctx context.Context, c Followed, log *slog.Logger) {
	for warned := NotDue; ; {
		status, now := c.Status(), time.Now()
		urgency := status.Urgency(now)
		if urgency != warned && urgency != NotDue {
			log.WarnContext(ctx, "credential expiring", "detail", status.Warning("the "+status.Name, now))
		}
		if warned = urgency; !sleep.For(ctx, warnInterval) {
			return
		}
	}
}
