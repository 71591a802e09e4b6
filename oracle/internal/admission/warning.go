package admission

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

// warningInterval is the least time between two lines about one limit.
const warningInterval = time.Minute

// pacedWarning logs the first time that something happens, and then at most
// once in a warningInterval. Each line counts the times since the line before.
type pacedWarning struct {
	log      *slog.Logger
	message  string
	pace     rate.Sometimes
	unlogged atomic.Int64
}

func newPacedWarning(log *slog.Logger, message string) *pacedWarning {
	return &pacedWarning{log: log, message: message, pace: rate.Sometimes{Interval: warningInterval}}
}

func (w *pacedWarning) note(details ...slog.Attr) {
	w.unlogged.Add(1)
	w.pace.Do(func() {
		details = append(details, slog.Int64("times", w.unlogged.Swap(0)))
		w.log.LogAttrs(context.Background(), slog.LevelWarn, w.message, details...)
	})
}
