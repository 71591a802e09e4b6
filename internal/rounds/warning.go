package rounds

import (
	"context"
	"log/slog"
)

// Warning logs a failure once, however many rounds it lasts. It is not safe for concurrent use.
type Warning struct {
	Log     *slog.Logger
	Message string

	last string
}

// Report takes the outcome of a round. It logs an error that differs from the last one, unless ctx has ended.
// After a success, the same error is logged again.
func (w *Warning) Report(ctx context.Context, err error) {
	switch {
	case err == nil:
		w.last = ""
	case err.Error() != w.last && ctx.Err() == nil:
		w.last = err.Error()
		w.Log.WarnContext(ctx, w.Message, "error", err)
	}
}
