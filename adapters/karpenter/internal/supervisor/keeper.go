package supervisor

import (
	"context"
	"log/slog"
	"os/exec"
	"sync"
	"time"

	"github.com/headroom-oracle/headroom/adapters/karpenter/internal/link"
	"github.com/headroom-oracle/headroom/internal/sleep"
)

// patience says how long the supervisor bears with a child.
type patience struct {
	// firstPause is the pause before a restart. It doubles up to longestPause while the child keeps ending early.
	firstPause, longestPause time.Duration
	// silence and start are how long a child may say nothing, or only that it is starting, before it counts as hung.
	silence, start time.Duration
}

var usualPatience = patience{firstPause: time.Second, longestPause: 30 * time.Second, silence: 2 * time.Minute, start: 5 * time.Minute}

// keeper keeps one cluster's child running. It is safe for concurrent use.
type keeper struct {
	command  func() *exec.Cmd
	patience patience
	log      *slog.Logger
	// stop ends the child for good, without waiting for it.
	stop context.CancelFunc
	// ordered receives after the order has changed.
	ordered chan struct{}

	mu     sync.Mutex
	order  link.Order
	latest news
	ended  bool
}

// news is the last that is known of a cluster's child.
type news struct {
	link.Report
	restarts int64
}

func newKeeper(order link.Order, opts Options, p patience, stop context.CancelFunc) *keeper {
	return &keeper{
		command:  func() *exec.Cmd { return opts.Command(order.Name) },
		patience: p,
		log:      opts.Log.With("cluster", order.Name),
		stop:     stop,
		ordered:  make(chan struct{}, 1),
		order:    order,
		latest:   news{Report: link.Report{Status: link.Status{State: link.Starting}}},
	}
}

func (k *keeper) run(ctx context.Context) {
	k.log.Info("taking up the cluster")
	for pause := k.patience.firstPause; ; pause = min(2*pause, k.patience.longestPause) {
		began := time.Now()
		last := k.runChild(ctx)
		if ctx.Err() != nil {
			break
		}
		k.hear(link.Report{Status: last})
		if time.Since(began) > 2*k.patience.longestPause {
			pause = k.patience.firstPause
		}
		if !sleep.For(ctx, pause) {
			break
		}
		k.mu.Lock()
		k.latest.restarts++
		k.mu.Unlock()
	}
	k.log.Info("the cluster is no longer served")
	k.mu.Lock()
	defer k.mu.Unlock()
	k.ended = true
}

// hear takes a report, and logs a change of state.
func (k *keeper) hear(report link.Report) {
	k.mu.Lock()
	was := k.latest.Status
	// Until a new child has got further, the reason why the last one ended still stands.
	if report.State == link.Starting && was.State.IsTrouble() {
		report.Status = was
	}
	k.latest.Report = report
	k.mu.Unlock()

	if report.Status == was {
		return
	}
	level, attrs := slog.LevelInfo, []slog.Attr{slog.String("state", string(report.State))}
	if report.State.IsTrouble() {
		level = slog.LevelWarn
	}
	if report.Reason != "" {
		attrs = append(attrs, slog.String("why", report.Reason))
	}
	k.log.LogAttrs(context.Background(), level, "the cluster's state has changed", attrs...)
}

// give never waits for the child.
func (k *keeper) give(order link.Order) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if order == k.order {
		return
	}
	k.order = order
	select {
	case k.ordered <- struct{}{}:
	default:
	}
}

func (k *keeper) latestOrder() link.Order {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.order
}

func (k *keeper) news() news {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.latest
}

func (k *keeper) hasEnded() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.ended
}
