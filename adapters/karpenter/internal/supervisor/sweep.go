package supervisor

import (
	"context"
	"errors"
	"time"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/footprint"
	"github.com/headroom-oracle/headroom/internal/rounds"
	"github.com/headroom-oracle/headroom/internal/sleep"
)

// sweep removes the classes that were generated for clusters which have been deleted, until ctx ends.
func (s *Supervisor) sweep(ctx context.Context) {
	if s.opts.Observe {
		return
	}
	warning := rounds.Warning{Log: s.opts.Log, Message: "the classes of a deleted cluster cannot be removed; trying again"}
	var timers rounds.Timers
	for sleep.For(ctx, retryInterval) {
		if !s.isCurrent() {
			timers.Skip()
			continue
		}
		timers.Start(time.Now())
		var errs []error
		for _, class := range s.view.AbandonedClasses() {
			if timers.Lasted(class, s.opts.Leftover) {
				s.opts.Log.Info("cleaning up", "class", class, "why", "its cluster has been deleted")
				errs = append(errs, footprint.Writer{Dial: s.opts.Dial}.RemoveClass(ctx, class))
			}
		}
		warning.Report(ctx, errors.Join(errs...))
	}
}
